"""The ops whose results are not fixed by their operands: random numbers and feeds."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from scipy import stats

from hlox.tests import engines
from hlox.tests.ops import harness
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client

_COUNT = 20_000
# The generators may be seeded from the system, so a right one must practically never fail.
_LEAST_P_VALUE = 1e-9


def _draw_twice(engine, distribution, element_type, a, b):
  shape = f"{element_type}[{_COUNT}]"
  text = f"""HloModule draw
  ENTRY main {{
    a = {element_type}[] parameter(0)
    b = {element_type}[] parameter(1)
    first = {shape} rng(a, b), distribution=rng_{distribution}
    second = {shape} rng(a, b), distribution=rng_{distribution}
    ROOT both = ({shape}, {shape}) tuple(first, second)
  }}"""
  results = engines.run(engine, text, [harness.cast(x, element_type) for x in (a, b)])
  return [harness.wide(x) for x in results]


class EffectsTest(parameterized.TestCase):
  @parameterized.product(engine=engines.BACK_ENDS, element_type=(et.F32, et.F64))
  def test_floats_follow_their_distribution(self, engine, element_type):
    for name, reference in (("uniform", stats.uniform(-1, 4)), ("normal", stats.norm(-1, 3))):
      first, second = _draw_twice(engine, name, element_type, -1, 3)
      self.assertGreater(stats.kstest(first, reference.cdf).pvalue, _LEAST_P_VALUE)
      self.assertGreater(stats.pearsonr(first, second).pvalue, _LEAST_P_VALUE)

  @parameterized.product(engine=engines.BACK_ENDS, element_type=(et.F16, et.BF16))
  def test_rounding_does_not_reach_the_limit(self, engine, element_type):
    values, _ = _draw_twice(engine, "uniform", element_type, 1, 2)
    self.assertEqual(values.min(), 1)
    self.assertLess(values.max(), 2)

  @parameterized.product(engine=engines.BACK_ENDS, element_type=(et.S8, et.S32, et.S64))
  def test_integers_are_equally_likely(self, engine, element_type):
    values, _ = _draw_twice(engine, "uniform", element_type, -100, 100)
    numbers, counts = np.unique(values, return_counts=True)
    np.testing.assert_array_equal(numbers, np.arange(-100, 100))
    self.assertGreater(stats.chisquare(counts).pvalue, _LEAST_P_VALUE)

  @parameterized.parameters(*engines.BACK_ENDS)
  def test_the_generator_state_changes(self, engine):
    text = """HloModule state
    ENTRY main {
      first = u64[2] rng-get-and-update-state(), delta=1000
      second = u64[2] rng-get-and-update-state(), delta=1
      ROOT difference = u64[2] subtract(second, first)
    }"""
    self.assertTrue(engines.run(engine, text, [])[0].any())

  @parameterized.parameters(*engines.BACK_ENDS)
  def test_feeds(self, engine):
    text = """HloModule feeds
    ENTRY main {
      start = token[] after-all()
      fed = (f32[3], token[]) infeed(start)
      x = f32[3] get-tuple-element(fed), index=0
      received = token[] get-tuple-element(fed), index=1
      square = f32[3] multiply(x, x)
      sent = token[] outfeed(square, received), outfeed_shape=f32[3]
      ROOT result = f32[3] negate(x)
    }"""
    device = xla_client.get_local_backend(engine).local_devices()[0]
    device.transfer_to_infeed(np.array([1, 2, 3], np.float32))
    np.testing.assert_array_equal(engines.run(engine, text, [])[0], [-1, -2, -3])
    np.testing.assert_array_equal(
      device.transfer_from_outfeed(xla_client.Shape("f32[3]{0}")), [1, 4, 9]
    )


if __name__ == "__main__":
  absltest.main()
