"""Does several trips of a loop in each of its turns, if every element goes its own way.

The trips of an ensemble of solvers, or of a binary search for many keys, then fuse. The state stays
in registers between them, and there are as many times fewer launches.
"""

import functools

from hlox.xla.backends.gpu.passes import trip_counts
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import shared_products
from hlox.xla.passes.simplify import dead_code

_FREE = frozenset(["parameter", "get-tuple-element", "tuple", "constant", "iota", "reshape"])
_LOOKUPS = frozenset(["broadcast", "dynamic-slice", "gather", "slice"])


def repeat_bodies(computation: Computation, machine: Machine) -> Computation:
  """It follows `note_trip_counts`."""
  return dead_code.apply(computation, functools.partial(_rule, machine))


def _rule(machine: Machine, op: Instruction) -> Instruction | None:
  if op.opcode != "while" or not (trips := trip_counts.trip_count(op)):
    return None
  loop, tuning = loops.Loop(op), machine.tuning.gpu.traffic
  changing = [x for number, x in enumerate(loop.initial) if number not in loop.invariant]
  if max((x.shape.size for x in changing), default=0) < tuning.min_repeated_elements:
    return None
  if not _is_by_element(loop) or any(map(op_table.has_side_effect, loop.condition.instructions)):
    return None
  work = sum(
    shared_products.cost(x) for x in loop.body.instructions if x.opcode in op_table.ELEMENTWISE
  )
  times = min(tuning.max_repeats, tuning.max_repeated_code // max(work, 1), trips)
  if times < 2:
    return None
  # The trips that are left over go first, so that the condition still ends the loop.
  first = make.tuple_of(_after(loop.body, list(loop.initial), trips % times))
  state = loop.body.parameters[0].clone(())
  root = make.tuple_of(_after(loop.body, make.elements(state), times))
  body = rewrite.build(loop.body.name, [state], root)
  return trip_counts.with_trip_count(rewrite.with_attrs(op, [first], body=body), trips // times)


def _is_by_element(loop: loops.Loop) -> bool:
  """Whether it looks only into small values and those that don't change."""
  fixed = loop.invariant_values()
  return all(
    op.opcode in _FREE
    or op.opcode in op_table.ELEMENTWISE
    or (op.opcode in _LOOKUPS and (op.operands[0] in fixed or roles.is_small(op.operands[0].shape)))
    for op in loop.body.instructions
  )


def _after(body: Computation, state: list[Instruction], trips: int) -> list[Instruction]:
  for _ in range(trips):
    state = regions.inline(body, state)
  return state
