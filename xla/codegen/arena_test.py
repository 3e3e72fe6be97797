import itertools
import random

from absl.testing import absltest

from hlox.xla.codegen import arena


class ArenaTest(absltest.TestCase):
  def test_blocks_that_live_together_never_overlap(self):
    rng = random.Random(0)
    for _ in range(100):
      firsts = [rng.randrange(30) for _ in range(40)]
      blocks = [(rng.randrange(1, 5000), first, first + rng.randrange(8)) for first in firsts]
      offsets, size = arena.pack(blocks)
      placed = list(zip(offsets, blocks, strict=True))
      for offset, block in placed:
        self.assertEqual(offset % arena.ALIGNMENT, 0)
        self.assertLessEqual(offset + block[0], size)
      for (at, one), (other_at, other) in itertools.combinations(placed, 2):
        if one[1] <= other[2] and other[1] <= one[2]:
          self.assertTrue(at + one[0] <= other_at or other_at + other[0] <= at)

  def test_a_chain_needs_two_blocks(self):
    self.assertEqual(arena.pack([(640, step, step + 1) for step in range(50)])[1], 1280)

  def test_neighbouring_gaps_are_joined(self):
    self.assertEqual(arena.pack([(64, 0, 0), (64, 0, 0), (64, 0, 2), (128, 1, 2)])[1], 192)


if __name__ == "__main__":
  absltest.main()
