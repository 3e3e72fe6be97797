"""The special functions, against mpmath and SciPy."""

import math

from absl.testing import absltest
from absl.testing import parameterized
import mpmath
import numpy as np
from scipy import special

from hlox.tests.client import harness
from hlox.xla.python import xla_client

ops = xla_client.ops
RANDOM = np.random.default_rng(0)
INF, NAN = math.inf, math.nan


def uniform(low, high, count=60):
  return RANDOM.uniform(low, high, count)


def spread(low, high, count=60):
  return 10 ** uniform(low, high, count)


def exact(function, *arrays):
  with mpmath.workdps(40):
    rows = zip(*(map(mpmath.mpf, x.astype(float).tolist()) for x in arrays))
    return np.array([float(function(*row)) for row in rows])


def scaled_bessel(order):
  return lambda x: mpmath.besseli(order, x) * mpmath.exp(-abs(x))


def igamma_slope(a, x):
  def tail(a):
    lower = x < a
    return mpmath.gammainc(a, *((0, x) if lower else (x,)), regularized=True) * (1 if lower else -1)

  return mpmath.diff(tail, a, h=a * 1e-12)


def sample_slope(a, x):
  return -igamma_slope(a, x) / mpmath.exp((a - 1) * mpmath.log(x) - x - mpmath.loggamma(a))


# The reference, the arguments, and the most error in f64 ULPs. In f32 the most is 1.
UNARY = {
  "Erfc": (mpmath.erfc, [uniform(-6, 26), uniform(0, 2), spread(-20, 0)], 8),
  "ErfInv": (mpmath.erfinv, [uniform(-1, 1), 1 - spread(-7, 0, 20), spread(-30, 0, 20)], 8),
  "Lgamma": (mpmath.loggamma, [uniform(0, 12), uniform(0.5, 3), spread(-30, 30)], 16),
  "Digamma": (mpmath.digamma, [uniform(0, 12), uniform(1, 2), spread(-30, 30)], 8),
  "BesselI0e": (scaled_bessel(0), [uniform(-30, 30), spread(-10, 10)], 16),
  "BesselI1e": (scaled_bessel(1), [uniform(-30, 30), spread(-10, 10)], 16),
}
A = np.concatenate([spread(-2, 1.5, 40), spread(-10, 0, 10), np.arange(1, 9), [150, 2000, 2000]])
X = np.concatenate([spread(-2, 1.5, 40), uniform(0, 3, 10), uniform(0, 9, 8), [140, 1950, 2100]])
ITERATED = {
  "Igamma": (lambda a, x: mpmath.gammainc(a, 0, x, regularized=True), {"a": A, "x": X}),
  "Igammac": (lambda a, x: mpmath.gammainc(a, x, regularized=True), {"a": A, "x": X}),
  "IgammaGradA": (igamma_slope, {"a": A[::3], "x": X[::3]}),
  "RandomGammaGrad": (sample_slope, {"a": A[::3], "x": X[::3]}),
  "RegularizedIncompleteBeta": (
    lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True),
    {"a": spread(-2, 2), "b": spread(-2, 2), "x": uniform(0, 1)},
  ),
  "Zeta": (
    mpmath.zeta,
    {"x": np.r_[1 + spread(-3, 1, 30), 2:7], "q": np.r_[spread(-2, 2, 30), uniform(-30, 0, 5)]},
  ),
}


