from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.cli import check
from hlox.xla.hlo.formats import parser


def verdict(got, want):
  """Compares two results of a program that has no inputs to nudge."""
  kind = {"float32": "f32", "float64": "f64", "int32": "s32", "complex64": "c64"}[want.dtype.name]
  module = parser.parse_module(f"ENTRY e {{ ROOT x = {kind}[{len(want)}] parameter(0) }}")
  return check.compare(module, [], [got], lambda _: [want])


class CheckTest(parameterized.TestCase):
  @parameterized.parameters(
    (np.float32, [1, 2, 3], [1.00001, 2, 3], True),
    (np.float32, [1, 2, 3], [1.001, 2, 3], False),
    (np.float64, [1, 2, 3], [1 + 1e-12, 2, 3], True),
    (np.float64, [1, 2, 3], [1 + 1e-8, 2, 3], False),
    (np.float32, [1e-7, 2, 3], [-1e-7, 2, 3], True),
    (np.float32, [1e-20, 2e-20], [1e-20, 3e-20], False),
    (np.float32, [1e30, 1, 2], [1e30, 1, 3], False),
    (np.float32, [np.nan, np.inf, -np.inf], [np.nan, np.inf, -np.inf], True),
    (np.float32, [np.nan], [1], False),
    (np.float32, [1], [np.nan], False),
    (np.float32, [1], [np.inf], False),
    (np.float32, [-np.inf], [np.inf], False),
    (np.float32, [1e-9, 0], [0, 0], False),
    (np.float32, [], [], True),
    (np.complex64, [1 + 1j], [1 + 1.00001j], True),
    (np.complex64, [1 + 1j], [1 - 1j], False),
    (np.int32, [10**9], [10**9 + 1], False),
  )
  def test_tolerance(self, dtype, got, want, agrees):
    self.assertEqual(verdict(np.array(got, dtype), np.array(want, dtype)).agrees, agrees)

  def test_names_the_first_difference(self):
    self.assertEqual(
      verdict(np.int32([1, 5, 6]), np.int32([1, 2, 3])).lines,
      ["result 0 differs from the interpreter's in 2 of 3 elements; at [1] it is 5, not 2"],
    )

  def test_a_sum_that_cancels_may_differ_by_rounding_only(self):
    module = parser.parse_module("ENTRY e { ROOT x = f32[] parameter(0) }")
    half = np.random.default_rng(0).standard_normal(1000).astype(np.float32)
    x = np.concatenate([half, -half])

    def interpret(arguments):
      return [np.asarray(arguments[0].sum(dtype=np.float64), np.float32)]

    in_order = np.asarray(np.cumsum(x)[-1])
    self.assertNotEqual(in_order, 0)
    loose = check.compare(module, [x], [in_order], interpret)
    self.assertTrue(loose.agrees)
    self.assertIn("result 0 is checked loosely", loose.lines[1])
    self.assertFalse(check.compare(module, [x], [np.asarray(np.float32(0.01))], interpret).agrees)

  def test_only_results_that_pass_through_a_narrow_type_get_its_tolerance(self):
    module = parser.parse_module("""ENTRY e {
      x = f32[4] parameter(0)
      stored = bf16[4] parameter(1)
      narrow = bf16[4] convert(x)
      rounded = f32[4] convert(narrow)
      widened = f32[4] convert(stored)
      ROOT all = (f32[4], f32[4], f32[4]) tuple(x, rounded, widened)
    }""")
    epsilon = float(ml_dtypes.finfo(ml_dtypes.bfloat16).eps)
    self.assertEqual(check.result_tolerances(module), [1e-4, epsilon, 1e-4])


if __name__ == "__main__":
  absltest.main()
