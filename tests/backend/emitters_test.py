"""Compares generated code with the interpreter. The build runs it for each instruction set."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.backend import cases
from hlox.tests.backend import programs
from hlox.xla.python import xla_client


def run_on_cpu(text, arrays, optimization_level):
  backend, options = xla_client.get_local_backend("cpu"), xla_client.CompileOptions()
  options.executable_build_options.debug_options.xla_backend_optimization_level = optimization_level
  executable = backend.compile(xla_client.XlaComputation.from_hlo_text(text), options)
  return xla_client.execute_with_python_values(executable, arrays, backend)


class EmittersTest(parameterized.TestCase):
  @parameterized.named_parameters((name, *case) for name, case in cases.CASES.items())
  def test_agrees_with_the_interpreter(self, function, *shapes):
    arrays = programs.inputs(*shapes)
    text = programs.text(function, arrays)
    expected = engines.run("interpreter", text, arrays)
    for level in (3, 0):
      for got, want in zip(run_on_cpu(text, arrays, level), expected, strict=True):
        self.assertIsNone(comparison.mismatch(got, want, signed_zeros=False), f"level {level}")

  @parameterized.parameters(40, 1000, 100_000)
  def test_argmax_finds_the_first_nan(self, size):
    x = np.ones(size, np.float32)
    x[[size // 3, size // 3 + 1, size - 1]] = np.nan
    (found,) = engines.run("cpu", programs.text(lambda x: x.argmax(), [x]), [x])
    self.assertEqual(found, size // 3)

  @parameterized.parameters((3, 5), (64, 300))
  def test_a_product_has_one_value_for_all_its_users(self, *dims):
    def distance_from_the_top(x):
      scaled = x * np.float32(0.3)
      return (scaled - scaled.max(-1, keepdims=True)).max(-1)

    x = np.random.default_rng(0).standard_normal(dims, np.float32) * np.float32(1e12)
    (distance,) = engines.run("cpu", programs.text(distance_from_the_top, [x]), [x])
    np.testing.assert_array_equal(distance, 0)

  @parameterized.parameters(
    ((2, 3, 2, 1_000_003), (1, 3)), ((2, 3, 1_000_000), (0, 2)), ((3, 700_001, 1, 4), (1,))
  )
  def test_a_long_sum_stays_accurate_along_any_axes(self, dims, axes):
    x = np.full(dims, 0.1, np.float32)
    (totals,) = engines.run("cpu", programs.text(lambda x: x.sum(axes), [x]), [x])
    np.testing.assert_allclose(totals, x.sum(axes, np.float64), rtol=2e-5)

  def test_a_long_running_total_stays_accurate(self):
    x = np.full(3_000_001, 0.1, np.float32)
    (totals,) = engines.run("cpu", programs.text(lambda x: x.cumsum(), [x]), [x])
    np.testing.assert_allclose(totals, x.astype(np.float64).cumsum(), rtol=2e-5)

  def test_donated_arguments_may_trade_places(self):
    arrays = programs.inputs((500,), (500,), (3,), (3,))
    text = programs.text(lambda a, b, c, d: (b, a[::-1], d, c), arrays, donate=(0, 1, 2, 3))
    self.assertIn("input_output_alias", text)
    expected = [arrays[1], arrays[0][::-1], arrays[3], arrays[2]]
    for got, want in zip(engines.run("cpu", text, arrays), expected, strict=True):
      np.testing.assert_array_equal(got, want)


if __name__ == "__main__":
  absltest.main()
