import functools

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.fusion import reduction_trees


def _split(length, reducer):
  split = functools.partial(
    reduction_trees.split_reductions, choose=reduction_trees.block_for_threads
  )
  text = f"x = f32[{length}] parameter(0); z = f32[] constant(3); "
  text += f"r = f32[] reduce(x, z), dimensions={{0}}, to_apply={reducer}"
  return testing.run(text, testing.in_sequences(split))


class ReductionTreesTest(parameterized.TestCase):
  @parameterized.parameters(
    (1000, "reduce(x, 3.0)"),
    (32768, "reduce(reduce(reshape(x), -0.0), 3.0)"),  # The initial value counts once.
    (32771, "reduce(reduce(reshape(pad(x, -0.0)), -0.0), 3.0)"),  # A prime.
  )
  def test_sums_long_arrays_in_blocks(self, length, expected):
    self.assertEqual(testing.formula(_split(length, "sum").entry), expected)

  def test_keeps_the_order_for_a_reducer_that_does_not_commute(self):
    reductions = testing.find(_split(2000, "last"), "reduce")
    self.assertEqual([i.operands[0].shape.dims for i in reductions], [(16, 125), (16,)])


if __name__ == "__main__":
  absltest.main()
