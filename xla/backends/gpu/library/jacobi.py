"""Eigenvalues and singular values of small matrices, by Jacobi's rotations of the whole batch.

Round r of a sweep rotates every pair of columns whose numbers add up to r, modulo the order. Sweeps
go on until one has rotated nothing, and leave a matrix that has converged as it is. The matrices
must be finite. Both functions end their results with which matrices did not converge.
"""

from collections.abc import Callable, Sequence
import math
from typing import NamedTuple

import numpy as np

from hlox.xla.backends.gpu.library import eliminations
from hlox.xla.backends.gpu.library import matrices
from hlox.xla.backends.gpu.library.matrices import COLUMNS
from hlox.xla.backends.gpu.library.matrices import index
from hlox.xla.backends.gpu.library.matrices import ROWS
from hlox.xla.backends.gpu.library.matrices import spread
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.shape import Shape

_MOST_SWEEPS = 40  # An order of 32 takes about 10.


class _Rotation(NamedTuple):
  """Column i becomes cosine * itself - sine * its partner. All are [batch, n]."""

  partner: Instruction
  is_needed: Instruction
  cosine: Instruction
  sine: Instruction


# Takes the partners and the matrix, and gives a rotation and the matrix after it.
_Round = Callable[[Emitter, Instruction, Instruction], tuple[_Rotation, Instruction]]


def eigh(e: Emitter, a: Instruction, *, with_vectors: bool) -> list[Instruction]:
  """Any vectors, and the ascending values, of matrices that are zero above their diagonals."""
  a, scale = _normalised(e, e.select(matrices.is_lower(e, a), a, matrices.flip(e, a)))
  a, vectors, failed = _sweep(e, a, _round_on_both_sides, with_vectors=with_vectors)
  values = _diagonal(e, a)
  order = _ascending(e, values)
  values = e.multiply(_take(e, values, 1, order), spread(e, scale, values, (0,)))
  return [*(_take(e, x, COLUMNS, order) for x in vectors), values, failed]


def svd(e: Emitter, a: Instruction, columns: int) -> list[Instruction]:
  """So many columns of u, the values and vh, or for 0, the values alone. `a` is not wide."""
  a, scale = _normalised(e, a)
  a, vectors, failed = _sweep(e, a, _round_on_columns, with_vectors=bool(columns))
  norms = e.sqrt(e.reduce(e.multiply(a, a), 0, "add", (ROWS,)))
  order = _ascending(e, e.negate(norms))
  values = e.multiply(_take(e, norms, 1, order), spread(e, scale, norms, (0,)))
  if not columns:
    return [values, failed]
  # The columns are now orthogonal. Reflectors give their directions, also for those that are zero.
  packed, taus = eliminations.qr(e, _take(e, a, COLUMNS, order))
  u = eliminations.householder_product(e, packed, taus, columns)
  v = _take(e, vectors[0], COLUMNS, order)
  is_opposite = spread(e, e.lt(_diagonal(e, packed), 0), v, (0, COLUMNS))
  return [u, values, matrices.flip(e, e.select(is_opposite, e.negate(v), v)), failed]


def _normalised(e: Emitter, a: Instruction) -> tuple[Instruction, Instruction]:
  """Divides each matrix by a power of two, to leave its greatest element about 1."""
  kind, limits = a.shape.type, np.finfo(a.shape.type.dtype)
  largest = e.reduce(e.abs(a), limits.tiny, "maximum", (ROWS, COLUMNS))
  bits = e.bitcast_convert(largest, et.integer(kind.bits, signed=True))
  scale = e.bitcast_convert(e.and_(bits, -1 << limits.nmant), kind)
  return e.divide(a, spread(e, scale, a, (0,))), scale


def _sweep(
  e: Emitter, a: Instruction, one_round: _Round, *, with_vectors: bool
) -> tuple[Instruction, list[Instruction], Instruction]:
  """The matrix, the product of its rotations if that is wanted, and whether it is still moving."""
  batch, _, n = a.shape.dims
  flags = Shape(et.PRED, (batch, n))

  def turn(
    e: Emitter, number: Instruction, has_moved: Instruction, a: Instruction, *vectors: Instruction
  ) -> list[Instruction]:
    partner = e.remainder(e.subtract(e.add(number, n), e.iota(et.S32, flags.dims, 1)), n)
    rotation, a = one_round(e, partner, a)
    rotated = [_rotate(e, x, COLUMNS, rotation) for x in vectors]
    return [e.or_(has_moved, rotation.is_needed), a, *rotated]

  def goes_on(
    e: Emitter, count: Instruction, has_moved: Instruction, *_: Instruction
  ) -> Instruction:
    return e.and_(e.lt(count, _MOST_SWEEPS), e.reduce(has_moved, False, "or", (0, 1)))

  def sweep(
    e: Emitter, count: Instruction, _: Instruction, *state: Instruction
  ) -> list[Instruction]:
    return [e.add(count, 1), *matrices.repeat(e, n, turn, [e.full(flags, False), *state])]

  start = [matrices.identity(e, a.shape.with_dims((batch, n, n)))] if with_vectors else []
  state: Sequence[Instruction] = [e.constant(0, et.S32), e.full(flags, True), a, *start]
  _, has_moved, a, *vectors = e.while_loop(goes_on, sweep, state)
  return a, vectors, e.reduce(has_moved, False, "or", (1,))


