from absl.testing import absltest

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import simplify


class SimplifyTest(absltest.TestCase):
  def test_merges_equal_instructions_in_either_order(self):
    module = testing.run(
      """x = f32[4] parameter(0); y = f32[4] parameter(1)
      a = f32[4] multiply(x, y); b = f32[4] multiply(y, x); r = f32[4] subtract(a, b)""",
      simplify.simplify,
    )
    self.assertLen(testing.find(module, "multiply"), 1)

  def test_keeps_zeros_of_different_signs_apart(self):
    text = "a = f32[] constant(0); b = f32[] constant(-0); r = (f32[], f32[]) tuple(a, b)"
    self.assertEqual(testing.simplified(text), "0.0, -0.0")

  def test_never_merges_fresh_buffers(self):
    call = 'f32[4] custom-call(), custom_call_target="AllocateBuffer"'
    text = f"a = {call}; b = {call}; r = (f32[4], f32[4]) tuple(a, b)"
    self.assertLen(testing.find(testing.run(text, simplify.simplify), "custom-call"), 2)

  def test_does_not_look_through_barriers(self):
    text = "c = f32[] constant(2); b = f32[] opt-barrier(c); r = f32[] add(b, b)"
    self.assertEqual(testing.simplified(text), "add(opt-barrier(2.0), opt-barrier(2.0))")

  def test_replacements_inherit_metadata(self):
    text = """x = f32[] parameter(0); c = f32[] constant(3)
      r = f32[] power(x, c), metadata={op_name="cube"}"""
    products = testing.find(testing.run(text, simplify.simplify), "multiply")
    self.assertEqual([product.metadata.op_name for product in products], ["cube", "cube"])

  def test_constants_and_counter_ranges_reach_a_body(self):
    text = testing.loop_text(
      "n: s32[], total: s32[]",
      """zero = s32[] constant(0); below = pred[] compare(i, zero), direction=LT
      wrapped = s32[] add(i, n); k = s32[] select(below, wrapped, i)
      scaled = s32[] multiply(k, n); total2 = s32[] add(total, scaled)""",
      "n = s32[] constant(20); total = s32[] parameter(0)",
      "n, total",
    )
    module = testing.run(text, simplify.simplify)
    self.assertEqual(testing.body_formula(module), "add($0, 1), 20, add($2, multiply($0, 20))")
    self.assertEqual(testing.formula(module.entry), "20, while(0, 20, total).2")

  def test_a_reducer_loses_its_detour_through_an_array(self):
    module = testing.run(
      """detour {
        a = f32[] parameter(0); b = f32[] parameter(1)
        c = f32[1] reshape(b); d = f32[] reshape(c); r = f32[] add(a, d)
      }
      ENTRY main {
        x = f32[5] parameter(0); z = f32[] constant(0)
        r = f32[] reduce(x, z), dimensions={0}, to_apply=detour
      }""",
      simplify.simplify_scalar_computations,
    )
    self.assertEqual(testing.formula(module.computations()[0]), "add(a, b)")


if __name__ == "__main__":
  absltest.main()
