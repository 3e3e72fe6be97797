"""Fourier transforms, Cholesky factors and triangular solves, in double precision."""

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()

_TRANSFORMS = {"FFT": "fftn", "IFFT": "ifftn", "RFFT": "rfftn", "IRFFT": "irfftn"}


@RULES.define("fft")
def _fft(context: Context, instruction: ir.Instruction, x: Array) -> Array:
  shape, lengths = instruction.shape, instruction.attrs["fft_length"]
  if not x.size or 0 in lengths:
    return np.zeros(shape.dims, shape.type.dtype)
  transform = getattr(np.fft, _TRANSFORMS[instruction.attrs["fft_type"]])
  result = transform(numerics.double(x), lengths, range(-len(lengths), 0))
  return numerics.store(context, result, shape.type)


@RULES.define("cholesky")
def _cholesky(context: Context, instruction: ir.Instruction, a: Array) -> Array:
  """Reads one triangle. A matrix that is not positive definite gives NaN throughout."""
  lower = instruction.attrs["lower"]
  a = numerics.double(a if lower else a.swapaxes(-1, -2))
  factor = np.zeros(a.shape, a.dtype)
  for j in range(a.shape[-1]):
    column = a[..., j:, j : j + 1] - factor[..., j:, :j] @ factor[..., j, :j, None].conj()
    column[..., 0, :] = column[..., 0, :].real
    factor[..., j:, j : j + 1] = column / np.sqrt(column[..., :1, :].real)
  factor[np.isnan(factor.diagonal(axis1=-2, axis2=-1)).any(axis=-1)] = np.nan
  result = factor if lower else factor.swapaxes(-1, -2)
  return numerics.store(context, result, instruction.shape.type)


@RULES.define("triangular-solve")
def _triangular_solve(context: Context, instruction: ir.Instruction, a: Array, b: Array) -> Array:
  """Solves op(a) x = b, or x op(a) = b, by substitution."""
  attrs = instruction.attrs
  a, x, lower = numerics.double(a), numerics.double(b).copy(), attrs["lower"]
  if attrs["transpose_a"] == "ADJOINT":
    a = a.conj()
  # x a = b is the transpose of a' x' = b'. Solving in a view of x fills x in.
  rows = x if attrs["left_side"] else x.swapaxes(-1, -2)
  if (attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT")) == attrs["left_side"]:
    a, lower = a.swapaxes(-1, -2), not lower
  if not lower:
    a, rows = a[..., ::-1, ::-1], rows[..., ::-1, :]
  for i in range(a.shape[-1]):
    rows[..., i : i + 1, :] -= a[..., i : i + 1, :i] @ rows[..., :i, :]
    if not attrs["unit_diagonal"]:
      rows[..., i, :] /= a[..., i, i, None]
  return numerics.store(context, x, instruction.shape.type)
