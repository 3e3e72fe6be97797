from absl.testing import absltest
import numpy as np

from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.expand import testing


class LayoutsTest(absltest.TestCase):
  def test_entry_takes_and_gives_physical_shapes(self):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    text = """
      p = (f32[2,3,4]{0,2,1}, f32[]) parameter(0)
      x = f32[2,3,4]{0,2,1} get-tuple-element(p), index=0
      y = f32[2,3,4]{1,0,2} negate(x); r = (f32[2,3,4]{1,0,2}) tuple(y)"""
    (y,) = testing.run(text, x.transpose(1, 2, 0), np.float32(0))
    np.testing.assert_array_equal(y, -x.transpose(2, 0, 1))

  def test_bitcasts_keep_the_order_in_memory(self):
    module = testing.check("""
      fused { a = f32[2,3,4]{0,2,1} parameter(0); b = f32[6,4]{0,1} bitcast(a) }
      ENTRY main {
        x = f32[2,3,4] parameter(0); y = f32[2,3,4]{0,2,1} copy(x)
        z = f32[6,4]{0,1} fusion(y), kind=kLoop, calls=fused
        w = u8[4,3,8]{1,2,0} bitcast(z); r = u8[4,3,8] copy(w)
      }""")
    self.assertLen(pass_testing.find(module, "bitcast"), 1)

  def test_constrained_custom_calls_see_memory(self):
    module = testing.expanded("""
      x = f32[2,3] parameter(0)
      y = f32[4,5]{0,1} custom-call(x), custom_call_target="f",
        operand_layout_constraints={f32[2,3]{0,1}}
      r = f32[4,5] copy(y)""")
    (call,) = pass_testing.find(module, "custom-call")
    self.assertEqual((call.operands[0].shape.dims, call.shape.dims), ((3, 2), (5, 4)))
    self.assertEqual(pass_testing.formula(module.entry), "transpose(custom-call(transpose(x)))")

  def test_built_in_custom_calls_see_values(self):
    testing.check("""
      x = f32[3,2] parameter(0)
      y = (f32[3,2]{0,1}, f32[2]) custom-call(x), custom_call_target="Qr",
        operand_layout_constraints={f32[3,2]{0,1}}
      r = (f32[3,2], f32[2]) copy(y)""")

  def test_feeds_carry_values(self):
    module = testing.expanded("""
      t = token[] after-all(); in = (f32[2,3]{0,1}, token[]) infeed(t)
      x = f32[2,3] get-tuple-element(in), index=0
      out = token[] outfeed(x, t), outfeed_shape=f32[2,3]{0,1}""")
    (infeed,), (outfeed,) = (pass_testing.find(module, op) for op in ("infeed", "outfeed"))
    self.assertEqual(infeed.shape.elements[0].to_text(), "f32[2,3]{1,0}")
    self.assertEqual(outfeed.attrs["outfeed_shape"].to_text(), "f32[2,3]{1,0}")


if __name__ == "__main__":
  absltest.main()
