from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import shape_text


class ShapeTextTest(parameterized.TestCase):
  @parameterized.parameters(
    ("f32[2, 3]", "f32[2,3]{1,0}"),
    ("(b(f32[2]{0}), u1[])", "(f32[2]{0}, u1[])"),
    ("s4[2,3]{0,1:T(8,128)E(4)}", "s4[2,3]{0,1}"),
    ("pred[]{:S(1)}", "pred[]"),
    (" ( (),(token[] , u8[0]) ) ", "((), (token[], u8[0]{0}))"),
  )
  def test_reads(self, text, expected):
    self.assertEqual(shape_text.parse_shape(text).to_text(), expected)

  @parameterized.parameters(
    ("(f32[],)", "expected a shape"),
    ("(f32[] f32[])", "expected ',' or '\\)'"),
    ("f32[] x", "unexpected 'x'"),
    ("f32[-1]", "negative dimension"),
    ("f32[<=4294967296]", "must fit an s32"),
    ("f32[2]{1}", "not a permutation"),
    ("token[2]", "has no dimensions"),
    (f"f32[{'1,' * 64}1]", "rank 65 is over the limit"),
    (f"f32[0,{1 << 62}]", "too large"),
  )
  def test_refuses(self, text, message):
    self.assertRaisesRegex(HloError, message, shape_text.parse_shape, text)


if __name__ == "__main__":
  absltest.main()
