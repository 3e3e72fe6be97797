"""Ops that make, inspect and rearrange tensors, under TensorFlow's names."""

import builtins
from collections.abc import Sequence
import math
from typing import Any

import numpy as np

from hlox.framework.api import dtypes
from hlox.framework.api import graph
from hlox.framework.api.graph import add_op
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor
from hlox.framework.api.tensor_shape import TensorShape


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
  """A tensor that each run must feed. None in `shape` stands for any size."""
  if graph.get_default_graph().outer is not None:
    raise ValueError("Placeholder: can't be made inside a function, cond or while_loop")
  with graph.blame("Placeholder", name):
    dtype, static = dtypes.as_dtype(dtype), TensorShape(shape).as_static_shape()
  return _shaped(apply("Placeholder", [], name, dtype=dtype, shape=static), static)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
  static = TensorShape(shape).as_static_shape()
  return _shaped(apply("PlaceholderWithDefault", [input], name, shape=static), static)


def _shaped(tensor: Tensor, shape: Any) -> Tensor:
  tensor.set_shape(shape)
  return tensor


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = None) -> Tensor:
  """A `shape` reshapes the value, or is filled with it if it is a scalar."""
  with graph.blame("Const", name):
    array = dtypes.to_array(value, None if dtype is None else dtypes.as_dtype(dtype))
    if shape is not None:
      array = np.full(tuple(shape), array) if array.size == 1 else array.reshape(tuple(shape))
  return graph.convert_to_tensor(array, name=name)


def identity(input: Any, name: str | None = None) -> Tensor:
  return apply("Identity", [input], name)


def identity_n(input: Sequence[Any], name: str | None = None) -> list[Tensor]:
  return list(add_op("IdentityN", list(input), name).outputs)


def stop_gradient(input: Any, name: str | None = None) -> Tensor:
  return apply("StopGradient", [input], name)


