"""Numbers of about 100 bits, each the sum of two f64 arrays.

See Joldes, Muller and Popescu, "Tight and rigorous error bounds for basic building blocks of
double-word arithmetic". Results are not normalised, so only a sum's absolute error is that small.
"""

from collections.abc import Sequence
import decimal
from fractions import Fraction
import math

from hlox.xla.client.special import expression
from hlox.xla.hlo import term
from hlox.xla.hlo.term import Term

PI = Fraction("3.14159265358979323846264338327950288")


def logarithm_of(number: Fraction) -> Fraction:
  context = decimal.Context(prec=36)
  return Fraction(context.divide(number.numerator, number.denominator).ln(context))


def split(number: Fraction) -> tuple[float, float]:
  return float(number), float(number - Fraction(float(number)))


def fma(a: Term, b: Term | float, c: Term | float) -> Term:
  return a.apply("fma", b, c)


def _sum(*terms: Term | None) -> Term | None:
  present = [term for term in terms if term is not None]
  return sum(present[1:], present[0]) if present else None


class Pair:
  """`high` + `low`, where a `low` of None is zero."""

  def __init__(self, high: Term, low: Term | None = None) -> None:
    self.high = high
    self.low = low

  def like(self, other: "Pair | Fraction | float") -> "Pair":
    if isinstance(other, Pair):
      return other
    high, low = split(Fraction(other))
    return Pair(self.high.like(high), self.high.like(low) if low else None)

  def rounded(self) -> Term:
    """An overflow leaves NaN in the low part, which must not spread."""
    return self.high + term.where(abs(self.high) < math.inf, self.low or 0, 0)

  def scaled(self, power_of_two: Term | float) -> "Pair":
    return Pair(self.high * power_of_two, self.low and self.low * power_of_two)

  def __neg__(self) -> "Pair":
    return Pair(-self.high, self.low and -self.low)

  def __add__(self, other: "Pair | Fraction | float") -> "Pair":
    other = self.like(other)
    total = self.high + other.high
    from_other = total - self.high
    error = (self.high - (total - from_other)) + (other.high - from_other)
    return Pair(total, _sum(error, self.low, other.low))

  def __sub__(self, other: "Pair") -> "Pair":
    return self + -other

  def __mul__(self, other: "Pair | Fraction") -> "Pair":
    other = self.like(other)
    product = fma(self.high, other.high, -0.0)  # A plain product might be fused with a later sum.
    return Pair(product, _with_cross_terms(fma(self.high, other.high, -product), self, other))

  def __truediv__(self, other: "Pair") -> "Pair":
    quotient = self.high / other.high
    rest = fma(-quotient, other.high, self.high)
    rest = fma(-quotient, other.low, rest) if other.low else rest
    return Pair(quotient, (rest + self.low if self.low else rest) / other.high)


def _with_cross_terms(error: Term, a: Pair, b: Pair) -> Term:
  for high, low in ((a.high, b.low), (b.high, a.low)):
    error = fma(high, low, error) if low else error
  return error


def where(condition: Term, on_true: Pair, on_false: Pair) -> Pair:
  low = term.where(condition, on_true.low or 0, on_false.low or 0)
  return Pair(term.where(condition, on_true.high, on_false.high), low)


def series(x: Pair, coefficients: Sequence[Fraction], precise: int) -> Pair:
  """A polynomial, in f64 after `precise` terms. Each of those must outweigh the rest twice."""
  total = Pair(expression.polynomial(x.high, [float(c) for c in coefficients[precise:]]))
  for high, low in map(split, reversed(coefficients[:precise])):
    nearest = fma(total.high, x.high, high)
    error = _with_cross_terms(fma(total.high, x.high, high - nearest), total, x)
    total = Pair(nearest, error + low if low else error)
  return total


def log(x: Pair, shift: Term | float = 0) -> Pair:
  """The logarithm of x 2^shift, to about 2^-74. It is 2 atanh((m - 1) / (m + 1)) for m near 1."""
  exponent = term.nearest(term.log2(x.high))
  # The scale itself must be a normal number.
  is_large = exponent > 0
  scale = term.exp2(term.where(is_large, 64, -64) - exponent)
  m = x.scaled(scale).scaled(term.where(is_large, 2.0**-64, 2.0**64))
  s = Pair(m.high - 1, m.low) / (m + 1)
  atanh = s * series(s * s, [Fraction(2, 2 * k + 1) for k in range(14)], precise=4)
  return Pair(exponent + shift) * logarithm_of(Fraction(2)) + atanh


def sine_over_pi(x: Pair) -> Pair:
  """sin(pi x) / pi, for |x| <= 1/2."""
  terms = [(-PI * PI) ** k / math.factorial(2 * k + 1) for k in range(13)]
  return x * series(x * x, terms, precise=6)
