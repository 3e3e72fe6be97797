"""Skips the filling of a scan's stacked output, where the loop overwrites every row unread."""

import collections

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import dead_code


def leave_stacks_unfilled(module: Module) -> Module:
  return dead_code.rewrite_and_prune(module, _allocate_stacks)


def _allocate_stacks(instruction: Instruction) -> Instruction | None:
  if instruction.opcode != "while":
    return None
  loop = loops.Loop(instruction)
  if not (trips := loop.trip_count()):
    return None
  uses = collections.Counter(o for user in loop.body.instructions for o in user.operands)
  tested = set(loop.condition_inputs.values())
  initial = list(loop.initial)
  for read, index in loop.body_inputs.items():
    update = loop.next[index]
    if (
      update.opcode == "dynamic-update-slice"
      and update.operands[0] is read
      and uses[read] == uses[update] == 1
      and index not in tested
      and patterns.is_fixed(initial[index])
      and _writes_every_row(loop, update, trips)
    ):
      initial[index] = make.op("custom-call", shape=read.shape, custom_call_target="AllocateBuffer")
  if tuple(initial) == loop.initial:
    return None
  return instruction.clone([make.tuple_of(initial)])


def _writes_every_row(loop: loops.Loop, update: Instruction, trips: int) -> bool:
  dims, row_dims = update.shape.dims, update.operands[1].shape.dims
  partial = [axis for axis in range(len(dims)) if row_dims[axis] != dims[axis]]
  if len(partial) != 1:
    return False
  (axis,) = partial
  start = update.operands[2 + axis]
  position = loop.progression(start)
  if position is None or abs(position.step) != row_dims[axis]:
    return False
  first, last = sorted([position.start, position.at(trips - 1)])
  fits = last <= start.shape.type.integer_range[1]
  return fits and first == 0 and last + row_dims[axis] == dims[axis]
