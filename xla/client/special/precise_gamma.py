"""lgamma and digamma, computed with enough extra bits to round well to f64.

Both take y = |x| up to some z >= 11 by steps of one, and sum Stirling's series there. That gives
them at 1 + y, from which one more step leads to y, and Euler's reflection to -y.
"""

from collections.abc import Sequence
from fractions import Fraction
import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from hlox.xla.client.special import functions
from hlox.xla.client.special import pairs
from hlox.xla.client.special.pairs import Pair
from hlox.xla.hlo.term import floor
from hlox.xla.hlo.term import nearest
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

_STEPS = 11
# Factors from both ends make pairs: (y + k) (y + 11 - k) = y (y + 11) + k (11 - k).
_OFFSETS = [k * (_STEPS - k) for k in range(1, _STEPS // 2 + 1)]
_BERNOULLI = [Fraction(b).limit_denominator(3000) for b in functions.BERNOULLI]

# Next to a positive root the terms cancel, so a Taylor series takes over. Each starts at power 1.
_NEAR = 2.0**-15
_EULER = Fraction("0.577215664901532860606512090082402431")
_ZETAS = (math.pi**2 / 6, 1.2020569031595942, math.pi**4 / 90)
_LGAMMA_AT_ONE = (-_EULER, *(z / k * (-1) ** k for k, z in enumerate(_ZETAS, 2)))
_LGAMMA_AT_TWO = (1 - _EULER, *((z - 1) / k * (-1) ** k for k, z in enumerate(_ZETAS, 2)))
_DIGAMMA_AT_ROOT = (
  Fraction("0.967672245447621170427444761709651"),
  -0.4427631689835921,
  0.258499760955651,
  -0.16394270544240652,
)


class _Shifted(NamedTuple):
  """Gamma(z) = Gamma(1 + y) * `product`, a polynomial in u = y z if y `is_small`, and else 1."""

  is_small: Term
  z: Pair
  u: Pair
  product: Pair


def _shift(y: Term) -> _Shifted:
  is_small = y < _STEPS - 1
  z = Pair(y) + Pair(where(is_small, _STEPS, 1))
  u = Pair(y) * z
  product = functools.reduce(operator.mul, [u + offset for offset in _OFFSETS])
  return _Shifted(is_small, z, u, pairs.where(is_small, product, u.like(1)))


def _near_root(
  x: Term, root: Sequence[float], terms: Sequence[Fraction | float], elsewhere: Term
) -> Term:
  """`root` is the sum of one or two numbers."""
  distance = Pair(x - root[0]) + -root[1] if root[1:] else Pair(x - root[0])
  slope = pairs.series(distance, [Fraction(term) for term in terms], precise=1)
  return where(abs(distance.high) < _NEAR, (distance * slope).rounded(), elsewhere)


def lgamma(x: Term) -> Term:
  y, is_negative = abs(x), x < 0
  _, z, _, product = _shift(y)
  inverse = z.like(1) / z
  terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
  remainder = inverse * pairs.series(inverse * inverse, terms, precise=1)
  constant = (pairs.logarithm_of(2 * pairs.PI) - 1) / 2
  leading = (z + -0.5) * (pairs.log(z) + -1)
  # Scaling keeps the reciprocal of a tiny sine from overflowing in the product.
  reflection = z.like(2.0**-64) / pairs.sine_over_pi(Pair(abs(x - nearest(x))))
  factor = pairs.where(is_negative, reflection, Pair(y))
  size = leading + (remainder + constant) - pairs.log(product * factor, where(is_negative, 64, 0))
  value = where(is_negative, -size.rounded(), size.rounded())
  value = _near_root(x, [1], _LGAMMA_AT_ONE, _near_root(x, [2], _LGAMMA_AT_TWO, value))
  is_infinite = (x <= 0) & (x == floor(x)) | (y == math.inf) | (leading.high == math.inf)
  return where(is_infinite, math.inf, value)


def _slope_of_product(shifted: _Shifted, y: Term) -> Pair:
  """The derivative of the product by y."""
  first, *others = np.polyder(np.poly([-offset for offset in _OFFSETS])).tolist()
  by_u = functools.reduce(lambda total, c: total * shifted.u + c, others, shifted.u.like(first))
  return pairs.where(shifted.is_small, by_u * (shifted.z + Pair(y)), by_u.like(0))


def digamma(x: Term) -> Term:
  """NaN at the poles 0, -1, -2, ..."""
  y, is_negative = abs(x), x < 0
  shifted = _shift(y)
  inverse = shifted.z.like(1) / shifted.z
  square = inverse * inverse
  terms = [b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)]
  remainder = inverse.scaled(0.5) + square * pairs.series(square, terms, precise=1)
  steps = _slope_of_product(shifted, y) / shifted.product
  offset = x - nearest(x)
  cosine = pairs.sine_over_pi(Pair(-abs(offset)) + 0.5) * pairs.PI
  numerator = pairs.where(is_negative, cosine, cosine.like(1))
  denominator = pairs.where(is_negative, pairs.sine_over_pi(Pair(offset)), Pair(x))
  value = (pairs.log(shifted.z) - (remainder + steps + numerator / denominator)).rounded()
  value = _near_root(x, functions.DIGAMMA_ROOT, _DIGAMMA_AT_ROOT, value)
  return where((x <= 0) & (x == floor(x)), math.nan, where(x == math.inf, x, value))
