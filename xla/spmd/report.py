"""What partitioning cost: each collective with its bytes, and each op that had to be replicated.

The collectives are read from a module, so they are those that really run. The rest is kept in one
of its attributes, which survives every pass and format, and also marks it as partitioned.
"""

import dataclasses
import functools
import json
from typing import NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sharding as shardings
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.sharding import Sharding

_ATTRIBUTE = "hlox.spmd"
_WIDEST_COLUMN = 40


class Collective(NamedTuple):
  """One exchange between devices.

  Attributes:
    opcode: Such as "all-reduce".
    bytes: The larger of what one device brings and what it takes away, each time that it runs.
    shape: The result on one device.
    computation: Where it is. In a loop's body, it runs on every turn.
    source: The op that needed it, or the first of several.
  """

  opcode: str
  bytes: int
  shape: str
  computation: str
  source: str


class Fallback(NamedTuple):
  """An op that could not be split as its operands or results are, so that devices repeat it."""

  opcode: str
  source: str
  shape: str
  reason: str


class Spread(NamedTuple):
  """How a parameter or result lies on the devices. `dims` are those of the whole array."""

  dims: tuple[int, ...]
  sharding: Sharding


@dataclasses.dataclass(frozen=True)
class Report:
  """`parameters` and `results` have an entry for each leaf. `str` gives the rest as tables."""

  partitions: int
  parameters: tuple[Spread, ...]
  results: tuple[Spread, ...]
  collectives: tuple[Collective, ...]
  fallbacks: tuple[Fallback, ...]

  @property
  def collective_bytes(self) -> int:
    return sum(collective.bytes for collective in self.collectives)

  def __str__(self) -> str:
    lines = [
      f"{self.partitions} partitions, {_count(self.collectives, 'collective')} of "
      f"{self.collective_bytes} bytes, {_count(self.fallbacks, 'fallback')}"
    ]
    for title, rows in (("Collectives", self.collectives), ("Fallbacks", self.fallbacks)):
      if rows:
        lines += ["", title, *_table([rows[0]._fields, *(tuple(map(str, row)) for row in rows)])]
    return "\n".join(lines) + "\n"


def to_annotations(report: Report) -> dict[str, object]:
  """Those of the module that `report` is about."""
  parameters, results = (
    [(dims, shardings.to_text(sharding)) for dims, sharding in arrays]
    for arrays in (report.parameters, report.results)
  )
  text = json.dumps(
    [report.partitions, parameters, results, report.fallbacks], separators=(",", ":")
  )
  return {"frontend_attributes": ((_ATTRIBUTE, text),)}


def is_partitioned(module: ir.Module) -> bool:
  return _ATTRIBUTE in dict(module.annotations.get("frontend_attributes", ()))


def of(module: ir.Module) -> Report:
  """The report on a partitioned module, optimised or not."""
  if not is_partitioned(module):
    raise HloError(
      f"{module.name} has not been partitioned: that takes use_spmd_partitioning and more than one "
      "partition, or in JAX arrays on more than one device"
    )
  try:
    text = dict(module.annotations["frontend_attributes"])[_ATTRIBUTE]
    (partitions, *arrays, rows), parse = json.loads(text), functools.cache(shardings.parse)
    parameters, results = (
      tuple(Spread(tuple(map(int, dims)), parse(sharding)) for dims, sharding in each)
      for each in arrays
    )
    partitions, fallbacks = int(partitions), tuple(map(Fallback._make, rows))
  except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
    raise HloError(f"the attribute {_ATTRIBUTE} of {module.name} is malformed") from None
  collectives = (
    Collective(
      op.opcode,
      max(op.shape.bytes, sum(x.shape.bytes for x in op.operands)),
      str(op.shape),
      computation.name,
      (op.metadata and op.metadata.op_name) or op.name,
    )
    for computation in reversed(module.computations())
    for op in computation.instructions
    if op.opcode in op_table.COLLECTIVES
  )
  return Report(partitions, parameters, results, tuple(collectives), fallbacks)


def _count(items: tuple[object, ...], noun: str) -> str:
  return f"{len(items)} {noun}{'s' * (len(items) != 1)}"


def _table(rows: list[tuple[str, ...]]) -> list[str]:
  rows = [(*(_shortened(cell) for cell in row[:-1]), row[-1]) for row in rows]
  widths = [max(map(len, column)) for column in zip(*rows)]
  return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _shortened(cell: str) -> str:
  half = _WIDEST_COLUMN // 2 - 2
  return cell if len(cell) <= _WIDEST_COLUMN else f"{cell[:half]}...{cell[-half:]}"
