"""A sample of what random_shardings.py checks at length."""

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.spmd import random_shardings


class RandomShardingsTest(parameterized.TestCase):
  @parameterized.parameters(*random_shardings.DEVICE_COUNTS)
  def test_results_are_those_of_the_unsharded_program(self, devices):
    collectives = 0
    for seed in range(100 * devices, 100 * devices + 12):
      platform = "cpu" if seed % 5 == 0 else "interpreter"
      difference, report = random_shardings.check(seed, platform, devices=devices)
      self.assertIsNone(difference, f"seed {seed}")
      collectives += len(report.collectives)
    self.assertGreater(collectives, 12)


if __name__ == "__main__":
  absltest.main()
