"""Slicing, joining, padding and reversing."""

from collections.abc import Sequence
import itertools
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.context import NotConstantError
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.lowerings import slice_masks
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction as Array

_MASKS: dict[str, Any] = dict.fromkeys(
  ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"), 0
)


@op("ConcatV2", "values:N*T, const axis:Tidx -> output:T")
def concat(c: Context, inputs: list[Array], axis: Any) -> Array:
  return c.concatenate(inputs, common.axis_of(axis, inputs[0].shape.rank))


@op("Pack", "values:N*T -> output:T", axis=0)
def pack(c: Context, inputs: list[Array]) -> Array:
  return concat(c, [shapes.expand_dims(c, x, c.attrs["axis"]) for x in inputs], c.attrs["axis"])


def _pieces(c: Context, x: Array, axis: int, counts: Sequence[int]) -> list[Array]:
  are_counts = all(sizes.may_ascend(0, count) for count in counts)
  if not are_counts or not sizes.may_equal(sum(counts), x.shape.dims[axis]):
    common.require(False, f"the axis {axis} of {x.shape} can't be split into sizes {list(counts)}")
  edges = itertools.accumulate(counts, initial=0)
  return [c.slice_axis(x, axis, start, limit) for start, limit in itertools.pairwise(edges)]


@op("Unpack", "value:T -> output:num*T", num=REQUIRED, axis=0)
def unpack(c: Context, x: Array) -> list[Array]:
  axis = common.axis_of(c.attrs["axis"], x.shape.rank)
  dims = common.replaced(x.shape.dims, axis)
  return [c.reshape(piece, dims) for piece in _pieces(c, x, axis, [1] * c.attrs["num"])]


