"""Splits a long running total into blocks, each started from the total of those before it.

The blocks are independent rows for threads, and rounding errors grow with the length of a block
rather than of the whole.
"""

import math

from hlox.xla.hlo import attributes
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import combiner as combiners
from hlox.xla.passes.fusion import reduction_trees
from hlox.xla.passes.fusion import roles

_MIN_LENGTH = 1 << 15
_BLOCK_ELEMENTS = 2048
_MIN_BLOCK = 256


def split_scans(computation: ir.Computation) -> ir.Computation:
  return rewrite.rewrite(computation, _split)


def _split(op: Instruction) -> Instruction | None:
  scan = roles.scan_axis(op)
  if scan is None or not op.shape.is_array or op.shape.dims[scan[0]] < _MIN_LENGTH:
    return None
  to_apply = op.attrs["to_apply"]
  identities = combiners.Combiner(to_apply).identities
  if identities is None:
    return None
  e, (axis, backwards), (array, init), dims = emitter.Emitter(), scan, op.operands, op.shape.dims
  rows, length, inner = math.prod(dims[:axis]), dims[axis], math.prod(dims[axis + 1 :])
  block = reduction_trees.block_length(length, max(_BLOCK_ELEMENTS // inner, _MIN_BLOCK))
  blocks, neutral = -(-length // block), e.constant(identities[0], op.shape.type)

  def running(x: Instruction, start: Instruction, along: int) -> Instruction:
    size = x.shape.dims[along]
    low, high = (0, size - 1) if backwards else (size - 1, 0)
    window = [attributes.WindowDimension()] * x.shape.rank
    window[along] = attributes.WindowDimension(size, padding_low=low, padding_high=high)
    totals = e.op("reduce-window", x, start, window=tuple(window), to_apply=to_apply)
    return _split(totals) or totals

  array = e.reshape(array, (rows, length, inner))
  if blocks * block > length:
    array = e.pad(array, neutral, [(0, 0), (0, blocks * block - length), (0, 0)])
  array = e.reshape(array, (rows, blocks, block, inner))
  shift = (-1, 1) if backwards else (1, -1)
  before = e.pad(e.reduce(array, neutral, to_apply, (2,)), neutral, [(0, 0), shift, (0, 0)])
  starts = e.broadcast(running(before, init, 1), array.shape.dims, (0, 1, 3))
  totals = e.op(to_apply.root.opcode, starts, running(array, neutral, 2))
  totals = e.reshape(totals, (rows, blocks * block, inner))
  return e.reshape(e.slice_axis(totals, 1, 0, length), dims)
