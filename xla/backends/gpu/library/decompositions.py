"""Gives real matrix decompositions to NVIDIA's solvers or to generated loops.

The host does the others.
"""

from collections.abc import Callable, Collection, Sequence
import enum
import math

from hlox.xla.backends.common.library import lapack
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import eliminations
from hlox.xla.backends.gpu.library import jacobi
from hlox.xla.backends.gpu.library import matrices
from hlox.xla.backends.gpu.library import solvers
from hlox.xla.backends.gpu.library.matrices import flip
from hlox.xla.backends.gpu.library.matrices import unless
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.machine.description import Machine


class _Way(enum.Enum):
  GENERATED = enum.auto()
  ONE_BY_ONE = enum.auto()
  BATCHED = enum.auto()  # Where the library has such a function.


_ELIMINATIONS = ("cholesky", "triangular-solve", linear_algebra.LU)  # Generated at any size.


def expand(op: Instruction, libraries: Collection[str], machine: Machine) -> Instruction | None:
  kind = op.attrs.get("custom_call_target", op.opcode)
  if kind not in _EXPANSIONS or not lapack.handles(op):
    return None
  if op.opcode == "custom-call":
    linear_algebra.check(op)
  shape = op.operands[0].shape
  if shape.type not in (et.F32, et.F64) or not all(x.shape.size for x in op.operands):
    return None
  if any(math.prod(x.shape.dims[-2:]) > call.INT_MAX for x in op.operands):
    return None
  if (way := _choose(kind, shape, libraries, machine)) is None:
    return None
  e, batch = Emitter(), shape.dims[:-2]
  operands = [e.reshape(x, (math.prod(batch), *x.shape.dims[len(batch) :])) for x in op.operands]
  results = _EXPANSIONS[kind](e, op, way, *operands)
  results = [e.reshape(x, leaf.dims) for x, leaf in zip(results, op.shape.leaves(), strict=True)]
  return e.tuple_of(results) if op.shape.is_tuple else results[0]


def _choose(kind: str, shape: Shape, libraries: Collection[str], machine: Machine) -> _Way | None:
  tuning = machine.tuning.gpu.libraries
  *batch, m, n = shape.dims
  if min(m, n) <= tuning.max_generated_order:
    return _Way.GENERATED
  if ("cublas" if kind == "triangular-solve" else "cusolver") not in libraries:
    return _Way.GENERATED if kind in _ELIMINATIONS else None
  count = math.prod(batch)
  is_batch = count > 1 and m == n <= count * tuning.batched_rows and shape.size <= call.INT_MAX
  has_function = kind != linear_algebra.LU or "cublas" in libraries
  return _Way.BATCHED if is_batch and has_function else _Way.ONE_BY_ONE


def _vectors(a: Instruction, kind: et.ElementType | None = None) -> Shape:
  batch, m, n = a.shape.dims
  return Shape(kind or a.shape.type, (batch, min(m, n)))


def _suffix(way: _Way) -> str:
  return "_batched" if way is _Way.BATCHED else ""


def _cholesky(e: Emitter, op: Instruction, way: _Way, a: Instruction) -> Sequence[Instruction]:
  is_upper, (batch, n, _) = not op.attrs["lower"], a.shape.dims
  a = flip(e, a, when=is_upper)
  if way is _Way.GENERATED:
    a, failures = eliminations.cholesky(e, a), []
  else:
    a, *failures = solvers.decompose(e, "cusolver_potrf" + _suffix(way), [a])
  last = e.reshape(e.op("slice", a, slice=[(0, batch, 1), *[(n - 1, n, 1)] * 2]), (batch,))
  failed = e.or_(e.ne(last, last), *failures) if failures else e.ne(last, last)
  lower = e.select(matrices.is_lower(e, a), a, 0)
  return [flip(e, unless(e, failed, lower, math.nan), when=is_upper)]


