"""Says which elements of an output differ from TensorFlow's by more than rounding."""

from typing import Any

import numpy as np

from hlox.jit.tf2xla.lowerings import arithmetic
from hlox.jit.tf2xla.testing import case as case_lib

_TOLERANCES = {
  "float16": 4e-3,
  "bfloat16": 3e-2,
  "float32": 2e-5,
  "complex64": 2e-5,
  "float64": 1e-11,
  "complex128": 1e-11,
}
_TINY = {"float16": 1e-4, "float64": 1e-300, "complex128": 1e-300}  # Where digits run out.
# TensorFlow's formulas for these subtract numbers near one, so their error is relative to that.
_NEAR_ONE = frozenset(
  {"Elu", "Selu", "Softplus", "Lgamma", "Digamma", "Igammac", "TanhGrad", "Sigmoid", "Erfc"}
)
# The sign of their zeros depends on whether TensorFlow's vector code or its scalar code gives them.
_EITHER_ZERO = frozenset({"Maximum", "Minimum", "Relu", "Relu6", "ClipByValue", "RsqrtGrad"})


def is_float(x: Any) -> bool:
  return x.dtype.name in _TOLERANCES


def wide(x: Any) -> Any:
  with np.errstate(invalid="ignore"):  # A signalling NaN.
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def magnitude(arrays: Any) -> float:
  """The largest finite magnitude among the floats."""
  sizes = [abs(wide(x)) for x in arrays if is_float(x)]
  return max((float(x[np.isfinite(x)].max(initial=0)) for x in sizes), default=0)


def wrong_elements(case: case_lib.Case, got: Any, want: Any) -> Any:
  """Rounding is relative to the terms that may have cancelled, unless the op is elementwise."""
  if not is_float(got):
    return np.asarray(got != want)
  is_elementwise = case.name in arithmetic.ELEMENTWISE
  scale = float(case.name in _NEAR_ONE)
  if not is_elementwise:
    scale = magnitude([want, *map(case_lib.array_of, case.inputs)])
  tolerance, tiny = _TOLERANCES[got.dtype.name], _TINY.get(got.dtype.name, 1e-36)
  if case.name == "ResizeBilinearGrad":  # It takes float32, whatever it gives.
    tolerance = max(tolerance, _TOLERANCES["float32"])
  with np.errstate(all="ignore"):
    got, want = wide(got), wide(want.astype(got.dtype))
    is_near = abs(got - want) <= tolerance * (abs(want) + scale) + tiny
  is_equal = (got == want) | (np.isnan(got) & np.isnan(want))
  if got.dtype.kind == "c":  # C++ leaves open which part of such a number is NaN.
    is_equal |= ~np.isfinite(got) & ~np.isfinite(want)
  wrong = ~(is_equal | (is_near & np.isfinite(want)))
  if is_elementwise and got.dtype.kind == "f" and case.name not in _EITHER_ZERO:
    wrong |= (got == 0) & (want == 0) & (np.signbit(got) != np.signbit(want))
  return np.asarray(wrong)
