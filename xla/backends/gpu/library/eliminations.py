"""Cholesky, LU and QR factors and triangular solves as loops that take one column in a turn.

All take real matrices `[batch, m, n]`, and work on the whole batch at once.
"""

import math

from hlox.xla.backends.gpu.library.matrices import COLUMNS
from hlox.xla.backends.gpu.library.matrices import identity
from hlox.xla.backends.gpu.library.matrices import index
from hlox.xla.backends.gpu.library.matrices import line
from hlox.xla.backends.gpu.library.matrices import repeat
from hlox.xla.backends.gpu.library.matrices import ROWS
from hlox.xla.backends.gpu.library.matrices import spread
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction


def cholesky(e: Emitter, a: Instruction) -> Instruction:
  """Reads and writes the lower triangle. After a failure, the last element is NaN."""

  def turn(e: Emitter, j: Instruction, a: Instruction) -> list[Instruction]:
    column = line(e, a, COLUMNS, j)
    square = line(e, column, ROWS, j)
    root = e.select(e.gt(square, 0), e.sqrt(square), math.nan)
    root = spread(e, root, column, (0,))
    column = e.select(e.eq(index(e, column, ROWS), j), root, e.divide(column, root))
    down, across = spread(e, column, a, (0, ROWS)), spread(e, column, a, (0, COLUMNS))
    at = index(e, a, COLUMNS)
    rest = e.select(e.gt(at, j), e.subtract(a, e.multiply(down, across)), a)
    return [e.select(e.eq(at, j), down, rest)]

  return repeat(e, a.shape.dims[ROWS], turn, [a])[0]


def solve(
  e: Emitter, a: Instruction, b: Instruction, *, lower: bool, unit_diagonal: bool
) -> Instruction:
  """The x with a @ x = b."""
  order = a.shape.dims[ROWS]

  def turn(e: Emitter, step: Instruction, a: Instruction, x: Instruction) -> list[Instruction]:
    j = step if lower else e.subtract(order - 1, step)
    column, row = line(e, a, COLUMNS, j), line(e, x, ROWS, j)
    if not unit_diagonal:
      row = e.divide(row, spread(e, line(e, column, ROWS, j), row, (0,)))
    row, at = spread(e, row, x, (0, COLUMNS)), index(e, x, ROWS)
    rest = e.subtract(x, e.multiply(spread(e, column, x, (0, ROWS)), row))
    return [a, e.select(e.eq(at, j), row, e.select(e.gt(at, j) if lower else e.lt(at, j), rest, x))]

  return repeat(e, order, turn, [a, b])[1]


def lu(e: Emitter, a: Instruction) -> list[Instruction]:
  """The factors, and the row that each step swapped with its own."""
  batch, m, n = a.shape.dims

  def turn(e: Emitter, j: Instruction, a: Instruction, pivots: Instruction) -> list[Instruction]:
    pivot = _largest_below(e, line(e, a, COLUMNS, j), j)
    rows, columns = index(e, a, ROWS), index(e, a, COLUMNS)
    is_pivot = e.eq(rows, spread(e, pivot, a, (0,)))
    top = e.reduce(e.select(is_pivot, a, -0.0), -0.0, "add", (ROWS,))  # It keeps a zero's sign.
    swapped = e.select(is_pivot, spread(e, line(e, a, ROWS, j), a, (0, COLUMNS)), a)
    column = line(e, swapped, COLUMNS, j)
    divisor = spread(e, line(e, top, 1, j), column, (0,))
    factor = e.select(e.eq(divisor, 0), column, e.divide(column, divisor))
    factor, top = spread(e, factor, a, (0, ROWS)), spread(e, top, a, (0, COLUMNS))
    below = e.select(e.gt(columns, j), e.subtract(swapped, e.multiply(factor, top)), swapped)
    below = e.select(e.eq(columns, j), factor, below)
    a = e.select(e.eq(rows, j), top, e.select(e.gt(rows, j), below, a))
    return [a, e.dynamic_update_slice(pivots, e.reshape(pivot, (batch, 1)), (0, j))]

  return repeat(e, min(m, n), turn, [a, e.iota(et.S32, (batch, min(m, n)), 1)])


