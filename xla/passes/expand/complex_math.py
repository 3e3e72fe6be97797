"""Elementwise functions of complex numbers, in terms of their real and imaginary parts.

No intermediate overflows or cancels where the result doesn't, and branch cuts follow the sign of
zero. The inverse functions, sqrt and tanh follow Kahan, "Branch cuts for complex elementary
functions"; infinities and NaN follow Annex G of the C standard.
"""

from collections.abc import Callable
import decimal
import math
from typing import NamedTuple

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import Value
from hlox.xla.hlo.term import where

_INF = math.inf


class Complex(NamedTuple):
  re: Term
  im: Term


def _largest(x: Term) -> float:
  return float(np.finfo(x.type.dtype).max)


def _epsilon(x: Term) -> float:
  return float(np.finfo(x.type.dtype).eps)


def _choose(condition: Term, special: tuple[Value, Value], usual: Complex) -> Complex:
  return Complex(where(condition, special[0], usual.re), where(condition, special[1], usual.im))


def _scale(z: Complex, factor: Term | float) -> Complex:
  return Complex(z.re * factor, z.im * factor)


def _times_i(z: Complex) -> Complex:
  return Complex(-z.im, z.re)


def _over_i(z: Complex) -> Complex:
  return Complex(z.im, -z.re)


def _is_zero(z: Complex) -> Term:
  return (z.re == 0) & (z.im == 0)


def _is_infinite(z: Complex) -> Term:
  return (abs(z.re) == _INF) | (abs(z.im) == _INF)


def _larger_part(z: Complex) -> Term:
  """Infinite if either part is, even if the other is NaN."""
  return where(_is_infinite(z), _INF, abs(z.re).apply("maximum", abs(z.im)))


def _ratio_squared(z: Complex, larger: Term) -> Term:
  """(smaller part / larger part)^2, and 0 where that would be NaN without `larger` being so."""
  ratio = abs(z.re).apply("minimum", abs(z.im)) / larger
  return where(ratio.is_nan(), 0, ratio * ratio)


def _zero_wins(zero: Term, product: Term) -> Term:
  """A product with the factor `zero`, which stays zero even if the other is infinite or NaN."""
  return where((zero == 0) & product.is_nan(), zero, product)


def magnitude(z: Complex) -> Term:
  larger = _larger_part(z)
  return larger * (1 + _ratio_squared(z, larger)).apply("sqrt")


def compare(x: Complex, y: Complex, direction: str) -> Term:
  """Orders by the real parts, and then by the imaginary ones."""
  if direction == "NE":
    return (x.re != y.re) | (x.im != y.im)
  on_tie = (x.re == y.re) & x.im.apply("compare", y.im, direction=direction)
  if direction == "EQ":
    return on_tie
  return x.re.apply("compare", y.re, direction=direction[0] + "T") | on_tie


def _extreme(x: Complex, y: Complex, direction: str) -> Complex:
  y_is_number = ~(y.re.is_nan() | y.im.is_nan())
  return _choose(compare(x, y, direction) & y_is_number | x.re.is_nan() | x.im.is_nan(), x, y)


def _add(x: Complex, y: Complex) -> Complex:
  return Complex(x.re + y.re, x.im + y.im)


def _multiply(x: Complex, y: Complex) -> Complex:
  return Complex(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re)


def _direction_of_infinity(z: Complex) -> Complex:
  return Complex(*((abs(part) == _INF).convert(part.type).with_sign_of(part) for part in z))


