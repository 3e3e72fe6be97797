"""The LAPACK calls that JAX lowers to for the CPU, as built-in ones.

The results that JAX reads are the same. An iteration that fails shows as NaN, which is what JAX
would make of it, so most calls give an `info` of zero. So are the results that a mode leaves
undefined. The public functions also serve cuSOLVER's calls, whose options have other names.
"""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import items
from hlox.xla.passes.expand.jaxlib_calls import matrices
from hlox.xla.passes.expand.jaxlib_calls import reflectors
from hlox.xla.passes.expand.jaxlib_calls import routine
from hlox.xla.passes.expand.jaxlib_calls import tridiagonal
from hlox.xla.passes.expand.jaxlib_calls.routine import decompose
from hlox.xla.passes.expand.jaxlib_calls.routine import Results
from hlox.xla.passes.expand.jaxlib_calls.routine import Routine


def _is(call: Instruction, name: str, letter: str) -> bool:
  """Tests one of LAPACK's one-letter options."""
  return routine.number(call, name) == ord(letter)


def _eigenvalue_results(e: Emitter, a: Instruction, values: Instruction) -> list[Instruction]:
  return [values] if a.shape.type.is_complex else [e.op("real", values), e.op("imag", values)]


def cholesky(e: Emitter, a: Instruction, *, lower: bool) -> Results:
  """The other triangle stays as it was. `info` is 1 on failure, whichever pivot failed."""
  factor = e.op("cholesky", a, lower=lower)
  if not a.shape.size:
    return [factor]
  rows, columns = matrices.row_and_column_numbers(e, a)
  corner = items.item(e, items.item(e, factor, -1, 0), -1, 0)
  merged = e.select(e.compare(rows, columns, "GE" if lower else "LE"), factor, a)
  return [merged, e.convert(e.ne(corner, corner), et.S32)]


def eig(e: Emitter, a: Instruction, *, left: bool, right: bool) -> tuple[Instruction, Results]:
  """The values, and the left and right vectors."""
  values, *vectors = decompose(e, linear_algebra.EIG, a, left=left, right=right)
  return values, [vectors[0] if left else None, vectors[-1] if right else None]


def geev(e: Emitter, a: Instruction, *, left: bool, right: bool) -> Results:
  values, vectors = eig(e, a, left=left, right=right)
  return [*_eigenvalue_results(e, a, values), *vectors]


def svd(e: Emitter, a: Instruction, *, vectors: bool, full: bool) -> Results:
  """What is left of the operand, the values, u and vh."""
  if not vectors:
    return [None, *decompose(e, linear_algebra.SVD, a, compute_uv=False), None, None]
  u, values, vh = decompose(e, linear_algebra.SVD, a, full_matrices=full)
  return [None, values, u, vh]


def _potrf(e: Emitter, call: Instruction) -> Results:
  return cholesky(e, call.operands[0], lower=_is(call, "uplo", "L"))


def _trsm(e: Emitter, call: Instruction) -> Results:
  operation = "ADJOINT" if _is(call, "trans_x", "C") else "TRANSPOSE"
  solution = e.op(
    "triangular-solve",
    *call.operands,
    left_side=_is(call, "side", "L"),
    lower=_is(call, "uplo", "L"),
    unit_diagonal=_is(call, "diag", "U"),
    transpose_a="NO_TRANSPOSE" if _is(call, "trans_x", "N") else operation,
  )
  return [solution]


def _getrf(e: Emitter, call: Instruction) -> Results:
  lu, pivots, _ = decompose(e, linear_algebra.LU, *call.operands)
  return [lu, e.add(pivots, 1)]


def _geqp3(e: Emitter, call: Instruction) -> Results:
  packed, columns, taus = decompose(e, linear_algebra.PIVOTED_QR, *call.operands)
  return [packed, e.add(columns, 1), taus]


