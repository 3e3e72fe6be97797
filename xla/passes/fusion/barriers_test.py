from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.fusion import barriers

_TEXT = "x = {0} parameter(0); a = {0} {1}; b = {0} opt-barrier(a); c = {0} add(b, x)"


class BarriersTest(parameterized.TestCase):
  @parameterized.parameters(
    ("f32[4]", "multiply(x, x)", "add(opt-barrier(reduce-precision(multiply(x, x))), x)"),
    ("f32[1000]", "multiply(x, x)", "add(opt-barrier(multiply(x, x)), x)"),  # It is stored.
    ("s32[4]", "multiply(x, x)", "add(opt-barrier(multiply(x, x)), x)"),
  )
  def test_rounds_what_stays_in_registers(self, shape, op, expected):
    module = testing.run(
      _TEXT.format(shape, op), testing.in_sequences(barriers.round_before_barriers)
    )
    self.assertEqual(testing.formula(module.entry), expected)

  def test_removes_barriers(self):
    text = _TEXT.format("f32[4]", "negate(x)")
    module = testing.run(text, testing.in_sequences(barriers.remove_barriers))
    self.assertEqual(testing.formula(module.entry), "add(negate(x), x)")


if __name__ == "__main__":
  absltest.main()