def _divide(x: Complex, y: Complex) -> Complex:
  """Smith's method. Infinite operands are replaced by their direction, and restored as a factor."""
  one = x.re.like(1)
  x_infinite, y_infinite = _is_infinite(x), _is_infinite(y)
  # Halving what is near the limit keeps the sums below from overflowing.
  x_scale = where(_larger_part(x) > _largest(one) / 2, 0.5, one)
  y_scale = where(_larger_part(y) > _largest(one) / 2, 0.5, one)
  a, b = _choose(x_infinite, _direction_of_infinity(x), _scale(x, x_scale))
  c, d = _choose(y_infinite, _direction_of_infinity(y), _scale(y, y_scale))
  factor = where(x_infinite, _INF, y_scale / x_scale) * where(y_infinite, 0, one)
  # Multiplying both by -i puts the divisor's larger part first.
  turn = abs(c) < abs(d)
  a, b = _choose(turn, (b, -a), Complex(a, b))
  c, d = _choose(turn, (d, -c), Complex(c, d))
  ratio = d / c
  denominator = c + d * ratio
  quotient = Complex((a + b * ratio) / denominator, (b - a * ratio) / denominator)
  return _choose(_is_zero(y), (x.re / y.re, x.im / y.re), _scale(quotient, factor))


def _sign(z: Complex) -> Complex:
  larger = _larger_part(z)
  length = (1 + _ratio_squared(z, larger)).apply("sqrt")
  return _choose(larger == 0, (0, 0), Complex(z.re / larger / length, z.im / larger / length))


def _sqrt(z: Complex) -> Complex:
  larger, one = _larger_part(z), z.re.like(1)
  root_scale = where(larger < 1, 2.0**30, one * 0.5)
  scaled = _scale(z, root_scale * root_scale)
  major = ((abs(scaled.re) + magnitude(scaled)) * 0.5).apply("sqrt") / root_scale
  minor = where(larger == 0, 0, abs(z.im) / (major * 2))
  re, im = _choose(z.re < 0, (minor, major), Complex(major, minor))
  return _choose(abs(z.im) == _INF, (_INF, z.im), Complex(re, im.with_sign_of(z.im)))


def _rsqrt(z: Complex) -> Complex:
  root = _sqrt(z)
  length = magnitude(root)
  re = where(length == 0, _INF, root.re / length / length)
  at_infinity = (0, -z.im.like(0).with_sign_of(z.im))
  return _choose(length == _INF, at_infinity, Complex(re, -root.im / length / length))


def _cbrt(z: Complex) -> Complex:
  larger = _larger_part(z)
  radius = larger.apply("cbrt") * (1 + _ratio_squared(z, larger)).apply("sqrt").apply("cbrt")
  angle = z.im.apply("atan2", z.re) / 3
  return Complex(radius * angle.apply("cosine"), _zero_wins(angle, radius * angle.apply("sine")))


def _log_magnitude(z: Complex, *, binary: bool = False) -> Term:
  larger, smaller = _larger_part(z), abs(z.re).apply("minimum", abs(z.im))
  near_one = (larger > 0.5) & (larger < 2)
  excess = (larger - 1) * (larger + 1) + smaller * smaller
  rest = where(near_one, excess, _ratio_squared(z, larger)).apply("log-plus-one")
  if binary:  # Exact at powers of two.
    return where(near_one, 0, larger.apply("log2")) + 0.5 / math.log(2) * rest
  return where(near_one, 0, larger.apply("log")) + 0.5 * rest


def _log(z: Complex) -> Complex:
  return Complex(_log_magnitude(z), z.im.apply("atan2", z.re))


def _log2(z: Complex) -> Complex:
  return Complex(_log_magnitude(z, binary=True), z.im.apply("atan2", z.re) / math.log(2))


def _log1p(z: Complex) -> Complex:
  re, im = _log(Complex(z.re + 1, z.im))
  near_zero = 0.5 * (z.re * (2 + z.re) + z.im * z.im).apply("log-plus-one")
  return Complex(where(_larger_part(z) < 0.5, near_zero, re), im)


def _is_steep(x: Term) -> Term:
  """Whether exp(x) is near overflow or beyond it, though its product with a sine may not be."""
  return x > math.log(_largest(x)) - 1


def _exp(z: Complex) -> Complex:
  return _exponential(z, "exponential", _is_steep(z.re), _on_unit_circle(z.im))


def _on_unit_circle(angle: Term) -> Complex:
  return Complex(angle.apply("cosine"), angle.apply("sine"))


