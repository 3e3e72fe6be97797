"""Writes the pieces of a wide concatenate into place one by one.

In a single loop, each element would cost a test for every piece.
"""

import itertools

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles


def split_wide(computation: ir.Computation, machine: Machine) -> ir.Computation:
  most = machine.tuning.passes.max_fused_pieces
  return rewrite.rewrite(computation, lambda op: _split(op) if len(op.operands) > most else None)


def _split(op: Instruction) -> Instruction | None:
  if op.opcode != "concatenate" or roles.is_small(op.shape):
    return None
  (axis,) = op.attrs["dimensions"]
  result = make.op("custom-call", shape=op.shape, custom_call_target="AllocateBuffer")
  offsets = list(itertools.accumulate((x.shape.dims[axis] for x in op.operands), initial=0))
  if sizes.any_symbolic(offsets):
    starts = [make.constant(offset, et.S64) for offset in offsets]
  else:
    # Read from a table, the offsets don't make kernels differ that are otherwise equal.
    table = make.constant(offsets, et.S64)
    starts = [make.reshape(make.dynamic_slice(table, [n], [1]), ()) for n in range(len(offsets))]
  for start, piece in zip(starts, op.operands, strict=False):
    corner = [start if other == axis else 0 for other in range(op.shape.rank)]
    result = make.dynamic_update_slice(result, piece, corner)
  return result
