from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[4,6] parameter(0); y = f32[4,1] parameter(1)
zero = f32[] constant(0); low = f32[] constant(-inf); b = f32[4,6,5] broadcast(x), dimensions={0,1}
"""


class ReductionsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("r = f32[4] reduce(y, low), dimensions={1}, to_apply=max", "reshape(y)"),
    ("r = f32[4] reduce(y, zero), dimensions={1}, to_apply=sum", "add(reshape(y), broadcast(0.0))"),
    (
      "s = f32[6] reduce(x, zero), dimensions={0}, to_apply=sum; t = f32[1,6] reshape(s); "
      "r = f32[6] reduce(t, zero), dimensions={0}, to_apply=sum",
      "reduce(x, 0.0)",
    ),
    (
      "t = f32[1,4,6] reshape(x); r = f32[4] reduce(t, zero), dimensions={0,2}, to_apply=sum",
      "reduce(x, 0.0)",
    ),
    (
      "t = f32[6,4] transpose(x), dimensions={1,0}; "
      "r = f32[6] reduce(t, zero), dimensions={1}, to_apply=sum",
      "reduce(x, 0.0)",
    ),
    ("r = f32[6,5] reduce(b, zero), dimensions={0}, to_apply=sum", "broadcast(reduce(x, 0.0))"),
    ("r = f32[4,6] reduce(b, low), dimensions={2}, to_apply=max", "x"),
    (
      "r = f32[4,6] reduce(b, zero), dimensions={2}, to_apply=sum",
      "add(multiply(x, broadcast(5.0)), broadcast(0.0))",
    ),
    ("r = f32[2,6] reduce-window(x, low), window={size=1x1 stride=2x1}, to_apply=max", "slice(x)"),
    (
      "r = f32[4,1] reduce-window(x, zero), window={size=1x6}, to_apply=sum",
      "reshape(reduce(x, 0.0))",
    ),
    (
      "r = f32[4,5] reduce-window(x, zero), window={size=1x2}, to_apply=sum",
      "reduce-window(x, 0.0)",
    ),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)

  def test_sort_of_single_elements(self):
    text = """
      less { a = s32[] parameter(0); b = s32[] parameter(1)
        r = pred[] compare(a, b), direction=LT }
      ENTRY main { x = s32[4,1] parameter(0)
        r = s32[4,1] sort(x), dimensions={1}, to_apply=less }"""
    self.assertEqual(testing.simplified(text), "x")


if __name__ == "__main__":
  absltest.main()
