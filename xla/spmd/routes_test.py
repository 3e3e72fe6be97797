from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.spmd import routes
from hlox.xla.spmd import splits
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE

A, B = Split(2, (0, 0, 1, 1)), Split(2, (0, 1, 0, 1))
AB, BA = splits.compose(A, B), splits.compose(B, A)
BYTES = 64 * 64 * 4


class RoutesTest(parameterized.TestCase):
  @parameterized.parameters(
    (State((A, B)), (A, B), "", 0),
    (State((WHOLE, WHOLE)), (A, B), "slice slice", 0),
    (State((A, WHOLE)), (AB, WHOLE), "slice", 0),
    (State((AB, WHOLE)), (WHOLE, WHOLE), "all-gather", 3 / 4),
    (State((A, B)), (WHOLE, WHOLE), "all-gather", 3 / 4),
    (State((AB, WHOLE)), (A, WHOLE), "all-gather", 1 / 4),
    (State((AB, WHOLE)), (WHOLE, AB), "all-to-all", 3 / 16),
    (State((AB, WHOLE)), (A, B), "all-to-all", 1 / 8),
    (State((AB, WHOLE)), (BA, WHOLE), "collective-permute", 1 / 4),
    (State((A, B)), (B, A), "collective-permute", 1 / 4),
    (State((A, WHOLE)), (B, A), "slice collective-permute", 1 / 4),
    (State((WHOLE, WHOLE), AB), (WHOLE, WHOLE), "all-reduce", 3 / 2),
    (State((WHOLE, WHOLE), AB), (AB, WHOLE), "reduce-scatter", 3 / 4),
    (State((WHOLE, WHOLE), A), (WHOLE, B), "slice all-reduce", 1 / 2),
  )
  def test_cheapest(self, start, target, kinds, share):
    """`share` is how much of the whole array a device receives."""
    route = routes.find(start, target, (64, 64), 4, WHOLE)
    self.assertEqual([step.kind for step in route.steps], kinds.split())
    collectives = sum(step.kind != "slice" for step in route.steps)
    self.assertEqual(route.cost, share * BYTES + collectives * routes.LATENCY)

  def test_padding_may_keep_shards_from_nesting(self):
    """Of 6 rows, halves have 3 and quarters 2, so a half is not two quarters."""
    route = routes.find(State((AB,)), (A,), (6,), 4, WHOLE)
    self.assertEqual([step.state.tiling for step in route.steps], [(WHOLE,), (A,)])


if __name__ == "__main__":
  absltest.main()