def shape(input: Any, out_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
  return apply("Shape", [input], name, out_type=dtypes.as_dtype(out_type))


def shape_n(
  input: Sequence[Any], out_type: Any = dtypes.int32, name: str | None = None
) -> list[Tensor]:
  return list(add_op("ShapeN", list(input), name, out_type=dtypes.as_dtype(out_type)).outputs)


def size(input: Any, out_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
  return apply("Size", [input], name, out_type=dtypes.as_dtype(out_type))


def rank(input: Any, name: str | None = None) -> Tensor:
  return apply("Rank", [input], name)


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
  return apply("Fill", [[dims] if isinstance(dims, int) else dims, value], name)


def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
  return fill(shape, np.zeros((), dtypes.as_numpy_dtype(dtypes.as_dtype(dtype))), name or "zeros")


def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
  return fill(shape, np.ones((), dtypes.as_numpy_dtype(dtypes.as_dtype(dtype))), name or "ones")


def zeros_like(input: Any, dtype: Any = None, name: str | None = None) -> Tensor:
  return apply("ZerosLike", [input], name) if dtype is None else zeros(shape(input), dtype, name)


def ones_like(input: Any, dtype: Any = None, name: str | None = None) -> Tensor:
  return apply("OnesLike", [input], name) if dtype is None else ones(shape(input), dtype, name)


def range(
  start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
  bounds = [0, start, delta] if limit is None else [start, limit, delta]
  return apply("Range", bounds, name, **({} if dtype is None else {"Tidx": dtypes.as_dtype(dtype)}))


def one_hot(
  indices: Any,
  depth: Any,
  on_value: Any = None,
  off_value: Any = None,
  axis: int | None = None,
  dtype: Any = None,
  name: str | None = None,
) -> Tensor:
  given = off_value if on_value is None else on_value
  if dtype is None:
    dtype = dtypes.float32 if given is None else graph.operand("OneHot", given, indices).dtype
  dtype = dtypes.as_dtype(dtype)
  values = [True if on_value is None else on_value, False if off_value is None else off_value]
  return apply(
    "OneHot", [indices, depth, *values], name, axis=-1 if axis is None else axis, T=dtype
  )


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
  return apply("Reshape", [tensor, shape], name)


def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Tensor:
  axes = () if axis is None else tuple(np.ravel(axis).tolist())
  return apply("Squeeze", [input], name, squeeze_dims=axes)


def expand_dims(input: Any, axis: Any, name: str | None = None) -> Tensor:
  return apply("ExpandDims", [input, axis], name)


def transpose(a: Any, perm: Any = None, name: str | None = None) -> Tensor:
  x = graph.operand("Transpose", a, perm)
  if perm is None and x.shape.rank is not None:
    perm = list(builtins.range(x.shape.rank))[::-1]
  elif perm is None:
    perm = range(rank(x) - 1, -1, -1)
  return apply("Transpose", [x, perm], name)


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
  return apply("BroadcastTo", [input, shape], name)


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
  return apply("Tile", [input, multiples], name)


def concat(values: Sequence[Any], axis: Any, name: str | None = None) -> Tensor:
  if not isinstance(values, list | tuple) or not values:
    raise ValueError("ConcatV2: needs a list of at least one tensor")
  if len(values) == 1:
    return identity(values[0], name)
  return apply("ConcatV2", [*values, axis], name or "concat")


def stack(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Tensor:
  if len(values) == 0:
    raise ValueError("Pack: needs at least one tensor")
  return apply("Pack", list(values), name or "stack", axis=axis)


def unstack(
  value: Any, num: int | None = None, axis: int = 0, name: str | None = None
) -> list[Tensor]:
  x = graph.operand("Unpack", value)
  graph.check_axes("Unpack", x, axis)
  num = x.shape[axis] if num is None else num
  if num is None:
    raise ValueError(f"Unpack: give `num`, since dimension {axis} of {x!r} isn't known")
  return list(add_op("Unpack", [x], name or "unstack", num=num, axis=axis).outputs)


def split(
  value: Any,
  num_or_size_splits: Any,
  axis: Any = 0,
  num: int | None = None,
  name: str | None = None,
) -> list[Tensor]:
  if isinstance(num_or_size_splits, int | np.integer):
    return list(add_op("Split", [axis, value], name, num_split=int(num_or_size_splits)).outputs)
  sizes = graph.operand("SplitV", num_or_size_splits, value)
  num = sizes.shape[0] if num is None and sizes.shape.rank == 1 else num
  if num is None:
    raise ValueError(f"SplitV: give `num`, since the length of {sizes!r} isn't known")
  return list(add_op("SplitV", [value, sizes, axis], name, num_split=num).outputs)


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
  return apply("Slice", [input_, begin, size], name)


def strided_slice(
  input_: Any,
  begin: Any,
  end: Any,
  strides: Any = None,
  begin_mask: int = 0,
  end_mask: int = 0,
  ellipsis_mask: int = 0,
  new_axis_mask: int = 0,
  shrink_axis_mask: int = 0,
  name: str | None = None,
) -> Tensor:
  if strides is None:
    strides = ones_like(begin) if isinstance(begin, Tensor) else [1] * len(begin)
  return apply(
    "StridedSlice",
    [input_, begin, end, strides],
    name,
    begin_mask=begin_mask,
    end_mask=end_mask,
    ellipsis_mask=ellipsis_mask,
    new_axis_mask=new_axis_mask,
    shrink_axis_mask=shrink_axis_mask,
  )


def pad(
  tensor: Any,
  paddings: Any,
  mode: str = "CONSTANT",
  constant_values: Any = 0,
  name: str | None = None,
) -> Tensor:
  if mode.upper() in ("REFLECT", "SYMMETRIC"):
    return apply("MirrorPad", [tensor, paddings], name, mode=mode.upper())
  if mode.upper() != "CONSTANT":
    raise ValueError(f"Pad: the mode is CONSTANT, REFLECT or SYMMETRIC, not {mode!r}")
  if type(constant_values) is int and constant_values == 0:
    return apply("Pad", [tensor, paddings], name)
  return apply("PadV2", [tensor, paddings, constant_values], name)


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
  return apply("ReverseV2", [tensor, axis], name)


def gather(
  params: Any, indices: Any, *, axis: Any = None, batch_dims: int = 0, name: str | None = None
) -> Tensor:
  axis = batch_dims if axis is None else axis
  if hasattr(params, "sparse_read") and isinstance(axis, int) and axis == batch_dims == 0:
    rows: Tensor = params.sparse_read(indices, name)
    return rows
  return apply("GatherV2", [params, indices, axis], name, batch_dims=batch_dims)


def gather_nd(params: Any, indices: Any, *, name: str | None = None) -> Tensor:
  return apply("GatherNd", [params, indices], name)


def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
  return apply("ScatterNd", [indices, updates, shape], name)


def space_to_batch_nd(
  input: Any, block_shape: Any, paddings: Any, name: str | None = None
) -> Tensor:
  return apply("SpaceToBatchND", [input, block_shape, paddings], name)


def batch_to_space(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
  blocks = [block_shape] * 2 if isinstance(block_shape, int) else block_shape
  return apply("BatchToSpaceND", [input, blocks, crops], name)


def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Any:
  """Returns `y`, the distinct elements in order of appearance, and `idx`, each one's place in y."""
  return add_op("Unique", [x], name, out_idx=dtypes.as_dtype(out_idx)).named_outputs()


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
  """Picks from `x` and `y`, or without them gives the coordinates of the true elements."""
  if x is None and y is None:
    return apply("Where", [condition], name)
  if x is None or y is None:
    raise ValueError("SelectV2: give both x and y, or neither")
  return apply("SelectV2", [condition, x, y], name)


def dimensions(x: Tensor) -> list[Any]:
  """The size of each dimension: an int where it is known, and otherwise a scalar tensor."""
  if x.shape.dims is None:
    raise ValueError(f"the rank of {x!r} must be known: use set_shape")
  if x.shape.is_fully_defined():
    return x.shape.as_list()
  dynamic = shape(x)
  return [dynamic[i] if d is None else d for i, d in enumerate(x.shape.dims)]


def product(sizes: Sequence[Any]) -> Any:
  """Multiplies what `dimensions` gave."""
  known = math.prod(d for d in sizes if not isinstance(d, Tensor))
  return math.prod((d for d in sizes if isinstance(d, Tensor)), start=known)
