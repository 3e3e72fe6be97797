"""Solves tridiagonal systems by Gaussian elimination with partial pivoting."""

from collections.abc import Sequence

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import items

# One equation: its three entries from the column being eliminated on, then its right-hand sides.
# With a leading dimension more, all the equations.
_Row = Sequence[Instruction]


def solve(
  e: Emitter, bands: Sequence[Instruction], b: Instruction, *, perturb: bool = False
) -> tuple[Instruction, Instruction]:
  """The solution, and for each system whether it is singular.

  `bands` are the lower, main and upper diagonals [..., n], and `b` is [..., n, k]. With `perturb`,
  pivots that are nearly zero are raised, as inverse iteration needs.
  """
  band_shape = b.shape.with_dims(b.shape.dims[:-1])
  is_inexact = b.shape.type.is_float or b.shape.type.is_complex
  if not is_inexact or any(band.shape != band_shape for band in bands):
    raise HloError(f"needs floats, and three diagonals of {band_shape} for {b.shape}")
  *batch, size = band_shape.dims
  if not b.shape.size:
    return b, e.broadcast(e.constant(False), batch)
  lower, main, upper = bands
  upper = items.pad_end(e, e.slice_axis(upper, -1, 0, size - 1), -1, size)
  axis = len(batch)
  rows = [
    e.transpose(x, (axis, *range(axis), *range(axis + 1, x.shape.rank)))
    for x in (lower, main, upper, b)
  ]
  pivots, *others = _triangularize(e, rows)
  if perturb:
    pivots = _raise_small(e, pivots, others[:2])
  solution = _substitute(e, [pivots, *others])
  is_singular = e.reduce(e.eq(pivots, 0), False, "or", (0,))
  return e.transpose(solution, (*range(1, axis + 1), 0, axis + 1)), is_singular


def _triangularize(e: Emitter, rows: _Row) -> _Row:
  """Gives rows that start on the diagonal, for rows that start left of it."""
  size, count = rows[0].shape.dims[0], len(rows)

  def step(e: Emitter, i: Instruction, *state: Instruction) -> list[Instruction]:
    current, given, done = state[:count], state[count : 2 * count], state[2 * count :]
    following = e.add(i, 1)
    pivot, rest = _eliminate(e, current, [items.item(e, x, 0, following) for x in given])
    return [following, *rest, *given, *_with_row(e, done, i, pivot)]

  first = _from_next_column(e, [items.item(e, x, 0, 0) for x in rows])
  state = [e.constant(0, et.S32), *first, *rows, *(e.like(x, 0) for x in rows)]
  _, *state = e.while_loop(lambda e, i, *_: e.lt(i, size - 1), step, state)
  return _with_row(e, state[2 * count :], e.constant(size - 1, et.S32), state[:count])


def _with_row(e: Emitter, rows: _Row, index: Instruction, row: _Row) -> _Row:
  return [items.with_item(e, x, 0, index, value) for x, value in zip(rows, row)]


def _from_next_column(e: Emitter, row: _Row) -> _Row:
  return [row[1], row[2], e.like(row[2], 0), row[3]]


def _eliminate(e: Emitter, current: _Row, below: _Row) -> tuple[_Row, _Row]:
  """The row with the larger first entry, and what it leaves of the other."""
  swap = e.lt(e.abs(current[0]), e.abs(below[0]))
  pivot = [e.select(items.spread(e, swap, x), y, x) for x, y in zip(current, below)]
  other = [e.select(items.spread(e, swap, x), x, y) for x, y in zip(current, below)]
  factor = e.select(e.eq(pivot[0], 0), 0, e.divide(other[0], pivot[0]))
  rest = [e.subtract(y, e.multiply(items.spread(e, factor, x), x)) for x, y in zip(pivot, other)]
  return pivot, _from_next_column(e, rest)


def _raise_small(e: Emitter, pivots: Instruction, above: Sequence[Instruction]) -> Instruction:
  sizes = e.abs(pivots)
  limits = sizes.shape.type.finfo
  largest = e.maximum(sizes, e.maximum(e.abs(above[0]), e.abs(above[1])))
  least = e.multiply(e.reduce(largest, 0, "maximum", (0,)), float(limits.eps))
  least = e.maximum(least, float(limits.tiny))
  least = e.broadcast(least, sizes.shape.dims, range(1, sizes.shape.rank))
  direction = e.select(e.eq(pivots, 0), 1, e.sign(pivots))
  raised = e.multiply(direction, e.convert(least, pivots.shape.type))
  return e.select(e.lt(sizes, least), raised, pivots)


def _substitute(e: Emitter, rows: _Row) -> Instruction:
  size = rows[0].shape.dims[0]

  def step(e: Emitter, turn: Instruction, *state: Instruction) -> list[Instruction]:
    near, far, solution, *given = state
    i = e.subtract(size - 1, turn)
    pivot, first, second, b = (items.spread(e, items.item(e, x, 0, i), near) for x in given)
    x = e.divide(e.subtract(e.subtract(b, e.multiply(second, far)), e.multiply(first, near)), pivot)
    return [e.add(turn, 1), x, near, items.with_item(e, solution, 0, i, x), *given]

  b = rows[-1]
  zeros = e.full(b.shape.with_dims(b.shape.dims[1:]), 0)
  state = [e.constant(0, et.S32), zeros, zeros, e.like(b, 0), *rows]
  return e.while_loop(lambda e, turn, *_: e.lt(turn, size), step, state)[3]
