from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import empty_arrays

_GIVEN = """x = f32[3] parameter(0); e = f32[0] parameter(1); v = f32[] parameter(2)
m = f32[3,0] parameter(3); i = s32[] constant(1)
"""


class EmptyArraysTest(parameterized.TestCase):
  @parameterized.parameters(
    ("r = f32[0] add(e, e)", "[]"),
    ("r = f32[3] concatenate(e, x, e), dimensions={0}", "x"),
    ("r = f32[2] pad(e, v), padding=1_1", "broadcast(v)"),
    ("r = f32[3] reduce(m, v), dimensions={1}, to_apply=sum", "broadcast(v)"),
    ("r = f32[2] reduce-window(e, v), window={size=1 pad=1_1}, to_apply=max", "broadcast(v)"),
    ("r = f32[3] dot(m, e), lhs_contracting_dims={1}, rhs_contracting_dims={0}", "broadcast(0.0)"),
    ("r = f32[3] dynamic-update-slice(x, e, i)", "x"),
    (
      "k = s32[2,0] broadcast(i), dimensions={}; r = f32[2,2] gather(x, k), offset_dims={1}, "
      "collapsed_slice_dims={}, start_index_map={}, index_vector_dim=1, slice_sizes={2}",
      "gather(reshape(x), broadcast(0))",
    ),
  )
  def test_no_op_takes_an_empty_array(self, text, expected):
    module = testing.run(_GIVEN + text, empty_arrays.remove_empty_arrays)
    self.assertEqual(testing.formula(module.entry), expected)


if __name__ == "__main__":
  absltest.main()