@op("Split", "const split_dim:int32, value:T -> output:num_split*T", num_split=REQUIRED)
def split(c: Context, dimension: Any, x: Array) -> list[Array]:
  axis, count = common.axis_of(dimension, x.shape.rank), c.attrs["num_split"]
  return _pieces(c, x, axis, [x.shape.dims[axis] // count] * count)


@op(
  "SplitV",
  "value:T, const size_splits:Tlen, const split_dim:int32 -> output:num_split*T",
  takes_sizes=True,
  num_split=REQUIRED,
)
def split_v(c: Context, x: Array, size_splits: Any, dimension: Any) -> list[Array]:
  axis, counts = common.axis_of(dimension, x.shape.rank), common.ints(size_splits)
  common.require(len(counts) == c.attrs["num_split"], "there must be one size for each output")
  if -1 in counts:
    counts[counts.index(-1)] = x.shape.dims[axis] - sum(counts) - 1
  return _pieces(c, x, axis, counts)


def scalar_at(c: Context, vector: Array, position: int) -> Array:
  """One element of a vector. Looking through a Pack keeps its constant elements known."""
  if vector.opcode == "concatenate" and all(x.shape.dims == (1,) for x in vector.operands):
    vector, position = vector.operands[position], 0
  return c.reshape(c.slice_axis(vector, 0, position, position + 1), ())


def _known_at(c: Context, x: Array, *, required: bool = False) -> int | None:
  value = c.known_sizes(x, required=required)
  return None if value is None else common.ints(value)[0]


@op("Slice", "input:T, bound begin:Index, const size:Index -> output:T", takes_sizes=True)
def slice_(c: Context, x: Array, begin: Array, size: Any) -> Array:
  starts = [scalar_at(c, begin, axis) for axis in range(begin.shape.size)]
  known = [_known_at(c, start, required=-1 in size) for start in starts]
  bounds = []
  for dim, begun, start, count in zip(x.shape.dims, starts, known, common.ints(size), strict=True):
    if count == -1 and start is None:
      raise NotConstantError("where the size is -1, 'begin' must be known at compile time")
    first = start or 0
    limit = dim if count == -1 else first + count
    misfit = f"{count} elements from {checks.VALUE} don't fit in a dimension of {dim}"
    common.require(sizes.may_ascend(0, first, limit, dim), misfit.replace(checks.VALUE, str(first)))
    if start is None:
      common.require_within(c, begun, 0, dim - count, misfit)
    bounds.append((first, limit, 1))
  if None in known:
    return c.dynamic_slice(x, starts, [limit - first for first, limit, _ in bounds])
  return c.op("slice", x, slice=bounds)


class _Range(NamedTuple):
  """Evenly spaced indices, of which `low` is the least. A negative step takes it last."""

  low: int
  length: int
  step: int = 1

  @classmethod
  def of(cls, size: int, begin: int | None, end: int | None, step: int) -> "_Range":
    """What Python's `range(size)[begin:end:step]` is."""

    def place(bound: int | None, default: int) -> int:
      return default if bound is None else bound + size if bound < 0 else bound

    # A bound that is beyond the other edge leaves nothing, so it needs no clamp.
    if step > 0:
      first = sizes.maximum(place(begin, 0), 0)
      distance = sizes.minimum(place(end, size), size) - first
    else:
      first = sizes.minimum(place(begin, size - 1), size - 1)
      distance = first - sizes.maximum(place(end, -1), -1)
    length = (distance + abs(step) - 1) // abs(step)
    length = length if sizes.may_ascend(1, length) else 0
    return cls(first if step > 0 else first + (length - 1) * step, length, step)

  @property
  def limit(self) -> int:
    return self.low + (self.length - 1) * abs(self.step) + 1


class _Selection(NamedTuple):
  """What a strided slice takes.

  Attributes:
    ranges: The indices along each axis of the input.
    dynamic: The axes from which one element is taken, at an index that isn't known yet.
    dims: Of the result, with its new axes and without the shrunk ones.
  """

  ranges: list[_Range]
  dynamic: dict[int, Array]
  dims: list[int]

  def reverse(self, c: Context, x: Array) -> Array:
    axes = [axis for axis, r in enumerate(self.ranges) if r.step < 0]
    return c.op("reverse", x, dimensions=axes) if axes else x


def _select(c: Context, dims: Sequence[int], begin: Array, end: Array, strides: Any) -> _Selection:
  def bound(name: str, vector: Array, i: int) -> int | None:
    if slice_masks.has(c.attrs, name, i):
      return None
    if (known := _known_at(c, scalar_at(c, vector, i), required=True)) is None:
      raise NotConstantError(f"'{name}' must be known at compile time, except for a single index")
    return known

  steps = [int(step) for step in common.ints(strides)]
  common.require(begin.shape.dims == end.shape.dims == (len(steps),), "the bounds differ in length")
  taken = _Selection([], {}, [])
  for kind, i, axis in slice_masks.steps(c.attrs, len(dims), len(steps)):
    if kind is slice_masks.Kind.WHOLE:
      taken.ranges.append(_Range(0, dims[axis]))
      taken.dims.append(dims[axis])
    elif kind is slice_masks.Kind.NEW_AXIS:
      taken.dims.append(1)
    elif kind is slice_masks.Kind.INDEX:
      common.require(steps[i] > 0, "the stride of a single index must be positive")
      index, size = scalar_at(c, begin, i), dims[axis]
      outside = f"the index {checks.VALUE} is not in [{-size}, {size})"
      if (known := _known_at(c, index)) is None:
        common.require_within(c, index, -size, size - 1, outside)
        taken.dynamic[axis] = c.select(c.lt(index, 0), c.add(index, size), index)
        taken.ranges.append(_Range(0, size))
      else:
        common.require(
          sizes.may_ascend(-size, known, size - 1), outside.replace(checks.VALUE, str(known))
        )
        taken.ranges.append(_Range(known + size if known < 0 else known, 1))
    else:
      common.require(steps[i], "a stride is zero")
      wanted = _Range.of(dims[axis], bound("begin", begin, i), bound("end", end, i), steps[i])
      taken.ranges.append(wanted)
      taken.dims.append(wanted.length)
  return taken


@op(
  "StridedSlice",
  "input:T, bound begin:Index, bound end:Index, const strides:Index -> output:T",
  takes_sizes=True,
  **_MASKS,
)
def strided_slice(c: Context, x: Array, begin: Array, end: Array, strides: Any) -> Array:
  taken = _select(c, x.shape.dims, begin, end, strides)
  bounds = [(r.low, r.limit, abs(r.step)) if r.length else (0, 0, 1) for r in taken.ranges]
  x = taken.reverse(c, c.op("slice", x, slice=bounds))
  if taken.dynamic:
    starts = [taken.dynamic.get(axis, 0) for axis in range(x.shape.rank)]
    window = [1 if axis in taken.dynamic else size for axis, size in enumerate(x.shape.dims)]
    x = c.dynamic_slice(x, starts, window)
  return c.reshape(x, taken.dims)


@op(
  "StridedSliceGrad",
  "const shape:Index, bound begin:Index, bound end:Index, const strides:Index, dy:T -> output:T",
  **shapes.told_by(0),
  **_MASKS,
)
def strided_slice_grad(
  c: Context, shape: Any, begin: Array, end: Array, strides: Any, dy: Array
) -> Array:
  dims = common.dims_of(shape)
  taken = _select(c, dims, begin, end, strides)
  dy = common.require_dims(c, dy, taken.dims, "dy")
  lengths = [r.length for r in taken.ranges]
  dy = c.reshape(dy, [1 if axis in taken.dynamic else size for axis, size in enumerate(lengths)])
  if taken.dynamic:
    starts = [taken.dynamic.get(axis, 0) for axis in range(len(dims))]
    dy = c.dynamic_update_slice(c.full(dy.shape.with_dims(lengths), 0), dy, starts)
  padding = [
    (r.low, size - r.limit, abs(r.step) - 1) if r.length else (size, 0, 0)
    for r, size in zip(taken.ranges, dims, strict=True)
  ]
  return c.pad(taken.reverse(c, dy), 0, padding)


def _paddings(x: Array, paddings: Any) -> list[list[int]]:
  if paddings.shape != (x.shape.rank, 2) or (paddings < 0).any():
    common.require(False, f"{x.shape} can't be padded by {paddings.tolist()}")
  return list(paddings.tolist())


@op("Pad", "input:T, const paddings:Tpaddings -> output:T", takes_sizes=True)
@op("PadV2", "input:T, const paddings:Tpaddings, constant_values:T -> output:T", takes_sizes=True)
def pad(c: Context, x: Array, paddings: Any, value: Operand = 0) -> Array:
  return c.pad(x, value, _paddings(x, paddings))


def _mirror_offset(c: Context) -> int:
  """How many elements at an edge aren't repeated."""
  mode = c.attrs["mode"]
  common.require(mode in ("REFLECT", "SYMMETRIC"), f"unknown mode '{mode}'")
  return int(mode == "REFLECT")


def _flipped(c: Context, x: Array, axis: int, start: int, count: int) -> Array:
  return c.op("reverse", c.slice_axis(x, axis, start, start + count), dimensions=[axis])


@op("MirrorPad", "input:T, const paddings:Tpaddings -> output:T", takes_sizes=True, mode=REQUIRED)
def mirror_pad(c: Context, x: Array, paddings: Any) -> Array:
  offset = _mirror_offset(c)
  for axis, (low, high) in enumerate(_paddings(x, paddings)):
    if low or high:
      room = x.shape.dims[axis] - offset
      fits = sizes.may_ascend(sizes.maximum(low, high), room)
      common.require(fits, f"the axis {axis} can be padded by {room} at most")
      before, after = _flipped(c, x, axis, offset, low), _flipped(c, x, axis, room - high, high)
      x = c.concatenate([before, x, after], axis)
  return x


@op("MirrorPadGrad", "input:T, const paddings:Tpaddings -> output:T", mode=REQUIRED)
def mirror_pad_grad(c: Context, dy: Array, paddings: Any) -> Array:
  offset = _mirror_offset(c)
  for axis, (low, high) in enumerate(_paddings(dy, paddings)):
    size = dy.shape.dims[axis] - low - high
    room = size - offset
    common.require(max(low, high) <= room, f"the axis {axis} can be padded by {room} at most")
    total = c.slice_axis(dy, axis, low, low + size)
    for start, count, target in (0, low, offset), (low + size, high, size - offset - high):
      if count:
        padding = [(0, 0)] * dy.shape.rank
        padding[axis] = (target, size - target - count)
        total = c.add(total, c.pad(_flipped(c, dy, axis, start, count), 0, padding))
    dy = total
  return dy


@op("ReverseV2", "tensor:T, const axis:Tidx -> output:T")
def reverse(c: Context, x: Array, axes: Any) -> Array:
  dimensions = sorted(common.axis_of(axis, x.shape.rank) for axis in common.ints(axes))
  return c.op("reverse", x, dimensions=dimensions)


@op("Roll", "input:T, const shift:Tshift, const axis:Taxis -> output:T")
def roll(c: Context, x: Array, shifts: Any, axes: Any) -> Array:
  for shift, number in zip(np.ravel(shifts), np.ravel(axes), strict=True):
    axis = common.axis_of(number, x.shape.rank)
    size = x.shape.dims[axis]
    moved = int(shift) % max(size, 1)
    x = c.concatenate(_pieces(c, x, axis, [size - moved, moved])[::-1], axis)
  return x
