"""Patches of images, and resizing, which goes one axis at a time and finds positions in f32."""

from collections.abc import Callable
import math
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import windows
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.sizes import at_most
from hlox.xla.hlo.sizes import may_ascend
from hlox.xla.hlo.sizes import minimum
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

_ATTRS: dict[str, Any] = {"align_corners": False, "half_pixel_centers": False}
_SYMBOLIC: dict[str, Any] = _ATTRS | {"takes_sizes": True}
_RESIZE = "images:T, const size:int32 -> resized_images:float32"
_HALF = np.float32(0.5)


class _Neighbours(NamedTuple):
  """For each new pixel, the old ones on either side, and how near it is to the second."""

  before: Array
  after: Array
  weight: Array


def _scale(c: Context, old: int, new: int) -> Term:
  common.require(may_ascend(1, old) and may_ascend(1, new), "images must not be empty")
  ends = minimum(new - 1, 1) if c.attrs["align_corners"] else 0
  return Term(c, c.divide(c.constant(old - ends, et.F32), new - ends))


def _positions(c: Context, old: int, new: int) -> Term:
  """Where each new pixel is among the old ones."""
  corners, centers = c.attrs["align_corners"], c.attrs["half_pixel_centers"]
  common.require(not (corners and centers), "align_corners excludes half_pixel_centers")
  return common.product(Term(c, c.iota(et.F32, [new])) + 0.5 * centers, _scale(c, old, new))


def _pixels_at(c: Context, positions: Term, old: int) -> Array:
  return c.folded(c.clamp(0, positions.convert(et.S32).instruction, old - 1))


def _nearest(c: Context, old: int, new: int) -> Array:
  positions = _positions(c, old, new).convert(et.F64) + 0.5 * c.attrs["align_corners"]
  return _pixels_at(c, positions.apply("floor"), old)


def _neighbours(c: Context, old: int, new: int) -> _Neighbours:
  positions = _positions(c, old, new) - 0.5 * c.attrs["half_pixel_centers"]
  before, after = (_pixels_at(c, positions.apply(way), old) for way in ("floor", "ceil"))
  return _Neighbours(before, after, c.folded((positions - positions.apply("floor")).instruction))


def _sizes(x: Array, size: Any) -> list[tuple[int, int]]:
  """The axes to resize, width first, each with its other size."""
  common.require_rank(x, 4, "images")
  height, width = common.dims_of(size)
  return [(2, width), (1, height)]


def _new_sizes(x: Array, size: Any) -> list[tuple[int, int]]:
  sizes = _sizes(x, size)
  common.require(x.shape.dims[3], "images must have a channel")
  return sizes


def _add_rows(c: Context, x: Array, indices: Array, axis: int, size: int) -> Array:
  """The transpose of a gather along `axis`."""
  order = [axis, *common.other_axes(4, [axis])]
  x = c.transpose(x, order)
  zeros = c.full(x.shape.with_dims((size, *x.shape.dims[1:])), 0)
  return c.transpose(indexing.scatter_rows(c, zeros, indices, x, "add"), map(order.index, range(4)))


@op("ResizeNearestNeighbor", "images:T, const size:int32 -> resized_images:T", **_SYMBOLIC)
def resize_nearest(c: Context, x: Array, size: Any) -> Array:
  for axis, new in _new_sizes(x, size):
    x = indexing.take(c, x, _nearest(c, x.shape.dims[axis], new), axis, 0)
  return x


@op("ResizeNearestNeighborGrad", "grads:T, const size:int32 -> output:T", **_SYMBOLIC)
def resize_nearest_grad(c: Context, dy: Array, size: Any) -> Array:
  sizes = _sizes(dy, size)
  if not dy.shape.size and size.all():
    batch, _, _, channels = dy.shape.dims
    return c.full(dy.shape.with_dims((batch, *common.ints(size), channels)), 0)
  for axis, old in sizes:
    dy = _add_rows(c, dy, _nearest(c, old, dy.shape.dims[axis]), axis, old)
  return dy


@op("ResizeBilinear", _RESIZE, **_SYMBOLIC)
def resize_bilinear(c: Context, x: Array, size: Any) -> Array:
  x, sizes = c.convert(x, et.F32), _new_sizes(x, size)
  neighbours = {axis: _neighbours(c, x.shape.dims[axis], new) for axis, new in sizes}
  change = sum(abs(x.shape.dims[axis] - new) for axis, new in sizes)
  if not change:
    return x  # Interpolating would turn an infinity into NaN.
  for axis, (*indices, weight) in neighbours.items():
    before, after = (indexing.take(c, x, each, axis, 0) for each in indices)
    weight = c.broadcast(weight, before.shape.dims, [axis])
    x = c.add(before, c.multiply(c.subtract(after, before), weight))
    if not at_most(1, change):
      x = c.select(c.eq(c.constant(change), 0), before, x)
  return x


