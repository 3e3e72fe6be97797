"""exp, exp2, expm1 and the hyperbolic functions.

All write x as n ln 2 + r, with r small, and scale a polynomial in r by 2^n.
"""

import math

from hlox.xla.codegen.llvm import x86
from hlox.xla.codegen.llvm.expression import at_least
from hlox.xla.codegen.llvm.expression import at_most
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.math import coefficients
from hlox.xla.codegen.math import primitives
from hlox.xla.codegen.math.primitives import by_type
from hlox.xla.codegen.math.primitives import EXPONENT_BIAS
from hlox.xla.codegen.math.primitives import polynomial

_LN2 = math.log(2)


def _reduce(x: Expr, shift: float) -> tuple[Expr, Expr, Expr]:
  """n + shift, n and r. The size of `shift` sets the multiple that n is rounded to."""
  shifted = multiply_add(x, 1 / _LN2, shift)
  n = shifted - shift
  high, low = coefficients.LN2_PARTS[x.type]
  return shifted, n, multiply_add(n, -low, multiply_add(n, -high, x))


def _reduce_binary(x: Expr, shift: float) -> tuple[Expr, Expr, Expr]:
  """Like `_reduce`, for the exponent of a power of two. A whole number leaves r = 0."""
  shifted = x + shift
  n = shifted - shift
  return shifted, n, (x - n) * _LN2


def _clamp(x: Expr, *, binary: bool) -> Expr:
  """Stops a little beyond where the power vanishes and where half of it overflows."""
  if binary:
    return at_most(at_least(x, by_type(x, -152, -1077)), by_type(x, 130, 1026))
  return at_most(at_least(x, by_type(x, -105, -746)), by_type(x, 90, 711))


def _scale_in_two_steps(y: Expr, exponent: Expr) -> Expr:
  """y * 2^n, for an n that no one float can hold. `exponent` ends in n plus twice the bias."""
  half = exponent >> 1
  first = primitives.power_of_two(half, y.type)
  return y * first * primitives.power_of_two(exponent - half, y.type)


def _exp_of_reduced(r: Expr) -> Expr:
  return polynomial(r, (1, 1, *coefficients.EXPM1[r.type]))


def exp(x: Expr, *, halved: bool = False, binary: bool = False) -> Expr:
  """e^x, or 2^x if `binary`. If `halved`, it is half of that, without overflowing early."""
  if x.builder.machine.has_avx512:
    return exp_by_table(x, halved=halved, binary=binary)
  shift = primitives.rounding_shift(x) + 2 * EXPONENT_BIAS[x.type] - halved
  reduce = _reduce_binary if binary else _reduce
  shifted, _, r = reduce(_clamp(x, binary=binary), shift)
  return _scale_in_two_steps(_exp_of_reduced(r), shifted.bits())


def exp_of_moderate(x: Expr) -> Expr:
  """e^x, where that is known to be a normal number."""
  shifted, _, r = _reduce(x, primitives.rounding_shift(x) + EXPONENT_BIAS[x.type])
  return _exp_of_reduced(r) * primitives.power_of_two(shifted.bits(), x.type)


def exp_by_table(
  x: Expr, low: Expr | None = None, *, halved: bool = False, binary: bool = False
) -> Expr:
  """`exp` with n in sixteenths. Given `low`, it is e^(x + low), to little more than half an ULP."""
  has_scale = x.builder.machine.has_avx512
  shift = primitives.rounding_shift(x) / 16 + 2 * EXPONENT_BIAS[x.type]
  reduce = _reduce_binary if binary else _reduce
  shifted, n, r = reduce(x if has_scale else _clamp(x, binary=binary), shift)
  if has_scale or low is not None:
    # A huge or infinite x leaves nonsense in r, but then n alone decides the result.
    r = primitives.bounded(r if low is None else r + low, 0.03)
  table = coefficients.EXP_TABLE[x.type]
  series = coefficients.EXP_NEAR_TABLE[x.type]
  if low is None:
    (base,) = primitives.look_up([[t / 2 for t in table] if halved else table], shifted)
    y = multiply_add(base * r, polynomial(r, (1, *series)), base)
  else:
    base, error = primitives.look_up([table, coefficients.EXP_TABLE_ERRORS[x.type]], shifted)
    y = multiply_add(base, multiply_add(r, polynomial(r, (1, *series)), error), base)
  if has_scale:
    return x86.scale(y, n)
  return select(x.is_nan(), x, _scale_in_two_steps(y, shifted.bits() >> 4))


def expm1(x: Expr) -> Expr:
  # Half of the result is computed, so that the last binade before overflow has a scale.
  clamped = at_most(at_least(x, -40), by_type(x, 89, 710))
  shifted, _, r = _reduce(clamped, primitives.rounding_shift(x) + EXPONENT_BIAS[x.type] - 1)
  scale = primitives.power_of_two(shifted.bits(), x.type)
  small = multiply_add(r * r, polynomial(r, coefficients.EXPM1[x.type]), r)
  half = multiply_add(scale, small, scale - 0.5)
  return select(abs(x) < 2**-60, x, half + half)


def tanh(x: Expr) -> Expr:
  """h / (h + 1), where h = expm1(2 |x|) / 2."""
  magnitude = at_most(abs(x), by_type(x, 10, 20))
  shift = primitives.rounding_shift(x) + EXPONENT_BIAS[x.type]
  shifted = multiply_add(magnitude, 2 / _LN2, shift)
  n = shifted - shift
  # One part of ln 2 is enough: by the time n is large, the result hardly depends on r.
  r = multiply_add(n, -_LN2 / 2, magnitude)
  series = [c * 2 ** (i + 1) for i, c in enumerate(coefficients.EXPM1[x.type])]
  small = multiply_add(r * r, polynomial(r, series), r)
  scale = primitives.power_of_two(shifted.bits(), x.type)
  h = multiply_add(scale, small, multiply_add(scale, 0.5, -0.5))
  return copy_sign(h / (h + 1), x)


def sinh(x: Expr) -> Expr:
  magnitude = abs(x)
  half = exp(magnitude, halved=True)
  small = primitives.odd_series(x, x * x, coefficients.SINH[x.type])
  return select(magnitude < 1, small, copy_sign(half - 0.25 / half, x))


def cosh(x: Expr) -> Expr:
  half = exp(abs(x), halved=True)
  return at_least(half + 0.25 / half, 1)
