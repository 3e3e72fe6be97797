"""Checks the simulator's reading of PTX against NVIDIA's compiler, where that is installed."""

import functools
import os
import pathlib
import shutil
import subprocess

from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np
import scipy.special

from hlox.tests.gpu.simulator import testing

_NVCC = shutil.which("nvcc", path=f"/usr/local/cuda/bin:{os.environ.get('PATH', '')}")
_RANDOM = np.random.default_rng(0)


@functools.cache
def _ptx():
  source = pathlib.Path(__file__).with_name("cross_check.cu")
  output = pathlib.Path(absltest.get_default_test_tmpdir(), "cross_check.ptx")
  output.parent.mkdir(exist_ok=True)
  subprocess.run([_NVCC, "-arch=sm_90", "-ptx", source, "-o", output], check=True)
  return output.read_text()


def _run(kernel, grid, block, values, shape):
  d = testing.Driver()
  return d.run(d.load(_ptx()), kernel, grid, block, values, np.zeros(shape, values.dtype))[1]


@absltest.skipUnless(_NVCC, "needs nvcc")
class NvccTest(parameterized.TestCase):
  @parameterized.parameters(("singles", np.float32), ("doubles", np.float64))
  def test_math_library(self, kernel, dtype):
    values = (_RANDOM.standard_normal(600) * 3).astype(dtype)
    x = values.astype(np.float64)
    m, far = np.abs(x), (values * dtype(1e12)).astype(np.float64)
    expected = [np.sin(x), np.cos(far), np.tan(x), np.exp(x), np.log(m), m**x]
    expected += [scipy.special.erf(x), np.tanh(x), np.cbrt(x), np.arctan2(x, 3), np.rint(x)]
    expected += [np.fmod(x, dtype(0.3)), 1 / x, m**-0.5, np.log1p(m)]
    expected += [scipy.special.gammaln((np.abs(values) + 3).astype(np.float64))]
    actual = _run(kernel, [6], [100], values, (600, 16))
    # The CUDA programming guide bounds these functions' errors by 6 ulps or less.
    np.testing.assert_array_max_ulp(actual, np.stack(expected, 1).astype(dtype), 6)

  def test_integers(self):
    values = _RANDOM.integers(-(2**61), 2**61, (64, 2))
    values[:, 1] = values[:, 1] >> np.arange(64) % 60 | 1
    for (a, b), row in zip(
      values.tolist(), _run("integers", [1], [64], values, (64, 8)), strict=True
    ):
      u, sign = a % 2**64, 1 if a > 0 else -1
      expected = [abs(a) // abs(b) * (sign if b > 0 else -sign), abs(a) % 1000003 * sign]
      expected += [a * b >> 64, u.bit_count(), 64 - (b % 2**64).bit_length(), u << 13 | u >> 51]
      expected += [((a + 2**15) % 2**16 - 2**15) * ((b + 128) % 256 - 128), a * b * 3 >> 70]
      self.assertEqual(row.view(np.uint64).tolist(), [x % 2**64 for x in expected])

  def test_halves(self):
    x = _RANDOM.standard_normal(64).astype(np.float32)
    square, brain = x.astype(np.float16) ** 2, x.astype(ml_dtypes.bfloat16)
    expected = [square.astype(np.float32), (brain + np.ones_like(brain)).astype(np.float32)]
    np.testing.assert_array_equal(_run("halves", [1], [64], x, (64, 2)).T, expected)

  def test_shared_memory(self):
    x = np.arange(32 * 48, dtype=np.int32).reshape(32, 48)
    np.testing.assert_array_equal(_run("transpose", [3, 2], [16, 16], x, (48, 32)), x.T)

  def test_shuffles_and_atomics(self):
    x = _RANDOM.integers(-99, 99, 1024, np.int32)
    self.assertEqual(_run("sum", [4], [64], x, 1), x.sum())

  def test_divergent_calls(self):
    steps = _run("collatz", [1], [40], np.arange(1, 41, dtype=np.int32), 40)
    self.assertEqual(steps[[0, 1, 2, 6, 26]].tolist(), [0, 1, 7, 16, 111])


if __name__ == "__main__":
  absltest.main()
