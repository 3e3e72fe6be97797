from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
i = s32[] parameter(0); u = u8[] parameter(1); zero = s32[] constant(0); n = s32[] constant(300)
w = s32[] convert(u)
"""


class RangesTest(parameterized.TestCase):
  @parameterized.parameters(
    (
      "t = pred[] compare(w, zero), direction=LT; s = s32[] add(w, n); r = s32[] select(t, s, w)",
      "convert(u)",
    ),
    ("r = pred[] compare(i, zero), direction=LT", "compare(i, 0)"),
    ("r = pred[] compare(w, zero), direction=GT", "compare(convert(u), 0)"),
    ("r = pred[] compare(n, w), direction=NE", "True"),
    ("r = s32[] clamp(zero, w, n)", "convert(u)"),
    ("r = s32[] remainder(w, n)", "convert(u)"),
    ("r = s32[] divide(w, n)", "0"),
    ("m = s32[] remainder(i, n); r = s32[] minimum(m, n)", "remainder(i, 300)"),
    ("m = s32[] and(i, n); r = s32[] abs(m)", "and(i, 300)"),
    (
      "s = s32[] multiply(i, i); r = pred[] compare(s, zero), direction=GE",
      "compare(multiply(i, i), 0)",
    ),
    ("a = s32[] abs(i); r = pred[] compare(a, zero), direction=GE", "compare(abs(i), 0)"),
    (
      "k = u64[999] iota(), iota_dimension=0; c = u64[] constant(32); "
      "b = u64[999] broadcast(c), dimensions={}; r = u64[999] shift-right-logical(k, b)",
      "broadcast(0)",
    ),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
