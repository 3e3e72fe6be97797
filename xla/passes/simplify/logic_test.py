from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
p = pred[] parameter(0); q = pred[] parameter(1); x = f32[] parameter(2); y = f32[] parameter(3)
u = u8[] parameter(4); yes = pred[] constant(true); no = pred[] constant(false)
"""


class LogicTest(parameterized.TestCase):
  @parameterized.parameters(
    ("r = pred[] and(yes, p)", "p"),
    ("r = pred[] or(p, yes)", "True"),
    ("c = u8[] constant(255); r = u8[] and(u, c)", "u"),
    ("c = u8[] constant(1); r = u8[] and(u, c)", "and(u, 1)"),
    ("c = u8[] constant(0); r = u8[] shift-left(u, c)", "u"),
    ("r = u8[] xor(u, u)", "0"),
    ("n = pred[] not(p); r = pred[] not(n)", "p"),
    ("r = pred[] compare(u, u), direction=LE", "True"),
    ("r = pred[] compare(x, x), direction=EQ", "compare(x, x)"),
    (
      "n = s32[] convert(p); c = s32[] constant(0); r = pred[] compare(n, c), direction=EQ",
      "not(p)",
    ),
    ("r = f32[] select(no, x, y)", "y"),
    ("r = f32[] select(p, x, x)", "x"),
    ("n = pred[] not(p); r = f32[] select(n, x, y)", "select(p, y, x)"),
    ("s = f32[] select(p, x, y); r = f32[] select(p, y, s)", "y"),
    ("r = pred[] select(p, q, no)", "and(p, q)"),
    ("r = pred[] select(p, yes, q)", "or(p, q)"),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
