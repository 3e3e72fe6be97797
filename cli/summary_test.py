from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.cli import summary


class SummaryTest(parameterized.TestCase):
  @parameterized.parameters(
    (np.float32, 0.1, "0.1"),
    (np.bool_, [[True], [False]], "[[true], [false]]"),
    (np.bool_, [True] * 3 + [False] * 7, "3 of 10 true"),
    (np.uint64, [2**64 - 1], "[18446744073709551615]"),
    (ml_dtypes.int4, range(-8, 8), "min -8, max 7, mean -0.5"),
    (ml_dtypes.bfloat16, [1] * 999 + [np.nan], "min 1, max 1, mean 1, 1 NaN"),
    (np.float64, [np.inf] * 9, "9 infinite"),
    (np.complex64, [3 + 4j] * 9, "magnitude min 5, max 5, mean 5"),
    (np.float32, [], "empty"),
  )
  def test_values(self, dtype, values, text):
    self.assertEqual(summary.values(np.array(values, dtype)), text)

  @parameterized.parameters(
    (2.5e-6, "2.5 us"), (0.0009999, "1 ms"), (0.01234, "12.3 ms"), (0.9999, "1.00 s")
  )
  def test_duration(self, seconds, text):
    self.assertEqual(summary.duration(seconds), text)


if __name__ == "__main__":
  absltest.main()
