"""Ragged, scaled and sparse products, as plain dots."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import dot_variants
from hlox.xla.hlo.ops.dot_variants import Ragged
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.passes.expand import formula
from hlox.xla.passes.expand import items


def _ragged_dot(e: Emitter, op: Instruction) -> Instruction:
  """Each group takes a dot of the full size, of which a mask keeps its share."""
  lhs, rhs, sizes = op.operands
  kind, axes = dot_variants.ragged_axes(op.attrs, lhs.shape)
  dot, shape = dot_variants.dot_of_one_group(op.attrs), op.shape
  if kind is Ragged.BATCH:
    return e.apply(dot, lhs, rhs, shape=shape)
  groups = sizes.shape.dims[-1]
  if not groups:
    return e.full(shape, 0)
  mask_dims = [lhs.shape.dims[axis] for axis in axes]
  rhs_axes = (dot.rhs_batch_dims + dot.rhs_contracting_dims)[: len(axes)]

  def step(
    e: Emitter, group: Instruction, start: Instruction, result: Instruction, *given: Instruction
  ) -> list[Instruction]:
    lhs, rhs, sizes = given
    end = e.add(start, items.item(e, sizes, -1, group))
    first, limit = (e.broadcast(x, mask_dims, range(x.shape.rank)) for x in (start, end))
    position = e.iota(et.S64, mask_dims, len(axes) - 1)
    mask = e.and_(e.ge(position, first), e.lt(position, limit))
    if kind is Ragged.FREE:
      own = items.item(e, rhs, op.attrs["rhs_group_dims"][0], group)
      product = e.apply(dot, lhs, own, shape=shape)
      result = e.select(items.spread(e, mask, result), product, result)
    else:
      factors = _masked(e, lhs, mask, axes), _masked(e, rhs, mask, rhs_axes)
      product = e.apply(dot, *factors, shape=shape.with_dims(shape.dims[1:]))
      result = items.with_item(e, result, 0, group, product)
    return [e.add(group, 1), end, result, *given]

  sizes = e.convert(sizes, et.S64)
  start = e.full(sizes.shape.with_dims(sizes.shape.dims[:-1]), 0)
  state = [e.constant(0, et.S32), start, e.full(shape, 0), lhs, rhs, sizes]
  return e.while_loop(lambda e, group, *_: e.lt(group, groups), step, state)[2]


def _masked(e: Emitter, x: Instruction, mask: Instruction, axes: Sequence[int]) -> Instruction:
  return e.select(e.broadcast(mask, x.shape.dims, axes), x, 0)


def dequantize(
  e: Emitter,
  x: Instruction,
  scales: Instruction,
  zeros: Instruction | None = None,
  scaling: attributes.BlockScaling = attributes.BlockScaling(),  # noqa: B008
) -> Instruction:
  """(x - zeros) * scales, each element with those of its block, in at least f32."""
  types = [each.shape.type for each in (x, scales, zeros) if each]
  wide = et.F64 if et.F64 in types or et.C128 in types else et.F32
  if any(each.is_complex for each in types):
    wide = et.COMPLEX_OF[wide]

  def for_each_element(values: Instruction) -> Instruction:
    values = e.convert(values, wide)
    if values.shape.dims:
      for axis, blocks in enumerate(dot_variants.blocks(x.shape, values.shape, scaling)):
        values = _repeat(e, values, axis, x.shape.dims[axis], blocks)
    return values

  shifted = e.subtract(e.convert(x, wide), for_each_element(zeros)) if zeros else e.convert(x, wide)
  return e.multiply(shifted, for_each_element(scales))


def _repeat(
  e: Emitter, x: Instruction, axis: int, length: int, blocks: attributes.Blocks
) -> Instruction:
  """Stretches an axis that has a value for each block to one that has `length` elements."""
  chunks, interleaved = blocks.size // blocks.step, blocks.stride // blocks.step
  regions = -(-length // (chunks * blocks.stride))
  before, after = x.shape.dims[:axis], x.shape.dims[axis + 1 :]
  x = e.slice_axis(x, axis, 0, regions * interleaved)
  x = e.reshape(x, (*before, regions, interleaved, *after))
  dims = (*before, regions, chunks, interleaved, blocks.step, *after)
  x = e.broadcast(x, dims, [k for k in range(len(dims)) if k not in (axis + 1, axis + 3)])
  x = e.reshape(x, (*before, regions * chunks * blocks.stride, *after))
  return e.slice_axis(x, axis, 0, length)


def _densify(
  e: Emitter, x: Instruction, slots: Instruction, sparsity: attributes.Sparsity
) -> Instruction:
  axis, length = sparsity.dimension, x.shape.dims[sparsity.dimension]
  before, after = x.shape.dims[:axis], x.shape.dims[axis + 1 :]
  regions = length // sparsity.stride
  dims = (*before, regions, sparsity.block_size, sparsity.stride, *after)
  kept = [k for k in range(len(dims)) if k != axis + 1]
  x, slots = (
    e.broadcast(e.reshape(each, [dims[k] for k in kept]), dims, kept)
    for each in (x, e.convert(slots, et.S32))
  )
  dense = e.select(e.eq(slots, e.iota(et.S32, dims, axis + 1)), x, 0)
  return e.reshape(dense, (*before, length * sparsity.block_size, *after))


def _dot(e: Emitter, op: Instruction, factors: Sequence[Instruction]) -> Instruction:
  dot = dataclasses.replace(Dot.of(op))  # Without the attributes that a plain dot lacks.
  return e.apply(dot, *factors, shape=op.shape)


def _scaled_dot(e: Emitter, op: Instruction) -> Instruction:
  return _dot(e, op, [dequantize(e, *pair) for pair in zip(op.operands[:2], op.operands[2:])])


def _dot_general(e: Emitter, op: Instruction) -> Instruction:
  operands, attrs, factors = op.operands, op.attrs, []
  for x, scaling, sparsity in zip(
    operands, attrs["block_scaling_config"], attrs["sparsity_config"]
  ):
    factor = x
    if scaling:
      zeros = operands[scaling.zero_idx] if scaling.zero_idx else None
      factor = dequantize(e, x, operands[scaling.scale_idx], zeros, scaling)
    factors.append(_densify(e, factor, operands[sparsity.idx], sparsity) if sparsity else factor)
  return _dot(e, op, factors)


EXPANSIONS: dict[str, formula.Expansion] = {
  "dot-general": _dot_general,
  "ragged-dot": _ragged_dot,
  "scaled-dot": _scaled_dot,
}
