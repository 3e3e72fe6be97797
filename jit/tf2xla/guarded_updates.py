"""Makes a program that fails a check write back the old values of what it updates in place."""

from collections.abc import Collection, Mapping

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Scatter


def guard(
  e: Emitter, is_success: Instruction, leaves: list[Instruction], old: Mapping[int, Instruction]
) -> None:
  """Changes `leaves`, the program's results. `old` has the parameter that each update overwrites.

  Instructions may be left before their new operands, so the computation must be sorted afterwards.
  """
  deciding = _ancestors(is_success)
  for position, before in old.items():
    scatters = _scatters_onto(before, leaves[position])
    if not scatters:
      leaves[position] = e.select(is_success, leaves[position], before)
    else:
      leaves[position] = _skipping(e, is_success, scatters, deciding)


def _scatters_onto(before: Instruction, after: Instruction) -> list[Instruction]:
  """The scatters that lead from one value to the other, if nothing else does."""
  scatters = []
  while after.opcode == "scatter" and Scatter.of(after).scatter_dims_to_operand_dims:
    scatters.append(after)
    after = after.operands[0]
  return scatters[::-1] if after is before else []


def _skipping(
  e: Emitter,
  is_success: Instruction,
  scatters: list[Instruction],
  deciding: Collection[Instruction],
) -> Instruction:
  """A scatter skips rows at -1. Selecting the old value instead would touch the whole variable."""
  value = scatters[0].operands[0]
  for scatter in scatters:
    _, indices, updates = scatter.operands
    operands = value, e.select(is_success, e.convert(indices, et.S64), -1), updates
    if scatter in deciding:
      value = e.append(scatter.clone(operands))
    else:
      scatter.operands = operands  # Its readers follow it, so the variable needs no second copy.
      value = scatter
  return value


def _ancestors(root: Instruction) -> set[Instruction]:
  found = {root}
  pending = [root]
  while pending:
    fresh = set(pending.pop().operands) - found
    found |= fresh
    pending += fresh
  return found
