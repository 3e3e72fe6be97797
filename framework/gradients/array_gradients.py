"""Gradients of the ops that move elements: reshapes, slices, gathers, variables and lists.

In each rule `g` is the gradient of the output `y`, and the op's inputs follow.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.framework import variables
from hlox.framework.api import array_ops
from hlox.framework.api import dtypes
from hlox.framework.api import math_ops
from hlox.framework.api.array_ops import reshape
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.gradients import backprop
from hlox.framework.gradients.backprop import Gradient
from hlox.framework.gradients.backprop import partials
from hlox.framework.gradients.backprop import rule
from hlox.framework.gradients.backprop import shape_of


@rule("_Arg Identity IdentityN PlaceholderWithDefault Snapshot EnsureShape ReadVariableOp")
@rule("TensorListFromTensor TensorListStack")
def _unchanged(_: Operation, grads: Sequence[Gradient], __: Sequence[bool]) -> Sequence[Gradient]:
  return grads


def _int32(x: Tensor) -> Tensor:
  return math_ops.cast(x, dtypes.int32)


def _transpose(g: Tensor, y: Tensor, x: Tensor, perm: Tensor) -> Tensor:
  if (known := perm.static_value()) is not None:
    return array_ops.transpose(g, np.argsort(known % max(len(known), 1)).astype(np.int32))
  places = array_ops.range(array_ops.size(perm))
  return array_ops.transpose(g, math_ops.unsorted_segment_sum(places, perm, array_ops.size(perm)))


def _tile(g: Tensor, y: Tensor, x: Tensor, multiples: Tensor) -> Tensor:
  pairs = array_ops.stack([_int32(multiples), array_ops.shape(x)], 1)
  copies = array_ops.range(0, 2 * array_ops.rank(x), 2)
  return math_ops.reduce_sum(reshape(g, reshape(pairs, [-1])), copies)


def _slice(g: Tensor, y: Tensor, x: Tensor, begin: Tensor, _: Tensor) -> Tensor:
  after = array_ops.shape(x) - array_ops.shape(y) - _int32(begin)
  return array_ops.pad(g, array_ops.stack([_int32(begin), after], 1))


def _strided_slice(g: Tensor, y: Tensor, x: Tensor, *bounds: Tensor) -> Tensor:
  masks = {key: value for key, value in y.op.attrs.items() if key.endswith("_mask")}
  return apply(
    "StridedSliceGrad", [math_ops.cast(shape_of(x), bounds[0].dtype), *bounds, g], **masks
  )


def _unpad(g: Tensor, y: Tensor, x: Tensor, paddings: Tensor, *_: Tensor) -> Tensor:
  return array_ops.slice(g, _int32(paddings)[:, 0], shape_of(x))


def _padding_value(g: Tensor, y: Tensor, x: Tensor, paddings: Tensor, _: Tensor) -> Tensor:
  inside = array_ops.pad(array_ops.ones(shape_of(x), g.dtype), paddings)
  return math_ops.reduce_sum(array_ops.where(inside > 0, 0, g))


def _scatter_positions(g: Tensor, x: Tensor, move: Any) -> Tensor:
  """The gradient of any op that copies elements: `move` applies it to their positions."""
  count = array_ops.size(x)
  positions = move(reshape(array_ops.range(count), shape_of(x)))
  flat = math_ops.unsorted_segment_sum(reshape(g, [-1]), reshape(positions, [-1]), count)
  return reshape(flat, shape_of(x))


def _mirror_pad(g: Tensor, y: Tensor, x: Tensor, paddings: Tensor) -> Tensor:
  return _scatter_positions(g, x, lambda at: array_ops.pad(at, paddings, y.op.attrs["mode"]))


def _rows(g: Tensor, x: Tensor, indices: Tensor) -> Tensor:
  count = x.shape[0]
  if count is None:
    count = array_ops.shape(variables.read(x) if x.dtype == dtypes.resource else x)[0]
  return math_ops.unsorted_segment_sum(g, indices, count)


def _resource_gather(g: Tensor, y: Tensor, handle: Tensor, indices: Tensor) -> Tensor:
  if y.op.attrs["batch_dims"]:
    raise ValueError("not supported with batch_dims")
  return _rows(g, handle, indices)


def _gather(g: Tensor, y: Tensor, x: Tensor, indices: Tensor, axis: Tensor) -> Tensor:
  batch_dims = y.op.attrs["batch_dims"]
  if batch_dims == 0 and axis.static_value() == 0:
    return _rows(g, x, indices)
  return _scatter_positions(
    g, x, lambda at: array_ops.gather(at, indices, axis=axis, batch_dims=batch_dims)
  )


def _segment_sum(g: Tensor, y: Tensor, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
  """Negative ids were dropped, and read a row of zeros."""
  blank = array_ops.zeros(array_ops.concat([[1], array_ops.shape(g)[1:]], 0), g.dtype)
  return array_ops.gather(array_ops.concat([blank, g], 0), math_ops.maximum(ids + 1, 0))


def _block_attrs(y: Tensor) -> dict[str, Any]:
  return {key: y.op.attrs[key] for key in ("block_size", "data_format")}


def _one_hot_value(is_on: bool) -> Any:
  def gradient(g: Tensor, y: Tensor, indices: Tensor, depth: Tensor, *_: Tensor) -> Tensor:
    mask = array_ops.one_hot(indices, depth, is_on, not is_on, y.op.attrs["axis"], g.dtype)
    return math_ops.reduce_sum(g * mask)

  return gradient


partials("Reshape Squeeze ExpandDims", lambda g, y, x, *_: reshape(g, shape_of(x)))
partials("Transpose", _transpose)
partials("Tile", _tile)
partials("Slice", _slice)
partials("StridedSlice", _strided_slice)
partials("Pad", _unpad)
partials("PadV2", _unpad, None, _padding_value)
partials("MirrorPad", _mirror_pad)
partials("ReverseV2", lambda g, y, x, axes: array_ops.reverse(g, axes))
partials("Fill", None, lambda g, *_: math_ops.reduce_sum(g))
partials(
  "Range",
  lambda g, *_: math_ops.reduce_sum(g),
  None,
  lambda g, *_: math_ops.reduce_sum(g * math_ops.cast(array_ops.range(array_ops.size(g)), g.dtype)),
)
partials("OneHot", None, None, _one_hot_value(True), _one_hot_value(False))
partials("GatherV2", _gather)
partials("ResourceGather", _resource_gather)
partials(
  "GatherNd",
  lambda g, y, x, at: array_ops.scatter_nd(at, g, math_ops.cast(shape_of(x), at.dtype)),
)
partials("ScatterNd", None, lambda g, y, indices, *_: array_ops.gather_nd(g, indices))
partials("UnsortedSegmentSum", _segment_sum)
partials("MatrixBandPart", lambda g, y, x, *band: apply("MatrixBandPart", [g, *band]))
partials("SpaceToBatchND", lambda g, y, x, *blocks: apply("BatchToSpaceND", [g, *blocks]))
partials("BatchToSpaceND", lambda g, y, x, *blocks: apply("SpaceToBatchND", [g, *blocks]))
partials("DepthToSpace", lambda g, y, x: apply("SpaceToDepth", [g], **_block_attrs(y)))
partials("SpaceToDepth", lambda g, y, x: apply("DepthToSpace", [g], **_block_attrs(y)))
partials(
  "StridedSliceGrad",
  *[None] * 4,
  lambda g, y, _, *rest: apply(
    "StridedSlice", [g, *rest[:3]], **{k: v for k, v in y.op.attrs.items() if k.endswith("_mask")}
  ),
)


@rule("ConcatV2")
def _concat(op: Operation, grads: Sequence[Gradient], _: Sequence[bool]) -> list[Tensor]:
  *parts, axis = op.inputs
  known = axis.static_value()
  sizes = [None if known is None else x.shape[int(known)] for x in parts]
  sizes = [
    array_ops.gather(array_ops.shape(x), axis % array_ops.rank(x)) if size is None else size
    for x, size in zip(parts, sizes)
  ]
  return array_ops.split(grads[0], sizes, _int32(axis), len(parts))


@rule("Split SplitV")
def _split(op: Operation, grads: Sequence[Gradient], _: Sequence[bool]) -> list[Gradient]:
  parts = backprop.or_zeros(grads, op.outputs)
  if op.type == "Split":
    return [None, array_ops.concat(parts, op.inputs[0])]
  return [array_ops.concat(parts, op.inputs[2])]


@rule("Pack")
def _pack(op: Operation, grads: Sequence[Gradient], _: Sequence[bool]) -> list[Tensor]:
  return array_ops.unstack(grads[0], len(op.inputs), op.attrs["axis"])


@rule("Unpack")
def _unpack(op: Operation, grads: Sequence[Gradient], _: Sequence[bool]) -> list[Tensor]:
  return [array_ops.stack(backprop.or_zeros(grads, op.outputs), op.attrs["axis"])]


@rule("TopKV2")
def _top_k(op: Operation, grads: Sequence[Gradient], _: Sequence[bool]) -> list[Tensor]:
  x, indices = op.inputs[0], _int32(op.outputs[1])
  count = array_ops.size(x)
  starts = array_ops.range(0, count, array_ops.shape(x)[-1])
  positions = reshape(indices, [-1, array_ops.shape(indices)[-1]]) + starts[:, None]
  flat = math_ops.unsorted_segment_sum(reshape(grads[0], [-1]), reshape(positions, [-1]), count)
  return [reshape(flat, shape_of(x))]


def _get_item(g: Tensor, y: Tensor, items: Tensor, index: Tensor, _: Tensor) -> Tensor:
  length = apply("TensorListLength", [items])
  return math_ops.unsorted_segment_sum(array_ops.expand_dims(g, 0), reshape(index, [1]), length)


def _without_item(g: Tensor, y: Tensor, items: Tensor, index: Tensor, _: Tensor) -> Tensor:
  is_replaced = math_ops.equal(array_ops.range(array_ops.shape(g)[0]), index)
  return apply("Select", [is_replaced, array_ops.zeros_like(g), g])


partials("TensorListGetItem", _get_item)
partials("TensorListSetItem", _without_item, None, lambda g, y, _, at, x: array_ops.gather(g, at))
