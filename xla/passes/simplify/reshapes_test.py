from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[2,3,4] parameter(0); y = f32[1,5] parameter(1); z = f32[5] parameter(2)
"""


class ReshapesTest(parameterized.TestCase):
  @parameterized.parameters(
    ("a = f32[6,4] reshape(x); r = f32[24] reshape(a)", "reshape(x)"),
    ("a = f32[6,4] reshape(x); r = f32[2,3,4] reshape(a)", "x"),
    ("r = f32[5,1] transpose(y), dimensions={1,0}", "reshape(y)"),
    (
      "a = f32[3,4,2] transpose(x), dimensions={1,2,0}; "
      "r = f32[2,3,4] transpose(a), dimensions={2,0,1}",
      "x",
    ),
    (
      "a = f32[3,4,2] transpose(x), dimensions={1,2,0}; "
      "r = f32[4,3,2] transpose(a), dimensions={1,0,2}",
      "transpose(x)",
    ),
    (
      "a = f32[2,3,4] reverse(x), dimensions={0,1}; r = f32[2,3,4] reverse(a), dimensions={1,2}",
      "reverse(x)",
    ),
    (
      "c = f32[2,5] concatenate(y, y), dimensions={0}; r = f32[5,2] transpose(c), dimensions={1,0}",
      "concatenate(reshape(y), reshape(y))",
    ),
    ("r = f32[1,5] reverse(y), dimensions={0}", "y"),
    ("a = f32[5,1] reshape(z); b = f32[5,1] sqrt(a); r = f32[5] reshape(b)", "sqrt(z)"),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
