from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.expand import testing


class AccumulationTest(parameterized.TestCase):
  @parameterized.parameters(
    ("bf16", "bf16", "bf16", "f32"),
    ("f8e4m3fn", "f16", "f32", "f32"),
    ("f64", "f32", "f32", "f64"),
    ("s8", "u8", "s32", "s32"),
    ("s32", "s32", "s8", "s8"),
    ("s4", "s4", "s4", "s32"),
    ("s32", "f32", "f16", "f32"),
    ("pred", "pred", "pred", "s32"),
    ("f32", "c64", "c128", "f64"),
  )
  def test_dots_and_convolutions(self, lhs, rhs, result, accumulator):
    module = testing.check(f"""
      x = {lhs}[3,4] parameter(0); y = {rhs}[4,5] parameter(1)
      d = {result}[3,5] dot(x, y), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
      c = {result}[3,5] convolution(x, y), dim_labels=bf_io->bf
      r = ({result}[3,5], {result}[3,5]) tuple(d, c)""")
    products = pass_testing.find(module, "dot") + pass_testing.find(module, "convolution")
    self.assertEqual({product.shape.type.name for product in products}, {accumulator})

  @parameterized.parameters(
    "bf16[] reduce(x, zero), dimensions={0}", "bf16[1] reduce-window(x, zero), window={size=1024}"
  )
  def test_narrow_sums_are_made_in_f32(self, reduction):
    text = f"""
      plus {{ a = bf16[] parameter(0); b = bf16[] parameter(1); r = bf16[] add(b, a) }}
      ENTRY main {{
        x = bf16[1024] parameter(0); zero = bf16[] constant(0); r = {reduction}, to_apply=plus
      }}"""
    module = testing.check(text, [np.ones(1024, ml_dtypes.bfloat16)])
    self.assertRegex(pass_testing.formula(module.entry), r"^convert\(reduce.*\(convert\(x\)")

  @parameterized.parameters("cholesky(a), lower=true", "triangular-solve(a, a), lower=true")
  def test_narrow_triangular_ops_run_in_f32(self, call):
    a = np.array([[4, 1], [1, 3]], np.float16)
    testing.check(f"a = f16[2,2] parameter(0); r = f16[2,2] {call}", [a])


if __name__ == "__main__":
  absltest.main()
