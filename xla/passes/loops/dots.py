"""Lays out the invariant matrix of a small product in a loop as its generated code likes it.

This only adds a transpose in the body. Hoisting then moves it out, so that it is paid for once.
"""

import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.simplify import dead_code


def arrange_invariant_matrices(module: Module, machine: Machine) -> Module:
  return dead_code.rewrite_and_prune(module, lambda op: _arrange_loop(op, machine))


def _arrange_loop(instruction: Instruction, machine: Machine) -> Instruction | None:
  if instruction.opcode != "while":
    return None
  body = instruction.attrs["body"]
  if not any(i.opcode == "dot" for i in body.instructions):
    return None
  loop = loops.Loop(instruction)
  if (
    trips := loop.trip_count()
  ) is not None and trips < machine.tuning.passes.min_trips_to_arrange:
    return None
  invariant = loop.invariant_values()  # These are never copied, as nothing they take is replaced.
  arranged = rewrite.rewrite(body, lambda op: _arrange(op, invariant, machine))
  if arranged is body:
    return None
  return rewrite.with_attrs(instruction, instruction.operands, body=arranged)


def _arrange(dot: Instruction, invariant: set[Instruction], machine: Machine) -> Instruction | None:
  if dot.opcode != "dot" or dot in invariant:
    return None
  # Code vectorises along the result's last dimension, so only the operand that has it matters.
  for side in (1, 0):
    matrix, record = dot.operands[side], Dot.of(dot)
    dims = matrix.shape.dims
    batch, contracting = record.batch(side), record.contracting(side)
    free = record.free(side, len(dims))
    if long_free := [axis for axis in free if dims[axis] > 1]:
      break
  else:
    return None
  depth = math.prod(dims[axis] for axis in contracting)
  if matrix not in invariant or matrix.opcode in ("broadcast", "iota") or not contracting:
    return None
  tuning = machine.tuning.passes
  is_cached = matrix.shape.size * et.F32.bytes <= machine.l2_bytes  # Else memory sets the pace.
  if not is_cached or dot.shape.size * depth > tuning.max_arranged_multiplies:
    return None
  last = long_free[-1]
  order = [*batch, *contracting, *free]
  long_axis = max(tuning.narrow_axis, tuning.long_axis_ratio * dims[last])
  if dims[last] < tuning.narrow_axis and dims[contracting[-1]] >= long_axis:
    last, order = contracting[-1], [*batch, *free, *contracting]
  if math.prod(dims[last + 1 :]) == 1:
    return None
  operands = list(dot.operands)
  operands[side] = make.transpose(matrix, order)
  return rewrite.with_record(dot, operands, record.renumbered(side, order.index))
