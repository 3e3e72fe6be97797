from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import dead_results

_PAIRS = """
pair {
  a = f32[] parameter(0); i = s32[] parameter(1); b = f32[] parameter(2); j = s32[] parameter(3)
  s = f32[] add(a, b); k = s32[] convert(a); t = s32[] add(k, j); r = (f32[], s32[]) tuple(s, t)
}
less {
  a = f32[] parameter(0); b = f32[] parameter(1); i = s32[] parameter(2); j = s32[] parameter(3)
  r = pred[] compare(a, b), direction=LT, type=TOTALORDER
}
ENTRY main {
  x = f32[5] parameter(0); n = s32[5] parameter(1); zero = f32[] constant(0); o = s32[] constant(0)
  at = s32[5,1] reshape(n)
"""
_SORT = "t = (f32[5], s32[5]) sort(x, n), dimensions={0}, is_stable=true, to_apply=less"
_REDUCE = "t = (f32[], s32[]) reduce(x, n, zero, o), dimensions={0}, to_apply=pair"
_SCATTER = """t = (f32[5], s32[5]) scatter(x, n, at, x, n), update_window_dims={},
  inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=pair"""


def _trim(text):
  return testing.run(text, dead_results.remove_dead_results)


class DeadResultsTest(parameterized.TestCase):
  @parameterized.parameters(
    (_SORT, "f32[5]", 0, "sort(x)"),
    (_SORT, "s32[5]", 1, "sort(x, n).1"),
    (_REDUCE, "f32[]", 0, "reduce(x, 0.0)"),
    (_REDUCE, "s32[]", 1, "reduce(x, n, 0.0, 0).1"),
    (_SCATTER, "f32[5]", 0, "scatter(x, reshape(n), x)"),
  )
  def test_variadic_ops_keep_what_the_used_result_needs(self, op, shape, index, expected):
    module = _trim(f"{_PAIRS} {op}; r = {shape} get-tuple-element(t), index={index} }}")
    self.assertEqual(testing.formula(module.entry), expected)

  def test_drops_carries_that_only_feed_themselves(self):
    module = _trim(
      testing.loop_text(
        "dead: s32[], feed: s32[], x: s32[]",
        "dead2 = s32[] add(dead, x); feed2 = s32[] not(feed); x2 = s32[] add(x, feed)",
        "dead = s32[] parameter(0); feed = s32[] parameter(1); x = s32[] parameter(2)",
        "x",
      )
    )
    self.assertEqual(testing.formula(module.entry), "while(0, feed, x).2")

  def test_drops_results_and_operands_of_branches(self):
    module = _trim(
      """branch {
        p = (f32[], f32[]) parameter(0)
        a = f32[] get-tuple-element(p), index=0; b = f32[] get-tuple-element(p), index=1
        r = (f32[], f32[]) tuple(b, a)
      }
      ENTRY main {
        s = pred[] parameter(0); x = f32[] parameter(1); y = f32[] parameter(2)
        t = (f32[], f32[]) tuple(x, y); u = (f32[], f32[]) tuple(y, x)
        c = (f32[], f32[]) conditional(s, t, u), branch_computations={branch, branch}
        r = f32[] get-tuple-element(c), index=1
      }"""
    )
    self.assertEqual(testing.formula(module.entry), "conditional(s, x, y).0")


if __name__ == "__main__":
  absltest.main()
