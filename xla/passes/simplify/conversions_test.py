from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[4] parameter(0); i = s32[4] parameter(1)
"""


class ConversionsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("r = f32[4] convert(x)", "x"),
    ("m = f64[4] convert(x); r = f32[4] convert(m)", "x"),
    ("m = bf16[4] convert(x); r = f32[4] convert(m)", "convert(convert(x))"),
    ("m = s64[4] convert(i); r = f32[4] convert(m)", "convert(i)"),
    ("m = u32[4] convert(i); r = s32[4] convert(m)", "i"),
    ("m = u32[4] convert(i); r = s64[4] convert(m)", "convert(convert(i))"),
    ("m = f64[4] convert(i); r = s8[4] convert(m)", "convert(convert(i))"),
    ("m = u32[4] bitcast-convert(x); r = f32[4] bitcast-convert(m)", "x"),
    ("r = f32[2,2] bitcast(x)", "reshape(x)"),
    ("m = u64[300] iota(), iota_dimension=0; r = u32[300] convert(m)", "iota()"),
    ("m = u64[300] iota(), iota_dimension=0; r = u8[300] convert(m)", "convert(iota())"),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
