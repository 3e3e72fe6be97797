"""The other ways to write a product, among which each back end chooses."""

import math
from typing import NamedTuple

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot


class Sizes(NamedTuple):
  """A dot as `batch` products of matrices."""

  batch: int
  rows: int
  depth: int
  columns: int


def sizes(op: Instruction) -> Sizes:
  dot = Dot.of(op)
  lhs, rhs = (operand.shape.dims for operand in op.operands)
  return Sizes(
    batch=math.prod(lhs[axis] for axis in dot.lhs_batch_dims),
    rows=math.prod(lhs[axis] for axis in dot.free(0, len(lhs))),
    depth=math.prod(lhs[axis] for axis in dot.lhs_contracting_dims),
    columns=math.prod(rhs[axis] for axis in dot.free(1, len(rhs))),
  )


def widened(op: Instruction) -> Instruction:
  """The dot or convolution on operands of its own type, for code that takes no others."""
  operands = tuple(make.convert(operand, op.shape.type) for operand in op.operands)
  return op if operands == op.operands else op.clone(operands)


def pointwise_as_dot(op: Instruction) -> Instruction | None:
  """A convolution whose window is one point is a product, which leaves the features in place."""
  convolution, (x, kernel) = Convolution.of(op), op.operands
  labels = convolution.dim_labels
  if convolution.feature_group_count * convolution.batch_group_count > 1 or not x.shape.size:
    return None
  for axis, window in zip(labels.input_spatial, convolution.window, strict=True):
    if (window.size, window.padding_low, window.padding_high, window.base_dilation) != (1, 0, 0, 1):
      return None
    x = make.slice_axis(x, axis, 0, x.shape.dims[axis], window.stride)
  features = (labels.kernel_input_feature, labels.kernel_output_feature)
  kernel = make.reshape(kernel, [kernel.shape.dims[axis] for axis in sorted(features)])
  dot = Dot(
    lhs_contracting_dims=(labels.input_feature,),
    rhs_contracting_dims=(int(features[0] > features[1]),),
    operand_precision=convolution.operand_precision,
  )
  inputs = (labels.input_batch, *labels.input_spatial)
  outputs = (labels.output_batch, *labels.output_spatial)
  order = [out for _, out in sorted(zip(inputs, outputs, strict=True))] + [labels.output_feature]
  product = make.apply(dot, x, kernel, shape=op.shape.with_dims(op.shape.dims[a] for a in order))
  product.name = op.name
  return make.transpose(product, map(order.index, range(len(order))))


def as_reduction(op: Instruction) -> Instruction:
  """A dot as a sum of products, which can be generated and fused.

  The contracting axes go where the larger operand has them, so that it is read in order.
  """
  op = widened(op)
  (lhs, rhs), dot = op.operands, Dot.of(op)
  free = dot.free(0, lhs.shape.rank), dot.free(1, rhs.shape.rank)
  larger = int(rhs.shape.size > lhs.shape.size)
  pairs = sorted(zip(dot.contracting(0), dot.contracting(1)), key=lambda pair: pair[larger])
  leads = bool(pairs and free[larger]) and pairs[0][larger] < free[larger][0]
  blocks: list[list[tuple[int | None, int | None]]] = [
    list(zip(dot.lhs_batch_dims, dot.rhs_batch_dims, strict=True)),
    [(axis, None) for axis in free[0]],
    [(None, axis) for axis in free[1]],
  ]
  blocks.insert(1 + larger + (not leads), list(pairs))
  axes = [pair for block in blocks for pair in block]
  dims = [rhs.shape.dims[r or 0] if left is None else lhs.shape.dims[left] for left, r in axes]
  factors = []
  for side, operand in enumerate(op.operands):
    places = {pair[side]: place for place, pair in enumerate(axes)}
    order = [places[axis] for axis in range(operand.shape.rank)]
    factors.append(make.broadcast(operand, dims, order))
  total = make.reduce(make.op("multiply", *factors), 0, "add", sorted(map(axes.index, pairs)))
  total.name = op.name
  return total
