"""Linear systems and decompositions."""

from collections.abc import Callable
from typing import Any, TypeVar

from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.registry import op
from hlox.xla.client import decompositions
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.shape import Shape

_Lowering = TypeVar("_Lowering", bound=Callable[..., Array | list[Array]])

_UNARY = "input:T -> output:T"
_SYSTEM = "matrix:T, rhs:T -> output:T"


def _adjoint(c: Context, x: Array) -> Array:
  *batch, rows, columns = range(x.shape.rank)
  return c.conjugate(c.transpose(x, (*batch, columns, rows)))


def _rows_and_columns(c: Context, x: Array) -> list[Array]:
  return [c.iota(et.S32, x.shape.dims, x.shape.rank - i) for i in (2, 1)]


def _lu(c: Context, a: Array) -> list[Array]:
  common.require(a.shape.rank >= 2 and len(set(a.shape.dims[-2:])) == 1, f"{a.shape} isn't square")
  return c.elements(decompositions.lapack(c, linear_algebra.LU, a))


def _diagonal(c: Context, a: Array) -> Array:
  return common.total(c, c.select(c.eq(*_rows_and_columns(c, a)), a, 0), [a.shape.rank - 1])


def _substitute(c: Context, a: Array, b: Array, **attrs: Any) -> Array:
  return c.op("triangular-solve", a, b, left_side=True, **attrs)


def _nothing(c: Context, like: Array) -> Array:
  """An output that wasn't asked for."""
  return c.full(Shape(like.shape.type), 0)


def _solver(names: str, signature: str, **attrs: Any) -> Callable[[_Lowering], _Lowering]:
  """Declares an op that works in f32 on 16-bit floats, for which LAPACK has no routines."""

  def register(lowering: _Lowering) -> _Lowering:
    @op(names, signature, **attrs)
    def emit(c: Context, *matrices: Array) -> list[Array]:
      for x in matrices:
        common.require(x.shape.rank >= 2, f"{x.shape} isn't a matrix or a batch of them")
      results = lowering(c, *(common.widened(c, x) for x in matrices))
      listed = results if isinstance(results, list) else [results]
      return [c.convert(x, matrices[0].shape.type) for x in listed]

    return lowering

  return register


@_solver("Cholesky", _UNARY)
def cholesky(c: Context, a: Array) -> Array:
  return c.select(c.ge(*_rows_and_columns(c, a)), c.op("cholesky", a, lower=True), 0)


@_solver("MatrixTriangularSolve", _SYSTEM, lower=True, adjoint=False)
def triangular_solve(c: Context, a: Array, b: Array) -> Array:
  batch = common.common_dims(a.shape.dims[:-2], b.shape.dims[:-2])
  a, b = (common.broadcast_to(c, x, batch + x.shape.dims[-2:]) for x in (a, b))
  transpose = "ADJOINT" if c.attrs["adjoint"] else "NO_TRANSPOSE"
  return _substitute(c, a, b, lower=c.attrs["lower"], transpose_a=transpose)


@_solver("MatrixSolve", _SYSTEM, adjoint=False)
def solve(c: Context, a: Array, b: Array) -> Array:
  common.require(a.shape.dims[:-1] == b.shape.dims[:-1], f"{b.shape} doesn't fit {a.shape}")
  factors, _, order = _lu(c, _adjoint(c, a) if c.attrs["adjoint"] else a)
  if b.shape.size:
    pivots = _diagonal(c, factors)
    first = c.slice_axis(pivots, pivots.shape.rank - 1, 0, 1)  # TensorFlow notices a NaN only here.
    for wrong in c.eq(pivots, 0), c.ne(first, first):
      c.refuse(wrong, "the matrix is not invertible")
  b = indexing.take(c, b, order, a.shape.rank - 2, a.shape.rank - 2)
  b = _substitute(c, factors, b, lower=True, unit_diagonal=True)
  return _substitute(c, factors, b, lower=False)


@_solver("MatrixInverse", _UNARY, adjoint=False)
def inverse(c: Context, a: Array) -> Array:
  return solve(c, a, c.convert(c.eq(*_rows_and_columns(c, a)), a.shape.type))


@_solver("LogMatrixDeterminant", "input:T -> sign:T, log_abs_determinant:T")
def log_determinant(c: Context, a: Array) -> list[Array]:
  factors, pivots, _ = _lu(c, a)
  axis = a.shape.rank - 2
  diagonal = _diagonal(c, factors)
  signs, is_swapped = c.sign(diagonal), c.ne(pivots, c.iota(et.S32, pivots.shape.dims, axis))
  sign = c.reduce(c.select(is_swapped, c.negate(signs), signs), 1, "multiply", [axis])
  return [sign, c.convert(common.total(c, c.log(c.abs(diagonal)), [axis]), a.shape.type)]


@_solver("MatrixDeterminant", _UNARY)
def determinant(c: Context, a: Array) -> Array:
  sign, logarithm = log_determinant(c, a)
  return c.multiply(sign, c.exp(logarithm))


@_solver("Qr", "input:T -> q:T, r:T", full_matrices=False)
def qr(c: Context, a: Array) -> list[Array]:
  return decompositions.qr(c, a, c.attrs["full_matrices"])


@_solver("SelfAdjointEigV2", "input:T -> e:T, v:T", compute_v=True)
def eigh(c: Context, a: Array) -> list[Array]:
  vectors, values = c.elements(decompositions.lapack(c, linear_algebra.EIGH, a))
  if a.shape.dims[-1] > 1:
    c.refuse(c.ne(values, values), "the decomposition failed: the matrix may not be finite")
  return [values, vectors if c.attrs["compute_v"] else _nothing(c, a)]


@_solver("Svd", "input:T -> s:T, u:T, v:T", compute_uv=True, full_matrices=False)
def svd(c: Context, a: Array) -> list[Array]:
  flags = {name: c.attrs[name] for name in ("compute_uv", "full_matrices")}
  results = c.elements(decompositions.lapack(c, linear_algebra.SVD, a, **flags))
  if not c.attrs["compute_uv"]:
    return [results[0], _nothing(c, a), _nothing(c, a)]
  u, values, v_adjoint = results
  return [values, u, _adjoint(c, v_adjoint)]


@op("Cross", "a:T, b:T -> product:T")
def cross(c: Context, a: Array, b: Array) -> Array:
  common.require(a.shape.dims[-1:] == (3,), f"the last dimension of {a.shape} must be 3")
  axis = a.shape.rank - 1

  def turned(x: Array, by: int) -> Array:
    return c.concatenate([c.slice_axis(x, axis, by, 3), c.slice_axis(x, axis, 0, by)], axis)

  common.require(a.shape == b.shape, f"the shapes {a.shape} and {b.shape} differ")
  return c.subtract(c.multiply(turned(a, 1), turned(b, 2)), c.multiply(turned(a, 2), turned(b, 1)))
