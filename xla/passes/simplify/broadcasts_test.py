from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[3] parameter(0); y = f32[4] parameter(1); i = s32[] parameter(2)
b = f32[3,4,5] broadcast(x), dimensions={0}
"""


class BroadcastsTest(parameterized.TestCase):
  @parameterized.parameters(
    (
      "c = f32[3,1] reshape(x); d = f32[3,1] broadcast(c), dimensions={0,1}; "
      "e = f32[3] reshape(d); r = f32[3,5] broadcast(e), dimensions={0}",
      "broadcast(x)",
    ),
    ("c = f32[3,1] reshape(x); r = f32[2,3,1] broadcast(c), dimensions={1,2}", "broadcast(x)"),
    ("r = f32[1,3] broadcast(x), dimensions={1}", "reshape(x)"),
    ("r = f32[2,3,4,5] broadcast(b), dimensions={1,2,3}", "broadcast(x)"),
    ("r = f32[3,4,5] exponential(b)", "broadcast(exponential(x))"),
    (
      "c = f32[3,4,5] broadcast(y), dimensions={1}; r = f32[3,4,5] add(b, c)",
      "broadcast(add(broadcast(x), broadcast(y)))",
    ),
    ("r = f32[5,3,4] transpose(b), dimensions={2,0,1}", "broadcast(x)"),
    ("r = f32[3,4,5] reverse(b), dimensions={0,2}", "broadcast(reverse(x))"),
    ("r = f32[2,2,5] slice(b), slice={[1:3], [0:4:2], [0:5]}", "broadcast(slice(x))"),
    (
      "r = f32[2,2,2] dynamic-slice(b, i, i, i), dynamic_slice_sizes={2,2,2}",
      "broadcast(dynamic-slice(x, i))",
    ),
    ("r = f32[1,3,2,10] reshape(b)", "broadcast(x)"),
    ("r = f32[12,5] reshape(b)", "reshape(broadcast(x))"),
    ("n = s32[40] iota(), iota_dimension=0; r = s32[40,50] broadcast(n), dimensions={0}", "iota()"),
    (
      "n = s32[400,2] iota(), iota_dimension=0; r = f32[400,2] convert(n)",
      "broadcast(convert(iota()))",
    ),
    (
      "n = s32[400,2] iota(), iota_dimension=0; r = s32[2,400] transpose(n), dimensions={1,0}",
      "iota()",
    ),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
