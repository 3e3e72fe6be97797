"""log, log2, log1p and the inverse hyperbolic functions.

All write x as m 2^e, with m near 1, so that log x = e ln 2 + log m.
"""

import math

from hlox.xla.codegen.llvm import x86
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.math import coefficients
from hlox.xla.codegen.math import primitives
from hlox.xla.codegen.math.primitives import by_type
from hlox.xla.codegen.math.primitives import polynomial
from hlox.xla.hlo import element_type as et

_LN2 = math.log(2)


def decompose(x: Expr) -> tuple[Expr, Expr]:
  """m in [0.75, 1.5) and e. Where log x is infinite or NaN, e is too, and m is finite or NaN."""
  if x.builder.machine.has_avx512:
    m = x86.mantissa(x)
    return m, x86.exponent(x) - x86.exponent(m)
  return _decompose_bits(x, 0.75)


def _decompose_bits(x: Expr, least: float) -> tuple[Expr, Expr]:
  """Like `decompose`, with m in [least, 2 least), for a `least` in (0.5, 1)."""
  width, bias = primitives.MANTISSA_BITS[x.type], primitives.EXPONENT_BIAS[x.type]
  unit = 1 << width
  gap = round((1 - least) * 2 * unit)  # How many floats lie from `least` up to 1.
  scaled, offset = x, x.like(unit + bias)
  if not x.builder.module.flushes:
    is_subnormal = x < 2.0 ** (1 - bias)
    scaled = select(is_subnormal, x * unit, x)
    offset = select(is_subnormal, x.like(unit + bias + width), offset)
  bits = scaled.bits() + gap
  m = ((bits & (unit - 1)) + (bias * unit - gap)).bitcast(x.type)
  # Putting the exponent field into the low bits of 2^width converts it on any target.
  field = ((bits >> width) | ((bias + width) * unit)).bitcast(x.type)
  e = field - offset
  e = select(x < math.inf, e, x)
  return m, select(x <= 0, select(x.eq(0), x.like(-math.inf), math.nan), e)


def _table_entries(m: Expr, *tables: tuple[float, ...]) -> list[Expr]:
  """Nearly 1 / m, and then the matching entry of each table."""
  shifted = multiply_add(m, 20, primitives.rounding_shift(m))
  return primitives.look_up([coefficients.LOG_INVERSES[m.type], *tables], shifted)


def _mantissa_log_and_exponent(x: Expr) -> tuple[Expr, Expr]:
  """log m and e."""
  if x.builder.machine.has_avx512:
    m, e = decompose(x)
    inverse, base = _table_entries(m, coefficients.LOG_TABLE[x.type])
    r = multiply_add(m, inverse, -1)
    small = multiply_add(r * r, polynomial(r, coefficients.LOG_NEAR_TABLE[x.type]), r)
    return base + small, e
  m, e = _decompose_bits(x, math.sqrt(0.5))
  f = m - 1
  if x.type is et.F32:
    small = multiply_add(f * f, polynomial(f, coefficients.LOG1P[x.type]), f)
  else:
    # log m = 2 atanh s, and 2 s = f - s f, which keeps the error of s out of the leading term.
    s = f / (m + 1)
    square = s * s
    series = polynomial(square, [2 * c for c in coefficients.ATANH[x.type]])
    small = multiply_add(s, multiply_add(square, series, -f), f)
  return small, e


def log(x: Expr) -> Expr:
  small, e = _mantissa_log_and_exponent(x)
  return multiply_add(e, _LN2, small)


def log2(x: Expr) -> Expr:
  small, e = _mantissa_log_and_exponent(x)
  return multiply_add(small, 1 / _LN2, e)


def log_in_two_parts(x: Expr) -> tuple[Expr, Expr]:
  """log x as a sum that has about 12 more bits than the type. The low part may be NaN at 0."""
  m, e = decompose(x)
  inverse, base, base_low = _table_entries(
    m, coefficients.LOG_TABLE_HIGH[x.type], coefficients.LOG_TABLE_LOW[x.type]
  )
  product = m * inverse
  r, r_low = primitives.exact_sum(product - 1, primitives.product_error(m, inverse, product))
  minus_half_r = r * -0.5
  quadratic = minus_half_r * r
  head, head_low = primitives.exact_sum(r, quadratic)
  ln2_high, ln2_low = coefficients.LN2_PARTS[x.type]
  high, low = primitives.exact_sum(multiply_add(e, ln2_high, base), head)
  rounding = head_low + primitives.product_error(minus_half_r, r, quadratic)
  low = low + multiply_add(e, ln2_low, base_low) + multiply_add(r_low, 1 - r, rounding)
  series = polynomial(r, [-2 * c for c in coefficients.LOG_PRECISE[x.type]])
  low = multiply_add(quadratic * r, series, low)
  return primitives.exact_sum(high, select(low < 1, low, 1))


def log1p(x: Expr) -> Expr:
  rounded = x + 1
  correction = (x - (rounded - 1)) / rounded
  # The correction is NaN at -1 and infinity, where any finite number will do.
  return copy_sign(log(rounded) + select(correction < 1, correction, 1), x)


def _log1p_or_twice(x: Expr, argument: Expr) -> Expr:
  """log1p(argument), or log(2 x) where x is so large that `argument` might overflow."""
  is_large = x > by_type(x, 2**30, 2**60)
  return log1p(select(is_large, x, argument)) + select(is_large, x.like(_LN2), 0)


def asinh(x: Expr) -> Expr:
  magnitude, square = abs(x), x * x
  argument = magnitude + square / ((square + 1).intrinsic("sqrt") + 1)
  return copy_sign(_log1p_or_twice(magnitude, argument), x)


def acosh(x: Expr) -> Expr:
  t = x - 1
  argument = t + multiply_add(t, t, t + t).intrinsic("sqrt")
  return select(x < 1, math.nan, _log1p_or_twice(x, argument))


def atanh(x: Expr) -> Expr:
  magnitude = abs(x)
  return copy_sign(log1p((magnitude + magnitude) / (1 - magnitude)) * 0.5, x)
