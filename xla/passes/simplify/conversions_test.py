import functools
import itertools
import types

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter.environment import Environment
from hlox.xla.passes import testing
from hlox.xla.passes.simplify import conversions

_GIVEN = """
x = f32[4] parameter(0); i = s32[4] parameter(1)
"""


def _edge_values(element_type):
  if element_type is et.PRED or element_type.is_integer:
    low, high = element_type.integer_range
    return np.array([low, low // 3, 0, high // 3, high]).astype(element_type.dtype)
  info = element_type.finfo
  values = [0.0, -0.0, 1.0, -1.5, 1 + info.eps, info.smallest_normal, info.max, -np.inf, np.nan]
  return np.array(values, np.float64).astype(element_type.dtype)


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

  @np.errstate(all="ignore")
  def test_a_conversion_that_is_skipped_changes_no_value(self):
    context = types.SimpleNamespace(environment=Environment())
    convert = functools.partial(numerics.convert, context)
    real = [each for each in et.ARRAY_TYPES if not each.is_complex]
    for source, middle, target in itertools.product(real, repeat=3):
      if conversions._can_skip(source, middle, target):
        x = _edge_values(source)
        direct, in_two_steps = convert(x, target), convert(convert(x, middle), target)
        self.assertEqual(
          repr(direct.tolist()), repr(in_two_steps.tolist()), f"{source} to {middle} to {target}"
        )


if __name__ == "__main__":
  absltest.main()
