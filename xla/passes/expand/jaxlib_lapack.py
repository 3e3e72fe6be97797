"""The LAPACK custom calls in HLO that JAX lowered for jaxlib's CPU back end, as built-in ones.

The results that JAX reads are the same. A failure shows as NaN, which is what JAX would make of it,
so `info` is always zero; so are the results that a call's mode leaves undefined.
"""

from collections.abc import Callable, Sequence
import re

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import combining

# The first results of a call. None, like one that is left off the end, stands for zeros.
_Results = Sequence[Instruction | None]


def _number(call: Instruction, name: str) -> int:
  found = re.search(rf"\b{name} = (\d{{1,10}})\b", call.attrs["backend_config"])
  if not found:
    raise HloError(f"its backend_config has no {name}")
  return int(found[1])


def _is(call: Instruction, name: str, letters: str) -> bool:
  """Tests one of LAPACK's one-letter options."""
  return _number(call, name) in map(ord, letters)


def _decompose(e: Emitter, call: Instruction, target: str, **flags: bool) -> list[Instruction]:
  config = linear_algebra.make_config(target, **flags)
  shape = linear_algebra.result_shape(target, [x.shape for x in call.operands], config)
  attrs = {"custom_call_target": target, "backend_config": config}
  return combining.results(e, e.op("custom-call", *call.operands, shape=shape, **attrs))


def _eigenvalue_results(e: Emitter, call: Instruction, values: Instruction) -> list[Instruction]:
  if call.operands[0].shape.type.is_complex:
    return [values]
  return [e.op("real", values), e.op("imag", values)]


def _potrf(e: Emitter, call: Instruction) -> _Results:
  return [e.op("cholesky", *call.operands, lower=_is(call, "uplo", "L"))]


def _trsm(e: Emitter, call: Instruction) -> _Results:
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


def _getrf(e: Emitter, call: Instruction) -> _Results:
  lu, pivots, _ = _decompose(e, call, linear_algebra.LU)
  return [lu, e.add(pivots, 1)]


def _geqp3(e: Emitter, call: Instruction) -> _Results:
  packed, columns, taus = _decompose(e, call, linear_algebra.PIVOTED_QR)
  return [packed, e.add(columns, 1), taus]


def _geqrf(e: Emitter, call: Instruction) -> _Results:
  return _decompose(e, call, linear_algebra.QR)


def _orgqr(e: Emitter, call: Instruction) -> _Results:
  return _decompose(e, call, linear_algebra.HOUSEHOLDER_PRODUCT)


def _syevd(e: Emitter, call: Instruction) -> _Results:
  return _decompose(e, call, linear_algebra.EIGH, lower=_is(call, "uplo", "L"))


def _sytrd(e: Emitter, call: Instruction) -> _Results:
  return _decompose(e, call, linear_algebra.TRIDIAGONAL, lower=_is(call, "uplo", "L"))


def _gehrd(e: Emitter, call: Instruction) -> _Results:
  results = _decompose(e, call, linear_algebra.HESSENBERG)
  if (_number(call, "low"), _number(call, "high")) != (1, results[0].shape.dims[-1]):
    raise HloError("can only reduce the whole matrix")
  return results


def _gesdd(e: Emitter, call: Instruction) -> _Results:
  if _is(call, "mode", "N"):
    return [None, *_decompose(e, call, linear_algebra.SVD, compute_uv=False)]
  u, values, vh = _decompose(e, call, linear_algebra.SVD, full_matrices=_is(call, "mode", "A"))
  return [None, values, u, vh]


def _geev(e: Emitter, call: Instruction) -> _Results:
  left, right = _is(call, "compute_left", "V"), _is(call, "compute_right", "V")
  values, *vectors = _decompose(e, call, linear_algebra.EIG, left=left, right=right)
  sides = [vectors[0] if left else None, vectors[-1] if right else None]
  return [*_eigenvalue_results(e, call, values), *sides]


def _gees(e: Emitter, call: Instruction) -> _Results:
  if not _is(call, "sort", "N"):
    raise HloError("cannot sort eigenvalues")
  form, *vectors = _decompose(e, call, linear_algebra.SCHUR, compute_vectors=_is(call, "mode", "V"))
  (values,) = _decompose(e, call.clone([form]), linear_algebra.EIG, right=False)
  return [form, vectors[0] if vectors else None, *_eigenvalue_results(e, call, values)]


_ROUTINES: dict[str, Callable[[Emitter, Instruction], _Results]] = {
  "gees": _gees,
  "geev": _geev,
  "gehrd": _gehrd,
  "geqp3": _geqp3,
  "geqrf": _geqrf,
  "gesdd": _gesdd,
  "gesvd": _gesdd,
  "getrf": _getrf,
  "heevd": _syevd,
  "hetrd": _sytrd,
  "orgqr": _orgqr,
  "potrf": _potrf,
  "syevd": _syevd,
  "sytrd": _sytrd,
  "trsm": _trsm,
  "ungqr": _orgqr,
}
TARGETS = {f"lapack_{kind}{name}_ffi": _ROUTINES[name] for name in _ROUTINES for kind in "sdcz"}


def translate(e: Emitter, call: Instruction) -> Instruction:
  given, wanted = TARGETS[call.attrs["custom_call_target"]](e, call), call.shape.leaves()
  if len(wanted) < len(given) or not all(shape.is_array for shape in wanted):
    raise HloError(f"cannot give {call.shape}")
  padded = [*given, *[None] * (len(wanted) - len(given))]
  results = [result or e.full(shape, 0) for result, shape in zip(padded, wanted)]
  return e.tuple_of(results) if call.shape.is_tuple else results[0]
