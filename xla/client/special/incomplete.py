"""The incomplete gamma and beta functions and Hurwitz's zeta, which iterate until they converge."""

from collections.abc import Sequence
import math
from typing import NamedTuple

from hlox.xla.client.special import functions
from hlox.xla.client.special.expression import EPSILON
from hlox.xla.client.special.expression import iterate
from hlox.xla.client.special.expression import polynomial
from hlox.xla.client.special.functions import ASYMPTOTIC
from hlox.xla.hlo.term import exp
from hlox.xla.hlo.term import expm1
from hlox.xla.hlo.term import floor
from hlox.xla.hlo.term import log
from hlox.xla.hlo.term import log1p
from hlox.xla.hlo.term import sign
from hlox.xla.hlo.term import sqrt
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

_Step = tuple[Term, Sequence[Term]]
_HUGE = (
  1e7  # The iterations take about 9 sqrt(a) steps. From this a on, asymptotic forms take over.
)


class _GammaTail(NamedTuple):
  """P(a, x) where `is_lower`, and Q(a, x) elsewhere, is `_gamma_weight` times `value`."""

  is_lower: Term
  value: Term
  slope: Term  # Likewise for the derivative by a.


def _gamma_tail(a: Term, x: Term) -> _GammaTail:
  """Sums whichever tail converges quickly. The other is given arguments that stop at once."""
  is_lower = x < a + 1

  def series(
    n: Term, a: Term, x: Term, term: Term, harmonic: Term, total: Term, slope: Term
  ) -> _Step:
    term, harmonic = term * x / (a + n), harmonic + 1 / (a + n)
    total, slope = total + term, slope - term * harmonic
    return term * harmonic > -EPSILON * slope, (a, x, term, harmonic, total, slope)

  # Legendre's continued fraction by Lentz's method: the value is the product of all d / u.
  def fraction(
    n: Term,
    a: Term,
    b: Term,
    d: Term,
    d_slope: Term,
    u: Term,
    u_slope: Term,
    value: Term,
    rate: Term,
  ) -> _Step:
    b, numerator = b + 2, n * (a - n)
    d_rate, u_rate = 1 - n * d - numerator * d_slope, 1 - n * u - numerator * u_slope
    d, u = 1 / (b + numerator * d), 1 / (b + numerator * u)
    d_rate, u_rate = d_rate * d, u_rate * u  # The slopes of their logarithms.
    settled = 8 * EPSILON * (abs(rate) + abs(d_rate))
    goes_on = (abs(d - u) > 4 * EPSILON * abs(u)) | (abs(d_rate - u_rate) > settled)
    return goes_on, (a, b, d, d_rate * d, u, u_rate * u, value * (d / u), rate + (d_rate - u_rate))

  one, zero = x.like(1), x.like(0)
  needed = (a > 0) & (a < _HUGE) & (x > 0)
  *_, total, slope = iterate(series, a, where(needed & is_lower, x, 0), one, zero, one, zero)
  b = where(needed & ~is_lower, x - a + 1, math.nan)
  *_, value, rate = iterate(fraction, a, b, 1 / b, 1 / (b * b), zero, zero, 1 / b, 1 / b)
  value, slope = where(is_lower, total / a, value), where(is_lower, slope / a, value * rate)
  weight_rate = log(x) - functions.digamma_of_positive(where(is_lower, a + 1, a))
  return _GammaTail(is_lower, value, slope + value * weight_rate)


def _log_ratio(x: Term, center: Term) -> Term:
  """center * log(x / center) - (x - center), which is small where the two are close."""
  offset = (x - center) / center
  return center * (where(abs(offset) < 0.5, log1p(offset), log(x / center)) - offset)


def _gamma_weight(a: Term, x: Term) -> Term:
  """x^a exp(-x) / Gamma(a). For large a, Stirling's formula cancels the large terms exactly."""
  small = exp(a * log(x) - x - functions.lgamma_of_positive(a))
  large = exp(_log_ratio(x, a) - functions.stirling_remainder(a)) * sqrt(a / (2 * math.pi))
  return where(a < ASYMPTOTIC, small, large)


def _tail_for_huge_a(a: Term, x: Term) -> Term:
  """The tail that `_gamma_tail` would sum, by the first two terms of Temme's uniform expansion."""
  exponent = abs(_log_ratio(x, a))
  side = where(x < a + 1, -1, 1)
  eta = sign(x - a) * sqrt(2 * exponent / a).at_most(1)
  correction = polynomial(eta, (-1 / 3, 1 / 12, -2 / 135)) * exp(-exponent) / sqrt(2 * math.pi * a)
  return 0.5 * functions.erfc(side * sign(eta) * sqrt(exponent)) + side * correction


def _with_limits(a: Term, x: Term, value: Term, *, low: float, high: float) -> Term:
  """Sets the values where x is 0 or infinitely far below a, infinite, or outside the domain."""
  value = where((x == 0) | (a == math.inf), low, where(x == math.inf, high, value))
  return where((a > 0) & (x >= 0) & (a.at_most(x) < math.inf), value, math.nan)


