"""Special functions of one argument, as formulas in f64."""

import math

from hlox.xla.client.special import tables
from hlox.xla.client.special.expression import chebyshev
from hlox.xla.client.special.expression import polynomial
from hlox.xla.hlo.term import erf
from hlox.xla.hlo.term import exp
from hlox.xla.hlo.term import floor
from hlox.xla.hlo.term import log
from hlox.xla.hlo.term import log1p
from hlox.xla.hlo.term import nearest
from hlox.xla.hlo.term import sign
from hlox.xla.hlo.term import sin
from hlox.xla.hlo.term import sqrt
from hlox.xla.hlo.term import tan
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

# B_2, B_4, ...
BERNOULLI = (
  *(1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510),
  *(43867 / 798, -174611 / 330, 854513 / 138, -236364091 / 2730),
)
ASYMPTOTIC = 10  # From here on, eight terms of the series for lgamma and digamma are exact in f64.
DIGAMMA_ROOT = (1.4616321449683622, 9.549995429965697e-17)  # As the sum of two f64s.


def erfc(x: Term) -> Term:
  size = abs(x).at_most(28)  # The result is 0 in f64 from about 27.3.
  # exp(-x^2) magnifies an error in x^2, so square a part of x that is short enough to be exact.
  head = floor(size * 2**20) * 2**-20
  gaussian = exp(-(head * head)) * exp((head - size) * (head + size))
  tail = chebyshev((size - 4) / (size + 4), tables.ERFC) / (1 + 2 * size) * gaussian
  return where(size < 0.5, 1 - erf(x), where(x < 0, 2 - tail, tail))


def erf_inv(y: Term) -> Term:
  size = abs(y)
  # Winitzki's closed form is within 0.2%, and each step of Halley's method triples the digits.
  w = -(log1p(-size) + log1p(size))
  b = 2 / (math.pi * 0.147) - w * 0.5
  x = sqrt(abs(w / 0.147 / (sqrt(b * b + w / 0.147) + b)))
  for _ in range(3):
    excess = where(size < 0.5, erf(x) - size, (1 - size) - erfc(x))
    newton = excess * exp(x * x) * (math.sqrt(math.pi) / 2)
    x = x - newton / (1 + x * newton)
  return sign(y) * where(size == 1, math.inf, x)


def bessel_i0e(x: Term) -> Term:
  size = abs(x)
  return chebyshev(_bessel_argument(size), tables.I0E) / sqrt(size + 2)


def bessel_i1e(x: Term) -> Term:
  size = abs(x)
  ratio = where(size > 1e20, sign(x), x / (size + 2))
  return chebyshev(_bessel_argument(size), tables.I1E) / sqrt(size + 2) * ratio


def _bessel_argument(size: Term) -> Term:
  size = size.at_most(1e20)
  return (size - 12) / (size + 12)


def stirling_remainder(x: Term) -> Term:
  """lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), for x >= ASYMPTOTIC."""
  terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(BERNOULLI[:8], 1)]
  return polynomial(1 / (x * x), terms) / x


def lgamma_near_two(z: Term) -> Term:
  """lgamma(2 + z) for |z| <= 1/2, to full relative precision."""
  return z * chebyshev(z + z, tables.LGAMMA)


def lgamma_of_positive(x: Term) -> Term:
  n = nearest(x)
  z = x - n
  # Gamma(x) / Gamma(2 + z) is a product of steps of one, or for x < 1.5 the inverse of one.
  product = where(n == 0, z, 1)
  for k in range(2, ASYMPTOTIC):
    product = where(n > k, product * (z + k), product)
  small = lgamma_near_two(z) + where(n < 2, -log1p(z) - log(product), log(product))
  large = (x - 0.5) * (log(x) - 1) + ((math.log(2 * math.pi) - 1) / 2 + stirling_remainder(x))
  return where(x < ASYMPTOTIC, small, large)


def lgamma(x: Term) -> Term:
  size = abs(x)
  direct = lgamma_of_positive(size)
  reflected = log(math.pi / abs(sin(math.pi * (x - nearest(x))))) - log(size) - direct
  pole = (x <= 0) & (x == floor(x))
  return where(pole, math.inf, where(x < 0, reflected, direct))


def digamma_of_positive(x: Term) -> Term:
  n = floor(x)
  z = x - n  # digamma(1 + z) is tabulated, and digamma(x + 1) = digamma(x) + 1 / x.
  from_root = z - (DIGAMMA_ROOT[0] - 1) - DIGAMMA_ROOT[1]
  small = from_root * chebyshev(2 * z - 1, tables.DIGAMMA) - where(n < 1, 1 / x, 0)
  for k in range(1, ASYMPTOTIC - 1):
    small = small + where(n > k, 1 / (z + k), 0)
  terms = [b / (2 * k) for k, b in enumerate(BERNOULLI[:8], 1)]
  large = log(x) - (0.5 + polynomial(1 / (x * x), terms) / x) / x
  return where(x < ASYMPTOTIC, small, large)


def digamma(x: Term) -> Term:
  """NaN at the poles 0, -1, -2, ..., as in XLA."""
  direct = digamma_of_positive(where(x < 0, 1 - x, x))
  reflected = direct - math.pi / tan(math.pi * (x - nearest(x)))
  pole = (x <= 0) & (x == floor(x))
  return where(pole, math.nan, where(x < 0, reflected, direct))
