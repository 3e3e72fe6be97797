from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.loops import hoisting


def _hoist(body):
  initial = "x = f32[40,40] parameter(0); w = f32[40] parameter(1)"
  text = testing.loop_text("x: f32[40,40], w: f32[40]", body, initial, "x")
  return testing.run(text, testing.tuned(hoisting.hoist_invariants))


class HoistingTest(parameterized.TestCase):
  def test_hoists_the_work_and_leaves_the_broadcast(self):
    module = _hoist(
      "e = f32[40] exponential(w); b = f32[40,40] broadcast(e), dimensions={0}; "
      "x2 = f32[40,40] add(x, b)"
    )
    self.assertEqual(testing.body_formula(module), "add($0, 1), add($1, broadcast($3)), $2, $3")
    self.assertEqual(testing.formula(module.entry), "while(0, x, w, exponential(w)).1")

  @parameterized.parameters(("subtract", False), ("atan2", True))
  def test_only_costly_ops_may_grow_memory(self, opcode, hoisted):
    module = _hoist(
      f"""a = f32[40,40] broadcast(w), dimensions={{0}}
      b = f32[40,40] broadcast(w), dimensions={{1}}
      c = f32[40,40] {opcode}(a, b); x2 = f32[40,40] add(x, c)"""
    )
    self.assertEqual(opcode not in testing.body_formula(module), hoisted)

  def test_a_barrier_holds_work_inside(self):
    module = _hoist(
      "v = f32[40] opt-barrier(w); e = f32[40] exponential(v); "
      "b = f32[40,40] broadcast(e), dimensions={0}; x2 = f32[40,40] add(x, b)"
    )
    self.assertIn("exponential", testing.body_formula(module))


if __name__ == "__main__":
  absltest.main()
