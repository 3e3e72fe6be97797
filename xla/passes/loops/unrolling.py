"""Replaces short loops by copies of their bodies, which can then be folded and fused.

JAX's random bits are such a loop: five trips, with shift counts that are constants once unrolled.
"""

from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import regions

# How many instructions a module may gain from loops that take time, and from those that do not.
_HOT_GROWTH = 10_000
_COLD_GROWTH = 1_000

_FREE = frozenset({"parameter", "get-tuple-element", "tuple", "constant", "broadcast", "reshape"})
_LIGHT = op_table.ELEMENTWISE | _FREE | {"iota", "dynamic-slice", "dynamic-update-slice"}
_SMALL_IF_INLINE = numbering.MOVEMENT | {"dot", "reduce"}


def unroll_loops(module: Module, machine: Machine) -> Module:
  tuning = machine.tuning.passes
  repeated = loops.names_of_repeated_computations(module)
  budgets = {True: _HOT_GROWTH, False: _COLD_GROWTH}

  def unroll(computation: Computation) -> Computation:
    runs = {}
    for instruction in computation.instructions:
      if instruction.opcode != "while" or (trips := loops.trip_count(instruction)) is None:
        continue
      body, condition = instruction.attrs["body"], instruction.attrs["condition"]
      if trips > tuning.max_unrolled_trips or any(
        map(op_table.has_side_effect, condition.instructions)
      ):
        continue
      if trips > 1:
        work = sum(i.opcode not in _FREE for i in body.instructions)
        largest = max((carry.size for carry in instruction.shape.elements), default=0)
        hot = computation.name in repeated or largest >= tuning.hot_carry_elements
        if trips * work > min(tuning.max_unrolled_ops, budgets[hot]):
          continue
        if not all(_gains_from_unrolling(i, tuning) for i in body.instructions):
          continue
        budgets[hot] -= (trips - 1) * work
      runs[instruction] = body, 0, trips
    return regions.splice(computation, runs)

  return rewrite.map_computations(module, unroll)


def _gains_from_unrolling(instruction: Instruction, tuning: Passes) -> bool:
  """Copies of an op that needs a kernel or a call of its own would only cost compile time."""
  if instruction.opcode in _LIGHT:
    return True
  largest = max((operand.shape.size for operand in instruction.operands), default=0)
  return instruction.opcode in _SMALL_IF_INLINE and largest <= tuning.max_unrolled_elements
