from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.fusion import ordering


def _opcodes(text):
  module = testing.run(text, testing.in_sequences(lambda c: ordering.order(c, early_elements=0)))
  return " ".join(i.opcode for i in module.entry.instructions if i.opcode != "parameter")


class OrderingTest(parameterized.TestCase):
  def test_reads_an_array_before_it_is_updated(self):
    text = """
      x = f32[1000] parameter(0); u = f32[2] parameter(1); i = s32[] parameter(2)
      a = f32[1000] dynamic-update-slice(x, u, i); b = f32[1000] negate(x)
      t = (f32[1000], f32[1000]) tuple(a, b)"""
    self.assertEqual(_opcodes(text), "negate dynamic-update-slice tuple")

  def test_finishes_with_one_array_before_it_makes_the_next(self):
    text = """
      x = f32[1000] parameter(0); a = f32[1000] negate(x); b = f32[1000] abs(x)
      c = f32[1] slice(a), slice={[0:1]}; d = f32[1] slice(b), slice={[1:2]}
      r = f32[1] add(c, d)"""
    self.assertEqual(_opcodes(text), "negate slice abs slice add tuple")


if __name__ == "__main__":
  absltest.main()
