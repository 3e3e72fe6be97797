from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import simplify

_GIVEN = """
c = s32[3] constant({1, 2, 3})
"""


class FoldingTest(parameterized.TestCase):
  @parameterized.parameters(
    ("r = s32[3] multiply(c, c)", "[1, 4, 9]"),
    ("r = s32[] dot(c, c), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "14"),
    ("r = s32[2] constant({7, 7})", "broadcast(7)"),
    ("r = f32[2] constant({0, -0})", "[0.0, -0.0]"),
    ("a = s4[2] constant({7, -8}); r = s4[2] add(a, a)", "[-2, 0]"),
    (
      "a = bf16[] constant(3); b = bf16[500] broadcast(a), dimensions={}; "
      "r = bf16[500] multiply(b, b)",
      "broadcast(9.0)",
    ),
    ("n = s32[3] iota(), iota_dimension=0; r = s32[3] add(n, c)", "[1, 3, 5]"),
    (
      "n = s32[500] iota(), iota_dimension=0; r = s32[500] multiply(n, n)",
      "multiply(iota(), iota())",
    ),
    (
      "b = s32[500,3] broadcast(c), dimensions={1}; r = s32[1500] reshape(b)",
      "reshape(broadcast([1, 2, 3]))",
    ),
    ("z = s32[] constant(0); r = s32[500] pad(c, z), padding=0_497", "pad([1, 2, 3], 0)"),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)

  @parameterized.parameters((False, 0), (True, 2.0**-130))
  def test_follows_the_subnormal_mode(self, keep, expected):
    module = testing.run(f"c = f32[] constant({2.0**-65}); r = f32[] multiply(c, c)")
    (result,) = simplify.simplify(module, keep_subnormals=keep).entry.root.operands
    self.assertEqual(result.attrs["literal"], expected)


if __name__ == "__main__":
  absltest.main()
