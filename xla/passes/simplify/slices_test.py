from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[8] parameter(0); y = f32[4] parameter(1); v = f32[] parameter(2)
c = f32[20] concatenate(x, y, x), dimensions={0}; p = f32[11] pad(y, v), padding=2_2_1
k = s32[] constant(9); u = f32[8] dynamic-update-slice(x, y, k)
"""


class SlicesTest(parameterized.TestCase):
  @parameterized.parameters(
    ("a = f32[4] slice(x), slice={[1:8:2]}; r = f32[2] slice(a), slice={[1:4:2]}", "slice(x)"),
    (
      "a = f32[6] slice(x), slice={[1:7]}; b = f32[1,6] reshape(a); "
      "r = f32[1,2] slice(b), slice={[0:1], [1:3]}",
      "reshape(slice(x))",
    ),
    ("r = f32[4] slice(c), slice={[8:12]}", "y"),
    ("r = f32[4] slice(c), slice={[1:12:3]}", "concatenate(slice(x), slice(y))"),
    ("r = f32[18] slice(c), slice={[1:19]}", "slice(concatenate(x, y, x))"),
    ("r = f32[4] slice(p), slice={[2:9:2]}", "y"),
    ("r = f32[3] slice(p), slice={[3:9:2]}", "broadcast(v)"),
    ("r = f32[3] slice(p), slice={[2:5]}", "slice(pad(y, v))"),
    ("r = f32[4] slice(u), slice={[4:8]}", "y"),
    ("r = f32[4] slice(u), slice={[0:4]}", "slice(x)"),
    ("r = f32[4] slice(u), slice={[1:5]}", "slice(dynamic-update-slice(x, y, 9))"),
    ("n = s32[900] iota(), iota_dimension=0; r = s32[500] slice(n), slice={[0:500]}", "iota()"),
    ("r = f32[5] pad(x, v), padding=-1_-2", "slice(x)"),
    ("r = f32[11] pad(p, v), padding=-3_3", "pad(y, v)"),
    ("a = f32[6] pad(x, v), padding=-3_1; r = f32[9] pad(a, v), padding=3_0", "pad(pad(x, v), v)"),
    ("r = f32[24] concatenate(y, c), dimensions={0}", "concatenate(y, x, y, x)"),
    (
      "a = f32[3] slice(x), slice={[0:3]}; b = f32[5] slice(x), slice={[3:8]}; "
      "r = f32[8] concatenate(a, b), dimensions={0}",
      "x",
    ),
    (
      "a = f32[3] slice(x), slice={[0:3]}; b = f32[5] slice(x), slice={[3:8]}; "
      "r = f32[8] concatenate(b, a), dimensions={0}",
      "concatenate(slice(x), slice(x))",
    ),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)


if __name__ == "__main__":
  absltest.main()
