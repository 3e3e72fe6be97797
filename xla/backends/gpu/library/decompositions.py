"""Gives real matrix decompositions to cuSOLVER or to generated loops. The host does the others.

xla/pjrt/gpu/libraries/cusolver.cc runs the calls. Each updates a batch of column-major matrices in
place, and its last result says which of them failed.
"""

from collections.abc import Callable, Collection, Sequence
import math

from hlox.xla.backends.common.library import lapack
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import eliminations
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records import gpu as records
from hlox.xla.kernels.records.packing import pack

# The libraries take one matrix at a time, and each call costs as much as many turns of a loop.
_SMALL_ORDER = 32

_Results = Sequence[Instruction] | None


def expand(op: Instruction, libraries: Collection[str]) -> Instruction | None:
  kind = op.attrs.get("custom_call_target", op.opcode)
  if kind not in _EXPANSIONS or not lapack.handles(op):
    return None
  if op.opcode == "custom-call":
    linear_algebra.check(op)
  shape = op.operands[0].shape
  if shape.type not in (et.F32, et.F64) or not all(x.shape.size for x in op.operands):
    return None
  library = "cublas" if kind == "triangular-solve" else "cusolver"
  by_library = library in libraries and min(shape.dims[-2:]) > _SMALL_ORDER
  if max(shape.dims[-2:]) > call.INT_MAX or (by_library and library == "cublas"):
    return None
  e, batch = Emitter(), shape.dims[:-2]
  operands = [e.reshape(x, (math.prod(batch), *x.shape.dims[len(batch) :])) for x in op.operands]
  if (results := _EXPANSIONS[kind](e, op, *operands, by_library=by_library)) is None:
    return None
  results = [e.reshape(x, leaf.dims) for x, leaf in zip(results, op.shape.leaves(), strict=True)]
  return e.tuple_of(results) if op.shape.is_tuple else results[0]


def plan(op: Instruction) -> call.Call:
  shape = op.operands[0].shape
  batch, columns, rows = shape.dims
  settings = pack(records.Decomposition(shape.type.number, batch, rows, columns))
  return call.Call(call.emitted_function(op), settings, in_place=((0, 0),), blocks=True)


def _solver(
  e: Emitter, name: str, a: Instruction, *others: Instruction, vector: et.ElementType | None = None
) -> list[Instruction]:
  """Gives the matrices, a vector for each if there is a type for that, and whether each failed."""
  batch, m, n = a.shape.dims
  a = _flip(e, a)
  vectors = [Shape(vector, (batch, min(m, n)))] if vector else []
  shapes = [a.shape, *vectors, Shape(et.S32, (batch,))]
  a, *rest, info = call.emit(e, f"cusolver_{name}", [a, *others], shapes)
  return [_flip(e, a), *rest, e.ne(info, 0)]


def _flip(e: Emitter, a: Instruction, *, when: bool = True) -> Instruction:
  return e.transpose(a, (0, 2, 1)) if when else a


def _lower_triangle(e: Emitter, a: Instruction) -> Instruction:
  return e.select(e.ge(e.iota(et.S32, a.shape.dims, 1), e.iota(et.S32, a.shape.dims, 2)), a, 0)


def _unless(e: Emitter, failed: Instruction, x: Instruction, value: float) -> Instruction:
  return e.select(e.broadcast(failed, x.shape.dims, (0,)), value, x)


def _cholesky(e: Emitter, op: Instruction, a: Instruction, *, by_library: bool) -> _Results:
  is_upper, (batch, n, _) = not op.attrs["lower"], a.shape.dims
  a = _flip(e, a, when=is_upper)
  a, *failures = _solver(e, "potrf", a) if by_library else [eliminations.cholesky(e, a)]
  last = e.reshape(e.op("slice", a, slice=[(0, batch, 1), *[(n - 1, n, 1)] * 2]), (batch,))
  failed = e.or_(e.ne(last, last), *failures) if failures else e.ne(last, last)
  return [_flip(e, _unless(e, failed, _lower_triangle(e, a), math.nan), when=is_upper)]


def _triangular_solve(
  e: Emitter, op: Instruction, a: Instruction, b: Instruction, **_: bool
) -> _Results:
  """Solving on the right is solving the transposed system on the left."""
  on_right = not op.attrs["left_side"]
  flips = (op.attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT")) != on_right
  a, b, lower = _flip(e, a, when=flips), _flip(e, b, when=on_right), op.attrs["lower"] != flips
  x = eliminations.solve(e, a, b, lower=lower, unit_diagonal=op.attrs["unit_diagonal"])
  return [_flip(e, x, when=on_right)]


def _lu(e: Emitter, op: Instruction, a: Instruction, *, by_library: bool) -> _Results:
  rows = a.shape.dims[1]
  if by_library:
    a, pivots, _ = _solver(e, "getrf", a, vector=et.S64)
    # The library counts from one, and promises nothing about a matrix that holds NaN.
    first = e.iota(et.S32, pivots.shape.dims, 1)
    pivots = e.clamp(first, e.subtract(e.convert(pivots, et.S32), 1), rows - 1)
  else:
    a, pivots = eliminations.lu(e, a)
  return [a, pivots, eliminations.permutation(e, pivots, rows)]


def _qr(e: Emitter, op: Instruction, a: Instruction, *, by_library: bool) -> _Results:
  return _solver(e, "geqrf", a, vector=a.shape.type)[:2] if by_library else None


def _householder_product(
  e: Emitter, op: Instruction, a: Instruction, taus: Instruction, *, by_library: bool
) -> _Results:
  return _solver(e, "orgqr", a, taus)[:1] if by_library else None


def _eigh(e: Emitter, op: Instruction, a: Instruction, *, by_library: bool) -> _Results:
  if not by_library:
    return None
  a = _lower_triangle(e, _flip(e, a, when=not linear_algebra.check(op)["lower"]))
  # The iteration might never end on NaN or infinity.
  is_bad = e.reduce(e.not_(e.op("is-finite", a)), False, "or", (1, 2))
  *results, failed = _solver(e, "syevd", _unless(e, is_bad, a, 0), vector=a.shape.type)
  return [_unless(e, e.or_(is_bad, failed), x, math.nan) for x in results]


_EXPANSIONS: dict[str, Callable[..., _Results]] = {
  "cholesky": _cholesky,
  "triangular-solve": _triangular_solve,
  linear_algebra.EIGH: _eigh,
  linear_algebra.HOUSEHOLDER_PRODUCT: _householder_product,
  linear_algebra.LU: _lu,
  linear_algebra.QR: _qr,
}
