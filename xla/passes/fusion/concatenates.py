"""Writes the pieces of a wide concatenate into place one by one.

In a single loop, each element would cost a test for every piece.
"""

import numpy as np

from hlox.xla.hlo import ir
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
  starts = np.cumsum([0] + [piece.shape.dims[axis] for piece in op.operands], dtype=np.int64)
  # Read from a table, the offsets don't make kernels differ that are otherwise equal.
  table = make.constant(starts)
  for number, piece in enumerate(op.operands):
    start = make.reshape(make.dynamic_slice(table, [number], [1]), ())
    corner = [start if other == axis else 0 for other in range(op.shape.rank)]
    result = make.dynamic_update_slice(result, piece, corner)
  return result
