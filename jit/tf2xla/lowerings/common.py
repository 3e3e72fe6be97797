"""What the lowerings of several families share."""

from collections.abc import Iterable, Sequence
import functools
import math
from typing import Any

import numpy as np

from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.context import Context
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.sizes import is_symbolic
from hlox.xla.hlo.sizes import may_equal
from hlox.xla.hlo.term import Term

_TRANSPARENT = ("broadcast", "negate", "reshape", "reverse", "slice", "transpose")


def require(condition: Any, message: str) -> None:
  if not condition:
    raise OpError(message)


def require_rank(x: Instruction, rank: int, name: str) -> None:
  if x.shape.rank != rank:
    raise OpError(f"'{name}' must have rank {rank}, but is {x.shape}")


def require_dims(c: Context, x: Instruction, dims: Sequence[int], name: str) -> Instruction:
  """Returns `x`, with its dimensions spelt as in `dims`."""
  if x.shape.rank != len(dims) or not all(map(may_equal, x.shape.dims, dims)):
    raise OpError(f"'{name}' must be {list(dims)}, but is {x.shape}")
  return c.with_dims(x, dims)


def constant_source(x: Instruction) -> Any:
  """The NumPy array whose elements `x` holds, in whatever arrangement, or None."""
  while x.opcode in ("broadcast", "reshape") and x.shape.size:
    x = x.operands[0]
  return values.literal_of(x)


def require_within(c: Context, x: Instruction, least: int, most: int, message: str) -> None:
  """Refuses integers outside [least, most]. The message may have `checks.VALUE`."""
  if (known := constant_source(x)) is not None:
    if not known.size or (least <= int(known.min()) and int(known.max()) <= most):
      return
    if c.checks is None:  # Otherwise it fails as it runs, since its branch may never be taken.
      wrong = known[(known < least) | (known > most)]
      raise OpError(message.replace(checks.VALUE, str(wrong[0])))
  smallest, largest = x.shape.type.integer_range
  tests = [c.lt(x, least)] * (least > smallest) + [c.gt(x, most)] * (most < largest)
  if tests:
    c.refuse(c.like(tests[0], True) if most < least else functools.reduce(c.or_, tests), message, x)


def require_indices(c: Context, indices: Instruction, limit: int) -> None:
  require(indices.shape.type.is_integer, f"the indices {indices.shape} must be integers")
  require_within(c, indices, 0, limit - 1, f"the index {checks.VALUE} is not in [0, {limit})")


def require_places(c: Context, places: Instruction, dims: Sequence[int]) -> None:
  """The last axis of `places` has an index for each of `dims`."""
  known = values.literal_of(places)
  for i, limit in enumerate(dims):
    if known is None:
      require_indices(c, c.slice_axis(places, places.shape.rank - 1, i, i + 1), limit)
    else:
      require_indices(c, c.literal(known[..., i]), limit)


def ints(array: Any) -> list[int]:
  """Symbolic sizes stay as they are."""
  return [i if is_symbolic(i) else int(i) for i in np.ravel(array)]


def is_one(size: int) -> bool:
  """Asks about the value, where `==` would ask about the spelling."""
  return size <= 1 and int(size) == 1


def dims_of(array: Any) -> list[int]:
  dims = ints(array)
  if any(size < 0 for size in dims):
    raise OpError(f"the shape {dims} has a negative dimension")
  return dims


def axis_of(axis: Any, rank: int) -> int:
  """An axis that may count from the end."""
  (number,) = map(int, np.ravel(axis))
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
  return tuple(next(iter(sizes), 1) for sizes in columns)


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


def rounded(c: Emitter, x: Instruction) -> Instruction:
  """Keeps a product out of a multiply-add, which would skip a rounding that TensorFlow makes."""
  source = x
  while source.opcode in _TRANSPARENT:
    source = source.operands[0]
  if source.opcode != "multiply" or x.shape.type not in (et.F32, et.F64):
    return x
  precision = x.shape.type.finfo
  return c.op("reduce-precision", x, exponent_bits=precision.nexp, mantissa_bits=precision.nmant)


def product(x: Term, y: Term | float) -> Term:
  """Rounded by itself, for formulas in which the last bit decides a level or an edge."""
  result = x * y
  return Term(result.emitter, rounded(result.emitter, result.instruction))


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
