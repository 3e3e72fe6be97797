"""Tells how often a loop's body runs, if its condition only compares counters with constants."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hlox.framework.api import dtypes
from hlox.framework.api.graph import Tensor

_COMPARISONS = ("Less", "LessEqual", "Greater", "GreaterEqual")


class Counter(NamedTuple):
  start: int
  step: int


def find_counters(
  initial: Sequence[Tensor], arguments: Sequence[Tensor], results: Sequence[Tensor]
) -> dict[Tensor, Counter]:
  """The arguments of a loop's body that start at a constant, and move by a constant."""
  counters = {}
  for first, argument, result in zip(initial, arguments, results):
    start, step = _integer(first), _step(argument, result)
    if start is not None and step is not None:
      counters[argument] = Counter(start, step)
  return counters


def count(condition: Tensor, counters: Mapping[Tensor, Counter]) -> int | None:
  def as_counter(x: Tensor) -> Counter | None:
    value = _integer(x)
    return counters.get(x) if value is None else Counter(value, 0)

  limits, pending = [], [condition]
  while pending:
    test = pending.pop()
    if (known := test.static_value()) is not None:
      limits += [] if known.all() else [0]
    elif test.op.type == "LogicalAnd":
      pending += test.op.inputs
    elif test.op.type in _COMPARISONS:
      low, high = map(as_counter, test.op.inputs[:: 1 if "Less" in test.op.type else -1])
      if low is None or high is None:
        return None
      gap, closing = high.start - low.start + ("Equal" in test.op.type), low.step - high.step
      if gap <= 0 or closing > 0:
        limits.append(-(-gap // closing) if gap > 0 else 0)
    else:
      return None
  return min(limits, default=None)


def _integer(x: Tensor) -> int | None:
  value = x.static_value() if dtypes.is_integer(x.dtype) else None
  return None if value is None or value.ndim else int(value)


def _step(argument: Tensor, result: Tensor) -> int | None:
  op = result.op
  if op.type in ("Add", "AddV2") and argument in op.inputs:
    return _integer(op.inputs[op.inputs[0] is argument])
  if op.type == "Sub" and op.inputs[0] is argument and (size := _integer(op.inputs[1])):
    return -size
  return None
