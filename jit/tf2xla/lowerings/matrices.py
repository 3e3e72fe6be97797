"""The diagonals and bands of matrices. Several diagonals pack into rows, highest first."""

from collections.abc import Sequence
import math
from typing import Any, NamedTuple

import numpy as np

from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array


def _matrix_size(x: Array) -> tuple[int, ...]:
  common.require(x.shape.rank >= 2, f"{x.shape} isn't a matrix or a batch of them")
  return x.shape.dims[-2:]


@op("MatrixBandPart", "input:T, num_lower:Tindex, num_upper:Tindex -> band:T")
def band_part(c: Context, x: Array, lower: Array, upper: Array) -> Array:
  for count, size, name in zip((lower, upper), _matrix_size(x), ("num_lower", "num_upper")):
    common.require_rank(count, 0, name)
    too_many = f"'{name}' must be at most {size}, but is {checks.VALUE}"
    common.require_within(c, count, count.shape.type.integer_range[0], size, too_many)
  below = c.subtract(*(c.iota(lower.shape.type, x.shape.dims, x.shape.rank - i) for i in (2, 1)))
  keeps_lower = c.or_(c.lt(lower, 0), c.le(below, lower))
  keeps_upper = c.or_(c.lt(upper, 0), c.le(c.negate(below), upper))
  return c.select(c.and_(keeps_lower, keeps_upper), x, 0)


@op("Diag", "diagonal:T -> output:T")
def tensor_diag(c: Context, x: Array) -> Array:
  square = (x.shape.size,) * 2
  spread = c.broadcast(c.reshape(x, square[:1]), square, [0])
  matrix = c.select(c.eq(c.iota(et.S64, square, 0), c.iota(et.S64, square, 1)), spread, 0)
  return c.reshape(matrix, x.shape.dims * 2)


@op("DiagPart", "input:T -> diagonal:T")
def tensor_diag_part(c: Context, x: Array) -> Array:
  dims = x.shape.dims[: x.shape.rank // 2]
  common.require(dims and x.shape.dims == dims * 2, f"the halves of the shape {x.shape} differ")
  flat = c.reshape(x, (x.shape.size,))
  return c.reshape(c.slice_axis(flat, 0, 0, x.shape.size, math.prod(dims) + 1), dims)


class _Band(NamedTuple):
  """The diagonals from `low` to `high` of a matrix. The main one is 0."""

  low: int
  high: int
  rows: int
  columns: int

  def lengths(self) -> Any:
    diagonals = np.arange(self.high, self.low - 1, -1)
    return np.minimum(self.rows + np.minimum(diagonals, 0), self.columns - np.maximum(diagonals, 0))

  def packed_dims(self) -> tuple[int, ...]:
    longest = int(self.lengths().max())
    return (longest,) if self.low == self.high else (self.high - self.low + 1, longest)

  def places(self, align: str) -> tuple[Any, Any]:
    """For each element of the band, its flat position in the matrix and among the packed rows."""
    lengths = self.lengths()
    row, step = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
    diagonal = self.high - row
    above, below = (side == "RIGHT" for side in align.split("_"))
    offset = np.where(diagonal >= 0, above, below) * (lengths.max() - lengths[row])
    in_matrix = (step - np.minimum(diagonal, 0)) * self.columns + step + np.maximum(diagonal, 0)
    return in_matrix, row * lengths.max() + step + offset


def _band(c: Context, k: Any, rows: int, columns: int) -> _Band:
  common.require(k.ndim <= 1 and 1 <= k.size <= 2, "'k' must be one diagonal, or two")
  low, high = common.ints(k)[0], common.ints(k)[-1]
  are_inside = all(-rows < each < columns or each == 0 for each in (low, high))
  common.require(
    low <= high and (are_inside or c.node.op == "MatrixDiagV3"),
    f"a {rows} by {columns} matrix has no diagonals from {low} to {high}",
  )
  return _Band(low, high, rows, columns)


def _copy(
  c: Context, x: Array, batch: Sequence[int], sources: Any, onto: Array, targets: Any
) -> Array:
  """`onto`, with elements of `x` at `targets`. Both are flat positions after the batch axes."""
  axis, dims = len(batch), onto.shape.dims
  origins = np.full(np.prod(dims[axis:], dtype=int), -1, np.int32)
  origins[targets] = sources
  if not x.shape.size:
    return onto
  flat = c.reshape(x, (*batch, int(np.prod(x.shape.dims[axis:]))))
  origins = origins.reshape(dims[axis:])
  taken = indexing.take(c, flat, c.constant(np.maximum(origins, 0), et.S32), axis, 0)
  return c.select(common.broadcast_to(c, c.constant(origins >= 0), dims), taken, onto)


@op("MatrixDiagPartV3", "input:T, const k:int32, padding_value:T -> diagonal:T", align="RIGHT_LEFT")
def diag_part(c: Context, x: Array, k: Any, padding: Array) -> Array:
  band, batch = _band(c, k, *_matrix_size(x)), x.shape.dims[:-2]
  in_matrix, packed = band.places(c.attrs["align"])
  return _copy(c, x, batch, in_matrix, c.broadcast(padding, batch + band.packed_dims()), packed)


@op("MatrixSetDiagV3", "input:T, diagonal:T, const k:int32 -> output:T", align="RIGHT_LEFT")
def set_diag(c: Context, x: Array, diagonals: Array, k: Any) -> Array:
  band, batch = _band(c, k, *_matrix_size(x)), x.shape.dims[:-2]
  dims = batch + band.packed_dims()
  common.require(diagonals.shape.dims == dims, f"'diagonal' must have the shape {list(dims)}")
  in_matrix, packed = band.places(c.attrs["align"])
  return _copy(c, diagonals, batch, packed, x, in_matrix)


@op(
  "MatrixDiagV3",
  "diagonal:T, const k:int32, const num_rows:int32, const num_cols:int32, padding_value:T "
  "-> output:T",
  align="RIGHT_LEFT",
)
def diag(c: Context, diagonals: Array, k: Any, rows: Any, columns: Any, padding: Array) -> Array:
  """A size of -1 is the least that fits. If both are, the matrix is square."""
  low, high, length = common.ints(k)[0], common.ints(k)[-1], diagonals.shape.dims[-1]
  least = [length - min(high, 0), length + max(low, 0)]
  if rows == columns == -1:
    least = [max(least)] * 2
  size = [int(fit if given == -1 else given) for given, fit in zip((rows, columns), least)]
  batch = diagonals.shape.dims[: -1 if low == high else -2]
  return set_diag(c, c.broadcast(padding, (*batch, *size)), diagonals, k)
