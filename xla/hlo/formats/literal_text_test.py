from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import literal_text
from hlox.xla.hlo.formats.shape_text import parse_shape


def parse(shape, text):
  return literal_text.parse_literal(text, parse_shape(shape))


class LiteralTextTest(parameterized.TestCase):
  @parameterized.named_parameters((t.name, t) for t in et.ARRAY_TYPES)
  def test_every_bit_survives(self, element_type):
    data = np.random.default_rng(0).integers(0, 256, 4096 * element_type.bytes, np.uint8)
    if element_type is et.PRED or element_type.bits < 8:
      data &= 1 if element_type is et.PRED else element_type.mask
    values = data.view(element_type.dtype).reshape(2, 8, -1)
    shape = shapes.array(element_type, values.shape)
    parsed = literal_text.parse_literal(literal_text.print_literal(values), shape)
    self.assertEqual((parsed.dtype, parsed.shape), (values.dtype, values.shape))
    self.assertEqual(parsed.tobytes(), values.tobytes())

  @parameterized.parameters(
    ("f32[4]", "{0.1, -0.0, 1e+30, 3}"),
    ("f32[4]", "{inf, -nan, nan(0x1), -nan(0x7fffff)}"),
    ("f64[]", "0.30000000000000004"),
    ("pred[]", "true"),
    ("s32[2,1]", "{ {1}, {-2} }"),
    ("u8[2,0]", "{ {}, {} }"),
    ("c64[2]", "{(1, nan(0x2)), (-inf, 0)}"),
    ("(c64[], (pred[2], ()))", "( (1, 2), ( {0, 1}, (  ) ) )"),
  )
  def test_prints_what_it_read(self, shape, text):
    self.assertEqual(literal_text.print_literal(parse(shape, text)), text)

  def test_values(self):
    bits = parse("f32[3]", "{-0, nan(0x1), 1.5e0}").view("u4")
    self.assertEqual(bits.tolist(), [0x80000000, 0x7F800001, 0x3FC00000])
    self.assertEqual(parse("pred[2]", "{true,0}").tolist(), [True, False])
    self.assertEqual(parse("s8[2]", "s8[2] {1, 2}").tolist(), [1, 2])
    self.assertFalse(parse("f32[]", "1").flags.writeable)

  @parameterized.parameters(
    ("f32[3]", "{1, 2}", "needs 3 numbers, but the value has 2"),
    ("f32[1000000,1000000]", "{1}", "needs 1000000000000 numbers"),
    ("f32[2,2]", "{{1, 2, 3}, {4}}", "braces"),
    ("f32[]", "{1}", "braces"),
    ("f32[0]", "{1}", "is empty"),
    ("f32[]", "one", "'one' is not a value of type f32"),
    ("f32[]", "1e39", "'1e39' is out of range for f32"),
    ("f32[]", "nan(0x800000)", "not a NaN payload"),
    ("s32[]", "1.5", "not a value of type s32"),
    ("u8[2]", "{1, 256}", "'256' is out of range for u8"),
    ("s4[]", "-9", "out of range"),
    ("pred[]", "2", "not a value of type pred"),
    ("(f32[], f32[])", "(1)", "has 2 elements, but the value has 1"),
    ("token[]", "0", "cannot be a token"),
  )
  def test_errors(self, shape, text, message):
    self.assertRaisesRegex(HloError, message, parse, shape, text)


if __name__ == "__main__":
  absltest.main()
