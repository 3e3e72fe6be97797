"""Lays out the invariant matrix of a small product in a loop as its generated code likes it.

This only adds a transpose in the body. Hoisting then moves it out, so that it is paid for once.
"""

import math

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.simplify import dead_code

_MIN_TRIPS = 4
_MAX_MATRIX_ELEMENTS = 1 << 18  # Larger ones run at memory speed either way.
_MAX_MULTIPLICATIONS = 1 << 20  # Larger products go to a library, which packs its operands.
_TINY = 16  # A dimension under this fills vectors badly.
_MUCH_LONGER = 4


def arrange_invariant_matrices(module: Module) -> Module:
  return dead_code.rewrite_and_prune(module, _arrange_loop)


def _arrange_loop(instruction: Instruction) -> Instruction | None:
  if instruction.opcode != "while":
    return None
  body = instruction.attrs["body"]
  if not any(i.opcode == "dot" for i in body.instructions):
    return None
  loop = loops.Loop(instruction)
  if (trips := loop.trip_count()) is not None and trips < _MIN_TRIPS:
    return None
  invariant = loop.invariant_values()  # These are never copied, as nothing they take is replaced.
  arranged = rewrite.rewrite(body, lambda i: _arrange(i, invariant) if i.opcode == "dot" else None)
  if arranged is body:
    return None
  return rewrite.with_attrs(instruction, instruction.operands, body=arranged)


def _arrange(dot: Instruction, invariant: set[Instruction]) -> Instruction | None:
  if dot in invariant:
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
  if matrix.shape.size > _MAX_MATRIX_ELEMENTS or dot.shape.size * depth > _MAX_MULTIPLICATIONS:
    return None
  last = long_free[-1]
  order = [*batch, *contracting, *free]
  if dims[last] < _TINY and dims[contracting[-1]] >= max(_TINY, _MUCH_LONGER * dims[last]):
    last, order = contracting[-1], [*batch, *free, *contracting]
  if math.prod(dims[last + 1 :]) == 1:
    return None
  operands = list(dot.operands)
  operands[side] = make.transpose(matrix, order)
  return rewrite.with_record(dot, operands, record.renumbered(side, order.index))
