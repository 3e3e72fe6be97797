"""Convolutions, plain, grouped and depthwise, and their gradients. Filters are [..., in, out]."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.lowerings import windows
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo.attributes import ConvolutionDimensions
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.ops.records import Convolution

_COMMON: dict[str, Any] = {"strides": REQUIRED, "padding": REQUIRED}
_2D: dict[str, Any] = _COMMON | {
  "explicit_paddings": (),
  "data_format": "NHWC",
  "dilations": (1,) * 4,
}
_3D: dict[str, Any] = _COMMON | {"data_format": "NDHWC", "dilations": (1,) * 5}
_FORWARD = "input:T, filter:T -> output:T"
_TO_INPUT = "const input_sizes:{}, filter:T, out_backprop:T -> output:T"
_TO_FILTER = "input:T, const filter_sizes:int32, out_backprop:T -> output:T"


class _Geometry(NamedTuple):
  """A forward convolution. A depthwise filter counts as a grouped one: [..., 1, in * out]."""

  layout: windows.Layout
  window: list[WindowDimension]
  lengths: list[int]
  groups: int
  filter_dims: tuple[int, ...]
  result_dims: tuple[int, ...]

  def labels(self) -> ConvolutionDimensions:
    count = len(self.window)
    return ConvolutionDimensions(
      0, *self.layout, count, count + 1, tuple(range(count)), 0, *self.layout
    )


def _geometry(c: Context, dims: Sequence[int], filter_dims: Sequence[int]) -> _Geometry:
  layout = windows.layout_of(c.attrs, dims)
  *sizes, inputs, outputs = filter_dims
  channels = dims[layout.feature]
  mismatch = f"the filter {list(filter_dims)} doesn't fit the input {list(dims)}"
  common.require(len(filter_dims) == len(dims) and inputs, mismatch)
  if c.node.op.startswith("Depthwise"):
    common.require(inputs == channels, mismatch)
    inputs, outputs = 1, inputs * outputs
  groups = int(channels // inputs)
  common.require(groups and channels % inputs == 0 and outputs % groups == 0, mismatch)
  steps = c.attrs["strides"], c.attrs["dilations"]
  common.require(
    all(each[0] == each[layout.feature] == 1 for each in steps),
    "strides and dilations must be 1 along the batch and the channels",
  )
  window, result = [], list(common.replaced(dims, layout.feature, outputs))
  for axis, size in zip(layout.spatial, sizes, strict=True):
    window.append(windows.window_along(c.attrs, dims, axis, size))
    result[axis] = windows.positions(window[-1], dims[axis])
  lengths = [dims[axis] for axis in layout.spatial]
  return _Geometry(layout, window, lengths, groups, (*sizes, inputs, outputs), tuple(result))


@op("Conv2D DepthwiseConv2dNative", _FORWARD, **_2D)
@op("Conv3D", _FORWARD, **_3D)
def convolution(c: Context, x: Array, kernel: Array) -> Array:
  g = _geometry(c, x.shape.dims, kernel.shape.dims)
  if not x.shape.size or 0 in g.result_dims:
    return c.full(x.shape.with_dims(g.result_dims), 0)
  kernel = c.reshape(kernel, g.filter_dims)
  record = Convolution(window=tuple(g.window), dim_labels=g.labels(), feature_group_count=g.groups)
  return c.apply(record, x, kernel)


@op(
  "Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput",
  _TO_INPUT.format("int32"),
  takes_sizes=True,
  **_2D,
)
@op("Conv3DBackpropInputV2", _TO_INPUT.format("Tshape"), takes_sizes=True, **_3D)
def input_gradient(c: Context, input_sizes: Any, kernel: Array, dy: Array) -> Array:
  dims = common.dims_of(input_sizes)
  if len(dims) == 2:  # Only the height and the width.
    dims.insert(0, dy.shape.dims[0])
    dims.insert(common.feature_axis(c, dy), kernel.shape.dims[-2])
  g = _geometry(c, dims, kernel.shape.dims)
  dy = common.require_dims(c, dy, g.result_dims, "out_backprop")
  if not dy.shape.size:
    return c.full(dy.shape.with_dims(dims), 0)
  *sizes, inputs, outputs = g.filter_dims
  count, share = len(sizes), outputs // g.groups
  kernel = c.reshape(kernel, (*sizes, inputs, g.groups, share))
  kernel = c.transpose(kernel, (*range(count), count + 2, count + 1, count))
  kernel = c.reshape(kernel, (*sizes, share, g.groups * inputs))
  window = tuple(map(windows.backward, g.window, g.lengths))
  record = Convolution(window=window, dim_labels=g.labels(), feature_group_count=g.groups)
  return c.apply(record, dy, c.op("reverse", kernel, dimensions=tuple(range(count))))


@op(
  "Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter",
  _TO_FILTER,
  **shapes.told_by(1),
  **_2D,
)
@op("Conv3DBackpropFilterV2", _TO_FILTER, **shapes.told_by(1), **_3D)
def filter_gradient(c: Context, x: Array, filter_sizes: Any, dy: Array) -> Array:
  """The batch is summed over, so it plays the part of the input channels."""
  dims = common.dims_of(filter_sizes)
  g = _geometry(c, x.shape.dims, dims)
  dy = common.require_dims(c, dy, g.result_dims, "out_backprop")
  if not dy.shape.size:
    return c.full(dy.shape.with_dims(dims), 0)
  (feature, spatial), count = g.layout, len(g.window)
  labels = ConvolutionDimensions(
    feature, 0, spatial, 0, feature, spatial, count, count + 1, tuple(range(count))
  )
  window = tuple(map(windows.over_taps, g.window, g.lengths))
  record = Convolution(window=window, dim_labels=labels, batch_group_count=g.groups)
  return c.reshape(c.apply(record, x, dy), dims)
