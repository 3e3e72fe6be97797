from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import ffi_attributes


class ParseTest(parameterized.TestCase):
  @parameterized.parameters(
    ("-3 : i8", np.int8(-3)),
    ("18446744073709551615 : ui64", np.uint64(2**64 - 1)),
    ("7", np.int64(7)),
    ("true", np.True_),
    ("1.000000e-01 : f32", np.float32(0.1)),
    ("-2.5", np.float64(-2.5)),
    ("0xFF800000 : f32", np.float32(-np.inf)),
    ("array<i32: 1, -2>", np.int32([1, -2])),
    ("array<f64>", np.zeros(0)),
    ("dense<[[1, 2], [3, 4]]> : tensor<2x2xui16>", np.uint16([1, 2, 3, 4])),
    ("dense<1.5> : tensor<3xf32>", np.float32([1.5] * 3)),
    ("dense<[1.0, 0x7FC00000]> : tensor<2xf32>", np.float32([1, np.nan])),
    ("dense<> : tensor<0xi64>", np.zeros(0, np.int64)),
    ("dense<[true, false]> : tensor<2xi1>", np.array([True, False])),
    ('dense<"0x01000201"> : tensor<2xi16>', np.int16([1, 258])),
    ('dense<"0x0501"> : tensor<9xi1>', np.array([1, 0, 1, 0, 0, 0, 0, 0, 1], bool)),
  )
  def test_numbers_keep_their_types(self, text, expected):
    value = ffi_attributes.parse(f"{{a = {text}}}")["a"]
    self.assertIs(type(value), type(expected))
    np.testing.assert_array_equal(value, expected, strict=True)

  def test_strings_and_dictionaries(self):
    text = r'{"a b" = "h\C3\A9 \22}\0A\\", inner = {empty = {}, x = ""}}'
    expected = {"a b": 'hé "}\n\\'.encode(), "inner": {"empty": {}, "x": b""}}
    self.assertEqual(ffi_attributes.parse(text), expected)
    self.assertEqual(ffi_attributes.parse(""), {})

  @parameterized.parameters(
    ("{a = 1 : i32", "expected ,"),
    ("{a = [1, 2]}", "must be a number"),
    ("{a = 300 : i8}", "300"),
    ("{a = 1 : index}", "the type index"),
    ("{a = dense<[1, 2]> : tensor<3xi8>}", "3 elements has 2"),
    ("{a = dense<1> : tensor<99999x99999xi8>}", "over"),
    ("{a = " * 100, "nested"),
    ("{} {}", "expected the end"),
  )
  def test_errors_name_the_cause(self, text, cause):
    with self.assertRaisesRegex(HloError, cause):
      ffi_attributes.parse(text)


if __name__ == "__main__":
  absltest.main()