def _exp2(z: Complex) -> Complex:
  # The angle is kept in two parts, since the rounding error of a large one would show.
  ln2_high = float(z.im.type.dtype.type(math.log(2)))
  ln2_low = float(decimal.Decimal(2).ln() - decimal.Decimal(ln2_high))
  high = z.im * ln2_high
  low = z.im.apply("fma", ln2_high, -high) + z.im * ln2_low
  cosine, sine = _multiply(_on_unit_circle(high), _on_unit_circle(low))
  direction = Complex(cosine, where(z.im == 0, z.im, sine))
  return _exponential(z, "exp2", z.re >= z.re.type.finfo.maxexp, direction)


def _exponential(z: Complex, opcode: str, steep: Term, direction: Complex) -> Complex:
  """`direction` times that function of the real part, which is applied in halves where steep."""
  first = where(steep, z.re * 0.5, z.re).apply(opcode)
  second = where(steep, first, 1)
  re = first * direction.re * second
  im = _zero_wins(z.im, first * direction.im * second)
  no_angle = (abs(z.re) == _INF) & ~z.im.apply("is-finite")
  return _choose(no_angle, (first, first * 0), Complex(re, im))


def _expm1(z: Complex) -> Complex:
  re, im = _exp(z)
  half_sine = (z.im * 0.5).apply("sine")
  small = z.re.apply("exponential-minus-one") * z.im.apply("cosine") - 2 * half_sine * half_sine
  return Complex(where(abs(z.re) < 1, small, re - 1), im)


def _logistic(z: Complex) -> Complex:
  left = z.re < 0
  small = _exp(_choose(left, z, Complex(-z.re, -z.im)))
  return _divide(_choose(~left, (1, 0), small), Complex(1 + small.re, small.im))


def _power(x: Complex, y: Complex) -> Complex:
  # The exponential magnifies the error in its argument, so that is computed in f64.
  log = _log(Complex(x.re.convert(et.F64), x.im.convert(et.F64)))
  c, d = y.re.convert(et.F64), y.im.convert(et.F64)
  re = _zero_wins(c, c * log.re) - _zero_wins(log.im, d * log.im)
  im = _zero_wins(log.im, c * log.im) + _zero_wins(d, d * log.re)
  result = Complex(*(part.convert(x.re.type) for part in _exp(Complex(re, im))))
  return _choose(_is_zero(y) | (x.re == 1) & (x.im == 0), (1, 0), result)


def _hyperbolic(z: Complex, *, odd: bool) -> Complex:
  """sinh, which is odd, or cosh."""
  steep = _is_steep(abs(z.re))
  root = where(steep, (abs(z.re) * 0.5).apply("exponential"), 1)
  sinh = where(steep, (root * 0.5).with_sign_of(z.re), z.re.apply("sinh"))
  cosh = where(steep, root * 0.5, z.re.apply("cosh"))
  sine, cosine = z.im.apply("sine"), z.im.apply("cosine")
  if odd:
    re, im = _zero_wins(sinh, sinh * cosine * root), _zero_wins(sine, cosh * sine * root)
  else:
    re, im = cosh * cosine * root, _zero_wins(sine, _zero_wins(sinh, sinh * sine * root))
  return Complex(where((abs(z.re) == _INF) & cosine.is_nan(), _INF, re), im)


def _tanh(z: Complex) -> Complex:
  tangent, sinh = z.im.apply("tan"), z.re.apply("sinh")
  secant_squared = 1 + tangent * tangent
  denominator = 1 + secant_squared * sinh * sinh
  re = _zero_wins(z.re, secant_squared * sinh * z.re.apply("cosh") / denominator)
  near = Complex(re, _zero_wins(z.im, tangent / denominator))
  # Far from the imaginary axis, the real part rounds to 1 long before the above overflows.
  decay = (-2 * abs(z.re)).apply("exponential")
  far_im = where((abs(z.re) == _INF) & tangent.is_nan(), 0, 4 * tangent / secant_squared * decay)
  far_re = where(far_im.is_nan(), far_im, z.re.apply("sign"))
  return _choose(abs(z.re) > 1 - math.log(_epsilon(re)) / 2, (far_re, far_im), near)


