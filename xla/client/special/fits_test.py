from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.client.special import fits
from hlox.xla.client.special import tables


class FitsTest(parameterized.TestCase):
  @parameterized.parameters(*fits.FITS)
  def test_the_table_is_what_the_fit_gives(self, name):
    self.assertEqual(getattr(tables, name), fits.fit(fits.FITS[name][1]))


if __name__ == "__main__":
  absltest.main()
