"""Reads the strides, dilations and padding of convolutions and pooling from their attributes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hlox.jit.tf2xla.lowerings import common
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension


class Layout(NamedTuple):
  """The axes of a batch of images. The batch is axis 0."""

  feature: int
  spatial: tuple[int, ...]


def layout_of(attrs: Mapping[str, Any], dims: Sequence[int]) -> Layout:
  data_format = attrs["data_format"]
  common.require(data_format in ("NHWC", "NCHW", "NDHWC", "NCDHW"), f"unknown format {data_format}")
  common.require(len(dims) == len(data_format), f"the shape {list(dims)} isn't {data_format}")
  feature = data_format.index("C")
  return Layout(feature, tuple(common.other_axes(len(dims), (0, feature))))


def window_along(
  attrs: Mapping[str, Any],
  dims: Sequence[int],
  axis: int,
  size: int,
  dilations_attr: str = "dilations",
) -> WindowDimension:
  """The window of `size` taps along one axis of an input."""
  strides, dilations = attrs["strides"], attrs.get(dilations_attr, (1,) * len(dims))
  common.require(len(strides) == len(dilations) == len(dims), "each axis needs a stride")
  stride, dilation, padding = strides[axis], dilations[axis], attrs["padding"]
  is_positive = sizes.may_ascend(1, size) and min(stride, dilation) > 0
  common.require(is_positive, "sizes, strides and dilations must be positive")
  low = high = 0
  if padding == "SAME":
    last_start = (-(-dims[axis] // stride) - 1) * stride
    excess = sizes.maximum(last_start + (size - 1) * dilation + 1 - dims[axis], 0)
    low, high = excess // 2, excess - excess // 2
  elif padding == "EXPLICIT":
    low, high = attrs["explicit_paddings"][2 * axis : 2 * axis + 2]
  else:
    common.require(padding == "VALID", f"unknown padding '{padding}'")
  window = WindowDimension(size, stride, low, high, dilation)
  fits = sizes.may_ascend(1 - 2 * stride, _slack(window, dims[axis]))  # TensorFlow's limit.
  common.require(fits, f"a window of {size} doesn't fit in {dims[axis]} elements")
  return window


def _slack(window: WindowDimension, length: int) -> int:
  """How far the window can move."""
  span = (window.size - 1) * window.window_dilation + 1
  return length + window.padding_low + window.padding_high - span


def positions(window: WindowDimension, length: int) -> int:
  return sizes.maximum(_slack(window, length) // window.stride + 1, 0)


def backward(window: WindowDimension, length: int) -> WindowDimension:
  """The window over the results that, with its taps reversed, gives each input those it was in."""
  reach = (window.size - 1) * window.window_dilation
  high = reach - window.padding_high + _slack(window, length) % window.stride
  low = reach - window.padding_low
  return WindowDimension(window.size, 1, low, high, window.window_dilation, window.stride)


def over_taps(window: WindowDimension, length: int) -> WindowDimension:
  """The window that is as large as the result, and has one position for each tap of this one."""
  high = window.padding_high - _slack(window, length) % window.stride
  size = positions(window, length)
  return WindowDimension(size, window.window_dilation, window.padding_low, high, window.stride)