def _atan2(y: Complex, x: Complex) -> Complex:
  radius = _sqrt(_add(_multiply(x, x), _multiply(y, y)))
  return _over_i(_log(_divide(_add(x, _times_i(y)), radius)))


def _arcs(z: Complex) -> tuple[Term, Term, Term]:
  """The real parts of asin and of acos, and the imaginary part of asin."""
  below, above = _sqrt(Complex(1 - z.re, -z.im)), _sqrt(Complex(1 + z.re, z.im))
  far = _larger_part(z) > 1 / _epsilon(z.re)
  asin = z.re.apply("atan2", where(far, abs(z.im), below.re * above.re - below.im * above.im))
  acos = where(far, abs(z.im).apply("atan2", z.re), 2 * below.re.apply("atan2", above.re))
  near_im = (below.re * above.im - below.im * above.re).apply("asinh")
  im = where(far, _log_magnitude(z) + math.log(2), near_im)
  on_axis = (z.re == 0) & z.im.is_nan()
  return where(on_axis, z.re, asin), where(on_axis, math.pi / 2, acos), im.with_sign_of(z.im)


def _asin(z: Complex) -> Complex:
  re, _, im = _arcs(z)
  return Complex(re, im)


def _acos(z: Complex) -> Complex:
  _, re, im = _arcs(z)
  return Complex(re, -im)


def _acosh(z: Complex) -> Complex:
  _, angle, im = _arcs(z)
  return Complex(abs(im), angle.with_sign_of(z.im))


def _atanh(z: Complex) -> Complex:
  a, b, epsilon = abs(z.re), z.im, _epsilon(z.re)
  re = 0.25 * _zero_wins(a, 4 * a / ((1 - a) * (1 - a) + b * b)).apply("log-plus-one")
  # Next to the poles, the square of b might underflow.
  re = where((a == 1) & (abs(b) < epsilon), 0.5 * (math.log(2) - abs(b).apply("log")), re)
  im = 0.5 * (2 * b).apply("atan2", (1 - a) * (1 + a) - b * b)
  larger = _larger_part(z)
  far_re = where(larger == _INF, 0, a / larger / (1 + _ratio_squared(z, larger)) / larger)
  far_im = where(b.is_nan(), b, b.like(math.pi / 2).with_sign_of(b))
  re, im = _choose(larger > 1 / epsilon, (far_re, far_im), Complex(re, im))
  return Complex(re.with_sign_of(z.re), im)


# The elementwise ops whose operands and result are all complex.
FUNCTIONS: dict[str, Callable[..., Complex]] = {
  "acos": _acos,
  "acosh": _acosh,
  "add": _add,
  "asin": _asin,
  "asinh": lambda z: _over_i(_asin(_times_i(z))),
  "atan2": _atan2,
  "atanh": _atanh,
  "cbrt": _cbrt,
  "clamp": lambda low, z, high: _extreme(_extreme(z, low, "GE"), high, "LE"),
  "cosh": lambda z: _hyperbolic(z, odd=False),
  "cosine": lambda z: _hyperbolic(_times_i(z), odd=False),
  "divide": _divide,
  "exp2": _exp2,
  "exponential": _exp,
  "exponential-minus-one": _expm1,
  "log": _log,
  "log-plus-one": _log1p,
  "log2": _log2,
  "logistic": _logistic,
  "maximum": lambda x, y: _extreme(x, y, "GE"),
  "minimum": lambda x, y: _extreme(x, y, "LE"),
  "multiply": _multiply,
  "negate": lambda z: Complex(-z.re, -z.im),
  "power": _power,
  "rsqrt": _rsqrt,
  "sign": _sign,
  "sine": lambda z: _over_i(_hyperbolic(_times_i(z), odd=True)),
  "sinh": lambda z: _hyperbolic(z, odd=True),
  "sqrt": _sqrt,
  "subtract": lambda x, y: Complex(x.re - y.re, x.im - y.im),
  "tan": lambda z: _over_i(_tanh(_times_i(z))),
  "tanh": _tanh,
}