def _triangular_solve(
  e: Emitter, op: Instruction, way: _Way, a: Instruction, b: Instruction
) -> Sequence[Instruction]:
  if way is not _Way.GENERATED:
    return [solvers.triangular_solve(e, op, a, b, is_batched=way is _Way.BATCHED)]
  # Solving on the right is solving the transposed system on the left.
  on_right = not op.attrs["left_side"]
  flips = (op.attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT")) != on_right
  a, b, lower = flip(e, a, when=flips), flip(e, b, when=on_right), op.attrs["lower"] != flips
  x = eliminations.solve(e, a, b, lower=lower, unit_diagonal=op.attrs["unit_diagonal"])
  return [flip(e, x, when=on_right)]


def _lu(e: Emitter, op: Instruction, way: _Way, a: Instruction) -> Sequence[Instruction]:
  rows = a.shape.dims[1]
  if way is _Way.GENERATED:
    a, pivots = eliminations.lu(e, a)
  else:
    is_batched = way is _Way.BATCHED
    function, kind = ("cublas_getrf_batched", et.S32) if is_batched else ("cusolver_getrf", et.S64)
    a, pivots, _ = solvers.decompose(e, function, [a], _vectors(a, kind))
    # The libraries count from one, and promise nothing about a matrix that holds NaN.
    first = e.iota(et.S32, pivots.shape.dims, 1)
    pivots = e.clamp(first, e.subtract(e.convert(pivots, et.S32), 1), rows - 1)
  return [a, pivots, eliminations.permutation(e, pivots, rows)]


def _qr(e: Emitter, op: Instruction, way: _Way, a: Instruction) -> Sequence[Instruction]:
  if way is _Way.GENERATED:
    return eliminations.qr(e, a)
  return solvers.decompose(e, "cusolver_geqrf", [a], _vectors(a))[:2]


def _householder_product(
  e: Emitter, op: Instruction, way: _Way, a: Instruction, taus: Instruction
) -> Sequence[Instruction]:
  if way is _Way.GENERATED:
    return [eliminations.householder_product(e, a, taus, a.shape.dims[2])]
  return solvers.decompose(e, "cusolver_orgqr", [a, taus])[:1]


def _eigh(e: Emitter, op: Instruction, way: _Way, a: Instruction) -> Sequence[Instruction]:
  count = len(op.shape.leaves())

  def iterate(a: Instruction) -> Sequence[Instruction]:
    if way is _Way.GENERATED:
      return jacobi.eigh(e, a, with_vectors=count == 2)
    return solvers.decompose(e, "cusolver_syevd" + _suffix(way), [a], _vectors(a))[2 - count :]

  a = flip(e, a, when=not linear_algebra.check(op)["lower"])
  return _if_finite(e, e.select(matrices.is_lower(e, a), a, 0), iterate)


def _svd(e: Emitter, op: Instruction, way: _Way, a: Instruction) -> Sequence[Instruction]:
  flags, (_, m, n) = linear_algebra.check(op), a.shape.dims
  columns = (max(m, n) if flags["full_matrices"] else min(m, n)) if flags["compute_uv"] else 0
  iterate = jacobi.svd if way is _Way.GENERATED else solvers.svd
  results = _if_finite(e, flip(e, a, when=m < n), lambda tall: iterate(e, tall, columns))
  if m >= n or not columns:
    return results
  u, values, vh = results
  return [flip(e, vh), values, flip(e, u)]


def _if_finite(
  e: Emitter, a: Instruction, iterate: Callable[[Instruction], Sequence[Instruction]]
) -> list[Instruction]:
  """An iteration might never end on NaN or infinity. Its last result says where it failed."""
  is_bad = e.reduce(e.not_(e.op("is-finite", a)), False, "or", (1, 2))
  *results, failed = iterate(unless(e, is_bad, a, 0))
  return [unless(e, e.or_(is_bad, failed), x, math.nan) for x in results]


_EXPANSIONS: dict[str, Callable[..., Sequence[Instruction]]] = {
  "cholesky": _cholesky,
  "triangular-solve": _triangular_solve,
  linear_algebra.EIGH: _eigh,
  linear_algebra.EIGVALSH: _eigh,
  linear_algebra.HOUSEHOLDER_PRODUCT: _householder_product,
  linear_algebra.LU: _lu,
  linear_algebra.QR: _qr,
  linear_algebra.SVD: _svd,
}
