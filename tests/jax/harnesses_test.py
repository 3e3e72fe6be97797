"""A seeded sample of JAX's primitive harnesses. harnesses.py runs them all."""

import random

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.jax import both
from hlox.tests.jax import harness_cases

del both  # It starts hlox.

_SAMPLE = random.Random(0).sample(sorted(harness_cases.all_cases()), 150)


class HarnessesTest(parameterized.TestCase):
  @parameterized.parameters(*_SAMPLE)
  def test_agrees_with_the_cpu(self, name):
    try:
      want = harness_cases.run(name, "cpu")
    except Exception as error:
      self.skipTest(f"it fails on the CPU back end: {error}")
    self.assertIsNone(harness_cases.difference(name, harness_cases.run(name, "hlox"), want))

  def test_the_comparison_sees_small_errors(self):
    name = next(name for name in harness_cases.all_cases() if name.startswith("sin_"))
    want = np.float32([1e-3, 1000, np.nan, np.inf])
    self.assertIsNone(harness_cases.difference(name, [want.copy()], [want]))
    for index, wrong in enumerate((1.00001e-3, 1000.01, 0, -np.inf)):
      got = want.copy()
      got[index] = wrong
      self.assertIn(f"at ({index},)", harness_cases.difference(name, [got], [want]))


if __name__ == "__main__":
  absltest.main()
