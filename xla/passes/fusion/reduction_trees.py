"""Splits long reductions into the totals of blocks and a reduction of those.

The blocks are independent rows, so they can go to different threads and fuse with the loops around
them. Rounding errors grow with the length of a block rather than of the whole, and since the split
depends on shapes alone, the result doesn't depend on the number of threads.
"""

import math

from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import dead_code
from hlox.xla.passes.fusion import combiner as combiners

_BLOCK_ELEMENTS = 8192
_MIN_BLOCK = 16  # So that the partial totals are a small part of the input.
_MAX_BLOCK = 512  # Where each lane adds up a whole block on its own.


def split_reductions(computation: ir.Computation) -> ir.Computation:
  return dead_code.apply(computation, _split)


def _element(op: Instruction) -> Instruction | None:
  """The array behind a get-tuple-element of a variadic reduction that has been split."""
  source = op.operands[0]
  return source.operands[op.attrs["index"]] if source.opcode == "tuple" else None


def _split(op: Instruction) -> Instruction | None:
  if op.opcode == "get-tuple-element":
    return _element(op)
  if op.opcode != "reduce" or op.operands[0].shape.size < 4 * _BLOCK_ELEMENTS:
    return None
  dims = op.operands[0].shape.dims
  reduced = [axis for axis in sorted(op.attrs["dimensions"]) if dims[axis] > 1]
  combiner = combiners.Combiner(op.attrs["to_apply"])
  if not reduced or not combiner.reorders:
    return None
  start = end = reduced[0]
  while end < len(dims) and (end in reduced or dims[end] == 1):
    end += 1
  rows, length, inner = math.prod(dims[:start]), math.prod(dims[start:end]), math.prod(dims[end:])
  total = math.prod(dims[axis] for axis in reduced)
  wanted = max(_BLOCK_ELEMENTS // inner, -(-_MIN_BLOCK * length // total))
  if inner >= 16:
    wanted = min(wanted, _MAX_BLOCK)
  if length < (2 if rows == 1 else 8) * wanted or (
    rows >= 16 and total <= 8 * max(wanted, _MAX_BLOCK)
  ):
    return None
  return _in_blocks(op, combiner, start, end, block_length(length, wanted))


def block_length(length: int, wanted: int) -> int:
  """A length near `wanted` that divides `length`, if there is one, so that no padding is needed."""
  near = range(wanted // 2 + 1, min(2 * wanted, length // 2) + 1)
  dividing = [block for block in near if length % block == 0]
  return min(dividing, key=lambda block: abs(math.log(block / wanted)), default=wanted)


def _in_blocks(
  op: Instruction, combiner: combiners.Combiner, start: int, end: int, block: int
) -> Instruction:
  """Reduces blocks of the axes from `start` to `end`, and every later reduced axis, first."""
  e = emitter.Emitter()
  arrays, inits = op.operands[: combiner.arity], op.operands[combiner.arity :]
  dims = arrays[0].shape.dims
  rows, length, later = math.prod(dims[:start]), math.prod(dims[start:end]), dims[end:]
  blocks = -(-length // block)
  neutral = list(inits)
  if combiner.identities:
    neutral = [e.constant(n, i.shape.type) for n, i in zip(combiner.identities, inits, strict=True)]
  inputs = []
  for array, filler in zip(arrays, neutral, strict=True):
    joined = e.reshape(array, (rows, length, *later))
    if blocks * block > length:
      joined = e.pad(joined, filler, [(0, 0), (0, blocks * block - length), *[(0, 0)] * len(later)])
    inputs.append(e.reshape(joined, (rows, blocks, block, *later)))
  axes = (2, *(axis - end + 3 for axis in sorted(op.attrs["dimensions"]) if axis >= end))
  to_apply = op.attrs["to_apply"]
  partial = e.op("reduce", *inputs, *neutral, dimensions=axes, to_apply=to_apply)
  partials = e.elements(partial) if partial.shape.is_tuple else [partial]
  total = e.op("reduce", *partials, *inits, dimensions=(1,), to_apply=to_apply)
  total = _split(total) or total
  if not op.shape.is_tuple:
    return e.reshape(total, op.shape.dims)
  return e.tuple_of(
    e.reshape(_element(x) or x, op.shape.leaves()[0].dims) for x in e.elements(total)
  )
