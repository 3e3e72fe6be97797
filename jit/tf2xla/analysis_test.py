from absl.testing import absltest

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionName
from hlox.jit.tf2xla import analysis
from hlox.jit.tf2xla.testing import functions

F32, S32 = DataType.FLOAT32, DataType.INT32


def _analyse(body, *types):
  """The constant arguments, and the obstacle."""
  library = {}
  function = functions.function(body, types, library)
  facts = analysis.Analysis(library)
  return facts.constant_arguments(function), facts.function_obstacle(function)


def _loop(step):
  return lambda g, *state: g.While(*state, cond=lambda g, i, *_: g.Less(i, 3), body=step)


class AnalysisTest(absltest.TestCase):
  def test_the_need_for_a_value_stops_at_a_shape(self):
    def body(g, x, like, extra):
      return g.Reshape(x, g.AddV2(g.Shape(like), extra))

    self.assertEqual(_analyse(body, F32, F32, S32), ({2}, ""))

  def test_a_call_needs_only_what_its_needed_result_does(self):
    def body(g, a, b):
      return g.Fill(g.PartitionedCall(a, b, f=lambda g, a, b: (g.Neg(a), g.Abs(b)))[1], 0.0)

    self.assertEqual(_analyse(body, S32, S32), ({1}, ""))

  def test_a_shape_in_a_loop_must_be_invariant(self):
    steady = _loop(lambda g, i, n: (g.AddV2(i, g.Size(g.Range(0, n, 1))), n))
    self.assertEqual(_analyse(steady, S32, S32), ({1}, ""))
    changing = _loop(lambda g, i, n: (g.AddV2(n, g.Size(g.Range(0, i, 1))), n))
    self.assertIn("loop variable 0 is needed at compile time", _analyse(changing, S32, S32)[1])

  def test_an_index_may_vary_but_a_range_may_not(self):
    def slice_by(**masks):
      return lambda g, x, start: g.StridedSlice(x, start, [4], [1], **masks)

    self.assertEqual(_analyse(slice_by(shrink_axis_mask=1), F32, S32), (set(), ""))
    self.assertEqual(_analyse(slice_by(), F32, S32), ({1}, ""))

  def test_obstacles(self):
    inner = _loop(lambda g, i: g.Size(g.Where(i)))
    self.assertRegex(_analyse(inner, S32)[1], r"\(While\): in the function .*\(Where\): the shape")
    self.assertIn("strings", _analyse(lambda g, x: g.Identity(x), DataType.STRING)[1])

    def shaped_by_a_variable(g, v):
      return g.Fill(g.ReadVariableOp(v, dtype=S32), 0)

    self.assertIn("changes from run to run", _analyse(shaped_by_a_variable, DataType.RESOURCE)[1])

  def test_recursion_is_an_obstacle(self):
    library = {}
    call = functions.function(
      lambda g, x: g.PartitionedCall(x, f=FunctionName("function_0"), Tout=(F32,)), [F32], library
    ).nodes[1]
    self.assertIn("calls itself", analysis.Analysis(library).obstacle(call))

  def test_a_loop_is_stateful_only_if_its_body_is(self):
    for step, expected in (
      (lambda g, i: g.Neg(i), False),
      (lambda g, i: g.Cast(g.RandomUniform([1], dtype=F32), DstT=S32), True),
    ):
      library = {}
      loop = functions.function(_loop(step), [S32], library).nodes[1]
      self.assertEqual(analysis.Analysis(library).is_stateful(loop), expected)


if __name__ == "__main__":
  absltest.main()
