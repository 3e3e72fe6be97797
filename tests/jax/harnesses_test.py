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
    got = harness_cases.run(name, "hlox")
    if not harness_cases.is_same_decomposition(name, got, want):
      self.assertIsNone(harness_cases.difference(name, got, want))

  def test_a_decomposition_may_differ_in_signs_but_not_in_order_or_length(self):
    name = next(name for name in harness_cases.all_cases() if name.startswith("eigh_"))
    values, vectors = np.linalg.eigh(np.float32([[2, 1], [1, 3]]))
    for other, agrees in ((-vectors, True), (vectors[:, ::-1], False), (vectors * 1.001, False)):
      same = harness_cases.is_same_decomposition(name, [other, values], [vectors, values])
      self.assertEqual(same, agrees)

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
