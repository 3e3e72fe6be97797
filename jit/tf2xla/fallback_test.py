from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import fallback
from hlox.jit.tf2xla.testing import case as case_lib

X = np.ones(2, np.float32)


def _node(op, *inputs, **attrs):
  return case_lib.case(op, *inputs, **attrs).function.nodes[len(inputs)]


class FallbackTest(parameterized.TestCase):
  @parameterized.parameters(
    ("RandomUniform", 0.5, 12**-0.5), ("RandomStandardNormal", 0, 1), ("TruncatedNormal", 0, 0.88)
  )
  def test_random_ops_draw_anew_from_their_distribution(self, op, mean, deviation):
    dims = np.array([200, 200], np.int32)
    node = _node(op, dims, dtype=DataType.FLOAT32)
    (first,), (second,) = fallback.run(node, [dims]), fallback.run(node, [dims])
    self.assertEqual((first.dtype, first.shape), (np.float32, (200, 200)))
    self.assertAlmostEqual(first.mean(), mean, delta=0.05)  # Ten standard errors, or more.
    self.assertAlmostEqual(first.std(), deviation, delta=0.05)
    self.assertLess((first == second).mean(), 0.01)

  @parameterized.parameters(
    ("RandomUniformInt", ([1, 9000], 1, 4), [0, 1 / 3, 1 / 3, 1 / 3]),
    ("Multinomial", (np.log(np.float32([[1, 2, 7]])), 9000), [0.1, 0.2, 0.7]),
    ("RandomShuffle", (np.repeat([0, 1], 4500),), [0.5, 0.5]),
  )
  def test_random_choices_have_their_frequencies(self, op, inputs, frequencies):
    arrays = case_lib.case(op, *inputs).inputs
    (first,), (second,) = (fallback.run(_node(op, *arrays), arrays) for _ in range(2))
    counts = np.bincount(first.ravel()[:4500])
    np.testing.assert_allclose(counts / 4500, frequencies, atol=0.06)  # Eight standard errors.
    self.assertLess((first == second).mean(), 0.6)

  def test_only_a_write_marks_a_variable(self):
    variable = fallback.Variable(X)
    fallback.run(_node("ReadVariableOp", case_lib.Var(X), dtype=DataType.FLOAT32), [variable])
    self.assertFalse(variable.written)
    fallback.run(_node("AssignAddVariableOp", case_lib.Var(X), X), [variable, X])
    self.assertEqual(
      (variable.written, variable.value.tolist(), X.tolist()), (True, [2, 2], [1, 1])
    )

  def test_a_failed_update_writes_nothing(self):
    node = _node("ResourceApplyAdagrad", case_lib.Var(X), case_lib.Var(X), 0.5, X)
    unset, squares = fallback.Variable(), fallback.Variable(X)
    with self.assertRaisesRegex(OpError, "read before it has a value"):
      fallback.run(node, [unset, squares, np.float32(0.5), X])
    self.assertFalse(squares.written)

  def test_long_sums_of_16_bit_floats_keep_growing(self):
    ones = np.ones(3000, op_defs.numpy_dtype(DataType.BFLOAT16))
    zeros = np.zeros(3000, np.int32)
    for op, inputs in {
      "SegmentSum": (ones, zeros),
      "UnsortedSegmentSum": (ones, zeros, np.int32(1)),
      "ScatterNd": (zeros[:, None], ones, np.int32([1])),
      "AddN": [ones[:1]] * 3000,
    }.items():
      with self.subTest(op):
        self.assertEqual(fallback.run(_node(op, *inputs), inputs)[0].tolist(), [3008])


if __name__ == "__main__":
  absltest.main()
