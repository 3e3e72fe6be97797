from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.passes.expand import testing


class ElementwiseTest(parameterized.TestCase):
  @parameterized.parameters(
    "a = s32[] parameter(0); x = s32[9] parameter(1);"
    "y = s32[9] negate(x); r = s32[9] clamp(a, x, y)",
    "p = pred[] parameter(0); x = f32[3] parameter(1);"
    "y = f32[3] abs(x); r = f32[3] select(p, x, y)",
    "x = f32[2,3,4] parameter(0); r = f32[3,4,5,2] broadcast(x), dimensions={3,0,1}",
    "x = f32[2,3] parameter(0); r = s32[] get-dimension-size(x), dimensions={1}",
    "x = f16[3] parameter(0); r = f16[3] real(x)",
    "x = f16[3] parameter(0); r = f16[3] imag(x)",
  )
  def test_keeps_values(self, text):
    testing.check(text)

  @parameterized.parameters(("f64", 1e-15), ("f32", 3e-7), ("bf16", 0))
  def test_logistic_is_accurate_in_both_tails(self, name, tolerance):
    x = np.array([-np.inf, -80, -3, -0.0, 0.5, 30, np.inf, np.nan], et.BY_NAME[name].dtype)
    (y,) = testing.run(f"x = {name}[8] parameter(0); r = {name}[8] logistic(x)", x)
    want = (1 / (1 + np.exp(-x.astype(float)))).astype(x.dtype)
    np.testing.assert_allclose(y.astype(float), want.astype(float), rtol=tolerance)

  @parameterized.parameters(
    ("u32[3]", "u8[3,4]"),
    ("s16[3,4]", "f64[3]"),
    ("c128[]", "c64[2]"),
    ("u16[3]", "s4[3,4]"),
    ("s4[3,8]", "s32[3]"),
    ("u4[2]", "u8[]"),
  )
  def test_bitcast_between_widths(self, source, target):
    testing.check(f"x = {source} parameter(0); r = {target} bitcast-convert(x)")

  @parameterized.product(source=("f16", "f32", "f64"), target=("s8", "s32"))
  def test_stochastic_convert(self, source, target):
    rng, dtype = np.random.default_rng(0), et.BY_NAME[source].dtype
    x = np.append(rng.normal(0, 90, 196), [np.inf, -np.inf, np.nan, -0.0]).astype(dtype)
    bits = np.frombuffer(rng.bytes(x.nbytes), f"u{x.itemsize}")
    text = f"x = {source}[200] parameter(0); b = u{source[1:]}[200] parameter(1)"
    testing.check(f"{text}; r = {target}[200] stochastic-convert(x, b)", [x, bits])


if __name__ == "__main__":
  absltest.main()
