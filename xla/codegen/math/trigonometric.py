"""sin, cos, tan and their inverses."""

from collections.abc import Callable
import math

from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.llvm.expression import sign_bit_is_set
from hlox.xla.codegen.math import coefficients
from hlox.xla.codegen.math import large_arguments
from hlox.xla.codegen.math import primitives
from hlox.xla.codegen.math.primitives import odd_series
from hlox.xla.codegen.math.primitives import polynomial
from hlox.xla.hlo import element_type as et


def _periodic(name: str, x: Expr, finish: Callable[[Expr, Expr], Expr], turns: int = 0) -> Expr:
  """finish(r, n + turns), where x = n pi/2 + r. Large x take a slower, exact path."""
  has_fma = x.builder.machine.has_fma
  if x.type is et.F32 and not has_fma:
    return _periodic(name, x.cast("fpext", et.F64), finish, turns).cast("fptrunc", et.F32)
  shift = primitives.rounding_shift(x) + turns
  shifted = multiply_add(x, 2 / math.pi, shift)
  n = shifted - shift
  r = x
  # The parts are all positive, which keeps the sign of a zero.
  for part in (coefficients.HALF_PI_PARTS if has_fma else coefficients.HALF_PI_SHORT_PARTS)[x.type]:
    r = multiply_add(n, -part, r)
  result = finish(r, shifted.bits())
  is_large = abs(x) > (2**36 if has_fma and x.type is et.F64 else 10**5)

  def of_large(x: Expr) -> Expr:
    r, n = large_arguments.quarter_turns(x)
    return finish(r, n + turns)

  if x.builder.machine.is_gpu:
    return detours.unless_any(is_large, result, lambda: detours.call_shared(name, of_large, x))
  return detours.unless_any(
    is_large, result, lambda: select(is_large, detours.call_c_library(name, x), result)
  )


def _sine_in_quadrant(r: Expr, quadrant: Expr) -> Expr:
  square = r * r
  sine = r * polynomial(square, (1, *coefficients.SIN[r.type]))
  cosine = polynomial(square, (1, *coefficients.COS[r.type]))
  sign = (quadrant << (r.type.bits - 2)) & (1 << (r.type.bits - 1))
  return (select((quadrant & 1).eq(0), sine, cosine).bits() ^ sign).bitcast(r.type)


def _tangent_in_quadrant(r: Expr, quadrant: Expr) -> Expr:
  tangent = odd_series(r, r * r, coefficients.TAN[r.type])
  return select((quadrant & 1).eq(0), tangent, -1 / tangent)


def sin(x: Expr) -> Expr:
  return _periodic("sin", x, _sine_in_quadrant)


def cos(x: Expr) -> Expr:
  return _periodic("cos", x, _sine_in_quadrant, turns=1)


def tan(x: Expr) -> Expr:
  return _periodic("tan", x, _tangent_in_quadrant)


def _small_arcsine(x: Expr) -> tuple[Expr, Expr]:
  """Whether |x| > 1/2, and then half of acos |x|, or else asin |x|."""
  magnitude = abs(x)
  is_large = magnitude > 0.5
  square = select(is_large, multiply_add(magnitude, -0.5, 0.5), x * x)
  sine = select(is_large, square.intrinsic("sqrt"), magnitude)
  return is_large, odd_series(sine, square, coefficients.ASIN[x.type])


def asin(x: Expr) -> Expr:
  is_large, angle = _small_arcsine(x)
  return copy_sign(select(is_large, multiply_add(angle, -2, math.pi / 2), angle), x)


def acos(x: Expr) -> Expr:
  is_large, angle = _small_arcsine(x)
  angle = copy_sign(angle, x)
  return select(
    is_large, multiply_add(angle, 2, select(x < 0, x.like(math.pi), 0)), math.pi / 2 - angle
  )


def atan2(y: Expr, x: Expr) -> Expr:
  rise, run = abs(y), abs(x)
  is_steep = rise > run
  slope = select(is_steep, run, rise) / select(is_steep, rise, run)
  slope = select(rise.eq(run), select(run.eq(0), run, 1), slope)  # 0/0 and inf/inf.
  angle = odd_series(slope, slope * slope, coefficients.ATAN[x.type])
  angle = select(is_steep, math.pi / 2 - angle, angle)
  return copy_sign(select(sign_bit_is_set(x), math.pi - angle, angle), y)