@op("ResizeBilinearGrad", "grads:float32, shape original_image:T -> output:T", **_ATTRS)
def resize_bilinear_grad(c: Context, dy: Array, x: Array) -> Array:
  for axis, old in _sizes(dy, x.shape.dims[1:3]):
    before, after, weight = _neighbours(c, old, dy.shape.dims[axis])
    both = c.concatenate([dy, dy], axis)
    weights = c.folded(c.concatenate([c.subtract(1, weight), weight], 0))
    shares = c.multiply(both, c.broadcast(weights, both.shape.dims, [axis]))
    dy = _add_rows(c, shares, c.folded(c.concatenate([before, after], 0)), axis, old)
  return c.convert(dy, x.shape.type)


def _weighted(c: Context, x: Array, axis: int, sources: Any, weights: Any) -> Array:
  """Each new pixel is a weighted sum of old ones, which one row of `sources` lists."""
  taps = indexing.take(c, x, c.constant(sources.clip(0, x.shape.dims[axis] - 1), et.S32), axis, 0)
  factors = c.broadcast(c.constant(weights, et.F32), taps.shape.dims, [axis, axis + 1])
  # Rows are padded with weights of zero, which must not spread an infinity.
  terms = c.select(c.eq(factors, 0), 0, c.multiply(c.convert(taps, et.F32), factors))
  return common.total(c, terms, [axis + 1])


def _normalized(weights: Any, sources: Any, old: int) -> Any:
  """Without the pixels beyond the edges, and summing to one."""
  weights = weights * ((sources >= 0) & (sources < old))
  sums = weights.sum(1, keepdims=True)
  return weights / np.where(sums, sums, 1)


def _cubic(x: Any, b: float, c: float) -> Any:
  """Mitchell and Netravali's family, of which Keys's kernels have b = 0."""
  near = np.polyval([12 - 9 * b - 6 * c, 12 * b + 6 * c - 18, 0, 6 - 2 * b], x)
  far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], x)
  return np.where(x < 1, near, far) / 6


# By name: the radius, and the weight at a distance within it.
_KERNELS: dict[str, tuple[float, Callable[[Any], Any]]] = {
  "lanczos1": (1, lambda x: np.sinc(x) ** 2),
  "lanczos3": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
  "lanczos5": (5, lambda x: np.sinc(x) * np.sinc(x / 5)),
  "gaussian": (1.5, lambda x: np.exp(-2 * x * x)),
  "box": (1, lambda x: np.heaviside(0.5 - x, 0.5)),
  "triangle": (1, lambda x: 1 - x),
  "keyscubic": (2, lambda x: _cubic(x, 0, 0.5)),
  "mitchellcubic": (2, lambda x: _cubic(x, 1 / 3, 1 / 3)),
}


@op("ResizeBicubic", _RESIZE, **_ATTRS)
def resize_bicubic(c: Context, x: Array, size: Any) -> Array:
  """TensorFlow reads its weights from a table with 1,024 steps for each pixel."""
  centers, offsets = c.attrs["half_pixel_centers"], np.arange(-1, 3)
  for axis, new in _new_sizes(x, size):
    old = x.shape.dims[axis]
    positions = c.known(_positions(c, old, new).instruction, required=True)
    before, fraction = np.divmod(positions[:, None] - _HALF * centers, 1)
    sources, distances = before + offsets, abs(offsets - np.rint(fraction * 1024) / 1024)
    weights = _cubic(distances, 0, 0.5 if centers else 0.75)
    x = _weighted(c, x, axis, sources, _normalized(weights, sources, old) if centers else weights)
  return x


@op("ResizeArea", _RESIZE, align_corners=False)
def resize_area(c: Context, x: Array, size: Any) -> Array:
  for axis, new in _new_sizes(x, size):
    scale = c.known(_scale(c, x.shape.dims[axis], new).instruction, required=True)
    edges = np.arange(new + 1, dtype=np.float32)[:, None] * scale
    sources = np.floor(edges[:-1]) + np.arange(math.ceil(scale) + 1)
    overlaps = np.minimum(sources + 1, edges[1:]) - np.maximum(sources, edges[:-1])
    x = _weighted(c, x, axis, sources, overlaps.clip(0) / scale)
  return x


