"""Cholesky and LU factors and triangular solves as loops that take one column in a turn.

All take real matrices `[batch, m, n]`, and work on the whole batch at once.
"""

from collections.abc import Callable, Sequence
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction

_ROWS, _COLUMNS = 1, 2


def cholesky(e: Emitter, a: Instruction) -> Instruction:
  """Reads and writes the lower triangle. After a failure, the last element is NaN."""

  def turn(e: Emitter, j: Instruction, a: Instruction) -> list[Instruction]:
    column = _line(e, a, _COLUMNS, j)
    square = _line(e, column, _ROWS, j)
    root = e.select(e.gt(square, 0), e.sqrt(square), math.nan)
    root = _spread(e, root, column, (0,))
    column = e.select(e.eq(_index(e, column, _ROWS), j), root, e.divide(column, root))
    down, across = _spread(e, column, a, (0, _ROWS)), _spread(e, column, a, (0, _COLUMNS))
    at = _index(e, a, _COLUMNS)
    rest = e.select(e.gt(at, j), e.subtract(a, e.multiply(down, across)), a)
    return [e.select(e.eq(at, j), down, rest)]

  return _repeat(e, a.shape.dims[_ROWS], turn, [a])[0]


def solve(
  e: Emitter, a: Instruction, b: Instruction, *, lower: bool, unit_diagonal: bool
) -> Instruction:
  """The x with a @ x = b."""
  order = a.shape.dims[_ROWS]

  def turn(e: Emitter, step: Instruction, a: Instruction, x: Instruction) -> list[Instruction]:
    j = step if lower else e.subtract(order - 1, step)
    column, row = _line(e, a, _COLUMNS, j), _line(e, x, _ROWS, j)
    if not unit_diagonal:
      row = e.divide(row, _spread(e, _line(e, column, _ROWS, j), row, (0,)))
    row, at = _spread(e, row, x, (0, _COLUMNS)), _index(e, x, _ROWS)
    rest = e.subtract(x, e.multiply(_spread(e, column, x, (0, _ROWS)), row))
    return [a, e.select(e.eq(at, j), row, e.select(e.gt(at, j) if lower else e.lt(at, j), rest, x))]

  return _repeat(e, order, turn, [a, b])[1]


def lu(e: Emitter, a: Instruction) -> list[Instruction]:
  """The factors, and the row that each step swapped with its own."""
  batch, m, n = a.shape.dims

  def turn(e: Emitter, j: Instruction, a: Instruction, pivots: Instruction) -> list[Instruction]:
    pivot = _largest_below(e, _line(e, a, _COLUMNS, j), j)
    rows, columns = _index(e, a, _ROWS), _index(e, a, _COLUMNS)
    is_pivot = e.eq(rows, _spread(e, pivot, a, (0,)))
    top = e.reduce(e.select(is_pivot, a, -0.0), -0.0, "add", (_ROWS,))  # It keeps a zero's sign.
    swapped = e.select(is_pivot, _spread(e, _line(e, a, _ROWS, j), a, (0, _COLUMNS)), a)
    column = _line(e, swapped, _COLUMNS, j)
    divisor = _spread(e, _line(e, top, 1, j), column, (0,))
    factor = e.select(e.eq(divisor, 0), column, e.divide(column, divisor))
    factor, top = _spread(e, factor, a, (0, _ROWS)), _spread(e, top, a, (0, _COLUMNS))
    below = e.select(e.gt(columns, j), e.subtract(swapped, e.multiply(factor, top)), swapped)
    below = e.select(e.eq(columns, j), factor, below)
    a = e.select(e.eq(rows, j), top, e.select(e.gt(rows, j), below, a))
    return [a, e.dynamic_update_slice(pivots, e.reshape(pivot, (batch, 1)), (0, j))]

  return _repeat(e, min(m, n), turn, [a, e.iota(et.S32, (batch, min(m, n)), 1)])


def _largest_below(e: Emitter, column: Instruction, j: Instruction) -> Instruction:
  """The first such row from `j` on. NaN counts as zero."""
  rows = _index(e, column, _ROWS)
  size = e.select(e.ge(rows, j), e.select(e.eq(column, column), e.abs(column), 0), -1)
  is_largest = e.eq(size, _spread(e, e.reduce(size, -1, "maximum", (_ROWS,)), size, (0,)))
  last = column.shape.dims[_ROWS] - 1
  return e.reduce(e.select(is_largest, rows, last), last, "minimum", (_ROWS,))


def permutation(e: Emitter, pivots: Instruction, rows: int) -> Instruction:
  """Where each row came from, found by following it back through the swaps."""
  batch, steps = pivots.shape.dims

  def turn(
    e: Emitter, step: Instruction, pivots: Instruction, at: Instruction
  ) -> list[Instruction]:
    j = e.subtract(steps - 1, step)
    other = _spread(e, _line(e, pivots, 1, j), at, (0,))
    return [pivots, e.select(e.eq(at, j), other, e.select(e.eq(at, other), e.like(at, j), at))]

  return _repeat(e, steps, turn, [pivots, e.iota(et.S32, (batch, rows), 1)])[1]


def _repeat(
  e: Emitter, turns: int, turn: Callable[..., list[Instruction]], state: Sequence[Instruction]
) -> list[Instruction]:
  return e.while_loop(
    lambda e, j, *_: e.lt(j, turns),
    lambda e, j, *values: [e.add(j, 1), *turn(e, j, *values)],
    [e.constant(0, et.S32), *state],
  )[1:]


def _line(e: Emitter, x: Instruction, axis: int, at: Instruction) -> Instruction:
  """What lies at one index of an axis, without that axis."""
  dims = x.shape.dims
  starts = [at if k == axis else 0 for k in range(len(dims))]
  piece = e.dynamic_slice(x, starts, (*dims[:axis], 1, *dims[axis + 1 :]))
  return e.reshape(piece, dims[:axis] + dims[axis + 1 :])


def _index(e: Emitter, x: Instruction, axis: int) -> Instruction:
  return e.iota(et.S32, x.shape.dims, axis)


def _spread(e: Emitter, x: Instruction, over: Instruction, axes: Sequence[int]) -> Instruction:
  return e.broadcast(x, over.shape.dims, axes)
