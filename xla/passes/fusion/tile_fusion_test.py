import dataclasses
import functools

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import GENERIC
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import tile_fusion


def _fused(rows, columns, machine=GENERIC):
  """Subtracts the maximum of each row from it."""

  def fuse(computation):
    loops = loop_fusion.fuse_loops(computation, set(), machine)
    accept = functools.partial(tile_fusion.suits_caches, machine)
    return tile_fusion.fuse_tiles(loops, lambda _: (), accept, machine)

  array = f"f32[{rows},{columns}]"
  return testing.run(
    f"x = {array} parameter(0); low = f32[] constant(-inf); "
    f"m = f32[{rows}] reduce(x, low), dimensions={{1}}, to_apply=max; "
    f"b = {array} broadcast(m), dimensions={{0}}; r = {array} subtract(x, b)",
    testing.in_sequences(fuse),
  )


def _tile_rows(module):
  fusions = map(Fusion.of, testing.find(module, "fusion"))
  return [fusion.rows for fusion in fusions if fusion.kind == tile_fusion.KIND]


class TileFusionTest(parameterized.TestCase):
  def test_loops_that_share_rows_become_stages(self):
    self.assertEqual(
      testing.formula(_fused(128, 128).entry),
      "kCustom{kLoop{subtract(p1, broadcast(p0))}(kLoop{reduce(p0, -inf)}(p0), p0)}(x)",
    )

  @parameterized.parameters((128, 128, [128]), (7, 2048, [7]), (32, 32, []))
  def test_needs_large_arrays(self, rows, columns, expected):
    self.assertEqual(_tile_rows(_fused(rows, columns)), expected)

  @parameterized.parameters({"l1_bytes": 1 << 20}, {"l2_bytes": 512})
  def test_follows_the_caches(self, **caches):
    self.assertEmpty(_tile_rows(_fused(128, 128, dataclasses.replace(GENERIC, **caches))))

  def test_a_tile_fits_the_stack_however_large_the_cache(self):
    machine = dataclasses.replace(GENERIC, l2_bytes=1 << 30)
    self.assertEqual(tile_fusion.max_tile_bytes(machine), tile_fusion.MAX_TILE_BYTES)


if __name__ == "__main__":
  absltest.main()
