"""Long sums of every kind stay accurate. Equal terms are the worst: their errors add up."""

from absl.testing import absltest
from absl.testing import parameterized
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests import engines
from hlox.tests.backend import programs

_TERM = np.float32(0.1)
_TOLERANCE = 3e-6


def run(function, *dims):
  x = np.full(dims, _TERM)
  return engines.run("cpu", programs.text(function, [x]), [x])[0]


class AccuracyTest(parameterized.TestCase):
  @parameterized.parameters(
    ((1_000_003,), (0,)),
    ((5000,), (0,)),
    ((200_000, 3), (0,)),
    ((700, 20, 150), (0, 2)),
    ((7, 2, 7, 2, 900), (0, 2, 4)),
  )
  def test_own_reducer(self, dims, axes):
    got = run(lambda x: lax.reduce(x, np.float32(0), jnp.hypot, axes), *dims)
    np.testing.assert_allclose(got, np.prod(np.take(dims, axes)) ** 0.5 * _TERM, _TOLERANCE)

  @parameterized.parameters(((16_000, 2), 0), ((16, 4000, 64), 1), ((30_000,), 0))
  def test_sum_that_is_too_small_to_split(self, dims, axis):
    np.testing.assert_allclose(run(lambda x: x.sum(axis), *dims), dims[axis] * _TERM, _TOLERANCE)

  @parameterized.product(
    dims=[(32_000, 20), (32_000,), (2001, 33), (100_003, 2)], reverse=[False, True]
  )
  def test_running_total(self, dims, reverse):
    got = run(lambda x: lax.cumsum(x, 0, reverse), *dims)
    want = np.full(dims, float(_TERM)).cumsum(0)
    np.testing.assert_allclose(got, want[::-1] if reverse else want, _TOLERANCE)

  @parameterized.parameters(20_000, 1_000_001)
  def test_cumlogsumexp(self, size):
    want = np.log(np.arange(1, size + 1)) + _TERM
    np.testing.assert_allclose(run(lax.cumlogsumexp, size), want, _TOLERANCE)

  @parameterized.parameters(
    (lax.add, 1, (1024, 1024, 8), (512, 512, 1), (512, 512, 1)),
    (lax.add, 1, (300_000,), (100_000,), (50_001,)),
    (jnp.hypot, 0.5, (400, 400), (300, 300), (25, 25)),
  )
  def test_large_window(self, reducer, power, dims, window, strides):
    got = run(lambda x: lax.reduce_window(x, np.float32(0), reducer, window, strides), *dims)
    np.testing.assert_allclose(got, np.prod(window) ** power * _TERM, _TOLERANCE)

  def test_deep_convolution(self):
    got = run(
      lambda x: lax.conv(x, jnp.ones((16, 64, 4, 4), x.dtype), (1, 1), "VALID"), 2, 64, 9, 9
    )
    np.testing.assert_allclose(got, 1024 * _TERM, _TOLERANCE)

  def test_no_convolution_is_summed_in_f64(self):
    module = programs.optimized(
      lambda x, w: lax.conv(x, w, (1, 1), "VALID"), (1, 2, 5, 5), (2, 2, 3, 3)
    )
    self.assertNotIn("f64", {op.shape.type.name for op in module.entry.instructions})


if __name__ == "__main__":
  absltest.main()
