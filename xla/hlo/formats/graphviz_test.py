import re

from absl.testing import absltest

from hlox.xla.hlo.formats import graphviz
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.testdata import samples


class GraphvizTest(absltest.TestCase):
  def test_draws_each_instruction_operand_and_call(self):
    module = parser.parse_module(samples.every_op())
    instructions = [i for computation in module.computations() for i in computation.instructions]
    dot = graphviz.to_dot(module)
    self.assertIn(r'label="o.16\ntranspose\nf32[6,4]\ndimensions={1,0}"', dot)
    self.assertIn(r'tooltip="f/\"x\"\nf.py:7"', dot)
    bare = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", dot)
    self.assertNotIn('"', bare)
    self.assertEqual(bare.count("{"), bare.count("}"))
    nodes, edges = re.findall(r"(?m)^ +(n\d\w+) \[", bare), re.findall(r"(\w+) -> (\w+)", bare)
    self.assertLen(set(nodes), len(instructions))
    self.assertLen(edges, sum(len(i.operands) + len(i.callees()) for i in instructions))
    self.assertContainsSubset({node for edge in edges for node in edge}, nodes)


if __name__ == "__main__":
  absltest.main()
