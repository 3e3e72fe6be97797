"""Powers and roots."""

import decimal
import math

from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm import x86
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.llvm.expression import sign_bit_is_set
from hlox.xla.codegen.math import coefficients
from hlox.xla.codegen.math import exponential
from hlox.xla.codegen.math import logarithm
from hlox.xla.codegen.math import primitives
from hlox.xla.hlo import element_type as et


def power(x: Expr, y: Expr) -> Expr:
  """x^y, with C's special cases. A result that the type can hold comes out exactly."""
  if x.known is not None and 0 < x.known < math.inf and x.known != 1:
    context = decimal.Context(prec=50)
    log = context.ln(decimal.Decimal.from_float(x.known))
    high = float(x.type.dtype.type(float(log)))
    low = float(context.subtract(log, decimal.Decimal.from_float(high)))
    return _exp_of_product(y, y.like(high), y.like(low))
  return detours.call_shared("power", _power, x, y)


def _exp_of_product(y: Expr, high: Expr, low: Expr) -> Expr:
  product = y * high
  error = multiply_add(y, low, primitives.product_error(y, high, product))
  return exponential.exp_by_table(product, error)


def _power(x: Expr, y: Expr) -> Expr:
  magnitude = abs(x)
  result = _exp_of_product(y, *logarithm.log_in_two_parts(magnitude))
  result = select(y.eq(0) | magnitude.eq(1), 1, result)

  def with_sign() -> Expr:
    whole, half = y.intrinsic("trunc"), y * 0.5
    is_odd = whole.eq(y) & half.intrinsic("trunc").ne(half)
    is_undefined = whole.ne(y) & (x < 0) & (x > -math.inf)
    return select(is_undefined, math.nan, select(is_odd, copy_sign(result, x), result))

  return detours.unless_any(sign_bit_is_set(x), result, with_sign)


def rsqrt(x: Expr) -> Expr:
  if not x.builder.machine.has_avx512:
    return 1 / x.intrinsic("sqrt")
  # 1 / sqrt(x) = y / sqrt(1 - e), by its Taylor series. At zero and infinity e is NaN, and y is
  # right already.
  y = x86.estimate_rsqrt(x)
  e = multiply_add(-(x * y), y, 1)
  e = select(e < 1, e, 1)
  if x.type is et.F32:
    return multiply_add(y * 0.5, e, y)
  return multiply_add(y * e, primitives.polynomial(e, (1 / 2, 3 / 8, 5 / 16, 35 / 128)), y)


def cbrt(x: Expr) -> Expr:
  m, e = logarithm.decompose(abs(x))
  shift = primitives.rounding_shift(x) + primitives.EXPONENT_BIAS[x.type]
  shifted = multiply_add(e, 1 / 3, shift)
  left_over = multiply_add(shifted - shift, -3, e) + shift  # Its low bits are the bias, or 1 off.
  a = m * primitives.power_of_two(left_over.bits(), x.type)
  y = primitives.polynomial(a, coefficients.CBRT[x.type])
  for _ in range(1 if x.type is et.F32 else 2):
    y = multiply_add(a / (y * y) - y, 1 / 3, y)
  # The last of Newton's steps takes an exact residual, so that perfect cubes come out exactly.
  square = y * y
  cube = square * y
  cube_error = multiply_add(
    primitives.product_error(y, y, square), y, primitives.product_error(square, y, cube)
  )
  y = y + (a - cube - cube_error) / (square * 3)
  root = y * primitives.power_of_two(shifted.bits(), x.type)
  return select(abs(e) < math.inf, copy_sign(root, x), x + x)
