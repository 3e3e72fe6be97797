"""Compares arrays of any element type."""

from typing import Any

import ml_dtypes
import numpy as np

from hlox.xla.hlo import element_type as et

Array = np.ndarray[Any, Any]


def mismatch(
  got: Array, want: Array, *, ulps: float = 0, absolute: float = 0, signed_zeros: bool = True
) -> str | None:
  """Says how the arrays differ, or gives None if they don't. All NaNs count as equal.

  Args:
    got: The array under test.
    want: The reference.
    ulps: The error allowed in a float, in units of the last place of the reference. For a complex
      number that is the last place of its magnitude.
    absolute: A further error allowed in a float.
    signed_zeros: Whether a real zero must have the reference's sign.
  """
  if (got.dtype, got.shape) != (want.dtype, want.shape):
    return f"got {got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
  element_type = et.BY_DTYPE[want.dtype]
  if element_type.is_float or element_type.is_complex:
    with np.errstate(all="ignore"):
      right = _close(got, want, ulps, absolute, signed_zeros and element_type.is_float)
  elif element_type is et.PRED:
    right = got.view(np.uint8) == want.view(np.uint8)  # A true that isn't 1 is wrong.
  else:
    right = got == want
  wrong = np.argwhere(np.atleast_1d(~right))
  if not len(wrong):
    return None
  got, want = np.atleast_1d(got, want)
  examples = [f"at {i.tolist()} got {got[*i]}, want {want[*i]}" for i in wrong[:3]]
  return f"{len(wrong)} of {want.size} {element_type} elements differ: {'; '.join(examples)}"


def _close(got: Array, want: Array, ulps: float, absolute: float, signed_zeros: bool) -> Array:
  info = ml_dtypes.finfo(want.dtype)  # type: ignore[no-untyped-call]
  wide = np.complex128 if want.dtype.kind == "c" else np.float64
  got, want = got.astype(wide), want.astype(wide)
  magnitude = np.maximum(np.abs(want), float(info.smallest_normal))
  last_place = np.ldexp(float(info.eps), np.frexp(magnitude)[1] - 1)
  right = np.isfinite(want) & (np.abs(got - want) <= ulps * last_place + absolute)
  right |= (got == want) | (np.isnan(got) & np.isnan(want))
  if signed_zeros:
    right &= (got != 0) | (want != 0) | (np.signbit(got) == np.signbit(want))
  return np.asarray(right)