class SpecialTest(harness.TestCase):
  @parameterized.product(name=list(UNARY), dtype=[np.float32, np.float64])
  def test_unary(self, name, dtype):
    reference, parts, ulps = UNARY[name]
    x = np.concatenate(parts).astype(dtype)
    expected = exact(reference, x).astype(dtype)
    normal = abs(expected) >= np.finfo(dtype).tiny
    for (actual,) in self.results(lambda _, a: getattr(ops, name)(a), x):
      self.assertEqual(actual.dtype, dtype)
      errors = abs(actual - expected)[normal] / np.spacing(abs(expected[normal]))
      self.assertLessEqual(errors.max(), 1 if dtype is np.float32 else ulps)

  @parameterized.product(name=list(ITERATED), dtype=[np.float32, np.float64])
  def test_iterated(self, name, dtype):
    reference, arguments = ITERATED[name]
    arrays = [x.astype(dtype) for x in arguments.values()]
    self.check(
      lambda _, *xs: getattr(ops, name)(**dict(zip(arguments, xs))),
      arrays,
      exact(reference, *arrays).astype(dtype),
      rtol=1.2e-7 if dtype is np.float32 else 3e-13,
      atol=np.finfo(dtype).tiny,
    )

  def test_negative_arguments_reflect(self):
    x = uniform(-30, 0)
    self.check(
      lambda _, a: [ops.Lgamma(a), ops.Digamma(a)],
      [x],
      [exact(lambda v: mpmath.log(abs(mpmath.gamma(v))), x), exact(mpmath.digamma, x)],
      rtol=2e-15,
      atol=4e-15,  # Both have roots here.
    )

  @parameterized.parameters(
    ("Erfc", [0, INF, -INF, NAN, 40], [1, 0, 2, NAN, 0]),
    ("ErfInv", [0, 1, -1, 1.5, NAN], [0, INF, -INF, NAN, NAN]),
    ("Lgamma", [0, -3, 1, 2, INF, -INF, NAN], [INF, INF, 0, 0, INF, INF, NAN]),
    ("Digamma", [0, -3, INF, -INF, NAN], [NAN, NAN, INF, NAN, NAN]),
    ("BesselI0e", [INF, -INF, NAN], [0, 0, NAN]),
    ("BesselI1e", [0, INF, -INF, NAN], [0, 0, 0, NAN]),
  )
  def test_special_values(self, name, x, expected):
    self.check(lambda _, a: getattr(ops, name)(a), [np.float32(x)], np.float32(expected))

  def test_limits_of_the_incomplete_functions(self):
    a, x = np.float32([[2, 2, INF, 0, -1, 2, NAN, 2, INF], [0, INF, 2, 1, 1, -1, 1, NAN, INF]])
    lower = np.float32([0, 1, 0] + [NAN] * 6)
    self.check(lambda _, *xs: [ops.Igamma(*xs), ops.Igammac(*xs)], [a, x], [lower, 1 - lower])
    a, x = np.float32([[2, 2, 20, 20, 2, 2, 0, NAN], [0, 1, 0, 1, -0.5, 1.5, 0.5, 0.5]])
    expected = np.float32([0, 1, 0, 1] + [NAN] * 4)
    self.check(lambda _, a, x: ops.RegularizedIncompleteBeta(a, a, x), [a, x], expected)
    x, q = np.float32([[1, 0.5, 2, 2.5, NAN, 2, 500], [2, 2, -3, -0.5, 1, INF, 1]])
    self.check(lambda _, *xs: ops.Zeta(*xs), [x, q], np.float32([INF, NAN, INF, NAN, NAN, 0, 1]))

  def test_huge_shape_parameters(self):
    a = np.repeat([2e7, 1e10], 5)
    x = a + np.sqrt(a) * np.tile([-3, -0.5, 0, 1, 4], 2)
    step = 1e-4 * np.sqrt(a)
    slope = (special.gammainc(a + step, x) - special.gammainc(a - step, x)) / (2 * step)
    expected = [special.gammainc(a, x), special.gammaincc(a, x)]
    self.check(lambda _, *xs: [ops.Igamma(*xs), ops.Igammac(*xs)], [a, x], expected, rtol=1e-9)
    self.check(lambda _, *xs: ops.IgammaGradA(*xs), [a, x], slope, rtol=1e-6)

  def test_half_precision_and_scalar_operands(self):
    x = np.float16([0.5, 1, 4])
    expected = special.gammainc(2, np.float64(x)).astype(np.float16)
    self.check(lambda _, a, x: ops.Igamma(a, x), [np.float16(2), x], expected)

  def test_refuses_other_types_and_shapes(self):
    with self.assertRaisesRegex(RuntimeError, r"Lgamma: needs real floating.*s32\[\]"):
      harness.build(lambda _, x: ops.Lgamma(x), np.int32(1))
    with self.assertRaisesRegex(RuntimeError, r"Zeta: operands differ.*f64\[2\] and f64\[3\]"):
      harness.build(lambda _, x, q: ops.Zeta(x, q), np.ones(2), np.ones(3))


if __name__ == "__main__":
  absltest.main()
