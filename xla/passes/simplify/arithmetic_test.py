from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[] parameter(0); y = f32[] parameter(1); i = s8[] parameter(2); j = s8[] parameter(3)
"""


class ArithmeticTest(parameterized.TestCase):
  @parameterized.parameters(
    ("c = f32[] constant(1); r = f32[] multiply(c, x)", "x"),
    ("c = f32[] constant(0); r = f32[] multiply(c, x)", "multiply(x, 0.0)"),
    ("c = f32[] constant(-0); r = f32[] add(x, c)", "x"),
    ("c = f32[] constant(0); r = f32[] add(x, c)", "add(x, 0.0)"),
    ("c = f32[] constant(0); r = f32[] subtract(x, c)", "x"),
    ("c = f32[] constant(-0); r = f32[] subtract(x, c)", "subtract(x, -0.0)"),
    ("r = f32[] subtract(x, x)", "subtract(x, x)"),
    ("r = s8[] subtract(i, i)", "0"),
    ("s = s8[] add(i, j); r = s8[] subtract(s, i)", "j"),
    ("s = f32[] add(x, y); r = f32[] subtract(s, x)", "subtract(add(x, y), x)"),
    ("c = s8[] constant(0); r = s8[] multiply(i, c)", "0"),
    ("c = s8[] constant(100); s = s8[] add(i, c); r = s8[] add(c, s)", "add(i, -56)"),
    ("c = s8[] constant(-128); r = s8[] subtract(i, c)", "add(i, -128)"),
    ("c = s8[] constant(5); s = s8[] subtract(c, i); r = s8[] add(s, c)", "subtract(10, i)"),
    ("c = f32[] constant(5); s = f32[] add(x, c); r = f32[] add(s, c)", "add(add(x, 5.0), 5.0)"),
    ("n = f32[] negate(x); r = f32[] add(n, y)", "subtract(y, x)"),
    ("n = f32[] negate(y); r = f32[] subtract(x, n)", "add(x, y)"),
    ("n = f32[] negate(x); r = f32[] negate(n)", "x"),
    ("n = f32[] negate(x); a = f32[] abs(n); r = f32[] abs(a)", "abs(x)"),
    ("c = f32[] constant(-8); r = f32[] divide(x, c)", "multiply(x, -0.125)"),
    ("c = f32[] constant(3); r = f32[] divide(x, c)", "divide(x, 3.0)"),
    (
      "c = f32[] constant(1.7014118e38); r = f32[] divide(x, c)",
      "divide(x, 1.7014118346046923e+38)",
    ),
    ("c = f32[] constant(-inf); r = f32[] maximum(c, x)", "x"),
    ("c = f32[] constant(-inf); r = f32[] minimum(x, c)", "minimum(x, -inf)"),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
