"""Max and average pooling, and their gradients."""

from collections.abc import Sequence
import functools
from typing import Any

import numpy as np

from hlox.framework.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.lowerings import windows
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import emitter
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ir import Instruction as Array

_COMMON: dict[str, Any] = dict.fromkeys(("ksize", "strides", "padding"), REQUIRED)
_2D: dict[str, Any] = _COMMON | {"data_format": "NHWC"}
_3D: dict[str, Any] = _COMMON | {"data_format": "NDHWC"}
_MAX_GRAD = "orig_input:{0}, shape orig_output:{0}, grad:T -> output:T"
_AVG_GRAD = "const orig_input_shape:int32, grad:T -> output:T"


def _window(c: Context, dims: Sequence[int]) -> list[WindowDimension]:
  windows.layout_of(c, dims)
  common.require(len(c.attrs["ksize"]) == len(dims), "'ksize' needs a size for each axis")
  return [windows.window_along(c, dims, axis, size) for axis, size in enumerate(c.attrs["ksize"])]


def _pool(
  c: Context, x: Array, initial: float, opcode: str, window: Sequence[WindowDimension]
) -> Array:
  reducer = emitter.scalar_computation(opcode, x.shape.type)
  start = c.constant(initial, x.shape.type)
  return c.op("reduce-window", x, start, window=list(window), to_apply=reducer)


@op("MaxPool", "input:T -> output:T", explicit_paddings=(), **_2D)
@op("MaxPool3D", "input:T -> output:T", **_3D)
def max_pool(c: Context, x: Array) -> Array:
  return _pool(c, x, common.lowest(x.shape.type), "maximum", _window(c, x.shape.dims))


@op(
  "MaxPoolV2",
  "input:T, const ksize:int32, const strides:int32 -> output:T",
  padding=REQUIRED,
  data_format="NHWC",
)
def max_pool_v2(c: Context, x: Array, ksize: Any, strides: Any) -> Array:
  c.attrs = {**c.attrs, "ksize": common.ints(ksize), "strides": common.ints(strides)}
  return max_pool(c, x)


@op("MaxPoolGrad", _MAX_GRAD.format("T"), explicit_paddings=(), **_2D)
@op("MaxPool3DGrad", _MAX_GRAD.format("TInput"), **_3D)
def max_pool_grad(c: Context, x: Array, _: Array, dy: Array) -> Array:
  """The first of equal maxima takes the gradient."""
  element_type = dy.shape.type
  return c.op(
    "select-and-scatter",
    *(c.convert(x, element_type), dy, c.constant(0, element_type)),
    window=_window(c, x.shape.dims),
    select=emitter.scalar_computation("compare", element_type, direction="GE"),
    scatter=emitter.scalar_computation("add", element_type),
  )


def _per_element(
  c: Context, sums: Array, dims: Sequence[int], window: Sequence[WindowDimension]
) -> Array:
  """Divides by how many elements each window covers, padding aside."""
  counts = []
  for length, w in zip(dims, window, strict=True):
    if w.padding_low or w.padding_high:
      starts = np.arange(windows.positions(w, length)) * w.stride - w.padding_low
      counts.append(np.minimum(starts + w.size, length) - np.maximum(starts, 0))
    else:
      counts.append(np.array([w.size]))
  divisors = c.constant(functools.reduce(np.multiply.outer, counts), sums.shape.type)
  return c.divide(sums, common.broadcast_to(c, divisors, sums.shape.dims))


@op("AvgPool", "value:T -> output:T", **_2D)
@op("AvgPool3D", "input:T -> output:T", **_3D)
def avg_pool(c: Context, x: Array) -> Array:
  window = _window(c, x.shape.dims)
  sums = _pool(c, common.widened(c, x), 0, "add", window)
  return c.convert(_per_element(c, sums, x.shape.dims, window), x.shape.type)


@op("AvgPoolGrad", _AVG_GRAD, shape_function=shapes.shape_in(0), **_2D)
@op("AvgPool3DGrad", _AVG_GRAD, shape_function=shapes.shape_in(0), **_3D)
def avg_pool_grad(c: Context, input_shape: Any, dy: Array) -> Array:
  dims = common.dims_of(input_shape)
  window = _window(c, dims)
  expected = tuple(map(windows.positions, window, dims))
  common.require(dy.shape.dims == expected, f"'grad' must be {list(expected)}, but is {dy.shape}")
  if not dy.shape.size:
    return c.full(dy.shape.with_dims(dims), 0)
  shares = _per_element(c, common.widened(c, dy), dims, window)
  return c.convert(
    _pool(c, shares, 0, "add", list(map(windows.backward, window, dims))), dy.shape.type
  )
