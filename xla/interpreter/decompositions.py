"""The matrix decompositions that `hlo.linear_algebra` declares, one matrix at a time in SciPy."""

from collections.abc import Callable, Sequence
import importlib
from typing import Any

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import linear_algebra
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array

_Results = Sequence[Array]


def _linalg() -> Any:
  return importlib.import_module("scipy.linalg")  # Slow to import, and most programs never do.


def _lapack(a: Array, real_name: str, complex_name: str = "") -> Any:
  name = complex_name if complex_name and a.dtype.kind == "c" else real_name
  return _linalg().get_lapack_funcs(name, (a,))


def _lu(a: Array) -> _Results:
  lu, pivots, _ = _lapack(a, "getrf")(a)
  permutation = np.arange(len(a))
  for row, pivot in enumerate(pivots):
    permutation[[row, pivot]] = permutation[[pivot, row]]
  return lu, pivots, permutation


def _qr(a: Array) -> _Results:
  factors, taus, _, _ = _lapack(a, "geqrf")(a)
  return factors, taus


def _pivoted_qr(a: Array, leading: Array) -> _Results:
  """SciPy's geqp3 cannot be told of leading columns, so those are factored before it."""
  columns, fixed = np.arange(a.shape[1]), 0
  for column in np.flatnonzero(leading).tolist():  # LAPACK swaps each to the front.
    columns[[fixed, column]] = columns[[column, fixed]]
    fixed += 1
  a, taus = a[:, columns], np.zeros(min(a.shape), a.dtype)
  fixed = min(fixed, len(a))
  if fixed:
    a[:, :fixed], taus[:fixed] = _qr(a[:, :fixed])
    reflectors = np.zeros((len(a), len(a)), a.dtype)
    reflectors[:, :fixed] = a[:, :fixed]
    a[:, fixed:] = _householder_product(reflectors, taus[:fixed])[0].conj().T @ a[:, fixed:]
  if fixed < len(taus):
    rest, order, taus[fixed:], _, _ = _lapack(a, "geqp3")(a[fixed:, fixed:])
    order = fixed + order - 1
    a[:, fixed:], columns[fixed:] = a[:, order], columns[order]
    a[fixed:, fixed:] = rest
  return a, columns, taus


def _householder_product(reflectors: Array, taus: Array) -> _Results:
  if not taus.size:
    return (np.eye(*reflectors.shape, dtype=reflectors.dtype),)
  return (_lapack(reflectors, "orgqr", "ungqr")(reflectors, taus)[0],)


def _eigh(a: Array, *, lower: bool) -> _Results:
  triangle = np.tril(a) if lower else np.triu(a)
  values, vectors = _linalg().eigh(_finite(triangle), lower=lower, driver="evd")
  return vectors, values


def _svd(a: Array, *, compute_uv: bool, full_matrices: bool) -> _Results:
  results = _linalg().svd(_finite(a), full_matrices=full_matrices, compute_uv=compute_uv)
  return tuple(results) if compute_uv else (results,)


def _eig(a: Array, *, left: bool, right: bool) -> _Results:
  results = _linalg().eig(_finite(a), left=left, right=right)
  return tuple(results) if left or right else (results,)


def _schur(a: Array, *, compute_vectors: bool) -> _Results:
  return tuple(_linalg().schur(_finite(a)))[: 1 + compute_vectors]


def _hessenberg(a: Array) -> _Results:
  if len(a) == 1:
    return a, np.zeros(0)
  factors, taus, _ = _lapack(a, "gehrd")(a)
  return factors, taus


def _tridiagonal(a: Array, *, lower: bool) -> _Results:
  if len(a) == 1:
    return a.real, a.real[0], np.zeros(0), np.zeros(0)
  return tuple(_lapack(a, "sytrd", "hetrd")(a, lower=lower))[:4]


def _finite(a: Array) -> Array:
  if not np.isfinite(a).all():
    raise np.linalg.LinAlgError("the iteration would not converge")
  return a


_FUNCTIONS: dict[str, Callable[..., _Results]] = {
  linear_algebra.LU: _lu,
  linear_algebra.QR: _qr,
  linear_algebra.PIVOTED_QR: _pivoted_qr,
  linear_algebra.HOUSEHOLDER_PRODUCT: _householder_product,
  linear_algebra.EIGH: _eigh,
  linear_algebra.EIGVALSH: lambda a, lower: _eigh(a, lower=lower)[1:],
  linear_algebra.SVD: _svd,
  linear_algebra.EIG: _eig,
  linear_algebra.SCHUR: _schur,
  linear_algebra.HESSENBERG: _hessenberg,
  linear_algebra.TRIDIAGONAL: _tridiagonal,
}


def decompose(call: ir.Instruction, operands: Sequence[Array]) -> Value:
  """The result of a custom call to one of `linear_algebra.TARGETS`."""
  function, flags = _FUNCTIONS[call.attrs["custom_call_target"]], linear_algebra.check(call)
  results = [np.empty(shape.dims, shape.type.dtype) for shape in call.shape.leaves()]
  for index in np.ndindex(operands[0].shape[:-2]):
    matrices = [x[index] for x in operands]
    try:
      if matrices[0].size:
        parts = function(*matrices, **flags)
      else:
        parts = [_identity_like(result[index]) for result in results]
    except np.linalg.LinAlgError:
      parts = [
        np.array(complex(np.nan, np.nan) if x.dtype.kind == "c" else np.nan) for x in results
      ]
    for result, part in zip(results, parts, strict=True):
      result[index] = part
  return rule.pack(call, results)


def _identity_like(x: Array) -> Array:
  """A result for an empty matrix. One that is not empty is a permutation or a full basis."""
  return np.arange(len(x)) if x.ndim == 1 else np.eye(*x.shape)