def _round_on_both_sides(
  e: Emitter, partner: Instruction, a: Instruction
) -> tuple[_Rotation, Instruction]:
  own, epsilon = index(e, partner, 1), float(np.finfo(a.shape.type.dtype).eps)
  first, second = _element(e, a, own, own), _element(e, a, partner, partner)
  # Rounding leaves the triangles unequal, and both of a pair must see the same.
  between = _element(e, a, e.maximum(own, partner), e.minimum(own, partner))
  negligible = e.multiply(e.maximum(e.sqrt(e.abs(e.multiply(first, second))), epsilon), epsilon / 2)
  rotation = _rotation(e, partner, (first, between, second), e.gt(e.abs(between), negligible))
  a = _rotate(e, _rotate(e, a, COLUMNS, rotation), ROWS, rotation)
  cleared = e.select(rotation.is_needed, partner, -1)
  return rotation, e.select(e.eq(spread(e, cleared, a, (0, ROWS)), index(e, a, COLUMNS)), 0, a)


def _round_on_columns(
  e: Emitter, partner: Instruction, a: Instruction
) -> tuple[_Rotation, Instruction]:
  epsilon = float(np.finfo(a.shape.type.dtype).eps)
  first, between = (
    e.reduce(e.multiply(a, other), 0, "add", (ROWS,))
    for other in (a, _take(e, a, COLUMNS, partner))
  )
  second = _take(e, first, 1, partner)
  # Both of a pair must see the same, however the sums were ordered.
  between = _take(e, between, 1, e.minimum(index(e, partner, 1), partner))
  noise = 2 * epsilon * math.sqrt(math.log2(a.shape.dims[ROWS]) + 1)
  is_large = e.gt(e.abs(between), e.multiply(e.multiply(e.sqrt(first), e.sqrt(second)), noise))
  are_alive = e.gt(e.minimum(first, second), epsilon**4)
  rotation = _rotation(e, partner, (first, between, second), e.and_(is_large, are_alive))
  return rotation, _rotate(e, a, COLUMNS, rotation)


def _rotation(
  e: Emitter, partner: Instruction, block: Sequence[Instruction], is_needed: Instruction
) -> _Rotation:
  """The smaller one that makes [[first, between], [between, second]] diagonal."""
  first, between, second = block
  own = index(e, partner, 1)
  is_needed = e.and_(is_needed, e.ne(own, partner))
  cotangent = e.divide(e.subtract(second, first), e.add(between, between))  # Of twice the angle.
  size = e.divide(1, e.add(e.abs(cotangent), e.sqrt(e.add(e.multiply(cotangent, cotangent), 1))))
  is_positive = e.or_(e.gt(cotangent, 0), e.and_(e.eq(cotangent, 0), e.lt(own, partner)))
  tangent = e.select(is_needed, e.select(is_positive, size, e.negate(size)), 0)
  cosine = e.divide(1, e.sqrt(e.add(e.multiply(tangent, tangent), 1)))
  return _Rotation(partner, is_needed, cosine, e.multiply(tangent, cosine))


def _rotate(e: Emitter, x: Instruction, axis: int, rotation: _Rotation) -> Instruction:
  """As a correction to x, since a cosine that is rounded to 1 would lengthen it each time."""
  half_tangent = e.divide(rotation.sine, e.add(rotation.cosine, 1))
  sine, half_tangent = (spread(e, each, x, (0, axis)) for each in (rotation.sine, half_tangent))
  towards = e.add(_take(e, x, axis, rotation.partner), e.multiply(half_tangent, x))
  return e.subtract(x, e.multiply(sine, towards))


def _take(e: Emitter, x: Instruction, axis: int, places: Instruction) -> Instruction:
  """Reorders an axis of each matrix or vector by `places` [batch, n]."""
  return e.apply(Gather.of_elements(x.shape.rank, axis), x, spread(e, places, x, (0, axis)))


def _element(e: Emitter, a: Instruction, rows: Instruction, columns: Instruction) -> Instruction:
  batch, m, n = a.shape.dims
  places = e.add(e.multiply(rows, n), columns)
  return e.apply(Gather.of_elements(2, 1), e.reshape(a, (batch, m * n)), places)


def _diagonal(e: Emitter, a: Instruction) -> Instruction:
  batch, m, n = a.shape.dims
  return e.slice_axis(e.reshape(a, (batch, m * n)), 1, 0, n * n, n + 1)


def _ascending(e: Emitter, values: Instruction) -> Instruction:
  """The places of each vector's values, from the least."""
  dims = (*values.shape.dims, values.shape.dims[1])
  own, other = (e.broadcast(values, dims, (0, axis)) for axis in (ROWS, COLUMNS))
  place, other_place = index(e, own, ROWS), index(e, own, COLUMNS)
  precedes = e.or_(e.lt(other, own), e.and_(e.eq(other, own), e.lt(other_place, place)))
  ranks = e.reduce(e.convert(precedes, et.S32), 0, "add", (COLUMNS,))
  has_rank = e.eq(e.broadcast(ranks, dims, (0, COLUMNS)), place)
  return e.reduce(e.select(has_rank, other_place, 0), 0, "add", (COLUMNS,))
