from absl.testing import absltest

from hlox.xla.passes import testing
from hlox.xla.passes.loops import broadcasts


class BroadcastsTest(absltest.TestCase):
  def test_carries_the_source(self):
    text = testing.loop_text(
      "b: f32[3,4], x: f32[3,4]",
      "x2 = f32[3,4] add(x, b)",
      "v = f32[3] parameter(0); x = f32[3,4] parameter(1); "
      "b = f32[3,4] broadcast(v), dimensions={0}",
      "b, x",
    )
    module = testing.run(text, broadcasts.sink_invariant_broadcasts)
    self.assertEqual(testing.body_formula(module), "add($0, 1), add($1, broadcast($2)), $2")
    self.assertEqual(testing.formula(module.entry), "broadcast(v), while(0, x, v).1")


if __name__ == "__main__":
  absltest.main()
