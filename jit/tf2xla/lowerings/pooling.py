"""Max and average pooling, and their gradients."""

from collections.abc import Sequence
import math
from typing import Any

import numpy as np

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.lowerings import windows
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.shape import Shape

_COMMON: dict[str, Any] = dict.fromkeys(("ksize", "strides", "padding"), REQUIRED)
_2D: dict[str, Any] = _COMMON | {"data_format": "NHWC"}
_3D: dict[str, Any] = _COMMON | {"data_format": "NDHWC"}
_TIE = 1e-5  # How near to its maximum an element of a 3D window must be to count as one.
_AVG_GRAD = "const orig_input_shape:int32, grad:T -> output:T"


def _window(c: Context, dims: Sequence[int]) -> list[WindowDimension]:
  windows.layout_of(c.attrs, dims)
  common.require(len(c.attrs["ksize"]) == len(dims), "'ksize' needs a size for each axis")
  return [
    windows.window_along(c.attrs, dims, axis, size) for axis, size in enumerate(c.attrs["ksize"])
  ]


@op("MaxPool", "input:T -> output:T", explicit_paddings=(), **_2D)
@op("MaxPool3D", "input:T -> output:T", **_3D)
def max_pool(c: Context, x: Array) -> Array:
  """As in TensorFlow, it starts from the least finite number, and NaN is never greater."""
  least = common.lowest(x.shape.type)
  if x.shape.type.is_float:
    least = float(x.shape.type.finfo.min)
    x = c.select(c.gt(x, least), x, least)
  return c.reduce_window(x, least, "maximum", _window(c, x.shape.dims))


@op(
  "MaxPoolV2",
  "input:T, const ksize:int32, const strides:int32 -> output:T",
  padding=REQUIRED,
  data_format="NHWC",
)
def max_pool_v2(c: Context, x: Array, ksize: Any, strides: Any) -> Array:
  c.attrs = {**c.attrs, "ksize": common.ints(ksize), "strides": common.ints(strides)}
  return max_pool(c, x)


@op(
  "MaxPoolGrad",
  "orig_input:T, shape orig_output:T, grad:T -> output:T",
  explicit_paddings=(),
  **_2D,
)
def max_pool_grad(c: Context, x: Array, _: Array, dy: Array) -> Array:
  """The first of equal maxima takes the gradient. NaN does only if it starts its window."""
  element_type, window = dy.shape.type, _window(c, x.shape.dims)
  dy = common.require_dims(c, dy, tuple(map(windows.positions, window, x.shape.dims)), "grad")
  keeps = emitter.Emitter("is_not_less")
  best, other = (keeps.parameter(Shape(element_type)) for _ in range(2))
  return c.op(
    "select-and-scatter",
    *(x, dy, c.constant(0, element_type)),
    window=window,
    select=keeps.finish(keeps.not_(keeps.lt(best, other))),
    scatter=emitter.scalar_computation("add", element_type),
  )


@op("MaxPool3DGrad", "orig_input:TInput, orig_output:TInput, grad:T -> output:T", **_3D)
def max_pool_3d_grad(c: Context, x: Array, y: Array, dy: Array) -> Array:
  """Each of equal maxima takes the whole gradient."""
  dims, window = x.shape.dims, _window(c, x.shape.dims)
  counts = tuple(map(windows.positions, window, dims))
  common.require(y.shape.dims == dy.shape.dims == counts, f"'grad' must be {list(counts)}")
  if not dy.shape.size:
    return c.full(dy.shape.with_dims(dims), 0)
  edges = [(w.padding_low, w.padding_high) for w in window]
  x, y, wide = (
    c.pad(common.widened(c, x), math.nan, edges),
    *(common.widened(c, z) for z in (y, dy)),
  )
  total = c.full(wide.shape.with_dims(x.shape.dims), 0)
  for tap in np.ndindex(*(w.size for w in window)):
    bounds = [(i, i + (n - 1) * w.stride + 1, w.stride) for i, n, w in zip(tap, counts, window)]
    is_maximum = c.lt(c.abs(c.subtract(c.op("slice", x, slice=bounds), y)), _TIE)
    share = c.select(is_maximum, wide, 0)
    gaps = [(start, size - end, step - 1) for (start, end, step), size in zip(bounds, x.shape.dims)]
    total = c.add(total, c.pad(share, 0, gaps))
  return c.convert(c.pad(total, 0, [(-low, -high) for low, high in edges]), dy.shape.type)


def _per_element(
  c: Context, sums: Array, dims: Sequence[int], window: Sequence[WindowDimension]
) -> Array:
  """Divides by how many elements each window covers, padding aside."""
  padded = [axis for axis, w in enumerate(window) if w.padding_low or w.padding_high]
  grid = tuple(sums.shape.dims[axis] for axis in padded)
  whole = math.prod(w.size for axis, w in enumerate(window) if axis not in padded)
  counts = c.full(Shape(et.S64, grid), whole)
  for i, axis in enumerate(padded):
    w = window[axis]
    starts = c.subtract(c.multiply(c.iota(et.S64, grid, i), w.stride), w.padding_low)
    ends = c.minimum(c.add(starts, w.size), dims[axis])
    counts = c.multiply(counts, c.subtract(ends, c.maximum(starts, 0)))
  divisors = c.folded(c.convert(counts, sums.shape.type))
  return c.divide(sums, c.broadcast(divisors, sums.shape.dims, padded))


@op("AvgPool", "value:T -> output:T", **_2D)
@op("AvgPool3D", "input:T -> output:T", **_3D)
def avg_pool(c: Context, x: Array) -> Array:
  window = _window(c, x.shape.dims)
  sums = c.reduce_window(common.widened(c, x), 0, "add", window)
  return c.convert(_per_element(c, sums, x.shape.dims, window), x.shape.type)


@op("AvgPoolGrad", _AVG_GRAD, **shapes.told_by(0), **_2D)
@op("AvgPool3DGrad", _AVG_GRAD, **shapes.told_by(0), **_3D)
def avg_pool_grad(c: Context, input_shape: Any, dy: Array) -> Array:
  dims = common.dims_of(input_shape)
  window = _window(c, dims)
  dy = common.require_dims(c, dy, tuple(map(windows.positions, window, dims)), "grad")
  if not dy.shape.size:
    return c.full(dy.shape.with_dims(dims), 0)
  shares = _per_element(c, common.widened(c, dy), dims, window)
  return c.convert(
    c.reduce_window(shares, 0, "add", map(windows.backward, window, dims)), dy.shape.type
  )
