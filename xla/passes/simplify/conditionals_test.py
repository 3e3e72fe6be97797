from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.loops.updates import selects
from hlox.xla.passes.simplify import conditionals
from hlox.xla.passes.simplify import simplify


def _remove(selector, size, first):
  text = f"""
    first {{ x = f32[N] parameter(0); {first} }}
    second {{ x = f32[N] parameter(0) }}
    ENTRY main {{
      x = f32[N] parameter(0); s = {selector}
      r = f32[N] conditional(s, x, x), branch_computations={{first, second}}
    }}""".replace("N]", f"{size}]")
  return testing.formula(
    testing.run(
      text,
      testing.tuned(conditionals.remove_conditionals),
      testing.tuned(selects.select_within_updates),
      simplify.simplify,
    ).entry
  )


_NEGATE = "r = f32[N] negate(x)"
_SET = """k = s32[] constant(3); v = f32[2] constant({1, 2})
  r = f32[N] dynamic-update-slice(x, v, k)"""


class ConditionalsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("pred[] constant(true)", 500, _NEGATE, "negate(x)"),
    ("s32[] constant(0)", 500, _NEGATE, "negate(x)"),
    ("s32[] constant(-1)", 500, _NEGATE, "x"),
    ("pred[] parameter(1)", 4, _NEGATE, "select(broadcast(s), negate(x), x)"),
    ("s32[] parameter(1)", 4, _NEGATE, "select(broadcast(compare(s, 0)), negate(x), x)"),
    ("pred[] parameter(1)", 500, _NEGATE, "conditional(s, x, x).0"),
    (
      "pred[] parameter(1)",
      500,
      _SET,
      "dynamic-update-slice(x, select(broadcast(s), [1.0, 2.0], slice(x)), 3)",
    ),
  )
  def test_removal(self, selector, size, first, expected):
    self.assertEqual(_remove(selector, size, first), expected)


if __name__ == "__main__":
  absltest.main()
