from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import transposed_products

_DOT = """x = s32[2,3,4] parameter(0); y = s32[2,4,5] parameter(1)
d = s32[2,3,5] dot(x, y), lhs_batch_dims={0}, rhs_batch_dims={0},
  lhs_contracting_dims={2}, rhs_contracting_dims={1}
t = s32[2,5,3] transpose(d), dimensions={0,2,1}
"""


class TransposedProductsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("", "dot(y, x)"),
    ("r = s32[3,2,5] transpose(d), dimensions={1,0,2}", "transpose(dot(x, y))"),
    ("r = (s32[2,3,5], s32[2,5,3]) tuple(d, t)", "dot(x, y), transpose(dot(x, y))"),
    (
      "c = s32[2,2,5] convolution(x, y), window={size=2}, dim_labels=b0f_0io->b0f; "
      "r = s32[5,2,2] transpose(c), dimensions={2,0,1}",
      "convolution(x, y)",
    ),
  )
  def test_folds_without_repeating_a_product(self, text, expected):
    module = testing.run(_DOT + text, transposed_products.fold_result_transposes)
    self.assertEqual(testing.formula(module.entry), expected)


if __name__ == "__main__":
  absltest.main()
