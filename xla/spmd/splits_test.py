from absl.testing import absltest

from hlox.xla.spmd import splits
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE

# The axes of a 2 x 3 mesh.
A, B = Split(2, (0, 0, 0, 1, 1, 1)), Split(3, (0, 1, 2, 0, 1, 2))


class SplitsTest(absltest.TestCase):
  def test_a_product_comes_apart_into_its_axes(self):
    both = splits.compose(B, WHOLE, A)
    self.assertEqual(both, Split(6, (0, 2, 4, 1, 3, 5)))
    self.assertEqual((splits.major(both, 3), splits.minor(both, 2)), (B, A))
    self.assertEqual((splits.without(both, A), splits.without(both, B)), (B, A))
    self.assertIsNone(splits.without(A, B))
    self.assertTrue(splits.refines(both, B))
    self.assertFalse(splits.refines(both, A))

  def test_an_axis_cannot_cut_twice(self):
    self.assertTrue(splits.independent(A, B, WHOLE))
    self.assertFalse(splits.independent(A, A))
    self.assertFalse(splits.independent(A, splits.compose(B, A)))

  def test_groups_run_along_one_axis(self):
    self.assertEqual(splits.groups(A), ((0, 3), (1, 4), (2, 5)))
    self.assertEqual(splits.groups(B, A), ((0, 1, 2), (3, 4, 5)))
    self.assertEqual(splits.spare(6, A), B)

  def test_extend_stops_at_the_finest_allowed_split(self):
    both = splits.compose(A, B)
    self.assertEqual(splits.extend(WHOLE, both, lambda split: split.parts < 3), A)
    self.assertEqual(splits.extend(B, both, lambda _: True), B)


if __name__ == "__main__":
  absltest.main()
