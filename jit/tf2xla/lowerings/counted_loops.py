"""Recognises the loops that end soon whatever values they compute."""

from collections.abc import Iterator, Sequence
from typing import Any

from hlox.jit.tf2xla.context import Context
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction

_MOST_TURNS = 1 << 16  # A failure in a longer loop is worth stopping for.


def is_short(
  test: Context,
  goes_on: Instruction,
  step: Context,
  initial: Sequence[Instruction],
  following: Sequence[Instruction],
) -> bool:
  """Whether the condition needs `i < n`, for a constant or a size `n` and an `i` that counts by 1.

  Args:
    test: The condition's context.
    goes_on: Its result.
    step: The body's context.
    initial: The loop's state.
    following: The state after the body.
  """
  for term in _conjuncts(goes_on):
    if term.opcode != "compare" or term.attrs["direction"] != "LT":
      continue
    counter, bound = term.operands
    index = _state_index(test, counter)
    if index is None or not counter.shape.type.is_integer:
      continue
    start, limit = test.known_sizes(initial[index]), test.known_sizes(bound)
    if start is None or limit is None:
      continue
    is_near = sizes.typical(limit.item() - start.item()) <= _MOST_TURNS
    if is_near and _increment(step, following[index], index) == 1:
      return True
  return False


def _conjuncts(x: Instruction) -> Iterator[Instruction]:
  pending, seen = [x], {x}
  while pending:
    term = pending.pop()
    if term.opcode == "and":
      fresh = [each for each in term.operands if each not in seen]
      seen.update(fresh)
      pending += fresh
    else:
      yield term


def _state_index(c: Context, x: Instruction) -> int | None:
  is_read = x.opcode == "get-tuple-element" and x.operands[0] is c.parameters[0]
  return x.attrs["index"] if is_read else None


def _increment(c: Context, x: Instruction, index: int) -> Any:
  is_sum = x.opcode == "add" and _state_index(c, x.operands[0]) == index
  return c.known(x.operands[1]) if is_sum else None