def _largest_below(e: Emitter, column: Instruction, j: Instruction) -> Instruction:
  """The first such row from `j` on. NaN counts as zero."""
  rows = index(e, column, ROWS)
  size = e.select(e.ge(rows, j), e.select(e.eq(column, column), e.abs(column), 0), -1)
  is_largest = e.eq(size, spread(e, e.reduce(size, -1, "maximum", (ROWS,)), size, (0,)))
  last = column.shape.dims[ROWS] - 1
  return e.reduce(e.select(is_largest, rows, last), last, "minimum", (ROWS,))


def permutation(e: Emitter, pivots: Instruction, rows: int) -> Instruction:
  """Where each row came from, found by following it back through the swaps."""
  batch, steps = pivots.shape.dims

  def turn(
    e: Emitter, step: Instruction, pivots: Instruction, at: Instruction
  ) -> list[Instruction]:
    j = e.subtract(steps - 1, step)
    other = spread(e, line(e, pivots, 1, j), at, (0,))
    return [pivots, e.select(e.eq(at, j), other, e.select(e.eq(at, other), e.like(at, j), at))]

  return repeat(e, steps, turn, [pivots, e.iota(et.S32, (batch, rows), 1)])[1]


def qr(e: Emitter, a: Instruction) -> list[Instruction]:
  """R with the reflectors below it, and their factors, as LAPACK gives them."""
  batch, m, n = a.shape.dims

  def turn(e: Emitter, j: Instruction, a: Instruction, taus: Instruction) -> list[Instruction]:
    column = line(e, a, COLUMNS, j)
    rows, top = index(e, column, ROWS), line(e, column, ROWS, j)
    is_done = e.reduce(e.or_(e.le(rows, j), e.eq(column, 0)), True, "and", (ROWS,))
    rest = e.select(e.ge(rows, j), column, 0)
    # Without this scale, the squares could overflow or vanish.
    largest = e.reduce(e.abs(rest), 0, "maximum", (ROWS,))
    scaled = e.divide(rest, spread(e, largest, rest, (0,)))
    norm = e.multiply(largest, e.sqrt(e.reduce(e.multiply(scaled, scaled), 0, "add", (ROWS,))))
    diagonal = e.select(is_done, top, e.select(e.lt(e.divide(1, top), 0), norm, e.negate(norm)))
    tau = e.select(is_done, 0, e.divide(e.subtract(diagonal, top), diagonal))
    below = e.divide(
      column, spread(e, e.select(is_done, 1, e.subtract(top, diagonal)), column, (0,))
    )
    own = e.select(e.eq(rows, j), spread(e, diagonal, column, (0,)), below)
    own = spread(e, e.select(e.lt(rows, j), column, own), a, (0, ROWS))
    columns = index(e, a, COLUMNS)
    a = e.select(
      e.eq(columns, j), own, e.select(e.gt(columns, j), _reflect(e, below, tau, j, a), a)
    )
    return [a, e.dynamic_update_slice(taus, e.reshape(tau, (batch, 1)), (0, j))]

  return repeat(e, min(m, n), turn, [a, e.full(a.shape.with_dims((batch, min(m, n))), 0)])


def householder_product(e: Emitter, a: Instruction, taus: Instruction, columns: int) -> Instruction:
  """So many columns of the Q whose reflectors are below the diagonal of `a`."""
  count = taus.shape.dims[1]

  def turn(
    e: Emitter, step: Instruction, a: Instruction, taus: Instruction, q: Instruction
  ) -> list[Instruction]:
    j = e.subtract(count - 1, step)
    return [a, taus, _reflect(e, line(e, a, COLUMNS, j), line(e, taus, 1, j), j, q)]

  start = identity(e, a.shape.with_dims((*a.shape.dims[:2], columns)))
  return repeat(e, count, turn, [a, taus, start])[2]


def _reflect(
  e: Emitter, below: Instruction, tau: Instruction, j: Instruction, x: Instruction
) -> Instruction:
  """(I - tau v v') x, where v is zero above row j, one in it, and `below` after it."""
  v = spread(e, e.select(e.gt(index(e, below, ROWS), j), below, 1), x, (0, ROWS))
  is_reached = e.and_(e.ge(index(e, x, ROWS), j), spread(e, e.ne(tau, 0), x, (0,)))
  shares = e.reduce(e.select(is_reached, e.multiply(v, x), 0), 0, "add", (ROWS,))
  shares = spread(e, e.multiply(shares, spread(e, tau, shares, (0,))), x, (0, COLUMNS))
  return e.select(is_reached, e.subtract(x, e.multiply(v, shares)), x)
