from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing

_GIVEN = """
x = f32[8] parameter(0); y = f32[4] parameter(1); i = s32[] parameter(2); p = pred[] parameter(3)
u = f32[8] dynamic-update-slice(x, y, i); v = s32[1] reshape(i)
"""


class IndexingTest(parameterized.TestCase):
  @parameterized.parameters(
    ("k = s32[] constant(7); r = f32[3] dynamic-slice(x, k), dynamic_slice_sizes={3}", "slice(x)"),
    ("r = f32[8] dynamic-slice(x, i), dynamic_slice_sizes={8}", "x"),
    ("r = f32[4] dynamic-slice(u, i), dynamic_slice_sizes={4}", "y"),
    (
      "n = s32[5] iota(), iota_dimension=0; "
      "r = s32[1] dynamic-slice(n, i), dynamic_slice_sizes={1}",
      "reshape(clamp(0, i, 4))",
    ),
    ("r = f32[8] dynamic-update-slice(u, x, i)", "x"),
    (
      "w = f32[3] dynamic-slice(x, i), dynamic_slice_sizes={3}; "
      "r = f32[8] dynamic-update-slice(x, w, i)",
      "x",
    ),
    (
      "z = f32[6] constant({1, 1, 1, 1, 1, 1}); k = s32[] constant(5); "
      "r = f32[6] dynamic-update-slice(z, y, k)",
      "pad(y, 1.0)",
    ),
    (
      "r = f32[3] gather(x, v), offset_dims={0}, collapsed_slice_dims={}, start_index_map={0}, "
      "index_vector_dim=0, slice_sizes={3}",
      "dynamic-slice(x, i)",
    ),
    (
      "k = s32[1] constant({4}); "
      "r = f32[8] scatter(x, k, y), update_window_dims={0}, inserted_window_dims={}, "
      "scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=sum",
      "dynamic-update-slice(x, add(slice(x), y), 4)",
    ),
    (
      "k = s32[1] constant({5}); "
      "r = f32[8] scatter(x, k, y), update_window_dims={0}, inserted_window_dims={}, "
      "scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=last",
      "dynamic-update-slice(x, slice(x), 5)",
    ),
    (
      "r = f32[8] scatter(x, v, y), update_window_dims={0}, inserted_window_dims={}, "
      "scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=last",
      "dynamic-update-slice(x, select(broadcast(and(compare(i, 0), compare(i, 4))), y, "
      "dynamic-slice(x, i)), i)",
    ),
  )
  def test_rule(self, text, expected):
    self.assertEqual(testing.simplified(_GIVEN + text), expected)

  @parameterized.parameters(("0", "0", 0), ("0", "-0", 0), ("-0", "0", 1), ("0", "1", 1))
  def test_zeros_added_to_zeros(self, held, added, scatters):
    text = f"""at = s32[4,1] parameter(0); a = f32[] constant({held}); b = f32[] constant({added})
    x = f32[8] broadcast(a), dimensions={{}}; y = f32[4] broadcast(b), dimensions={{}}
    r = f32[8] scatter(x, at, y), update_window_dims={{}}, inserted_window_dims={{0}},
      scatter_dims_to_operand_dims={{0}}, index_vector_dim=1, to_apply=sum"""
    self.assertEqual(testing.simplified(text).count("scatter"), scatters)


if __name__ == "__main__":
  absltest.main()
