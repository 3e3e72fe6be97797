"""The ops that move, index, reduce and sort elements."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.client import harness
from hlox.xla.python import xla_client

ops = xla_client.ops
F32, S32 = np.float32, np.int32
X = harness.random(2, 3, 4)
MATRIX = np.arange(12, dtype=F32).reshape(3, 4)
ADD, MAX = harness.scalar_function(ops.Add), harness.scalar_function(ops.Max)


class MovementTest(harness.TestCase):
  @parameterized.named_parameters(
    ("broadcast", lambda x: ops.Broadcast(operand=x, sizes=[2]), np.stack([X, X])),
    (
      "broadcast_in_dim",
      lambda x: ops.BroadcastInDim(
        operand=ops.SliceInDim(x, 0, 1, 1, 1), shape=(2, 5, 3, 4), broadcast_dimensions=(0, 2, 3)
      ),
      np.broadcast_to(X[:, None, :1], (2, 5, 3, 4)),
    ),
    ("collapse", lambda x: ops.Collapse(operand=x, dimensions=[1, 2]), X.reshape(2, 12)),
    ("reshape", lambda x: ops.Reshape(x, np.array([4, 6])), X.reshape(4, 6)),
    ("reshape_by_name", lambda x: ops.Reshape(operand=x, new_sizes=[24]), X.ravel()),
    ("reshape_in_order", lambda x: ops.Reshape(x, [2, 1, 0], [24]), X.T.ravel()),
    (
      "reshape_in_order_by_name",
      lambda x: ops.Reshape(x, new_sizes=[8, 3], dimensions=[2, 0, 1]),
      X.transpose(2, 0, 1).reshape(8, 3),
    ),
    ("transpose", lambda x: ops.Transpose(operand=x, permutation=[1, 2, 0]), X.transpose(1, 2, 0)),
    ("rev", lambda x: ops.Rev(operand=x, dimensions=[0, 2]), X[::-1, :, ::-1]),
    (
      "slice",
      lambda x: ops.Slice(
        operand=x, start_indices=[1, 0, 1], limit_indices=[2, 3, 4], strides=[1, 2, 2]
      ),
      X[1:, ::2, 1::2],
    ),
    (
      "slice_in_dim",
      lambda x: ops.SliceInDim(operand=x, start_index=1, limit_index=4, stride=2, dimno=2),
      X[:, :, 1::2],
    ),
  )
  def test_rearranges(self, function, expected):
    self.check(lambda _, x: function(x), [X], expected)

  @parameterized.parameters(
    (lambda x: ops.Reshape(x, [5]), r"f32\[2,3,4\] has 24 elements, but f32\[5\] has 5"),
    (lambda x: ops.Reshape(x, [-4, -6]), "negative dimension"),
    (lambda x: ops.Broadcast(x, [1 << 50]), "too large"),
    (lambda x: ops.BroadcastInDim(x, [2, 3, 5], [0, 1, 2]), "cannot broadcast"),
    (lambda x: ops.BroadcastInDim(x, [2, 3, 4], [0, 1, 3]), "out of range"),
    (lambda x: ops.Collapse(x, [0, 2]), "consecutive"),
    (lambda x: ops.Transpose(x, [0, 0, 1]), "repeated"),
    (lambda x: ops.Slice(x, [0], [1, 1], [1]), "differ in length"),
    (lambda x: ops.SliceInDim(x, 0, 9, 1, 0), r"\[0:9\] is not a range"),
    (lambda x: ops.SliceInDim(x, 0, 1, 1, 3), "out of range"),
    (lambda x: ops.TopK(x, 5), "k=5 is out of range"),
  )
  def test_errors(self, function, message):
    with self.assertRaisesRegex(RuntimeError, message):
      harness.build(lambda _, x: function(x), X)

  def test_overloads_that_fit_nothing(self):
    with self.assertRaisesRegex(TypeError, r"Reshape\(operand, new_sizes\) or"):
      harness.build(lambda _, x: ops.Reshape(x, sizes=[24]), X)

  def test_concatenate_and_pad(self):
    config = xla_client.make_padding_config([(1, 0, 0), (-1, 2, 1)])
    padded = np.full((4, 9), 7, F32)
    padded[1:, 0:7:2] = MATRIX
    self.check(
      lambda b, x, seven: [
        ops.ConcatInDim(builder=b, operands=[x, x], dimension=1),
        ops.Pad(operand=x, padding_value=seven, padding_config=config),
      ],
      [MATRIX, F32(7)],
      [np.hstack([MATRIX, MATRIX]), padded[:, 1:]],
    )

  def test_dynamic_slices_take_scalars_or_one_vector(self):
    updated = MATRIX.copy()
    updated[1:, 2:] = -1

    def program(_, x, part, i, j, both):
      return [
        ops.DynamicSlice(operand=x, start_indices=[i, j], slice_sizes=[2, 2]),
        ops.DynamicSlice(x, [both], [2, 2]),
        ops.DynamicUpdateSlice(operand=x, update=part, start_indices=[i, j]),
        ops.DynamicUpdateSlice(x, part, [both]),
      ]

    arguments = [MATRIX, -np.ones((2, 2), F32), S32(1), S32(9), S32([1, 2])]
    self.check(program, arguments, [MATRIX[1:, 2:]] * 2 + [updated] * 2)

  def test_gather(self):
    rows, each = xla_client.GatherDimensionNumbers(), xla_client.GatherDimensionNumbers()
    rows.offset_dims.append(1)
    rows.collapsed_slice_dims.append(0)
    rows.start_index_map.append(0)
    rows.index_vector_dim = each.index_vector_dim = 1
    each.collapsed_slice_dims = each.start_index_map = [1]
    each.operand_batching_dims = each.start_indices_batching_dims = [0]
    self.check(
      lambda _, x, i: [
        ops.Gather(
          a=x, start_indices=i, dimension_numbers=rows, slice_sizes=[1, 4], indices_are_sorted=True
        ),
        ops.Gather(x, i, each, [1, 1]),
      ],
      [MATRIX, S32([0, 2, 2])],
      [MATRIX[[0, 2, 2]], F32([0, 6, 10])],
    )

  def test_scatter(self):
    numbers = xla_client.ScatterDimensionNumbers()
    numbers.update_window_dims, numbers.index_vector_dim = [1], 1
    numbers.inserted_window_dims = numbers.scatter_dims_to_operand_dims = [0]

    def program(_, x, i, rows):
      return ops.Scatter(
        input=x,
        scatter_indices=i,
        updates=rows,
        update_computation=ADD,
        dimension_numbers=numbers,
        indices_are_sorted=True,
        unique_indices=True,
      )

    arguments = [MATRIX, S32([0, 2]), np.ones((2, 4), F32)]
    self.check(program, arguments, MATRIX + F32([[1], [0], [1]]))
    text = harness.build(program, *arguments).as_hlo_text()
    self.assertIn("indices_are_sorted=true, unique_indices=true", text)


class ReductionTest(harness.TestCase):
  def test_reduce(self):
    pair = harness.build(
      lambda _, a, i, b, j: [ops.Add(a, b), ops.Max(i, j)], *[F32(0), S32(0)] * 2
    )

    def program(b, x, n, zero, none):
      total = ops.Reduce(
        builder=b, operands=[x], init_values=[zero], computation=ADD, dimensions_to_reduce=[0]
      )
      return [total, ops.Reduce(b, [x, n], [zero, none], pair, [1])]

    self.check(
      program,
      [MATRIX, S32(MATRIX), F32(0), S32(0)],
      [MATRIX.sum(0), MATRIX.sum(1), S32([3, 7, 11])],
    )

  def test_reduce_window(self):
    def program(_, x, zero):
      dilated = ops.ReduceWindowWithGeneralPadding(
        operand=x,
        init_value=zero,
        computation=ADD,
        window_dimensions=[2],
        window_strides=[2],
        base_dilations=[2],
        window_dilations=[4],
        padding=[(2, 0)],
      )
      return [dilated, ops.ReduceWindowWithGeneralPadding(x, zero, MAX, [2], [1], [], [], [])]

    self.check(program, [F32([1, 5, 2, 4]), F32(0)], [F32([5, 3, 9]), F32([5, 5, 4])])

  def test_select_and_scatter(self):
    def program(_, x, source, one):
      return ops.SelectAndScatterWithGeneralPadding(
        operand=x,
        select=harness.scalar_function(ops.Ge),
        window_dimensions=[2],
        window_strides=[2],
        padding=[(0, 1)],
        source=source,
        init_value=one,
        scatter=ADD,
      )

    arguments = [F32([1, 5, 4, 2, -3]), F32([10, 20, 30]), F32(1)]
    self.check(program, arguments, F32([1, 11, 21, 1, 31]))

  def test_sort_orders_floats_totally_by_default(self):
    keys = F32([[np.nan, 1, 0, -0.0, -np.inf, 1]])
    self.check(
      lambda b, x, i: ops.Sort(b, [x, i], is_stable=True),
      [keys, S32([range(6)])],
      [keys[:, [4, 3, 2, 1, 5, 0]], S32([[4, 3, 2, 1, 5, 0]])],
    )

  def test_sort_with_a_comparator(self):
    descending = harness.scalar_function(ops.Gt)
    self.check(
      lambda b, x: ops.Sort(builder=b, operands=[x], comparator=descending, dimension=1),
      [X],
      -np.sort(-X, 1),
    )

  def test_top_k(self):
    order = np.argsort(-X)[..., :2]
    expected = [np.take_along_axis(X, order, -1), S32(order)]
    self.check(lambda _, x: ops.TopK(input=x, k=2), [X], expected)


if __name__ == "__main__":
  absltest.main()
