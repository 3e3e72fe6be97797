from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.expand import testing

_HELPERS = """
  pick {
    t = (f32[], f32[]) parameter(0); a = f32[] get-tuple-element(t), index=0
    b = f32[] get-tuple-element(t), index=1; r = f32[] subtract(a, b)
  }
  same { a = f32[] parameter(0) }
  halve { a = f32[] parameter(0); h = f32[] constant(0.5); r = f32[] multiply(a, h) }
  large { a = f32[] parameter(0); h = f32[] constant(2); r = pred[] compare(a, h), direction=GT }
"""
# Each makes `c` from the scalars `a` and `b`, and none is commutative.
_BODIES = {
  "small_arrays": """
    u = f32[2] broadcast(a), dimensions={}; v = f32[1] reshape(b)
    w = f32[3] concatenate(u, v), dimensions={0}; i = f32[4] iota(), iota_dimension=0
    p = f32[4] pad(w, b), padding=1_0; m = f32[4] multiply(p, i); n = f32[2,2] reshape(m)
    s = f32[2] reduce(n, b), dimensions={0}, to_apply=sum; l = f32[1] slice(s), slice={[1:2]}
    c = f32[] reshape(l)""",
  "branches": """
    t = (f32[], f32[]) tuple(a, b); i = s32[] convert(b)
    c = f32[] conditional(i, a, b, t), branch_computations={halve, same, pick}""",
  "loop": "w = f32[] while(b), condition=large, body=halve; c = f32[] subtract(w, a)",
}
_OPS = {
  "map": "f32[3,4] map(x, y), dimensions={0,1}",
  "reduce": "f32[4] reduce(x, s), dimensions={0}",
  "reduce_window": "f32[3,3] reduce-window(x, s), "
  "window={size=2x2 stride=1x2 pad=1_0x0_1 lhs_dilate=1x2 rhs_dilate=1x2}",
  "scatter": "f32[3,4] scatter(x, indices, updates), update_window_dims={0}, "
  "inserted_window_dims={0}, scatter_dims_to_operand_dims={0,1}, index_vector_dim=1",
}


class CombiningTest(parameterized.TestCase):
  def _assert_loops_only_if_needed(self, module, body):
    self.assertEqual(bool(pass_testing.find(module, "while")), body == "loop")

  @parameterized.product(body=list(_BODIES), op=list(_OPS))
  def test_keeps_values(self, body, op):
    module = testing.check(f"""{_HELPERS}
      f {{ a = f32[] parameter(0); b = f32[] parameter(1); {_BODIES[body]} }}
      ENTRY main {{
        x = f32[3,4] parameter(0); y = f32[3,4] parameter(1); s = f32[] parameter(2)
        indices = s8[5,2] constant({{{{0,0}},{{0,1}},{{2,3}},{{-1,0}},{{2,2}}}})
        updates = f32[2,5] parameter(3); r = {_OPS[op]}, to_apply=f
      }}""")
    self._assert_loops_only_if_needed(module, body)

  @parameterized.parameters(("loop", 1), ("loop", 8), ("loop", 13), ("branches", 13))
  def test_sorts_stably(self, body, length):
    x = f"f32[{length},2]"
    text = f"""{_HELPERS}
      key {{ b = f32[] parameter(0); a = f32[] constant(1); {_BODIES[body]} }}
      less {{
        a = f32[] parameter(0); b = f32[] parameter(1)
        c = f32[] parameter(2); d = f32[] parameter(3)
        u = f32[] call(a), to_apply=key; v = f32[] call(b), to_apply=key
        r = pred[] compare(u, v), direction=LT
      }}
      ENTRY main {{
        x = {x} parameter(0); i = {x} iota(), iota_dimension=0
        r = ({x}, {x}) sort(x, i), dimensions={{0}}, is_stable=true, to_apply=less
      }}"""
    keys = np.random.default_rng(0).integers(0, 9, (length, 2)).astype(np.float32)
    module = testing.check(text, [keys])
    self.assertEqual(bool(pass_testing.find(module, "sort")), body != "loop")


if __name__ == "__main__":
  absltest.main()