def _geqrf(e: Emitter, call: Instruction) -> Results:
  return decompose(e, linear_algebra.QR, *call.operands)


def _orgqr(e: Emitter, call: Instruction) -> Results:
  return decompose(e, linear_algebra.HOUSEHOLDER_PRODUCT, *call.operands)


def _ormqr(e: Emitter, call: Instruction) -> Results:
  packed, taus, c = call.operands
  left, adjoint = routine.flag(call, "left"), routine.flag(call, "transpose")
  return [reflectors.multiply(e, packed, taus, c, left=left, adjoint=adjoint)]


def _syevd(e: Emitter, call: Instruction) -> Results:
  return decompose(e, linear_algebra.EIGH, *call.operands, lower=_is(call, "uplo", "L"))


def _sytrd(e: Emitter, call: Instruction) -> Results:
  return decompose(e, linear_algebra.TRIDIAGONAL, *call.operands, lower=_is(call, "uplo", "L"))


def _gehrd(e: Emitter, call: Instruction) -> Results:
  (a,) = call.operands
  if (routine.number(call, "low"), routine.number(call, "high")) != (1, a.shape.dims[-1]):
    raise HloError("can only reduce the whole matrix")
  return decompose(e, linear_algebra.HESSENBERG, a)


def _gesdd(e: Emitter, call: Instruction) -> Results:
  return svd(e, call.operands[0], vectors=not _is(call, "mode", "N"), full=_is(call, "mode", "A"))


def _geev(e: Emitter, call: Instruction) -> Results:
  left, right = _is(call, "compute_left", "V"), _is(call, "compute_right", "V")
  return geev(e, call.operands[0], left=left, right=right)


def _gees(e: Emitter, call: Instruction) -> Results:
  if not _is(call, "sort", "N"):
    raise HloError("cannot sort eigenvalues")
  (a,) = call.operands
  form, *vectors = decompose(e, linear_algebra.SCHUR, a, compute_vectors=_is(call, "mode", "V"))
  values, _ = eig(e, form, left=False, right=False)
  return [form, vectors[0] if vectors else None, *_eigenvalue_results(e, a, values)]


def _gtsv(e: Emitter, call: Instruction) -> Results:
  solution, is_singular = tridiagonal.solve(e, call.operands[:3], call.operands[3])
  return [None, None, None, solution, e.convert(is_singular, et.S32)]


def _perturbed_gtsv(e: Emitter, call: Instruction) -> Results:
  return tridiagonal.solve(e, call.operands[:3], call.operands[3], perturb=True)[:1]


BANDS_AND_MATRIX = (1, 1, 1, 2)
BY_NAME = {
  "gees": Routine(_gees),
  "geev": Routine(_geev),
  "gehrd": Routine(_gehrd),
  "geqp3": Routine(_geqp3, (2, 1)),
  "geqrf": Routine(_geqrf),
  "gesdd": Routine(_gesdd),
  "gesvd": Routine(_gesdd),
  "getrf": Routine(_getrf),
  "gtsv": Routine(_gtsv, BANDS_AND_MATRIX),
  "heevd": Routine(_syevd),
  "hetrd": Routine(_sytrd),
  "orgqr": Routine(_orgqr, (2, 1)),
  "ormqr": Routine(_ormqr, (2, 1, 2)),
  "potrf": Routine(_potrf),
  "syevd": Routine(_syevd),
  "sytrd": Routine(_sytrd),
  "trsm": Routine(_trsm, (2, 2)),
  "ungqr": Routine(_orgqr, (2, 1)),
  "unmqr": Routine(_ormqr, (2, 1, 2)),
}
PERTURBED_GTSV = Routine(_perturbed_gtsv, BANDS_AND_MATRIX)
ROUTINES = {
  **{f"lapack_{kind}{name}_ffi": row for name, row in BY_NAME.items() for kind in "sdcz"},
  "tridiagonal_solve_perturbed_ffi": PERTURBED_GTSV,
}
