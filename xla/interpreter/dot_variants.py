"""Ragged, scaled and sparse products."""

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo.ops import dot_variants
from hlox.xla.hlo.ops.dot_variants import Ragged
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import contraction
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


def _placed(mask: Array, axes: tuple[int, ...], rank: int) -> Array:
  """The mask with its dimensions at `axes`, ready to be broadcast."""
  return np.moveaxis(mask.reshape(mask.shape + (1,) * (rank - mask.ndim)), range(mask.ndim), axes)


@RULES.define("ragged-dot")
def _ragged_dot(
  context: Context, op: ir.Instruction, lhs: Array, rhs: Array, sizes: Array
) -> Array:
  """What lies beyond the last group gives zeros."""
  kind, axes = dot_variants.ragged_axes(op.attrs, op.operands[0].shape)
  dot, shape = dot_variants.dot_of_one_group(op.attrs), op.shape
  if kind is Ragged.BATCH:
    return contraction.dot(context, dot, shape, lhs, rhs)
  result = np.zeros(shape.dims, shape.type.dtype)
  ends, positions = np.cumsum(numerics.as_index(sizes), -1), np.arange(lhs.shape[axes[-1]])
  for group in range(sizes.shape[-1]):
    start = ends[..., group - 1, None] if group else 0
    mask = (start <= positions) & (positions < ends[..., group, None])
    mask = np.broadcast_to(mask, [lhs.shape[axis] for axis in axes])
    if kind is Ragged.FREE:
      own = np.take(rhs, group, op.attrs["rhs_group_dims"][0])
      result[mask] = contraction.dot(context, dot, shape, lhs, np.asarray(own))[mask]
    else:
      rhs_axes = (dot.rhs_batch_dims + dot.rhs_contracting_dims)[: len(axes)]
      left = np.where(_placed(mask, axes, lhs.ndim), lhs, np.zeros_like(lhs))
      right = np.where(_placed(mask, rhs_axes, rhs.ndim), rhs, np.zeros_like(rhs))
      result[group] = contraction.dot(context, dot, shape.with_dims(shape.dims[1:]), left, right)
  return result


def _of_each_block(x: Array, values: Array, scaling: attributes.BlockScaling) -> Array:
  if values.ndim:
    whole, scales = (Shape(numerics.type_of(each), each.shape) for each in (x, values))
    for axis, (size, stride, step) in enumerate(dot_variants.blocks(whole, scales, scaling)):
      region, within = np.divmod(np.arange(x.shape[axis]), size // step * stride)
      values = np.take(values, region * (stride // step) + within % stride // step, axis)
  return numerics.double(values)


@RULES.define("scaled-dot")
def _scaled_dot(context: Context, op: ir.Instruction, *operands: Array) -> Array:
  lhs, rhs = (
    np.asarray(numerics.double(x) * _of_each_block(x, scales, attributes.BlockScaling()))
    for x, scales in zip(operands[:2], operands[2:])
  )
  return contraction.dot(context, Dot.of(op), op.shape, lhs, rhs)


def _dense(x: Array, slots: Array, sparsity: attributes.Sparsity) -> Array:
  axis, stride = sparsity.dimension, sparsity.stride
  region, within = np.divmod(
    np.arange(x.shape[axis] * sparsity.block_size), sparsity.block_size * stride
  )
  stored = region * stride + within % stride
  values, slots = np.take(x, stored, axis), np.take(numerics.as_index(slots), stored, axis)
  is_stored = slots == _placed(within // stride, (axis,), x.ndim)
  return np.asarray(np.where(is_stored, values, np.zeros_like(values)))


@RULES.define("dot-general")
def _dot_general(context: Context, op: ir.Instruction, *operands: Array) -> Array:
  factors = list(operands[:2])
  for side, scaling in enumerate(op.attrs["block_scaling_config"]):
    if scaling:
      x = numerics.double(factors[side])
      if scaling.zero_idx:
        x = x - _of_each_block(x, operands[scaling.zero_idx], scaling)
      factors[side] = np.asarray(x * _of_each_block(x, operands[scaling.scale_idx], scaling))
  for side, sparsity in enumerate(op.attrs["sparsity_config"]):
    if sparsity:
      factors[side] = _dense(factors[side], operands[sparsity.idx], sparsity)
  return contraction.dot(context, Dot.of(op), op.shape, *factors)
