"""How numbers of each type are widened, rounded, flushed, converted and ordered."""

import functools
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

_SMALLEST_NORMAL = {t.dtype: np.finfo(t.dtype).tiny for t in (et.F32, et.F64)}

# Conversions among these only shift and round the bits, so they keep subnormals.
_SHARE_AN_EXPONENT = (et.F32, et.BF16, et.F8E8M0FNU)


def _working_type(element_type: et.ElementType) -> et.ElementType:
  if element_type.is_float and element_type.bits < 32:
    return et.F32
  if element_type.is_integer and element_type.bits < 8:
    return et.integer(8, signed=element_type.is_signed)
  return element_type


@functools.cache
def _wider(dtype: np.dtype[Any]) -> np.dtype[Any]:
  element_type = et.BY_DTYPE.get(dtype)
  return dtype if element_type is None else _working_type(element_type).dtype


def type_of(x: Array) -> et.ElementType:
  return et.BY_DTYPE[x.dtype]


def widen(x: Array) -> Array:
  """The same values in a type that NumPy computes in: narrow floats as f32, integers as bytes."""
  wider = _wider(x.dtype)
  return x if wider == x.dtype else x.astype(wider)


def double(x: Array) -> Array:
  """The same values as f64, or as c128 if they are complex."""
  return widen(x).astype(np.complex128 if x.dtype.kind == "c" else np.float64, copy=False)


def make_complex(real: Array, imaginary: Array) -> Array:
  """Joins the parts without arithmetic, which would spread an infinity or NaN to both."""
  shape = np.broadcast_shapes(real.shape, imaginary.shape)
  result = np.empty(shape, et.COMPLEX_OF[type_of(real)].dtype)
  result.real, result.imag = real, imaginary
  return result


def flush(context: Context, x: Array) -> Array:
  """Replaces each subnormal by the zero of its sign, unless the environment keeps them."""
  if context.environment.keep_subnormals:
    return x
  smallest = _SMALLEST_NORMAL.get(x.dtype)
  if smallest is None:
    if x.dtype.kind == "c":
      return make_complex(flush(context, x.real), flush(context, x.imag))
    return x
  if not x.ndim and not 0 < abs(x.item()) < smallest.item():
    return x
  return np.asarray(x * (np.abs(x) >= smallest))


def load(context: Context, x: Array) -> Array:
  """An operand as arithmetic sees it. Subnormals of f16 and f8 are normal in f32, so they stay."""
  return flush(context, widen(x))


def store(context: Context, x: Array, element_type: et.ElementType) -> Array:
  """Rounds or wraps the result of arithmetic to its type."""
  x, dtype = np.asarray(x), element_type.dtype
  if element_type in et.UNSIGNED_FLOATS and x.dtype == np.float64:
    x = np.where(x < 0, np.nan, x)  # In f32, a tiny negative number might become -0.
  working = x.astype(_wider(dtype), copy=False)
  # XLA rounds f64 twice on the way to bf16, and once on the way to the other narrow floats.
  if working.dtype != dtype and x.dtype == np.float64 and element_type is not et.BF16:
    working = round_to_odd(working, x - working)
  return narrow(flush(context, working), element_type)


def narrow(x: Array, element_type: et.ElementType) -> Array:
  """Undoes `widen`. In a type that has no NaN, ml_dtypes would keep a trace of a NaN's sign."""
  if element_type in et.FINITE_FLOATS:
    x = np.where(np.isnan(x), -0.0, x)
  return x.astype(element_type.dtype, copy=False)


def round_to_odd(nearest: Array, error: Array) -> Array:
  """Of the two floats around `nearest + error`, the odd one, which is safe to round again."""
  moves = (np.abs(error) > 0) & np.isfinite(nearest) & (bits_of(nearest) & 1 == 0)
  return np.where(moves, np.nextafter(nearest, (error * np.inf).astype(nearest.dtype)), nearest)


def bits_of(x: Array) -> Array:
  """The bit patterns of real values, as unsigned integers of at least a byte."""
  bits = x.view(f"u{x.itemsize}")
  return np.asarray(bits & type_of(x).mask) if type_of(x).bits < 8 else bits


def integer_range(element_type: et.ElementType) -> tuple[int, int]:
  """The least and greatest values."""
  low = -(1 << element_type.bits - 1) if element_type.is_signed else 0
  return low, low + (1 << element_type.bits) - 1


def convert(context: Context, x: Array, target: et.ElementType) -> Array:
  source = type_of(x)
  if source is target:
    return x
  if source in _SHARE_AN_EXPONENT and target in _SHARE_AN_EXPONENT:
    return widen(x).astype(target.dtype)
  if source is et.F64 and target is et.F8E8M0FNU:  # With no zero, it has nothing to flush to.
    return flush(context, x).astype(target.dtype)
  x = load(context, x)
  if target is et.PRED:
    return np.asarray(x != 0)
  if source.is_complex and not target.is_complex:
    x = x.real
  if target.is_integer and x.dtype.kind == "f":
    return saturate(x, target)
  return store(context, x, target)


def saturate(x: Array, target: et.ElementType) -> Array:
  """Floats to integers: toward zero, clamped to the range, and NaN as 0."""
  low, high = integer_range(target)
  working = _working_type(target).dtype
  x = double(x)
  too_high = x >= float(high + 1)  # A power of two, which f64 holds exactly; `high` it may not.
  inside = np.where(too_high | np.isnan(x), 0, np.maximum(x, float(low))).astype(working)
  return np.where(too_high, np.array(high, working), inside).astype(target.dtype)


def total_order_key(x: Array) -> Array:
  """Integers in the order of the values, where -NaN < -inf < -0 < +0 < inf < NaN."""
  x = widen(x)
  if x.dtype.kind != "f":
    return x
  bits = x.view(f"i{x.itemsize}")
  return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


def as_index(x: Array) -> Array:
  """Indices as s64, with those beyond any array brought near enough that sums cannot wrap."""
  x = widen(x)
  limit = 1 << 60
  if x.dtype == np.uint64:
    x = np.minimum(x, np.uint64(limit))
  return np.asarray(np.maximum(np.minimum(x.astype(np.int64), limit), -limit))