def igamma(a: Term, x: Term) -> Term:
  tail = _gamma_tail(a, x)
  value = where(a < _HUGE, _gamma_weight(a, x) * tail.value, _tail_for_huge_a(a, x)).at_most(1)
  return _with_limits(a, x, where(tail.is_lower, value, 1 - value), low=0, high=1)


def igammac(a: Term, x: Term) -> Term:
  tail = _gamma_tail(a, x)
  value = where(a < _HUGE, _gamma_weight(a, x) * tail.value, _tail_for_huge_a(a, x))
  # For small a, P is nearly 1. Its alternating series lets the 1 cancel exactly.
  term, total = x.like(1), x.like(0)
  for n in range(1, 23):
    term = term * x * (-1 / n)
    total = total + term / (a + n)
  exponent = a * log(x) - (functions.lgamma_near_two(a) - log1p(a))
  complement = where(a < 0.5, -expm1(exponent) - exp(exponent) * a * total, 1 - value)
  return _with_limits(a, x, where(tail.is_lower, complement, value), low=1, high=0)


def _slope_over_weight(a: Term, x: Term) -> Term:
  tail, offset = _gamma_tail(a, x), (x - a) / a
  limit = where(offset == 0, 1, where(abs(offset) < 0.5, log1p(offset), log(x / a)) / offset)
  return where(a < _HUGE, where(tail.is_lower, tail.slope, -tail.slope), -limit / a)


def igamma_grad_a(a: Term, x: Term) -> Term:
  return _with_limits(a, x, _gamma_weight(a, x) * _slope_over_weight(a, x), low=0, high=0)


def random_gamma_grad(a: Term, x: Term) -> Term:
  """How a sample x of the Gamma(a) distribution moves with a, its quantile held fixed."""
  return _with_limits(a, x, -x * _slope_over_weight(a, x), low=0, high=math.inf)


def _beta_weight(a: Term, b: Term, x: Term) -> Term:
  """x^a (1 - x)^b / B(a, b), with Stirling's formula for whichever of a and b is large."""
  low, high, total = a.at_most(b), where(a < b, b, a), a + b
  remainders = functions.stirling_remainder(total) - functions.stirling_remainder(high)
  # log(Gamma(total) / Gamma(high)).
  rise = where(
    high < ASYMPTOTIC,
    functions.lgamma_of_positive(total) - functions.lgamma_of_positive(high),
    (high - 0.5) * log1p(low / high) + low * (log(total) - 1) + remainders,
  )
  one_large = exp(a * log(x) + b * log1p(-x) + rise - functions.lgamma_of_positive(low))
  exponent = _log_ratio(x * total, a) + _log_ratio((1 - x) * total, b)
  exponent = exponent + remainders - functions.stirling_remainder(low)
  both_large = exp(exponent) * sqrt(a / total * b / (2 * math.pi))
  return where(low < ASYMPTOTIC, one_large, both_large)


def betainc(a: Term, b: Term, x: Term) -> Term:
  def fraction(n: Term, p: Term, q: Term, y: Term, d: Term, c: Term, value: Term) -> _Step:
    even = n * (q - n) * y / ((p + 2 * n - 1) * (p + 2 * n))
    odd = -(p + n) * (p + q + n) * y / ((p + 2 * n) * (p + 2 * n + 1))
    for numerator in (even, odd):
      d, c = 1 / (1 + numerator * d), 1 + numerator / c
      value = value * (d * c)
    return abs(d * c - 1) > 4 * EPSILON, (p, q, y, d, c, value)

  # The continued fraction converges quickly below the mean, and I(a, b, x) = 1 - I(b, a, 1 - x).
  swap = x > (a + 1) / (a + b + 2)
  p, q, y = where(swap, b, a), where(swap, a, b), where(swap, 1 - x, x)
  valid = (a > 0) & (b > 0) & (x >= 0) & (x <= 1)
  d = where(valid, 1 / (1 - (p + q) * y / (p + 1)), math.nan)
  *_, value = iterate(fraction, p, q, y, d, x.like(1), d)
  value = (_beta_weight(a, b, x) * value / p).at_most(1)
  return where(valid, where(swap, 1 - value, value), math.nan)


def zeta(x: Term, q: Term) -> Term:
  """The sum of (q + k)^-x over k >= 0: the first terms directly, the rest by Euler-Maclaurin."""
  undefined = (x < 1) | ((q <= 0) & ~(x == floor(x))) | x.is_nan() | q.is_nan()
  pole = ((x == 1) | ((q <= 0) & (q == floor(q)))) & (x >= 1)

  def direct(n: Term, x: Term, base: Term, total: Term) -> _Step:
    return (n < 10) | (base < 10), (x, base + 1, total + base**-x)

  _, base, total = iterate(direct, x, where(undefined | pole, 1, q), x.like(0))
  power, factor, tail = base**-x, x / base, base / (x - 1) + 0.5
  for k, bernoulli in enumerate(functions.BERNOULLI, 1):
    tail = tail + factor * (bernoulli / math.factorial(2 * k))
    factor = factor * ((x + (2 * k - 1)) / base) * ((x + 2 * k) / base)
  total = total + where(power == 0, 0, power * tail)
  return where(pole & ~q.is_nan(), math.inf, where(undefined, math.nan, total))
