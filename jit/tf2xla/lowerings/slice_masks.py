"""Reads the masks of a strided slice, which say what each of its entries stands for."""

from collections.abc import Iterator, Mapping
import enum
from typing import Any, NamedTuple

from hlox.jit.tf2xla.lowerings import common


class Kind(enum.Enum):
  WHOLE = enum.auto()  # An axis under the ellipsis, or after the last entry.
  NEW_AXIS = enum.auto()
  INDEX = enum.auto()
  RANGE = enum.auto()


class Step(NamedTuple):
  kind: Kind
  entry: int  # Its position in `begin`, `end` and `strides`.
  axis: int  # Of the input.


def has(attrs: Mapping[str, Any], mask: str, entry: int) -> bool:
  return bool(attrs[f"{mask}_mask"] >> entry & 1)


def steps(attrs: Mapping[str, Any], rank: int, count: int) -> Iterator[Step]:
  """What `count` entries do to an input of that rank, in order."""
  ellipses = [i for i in range(count) if has(attrs, "ellipsis", i)]
  indexed = sum(i not in ellipses and not has(attrs, "new_axis", i) for i in range(count))
  common.require(len(ellipses) <= 1, "there is more than one ellipsis")
  common.require(indexed <= rank, f"{indexed} indices are too many for {rank} dimensions")
  axes = iter(range(rank))
  for i in range(count if ellipses else count + 1):
    if i in ellipses or i == count:
      yield from (Step(Kind.WHOLE, i, next(axes)) for _ in range(rank - indexed))
    elif has(attrs, "new_axis", i):
      yield Step(Kind.NEW_AXIS, i, -1)
    else:
      yield Step(Kind.INDEX if has(attrs, "shrink_axis", i) else Kind.RANGE, i, next(axes))
