from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = s32[2,3,4] parameter(0); y = s32[3,4,5] parameter(1); v = s32[3] parameter(2)
zero = s32[] constant(0)
"""


class ProductsTest(parameterized.TestCase):
  @parameterized.parameters(
    (
      "r = s32[3,2,4] dot(x, v), lhs_batch_dims={1}, rhs_batch_dims={0}, lhs_contracting_dims={},"
      " rhs_contracting_dims={}",
      "multiply(transpose(x), broadcast(v))",
    ),
    (
      "t = s32[2,4,3] transpose(x), dimensions={0,2,1}; "
      "r = s32[2,4] dot(t, v), lhs_contracting_dims={2}, rhs_contracting_dims={0}",
      "dot(x, v)",
    ),
    (
      "t = s32[4,3,2] transpose(x), dimensions={2,1,0}; "
      "r = s32[4,2] dot(t, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
      "dot(transpose(x), v)",
    ),
    (
      "t = s32[3,4,2] transpose(x), dimensions={1,2,0}; "
      "k = s32[4,5,3] transpose(y), dimensions={1,2,0}; "
      "r = s32[2,1,5] convolution(t, k), window={size=3}, dim_labels=0fb_io0->b0f",
      "convolution(x, y)",
    ),
    (
      "k = s32[3,4,5] reverse(y), dimensions={0}; "
      "r = s32[2,3,5] convolution(x, k), window={size=3 pad=1_1}, dim_labels=b0f_0io->b0f",
      "convolution(x, y)",
    ),
    (
      "k = s32[3,4,5] reverse(y), dimensions={1}; "
      "r = s32[2,1,5] convolution(x, k), window={size=3}, dim_labels=b0f_0io->b0f",
      "convolution(x, reverse(y))",
    ),
    (
      "p = s32[2,8,4] pad(x, zero), padding=0_0x1_2_1x0_0; "
      "r = s32[2,13,5] convolution(p, y), window={size=3 pad=1_-1 lhs_dilate=2}, "
      "dim_labels=b0f_0io->b0f",
      "convolution(x, y)",
    ),
    (
      "one = s32[] constant(1); p = s32[2,5,4] pad(x, one), padding=0_0x1_1x0_0; "
      "r = s32[2,3,5] convolution(p, y), window={size=3}, dim_labels=b0f_0io->b0f",
      "convolution(pad(x, 1), y)",
    ),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
