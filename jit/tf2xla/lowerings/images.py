"""Patches of images, and resizing, which goes one axis at a time and finds positions in f32."""

from typing import Any, NamedTuple

import numpy as np

from hlox.framework.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import windows
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array

_ATTRS: dict[str, Any] = {"align_corners": False, "half_pixel_centers": False}
_HALF = np.float32(0.5)


class _Neighbours(NamedTuple):
  """For each new pixel, the old ones on either side, and how near it is to the second."""

  before: Any
  after: Any
  weight: Any


def _positions(c: Context, old: int, new: int) -> Any:
  """Where each new pixel is among the old ones."""
  corners, centers = c.attrs["align_corners"], c.attrs["half_pixel_centers"]
  common.require(not (corners and centers), "align_corners excludes half_pixel_centers")
  common.require(old > 0 and new > 0, "images must not be empty")
  ends = int(corners and new > 1)
  scale = np.float32(old - ends) / np.float32(new - ends)
  return (np.arange(new, dtype=np.float32) + _HALF * centers) * scale


def _nearest(c: Context, old: int, new: int) -> Array:
  positions = _positions(c, old, new).astype(np.float64) + 0.5 * c.attrs["align_corners"]
  return c.constant(np.minimum(np.floor(positions), old - 1), et.S32)


def _neighbours(c: Context, old: int, new: int) -> _Neighbours:
  positions = _positions(c, old, new) - _HALF * c.attrs["half_pixel_centers"]
  before, after = (np.clip(f(positions), 0, old - 1).astype(np.int32) for f in (np.floor, np.ceil))
  return _Neighbours(before, after, positions - np.floor(positions))


def _sizes(x: Array, size: Any) -> list[tuple[int, int]]:
  """The axes to resize, width first, each with its other size."""
  common.require_rank(x, 4, "images")
  height, width = common.dims_of(size)
  return [(2, width), (1, height)]


def _add_rows(c: Context, x: Array, indices: Array, axis: int, size: int) -> Array:
  """The transpose of a gather along `axis`."""
  order = [axis, *common.other_axes(4, [axis])]
  x = c.transpose(x, order)
  zeros = c.full(x.shape.with_dims((size, *x.shape.dims[1:])), 0)
  return c.transpose(indexing.scatter_rows(c, zeros, indices, x, "add"), map(order.index, range(4)))


@op("ResizeNearestNeighbor", "images:T, const size:int32 -> resized_images:T", **_ATTRS)
def resize_nearest(c: Context, x: Array, size: Any) -> Array:
  for axis, new in _sizes(x, size):
    x = indexing.gather(c, x, _nearest(c, x.shape.dims[axis], new), axis, 0)
  return x


@op("ResizeNearestNeighborGrad", "grads:T, const size:int32 -> output:T", **_ATTRS)
def resize_nearest_grad(c: Context, dy: Array, size: Any) -> Array:
  for axis, old in _sizes(dy, size):
    dy = _add_rows(c, dy, _nearest(c, old, dy.shape.dims[axis]), axis, old)
  return dy


@op("ResizeBilinear", "images:T, const size:int32 -> resized_images:float32", **_ATTRS)
def resize_bilinear(c: Context, x: Array, size: Any) -> Array:
  x = c.convert(x, et.F32)
  for axis, new in _sizes(x, size):
    *indices, weight = map(c.constant, _neighbours(c, x.shape.dims[axis], new))
    before, after = (indexing.gather(c, x, each, axis, 0) for each in indices)
    weight = c.broadcast(weight, before.shape.dims, [axis])
    x = c.add(before, c.multiply(c.subtract(after, before), weight))
  return x


@op("ResizeBilinearGrad", "grads:float32, shape original_image:T -> output:T", **_ATTRS)
def resize_bilinear_grad(c: Context, dy: Array, x: Array) -> Array:
  for axis, old in _sizes(dy, x.shape.dims[1:3]):
    before, after, weight = _neighbours(c, old, dy.shape.dims[axis])
    both = c.concatenate([dy, dy], axis)
    weights = c.broadcast(c.constant(np.append(1 - weight, weight)), both.shape.dims, [axis])
    dy = _add_rows(c, c.multiply(both, weights), c.constant(np.append(before, after)), axis, old)
  return c.convert(dy, x.shape.type)


@op(
  "ExtractImagePatches",
  "images:T -> patches:T",
  ksizes=REQUIRED,
  strides=REQUIRED,
  rates=REQUIRED,
  padding=REQUIRED,
)
def extract_patches(c: Context, x: Array) -> Array:
  """One strided slice for each position in a patch, joined along the channels."""
  common.require_rank(x, 4, "images")
  dims, taps, edges = x.shape.dims, [], [(0, 0)] * 4
  for axis in 1, 2:
    w = windows.window_along(c, dims, axis, c.attrs["ksizes"][axis], "rates")
    edges[axis] = (w.padding_low, w.padding_high)
    span = (windows.positions(w, dims[axis]) - 1) * w.stride + 1
    starts = range(0, w.size * w.window_dilation, w.window_dilation)
    taps.append([(start, start + span, w.stride) if span > 0 else (0, 0, 1) for start in starts])
  x = c.pad(x, 0, edges)
  rows = [c.slice_axis(x, 1, *bounds) for bounds in taps[0]]
  return c.concatenate([c.slice_axis(row, 2, *bounds) for row in rows for bounds in taps[1]], 3)
