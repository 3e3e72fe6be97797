from absl.testing import absltest
import numpy as np

from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import graph_module
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import program
from hlox.xla.hlo import symbolic
from hlox.xla.interpreter import evaluator


def _lower(body, *shapes):
  case = program("case", body, *[floats(1)] * len(shapes))
  nodes = [node for node in case.function.nodes if node.op != "_Retval"]
  feeds = dict(zip((node.name for node in nodes if node.op == "_Arg"), shapes, strict=True))
  fetches = [node.inputs[0] for node in case.function.nodes if node.op == "_Retval"]
  return graph_module.lower("graph", nodes, case.library, feeds, fetches)[0]


def _parameters(module):
  return [str(parameter.shape) for parameter in module.entry.parameters]


class GraphModuleTest(absltest.TestCase):
  def test_dimensions_share_a_symbol_only_if_they_must(self):
    module = _lower(
      lambda g, x, y, z: (g.AddV2(x, y), g.Rank(z), g.Size(z)), (-1, 3), (-1, 3), (-1, -1)
    )
    self.assertEqual(_parameters(module), ["f32[n0,3]", "f32[n0,3]", "f32[n2,n3]"])
    given = [floats(1, 3), floats(1, 3), floats(2, 5)]
    static = symbolic.specialize(module, symbolic.solve(module, [x.shape for x in given]))
    np.testing.assert_equal(evaluator.evaluate(static.entry, given), (2 * given[0], 2, 10))

  def test_a_short_table_bounds_the_length(self):
    def body(g, x):
      return g.AddV2(x, g.StridedSlice(floats(20), [0], g.Shape(x), [1]))

    (length,) = symbolic.symbols(_lower(body, (-1,)))
    self.assertEqual((length.least, length.most), (1, 20))

  def test_an_op_that_needs_an_unknown_dimension_is_named(self):
    def body(g, x):
      return g.ResizeArea(x, [2, 2])

    with self.assertRaisesRegex(OpError, r"\(ResizeArea\) needs to know dimension 1 of"):
      _lower(body, (-1, -1, 4, 3))


if __name__ == "__main__":
  absltest.main()
