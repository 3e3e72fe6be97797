from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.interpreter import evaluator
from hlox.xla.passes import testing
from hlox.xla.passes.simplify import simplify

_EXPONENTS = (0, 1, 2, 3, 4, -1, -2, -3, 0.25, 0.5, 1.5, 2.5, -0.25, -0.5, -1.5, -2.5)


def _power(name, exponent, size):
  return f"""x = {name}[{size}] parameter(0); c = {name}[] constant({exponent})
    e = {name}[{size}] broadcast(c), dimensions={{}}; r = {name}[{size}] power(x, e)"""


class PowersTest(parameterized.TestCase):
  @parameterized.product(exponent=_EXPONENTS, keep_subnormals=(False, True))
  def test_is_within_4_ulps_over_the_whole_range(self, exponent, keep_subnormals):
    special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1], np.float32)
    magnitudes = np.exp2(np.random.default_rng(0).uniform(-126, 127.9, 20000)).astype(np.float32)
    x = np.concatenate([special, magnitudes, -magnitudes[:500]])
    module = testing.run(_power("f32", exponent, x.size))
    module = simplify.simplify(module, keep_subnormals=keep_subnormals)
    self.assertEmpty(testing.find(module, "power"))
    environment = evaluator.Environment(keep_subnormals=keep_subnormals)
    (got,) = evaluator.evaluate(module.entry, [x], environment)
    with np.errstate(all="ignore"):
      # An array of exponents, or NumPy would take its own short cuts.
      want = np.power(x.astype(np.float64), np.full(x.shape, float(exponent))).astype(np.float32)
    if not keep_subnormals:
      want = np.where(abs(want) < 2.0**-126, np.copysign(np.float32(0), want), want)
    testing.assert_same(got[: special.size], want[: special.size])
    np.testing.assert_array_max_ulp(got, want, 4)

  @parameterized.parameters(
    ("s8", 3, "multiply(multiply(x, x), x)"),
    ("s32", -1, "power(x, broadcast(-1))"),
    ("f16", 2, "multiply(x, x)"),
    ("f16", 3, "power(x, broadcast(3.0))"),
    ("f64", 0.3, "power(x, broadcast(0.3))"),
  )
  def test_other_types_and_exponents(self, name, exponent, expected):
    self.assertEqual(testing.simplified(_power(name, exponent, 20)), expected)


if __name__ == "__main__":
  absltest.main()
