from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.library import running

_TRANSFORMS = {
  "FFT": np.fft.fftn,
  "IFFT": np.fft.ifftn,
  "RFFT": np.fft.rfftn,
  "IRFFT": np.fft.irfftn,
}
# Batch dimensions, and lengths: tiny, odd, prime, twice a prime, long, and of several dimensions.
_SIZES = (
  ((), (1,)),
  ((3,), (2,)),
  ((2, 5), (63,)),
  ((9,), (101,)),
  ((), (2 * 10007,)),
  ((2,), (3 * 2**14,)),
  ((300,), (256,)),
  ((2,), (67, 12)),
  ((), (4100, 3)),
  ((2,), (5, 1, 6)),
  ((), (6, 20, 9)),
  # Blocks of rows and of columns that fill vectors, and that leave a rest.
  ((37,), (2 * 7 * 11,)),
  ((21,), (1024,)),
  ((17,), (4096,)),
  ((19,), (45,)),
  ((35,), (3,)),
  ((35,), (6,)),
  ((), (131, 2 * 67)),
  ((2,), (40, 70)),
  ((), (16, 32, 48)),
  # Split lines, which are rows or columns.
  ((), (5 * 7 * 9 * 32,)),
  ((), (3**7,)),
  ((), (4200, 38)),
  ((), (4200, 1)),
  ((1,), (256, 2)),
)


class FftTest(parameterized.TestCase):
  @parameterized.product(kind=list(_TRANSFORMS), sizes=_SIZES, real=(np.float32, np.float64))
  def test_matches_numpy(self, kind, sizes, real):
    batch, lengths = sizes
    dims = (*batch, *lengths[:-1], lengths[-1] // 2 + 1 if kind == "IRFFT" else lengths[-1])
    x = running.random(dims, real if kind == "RFFT" else np.result_type(real, 1j))
    (got,) = running.run("fft", x, fft_type=kind, fft_length=lengths)
    exact = x.astype(np.result_type(x, np.longdouble))
    running.assert_close(got, _TRANSFORMS[kind](exact, lengths, range(-len(lengths), 0)), 8)

  @parameterized.parameters(8, 9, 67)
  def test_nan_stays_in_its_line(self, length):
    x = running.random((3, length), np.float32)
    x[1, 2] = np.nan
    (got,) = running.run("fft", x, fft_type="RFFT", fft_length=(length,))
    np.testing.assert_array_equal(np.isnan(got).any(axis=1), [False, True, False])

  @parameterized.parameters(((0, 4), (0, 3)), ((2, 0), (2, 0)))
  def test_empty_arrays(self, dims, result):
    (got,) = running.run("fft", np.zeros(dims, np.float32), fft_type="RFFT", fft_length=dims[1:])
    self.assertEqual(got.shape, result)


if __name__ == "__main__":
  absltest.main()
