"""Graphs whose control flow is lowered. record_lowered_graphs.py remakes the stored ones."""

import json
import lzma
import pathlib
import random

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.framework.importer import graph_pb2

STORED = json.loads(
  lzma.decompress(pathlib.Path(__file__).with_name("lowered_graphs.json.xz").read_bytes())
)
LOWERED = {"Enter", "Exit", "NextIteration", "LoopCond", "Switch", "_SwitchN", "Merge"}
CALLERS = ("While", "If", "Case")

# Each node is its op and its inputs. This doubles x until it reaches n.
LOOP = {
  "enter": "Enter x",
  "limit": "Constant n",
  "merge": "Merge enter next",
  "less": "Less merge limit",
  "test": "LoopCond less",
  "switch": "Switch merge test",
  "double": "AddV2 switch:1 switch:1",
  "next": "NextIteration double",
  "y": "Exit switch",
}
COND = {
  "less": "Less x n",
  "switch": "Switch x less",
  "minus": "Neg switch",
  "square": "Square switch:1",
  "y": "Merge square minus",
}


def load(nodes):
  """Adds the int32 placeholders x and n. A Constant is an Enter with is_constant."""
  proto = graph_pb2.GraphDef()
  for name in "x", "n":
    proto.node.add(name=name, op="Placeholder").attr["dtype"].type = graph_pb2.DT_INT32
  for name, text in nodes.items():
    op, *inputs = text.split()
    node = proto.node.add(name=name, op="Enter" if op == "Constant" else op, input=inputs)
    if node.op == "Enter":
      node.attr["frame_name"].s = b"frame"
      node.attr["is_constant"].b = op == "Constant"
    elif op == "_SwitchN":
      node.attr["num_outs"].i = 2
  return hf.load_graph_def(proto.SerializeToString())


def ops_of(graph):
  return {node.op for part in (graph, *graph.functions.values()) for node in part.nodes}


class LoweredGraphsTest(parameterized.TestCase):
  @parameterized.product(name=list(STORED), auto_jit=[False, True])
  def test_matches_tensorflow(self, name, auto_jit):
    case = STORED[name]
    data = bytes.fromhex(case["graph"])
    self.assertIn("Merge", {node.op for node in graph_pb2.GraphDef.FromString(data).node})
    graph = hf.load_graph_def(data)
    self.assertEmpty(ops_of(graph) & LOWERED)
    session = hf.Session(graph, auto_jit)
    for run in case["runs"]:
      expected = np.float32(run["output"])
      found = session.run(case["fetch"], run["feeds"])
      np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6, strict=True)
    if auto_jit:
      (top,) = [c for c in session.explain().report.clusterings if c.name.startswith("run_")]
      self.assertNotEmpty(top.clusters())
      self.assertEmpty([node.op for node in top.left_out() if node.op.endswith(CALLERS)])

  @parameterized.parameters((3, 20, 24), (3, 0, 3))
  def test_a_loop_with_a_constant(self, x, n, y):
    self.assertEqual(hf.Session(load(LOOP)).run("y:0", {"x": x, "n": n}), y)

  def test_an_assertion_in_the_body_runs(self):
    checked = {"ok": "NotEqual double limit", "check": "Assert ok double"}
    session = hf.Session(load(LOOP | checked | {"next": "NextIteration double ^check"}))
    self.assertEqual(session.run("y:0", {"x": 3, "n": 13}), 24)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, r"assertion failed: \[12\]"):
      session.run("y:0", {"x": 3, "n": 12})

  def test_an_array_op_with_too_few_inputs(self):
    with self.assertRaisesRegex(ValueError, r"'y' \(TensorArrayReadV3\) has 1 inputs, not 3"):
      load({"array": "TensorArrayV3 n", "y": "TensorArrayReadV3 array"})

  def test_a_long_body(self):
    chain = {f"c{i + 1}": f"Identity c{i}" for i in range(3000)}
    graph = load(LOOP | chain | {"c0": "Identity double", "next": "NextIteration c3000"})
    self.assertEqual(hf.Session(graph, False).run("y:0", {"x": 3, "n": 20}), 24)

  @parameterized.parameters(
    ({}, "y:0", 9, False),
    ({"index": "Identity y:1"}, "index:0", 0, True),
    ({"aside": "Neg square"}, "aside:0", -9, True),
    ({"y": "Merge square"}, "y:0", 9, True),
    ({"y": "Identity square"}, "y:0", 9, True),
  )
  def test_only_plain_conditionals_are_raised(self, changes, fetch, value, stays):
    graph = load(COND | changes)
    self.assertEqual("Switch" in ops_of(graph), stays)
    self.assertEqual(hf.Session(graph).run(fetch, {"x": 3, "n": 4}), value)

  @parameterized.parameters(
    ({"less": "Less merge n"}, "'less'.*'merge' from the loop 'frame', and 'n' from no loop"),
    ({"test": "Identity less"}, "loop 'frame' of 'enter': it must have one LoopCond"),
    ({"again": "LoopCond less"}, "one LoopCond, but has.*'test', 'again'"),
    ({"y": "Exit double"}, "the Exit 'y' must take the false output"),
    ({"y": "Exit x"}, r"'y' \(Exit\) is in no loop"),
    ({"merge": "Merge enter enter next"}, "the Merge 'merge' must join"),
    ({"merge": "Merge next"}, "'merge'.*not a NextIteration"),
    ({"next": "NextIteration less"}, "'enter' and 'next' have different types"),
    ({"double": "Neg switch"}, "'double' of its body can't use 'switch:0'"),
    ({"limit": "Enter n"}, "'less' of its condition can't use 'limit:0'"),
    ({"after": "Neg next"}, "'after'.*follows a NextIteration"),
    ({"late": "Constant y"}, "'y' needs its own result"),
    ({"case": "_SwitchN x n"}, "'case'.*can't become a Case: no Merge"),
  )
  def test_names_the_fault(self, changes, pattern):
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, pattern):
      load(LOOP | changes)

  def test_rewiring_is_never_worse_than_an_error(self):
    generator, refused = random.Random(0), 0
    for _ in range(150):
      proto = graph_pb2.GraphDef.FromString(bytes.fromhex(STORED["first_version"]["graph"]))
      node = generator.choice([node for node in proto.node if node.op in LOWERED])
      node.input[generator.randrange(len(node.input))] = generator.choice(proto.node).name
      try:
        hf.Session(hf.load_graph_def(proto.SerializeToString())).run([])
      except hf.errors.InvalidArgumentError:
        refused += 1
    self.assertGreater(refused, 100)


if __name__ == "__main__":
  absltest.main()
