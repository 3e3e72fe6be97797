"""What the lowerings of several families share."""

from collections.abc import Iterable, Sequence
import math
from typing import Any

import numpy as np

from hlox.framework.op_defs import OpError
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.context import Context
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction


def require(condition: Any, message: str) -> None:
  if not condition:
    raise OpError(message)


def require_rank(x: Instruction, rank: int, name: str) -> None:
  if x.shape.rank != rank:
    raise OpError(f"'{name}' must have rank {rank}, but is {x.shape}")


def require_indices(c: Context, indices: Instruction, limit: Any, least: int = 0) -> None:
  """`limit` is one size, or a size for each position along the last axis."""
  known = values.literal_of(indices)
  if known is not None and (wrong := (known < least) | (known >= limit)).any():
    bound = np.broadcast_to(limit, known.shape)[wrong][0]
    raise OpError(f"the index {known[wrong][0]} is not in [0, {bound})")
  if known is None and c.rejections is not None:
    wide = c.convert(indices, et.S64)
    limits = broadcast_to(c, c.constant(limit, et.S64), wide.shape.dims)
    c.rejections.append(c.or_(c.lt(wide, least), c.ge(wide, limits)))


def ints(array: Any) -> list[int]:
  return [int(i) for i in np.ravel(array)]


def dims_of(array: Any) -> list[int]:
  dims = ints(array)
  if min(dims, default=0) < 0:
    raise OpError(f"the shape {dims} has a negative dimension")
  return dims


def axis_of(axis: Any, rank: int) -> int:
  """An axis that may count from the end."""
  (number,) = ints(axis)
  if not -rank <= number < rank:
    raise OpError(f"the axis {number} is not in [{-rank}, {rank})")
  return number % rank


def other_axes(rank: int, axes: Iterable[int]) -> list[int]:
  return sorted(set(range(rank)).difference(axes))


def replaced(dims: Sequence[int], axis: int, *sizes: int) -> tuple[int, ...]:
  """`dims`, with any number of sizes in place of one."""
  return (*dims[:axis], *sizes, *dims[axis + 1 :])


def common_dims(*shapes: Sequence[int]) -> tuple[int, ...]:
  """The dimensions that all broadcast to, by NumPy's rules."""
  if len(set(shapes)) == 1:
    return tuple(shapes[0])
  rank = max(map(len, shapes))
  columns = [set(s) - {1} for s in zip(*((1,) * (rank - len(s)) + tuple(s) for s in shapes))]
  if any(len(sizes) > 1 for sizes in columns):
    raise OpError(f"the shapes {' and '.join(str(list(s)) for s in shapes)} are incompatible")
  return tuple(max(sizes, default=1) for sizes in columns)


def broadcast_to(c: Context, x: Instruction, dims: Sequence[int]) -> Instruction:
  own, offset = x.shape.dims, len(dims) - x.shape.rank
  if own == tuple(dims):
    return x
  if offset < 0 or any(size not in (1, dims[offset + i]) for i, size in enumerate(own)):
    raise OpError(f"{x.shape} can't be broadcast to {list(dims)}")
  axes = [offset + i for i, size in enumerate(own) if size == dims[offset + i]]
  return c.broadcast(c.reshape(x, [dims[axis] for axis in axes]), dims, axes)


def broadcast_all(c: Context, *operands: Instruction) -> list[Instruction]:
  dims = common_dims(*(x.shape.dims for x in operands))
  return [broadcast_to(c, x, dims) for x in operands]


def spread(c: Context, x: Instruction, like: Instruction, reduced: Iterable[int]) -> Instruction:
  """Broadcasts a reduction of `like` back along the `reduced` axes."""
  return c.broadcast(x, like.shape.dims, other_axes(like.shape.rank, reduced))


def widened(c: Context, x: Instruction) -> Instruction:
  """f32 for a 16-bit float, so that a formula of several steps rounds once."""
  return c.convert(x, et.F32) if x.shape.type in (et.F16, et.BF16) else x


def lowest(element_type: et.ElementType) -> float:
  return -math.inf if element_type.is_float else element_type.integer_range[0]


def highest(element_type: et.ElementType) -> float:
  return math.inf if element_type.is_float else element_type.integer_range[1]


def total(c: Context, x: Instruction, axes: Iterable[int]) -> Instruction:
  return c.reduce(x, 0, "add", tuple(axes))


def feature_axis(c: Context, x: Instruction) -> int:
  """Where the attribute `data_format` puts the channels."""
  data_format = c.attrs["data_format"]
  require(data_format in ("NHWC", "NCHW", "NDHWC", "NCDHW"), f"unknown format '{data_format}'")
  return 1 if data_format[1] == "C" else x.shape.rank - 1
