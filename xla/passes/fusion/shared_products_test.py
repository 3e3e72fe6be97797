from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.fusion import shared_products


class SharedProductsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("f32[4]", "r = {0} add(m, x)", "add(multiply(x, x), x)"),
    ("f32[4]", "a = {0} abs(m); r = {0} add(m, a)", "add(M, abs(M))"),
    (
      "f32[4]",
      "n = {0} negate(m); a = {0} abs(n); r = {0} add(n, a)",
      "add(negate(M), abs(negate(M)))",
    ),
    ("s32[4]", "a = {0} abs(m); r = {0} add(m, a)", "add(multiply(x, x), abs(multiply(x, x)))"),
  )
  def test_rounds_float_products_that_have_several_users(self, shape, users, expected):
    text = ("x = {0} parameter(0); m = {0} multiply(x, x); " + users).format(shape)
    module = testing.run(text, testing.in_sequences(shared_products.round_shared_products))
    self.assertEqual(
      testing.formula(module.entry), expected.replace("M", "reduce-precision(multiply(x, x))")
    )


if __name__ == "__main__":
  absltest.main()