@op(
  "ScaleAndTranslate",
  "images:T, const size:int32, const scale:float32, const translation:float32 "
  "-> resized_images:float32",
  kernel_type="lanczos3",
  antialias=True,
)
def scale_and_translate(c: Context, x: Array, size: Any, scales: Any, shifts: Any) -> Array:
  name = c.attrs["kernel_type"].lower()
  common.require(name in _KERNELS, f"there is no kernel '{name}'")
  common.require((scales > 0).all(), "the scales must be positive")
  radius, kernel = _KERNELS[name]
  for axis, new in _new_sizes(x, size):
    old, step = int(x.shape.dims[axis]), 1 / scales[axis - 1]
    common.require(old > 0 and new > 0, "images must not be empty")
    stretch = max(step, 1) if c.attrs["antialias"] else 1
    centers = (np.arange(new, dtype=np.float32)[:, None] + _HALF) * step - shifts[axis - 1] * step
    first = np.ceil(centers - radius * stretch - _HALF).clip(0)
    sources = first + np.arange(min(int(2 * radius * stretch) + 1, old), dtype=np.float32)
    distances = abs(sources + _HALF - centers) / stretch
    is_inside = (distances < radius) & (centers >= 0) & (centers <= old)
    x = _weighted(c, x, axis, sources, _normalized(kernel(distances) * is_inside, sources, old))
  return x


@op(
  "CropAndResize",
  "image:T, boxes:float32, box_ind:int32, const crop_size:int32 -> crops:float32",
  method="bilinear",
  extrapolation_value=0.0,
)
def crop_and_resize(c: Context, x: Array, boxes: Array, owners: Array, size: Any) -> Array:
  common.require_rank(x, 4, "image")
  (batch, *old, channels), count = x.shape.dims, owners.shape.size
  common.require(boxes.shape.dims == (count, 4), f"the boxes must be [{count}, 4]: {boxes.shape}")
  common.require(c.attrs["method"] in ("bilinear", "nearest"), "the method is unknown")
  common.require_indices(c, owners, batch)
  c.refuse(c.not_(c.op("is-finite", boxes)), "a box has an edge that isn't finite")
  grid = (count, *common.dims_of(size))
  common.require(min(*old, *grid[1:]) > 0, "images must not be empty")

  def positions(axis: int) -> Term:
    low, high = (
      Term(c, c.broadcast(c.reshape(c.slice_axis(boxes, 1, i, i + 1), (count,)), grid, [0]))
      for i in (axis, axis + 2)
    )
    last, steps = old[axis] - 1, grid[axis + 1] - 1
    if not steps:
      return common.product(0.5 * (low + high), last)
    # One more bit of precision could put the last row outside the image.
    turns = Term(c, c.iota(et.F32, grid, axis + 1))
    return common.product(low, last) + common.product((high - low) * last / steps, turns)

  def by_channel(term: Term) -> Term:
    return Term(c, c.broadcast(term.instruction, (*grid, channels), range(3)))

  def pixels(row: Term, column: Term) -> Term:
    start = (Term(c, c.broadcast(owners, grid, [0])) * old[0] + row.convert(et.S32)) * old[1]
    place = c.clamp(0, (start + column.convert(et.S32)).instruction, batch * math.prod(old) - 1)
    flat = c.reshape(x, (batch * math.prod(old), channels))
    return Term(c, indexing.take(c, flat, place, 0, 0)).convert(et.F32)

  def between(at: Term, value: Callable[[Term], Term]) -> Term:
    if c.attrs["method"] == "nearest":
      return value(at.apply("round-nearest-afz"))
    before, after = value(at.apply("floor")), value(at.apply("ceil"))
    return before + (after - before) * by_channel(at - at.apply("floor"))

  rows, columns = positions(0), positions(1)
  crops = between(rows, lambda row: between(columns, lambda column: pixels(row, column)))
  is_inside = (rows >= 0) & (rows <= old[0] - 1) & (columns >= 0) & (columns <= old[1] - 1)
  return where(by_channel(is_inside), crops, c.attrs["extrapolation_value"]).instruction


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
    w = windows.window_along(c.attrs, dims, axis, c.attrs["ksizes"][axis], "rates")
    edges[axis] = (w.padding_low, w.padding_high)
    span = (windows.positions(w, dims[axis]) - 1) * w.stride + 1
    starts = range(0, w.size * w.window_dilation, w.window_dilation)
    taps.append([(start, start + span, w.stride) if span > 0 else (0, 0, 1) for start in starts])
  x = c.pad(x, 0, edges)
  rows = [c.slice_axis(x, 1, *bounds) for bounds in taps[0]]
  return c.concatenate([c.slice_axis(row, 2, *bounds) for row in rows for bounds in taps[1]], 3)
