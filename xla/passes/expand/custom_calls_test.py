from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import errors
from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.expand import testing

_X = np.array([[1, 5, 3, 5], [9, -1, 0, 2]], np.float32)
_APPROXIMATE = """
  greater {
    a = f32[] parameter(0); b = f32[] parameter(1); i = s32[] parameter(2); j = s32[] parameter(3)
    r = pred[] compare(a, b), direction=GT
  }
  ENTRY main {
    x = f32[2,4] parameter(0); i = s32[2,4] iota(), iota_dimension=1
    a = f32[] constant(-inf); b = s32[] constant(-1)
    r = (f32[2,2], s32[2,2]) custom-call(x, i, a, b), custom_call_target="ApproxTopK",
      called_computations={greater}, backend_config={reduction_dim = 1 : i64, top_k = 2 : i64}
  }"""
_EXACT = """
  x = f32[2,4] parameter(0); r = (f32[2,2], s32[2,2]) custom-call(x), custom_call_target="TopK"
"""


class CustomCallsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("f32[2]", "x", "Sharding", "x"),
    ("(f32[2], f32[2])", "x, x", "xla.sdy.GlobalToLocalShape", "x, x"),
    ("()", "x", "xla.sdy.ShardingGroup", ""),
    ("s32[3]", "", "AllocateBuffer", "broadcast(0)"),
    ("f32[2]", "x", "the_users_own", "custom-call(x)"),
  )
  def test_annotations_vanish(self, shape, operands, target, left):
    call = f'{shape} custom-call({operands}), custom_call_target="{target}"'
    module = testing.expanded(f"x = f32[2] parameter(0); r = {call}")
    self.assertEqual(pass_testing.formula(module.entry), left)

  @parameterized.parameters(_EXACT, _APPROXIMATE)
  def test_top_k(self, text):
    values, indices = testing.run(text, _X)
    np.testing.assert_array_equal(values, [[5, 5], [9, 2]])
    np.testing.assert_array_equal(indices, [[1, 3], [0, 3]])

  @parameterized.parameters(
    "Sharding", "TopK", "ApproxTopK", "lapack_spotrf_ffi", "lapack_sgetrf_ffi"
  )
  def test_unfitting_shapes_are_refused_by_name(self, target):
    with self.assertRaisesRegex(errors.HloError, f"r: {target}"):
      testing.expanded(
        f'x = f32[2] parameter(0); r = f32[3] custom-call(x), custom_call_target="{target}"'
      )


if __name__ == "__main__":
  absltest.main()
