"""Which shardings the parameters and results get, where they have none."""

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing as pass_testing
from hlox.xla.spmd import testing

X, Y = "x = f32[8,16] parameter(0)", "y = f32[8,16] parameter(1)"
DOT = "r = f32[8,8] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={1}"
SUM = "zero = f32[] constant(0); r = f32[16] reduce(x, zero), dimensions={0}, to_apply=sum"
HINT = 'h = f32[8,16] custom-call(x), custom_call_target="Sharding"'


class PropagationTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("forwards", f"{X} @rows; r = f32[8,16] sine(x)", "rows rows"),
    ("backwards", f"{X}; s = f32[8,16] sine(x); r = f32[8,16] sine(s) @a_b", "a_b a_b"),
    ("sideways", f"{X} @columns; {Y}; r = f32[8,16] add(x, y)", "columns columns columns"),
    ("partial_tilings_merge", f"{X} @a_; {Y} @_b; r = f32[8,16] add(x, y)", "a_ _b a_b"),
    ("first_offer_wins", f"{X} @rows; {Y} @columns; r = f32[8,16] add(x, y)", "rows columns rows"),
    ("transpose", f"{X} @a_b; r = f32[16,8] transpose(x), dimensions={{1,0}}", "a_b b_a"),
    ("reshape", f"{X} @columns; r = f32[8,4,4] reshape(x)", "columns middle"),
    ("reshape_backwards", f"{X}; r = f32[128] reshape(x) @line", "rows line"),
    ("broadcast", f"{X}; r = f32[8,3,16] broadcast(x), dimensions={{0,2}} @last", "columns last"),
    ("reduce", f"{X} @columns; {SUM}", "columns line"),
    ("reduced_dimension", f"{X} @rows; {SUM}", "rows whole"),
    ("dot", f"{X} @a_; {Y} @b_; {DOT}", "a_ b_ a_b"),
    ("dot_backwards", f"{X}; {Y}; {DOT} @a_b", "a_ b_ a_b"),
    ("contracted", f"{X} @columns; {Y}; {DOT}", "columns columns whole"),
    ("hint", f"{X} @rows; {HINT} @columns; r = f32[8,16] sine(h)", "rows columns"),
    ("open_hint", f'{X} @a_; {HINT}, backend_config="unspecified_dims=[0]" @_b', "a_ a_b"),
    ("only_even_results", f"{X} @rows; r = f32[6,16] slice(x), slice={{[0:6],[0:16]}}", "rows a_"),
    (
      "loop",
      pass_testing.loop_text(
        "x: f32[8,16], y: f32[8,16]", "y2 = f32[8,16] add(x, y)", f"{X} @a_b; {Y}", "y"
      ),
      "a_b a_b a_b",
    ),
    (
      "branches",
      f"""flip {{ {X}; r = f32[16,8] transpose(x), dimensions={{1,0}} }}
      ENTRY main {{
        {X} @rows; {Y}; i = s32[] parameter(2)
        r = f32[16,8] conditional(i, x, y), branch_computations={{flip, flip}}
      }}""",
      "rows rows whole columns",
    ),
  )
  def test_signature(self, text, expected):
    done = testing.partition(text, for_jax=True)
    self.assertEqual(list(map(testing.name_of, done.parameters + done.results)), expected.split())

  def test_outside_jax_what_has_no_sharding_is_replicated(self):
    done = testing.partition(f"{X} @rows; {Y}; r = f32[8,16] add(x, y)")
    names = map(testing.name_of, done.parameters + done.results)
    self.assertEqual(list(names), ["rows", "whole", "whole"])


if __name__ == "__main__":
  absltest.main()
