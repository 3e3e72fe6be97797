"""Runs give TensorFlow's values or its error. record_edge_graphs.py remakes the stored ones."""

import json
import lzma
import pathlib
import warnings

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.framework.importer import graph_pb2

STORED = json.loads(
  lzma.decompress(pathlib.Path(__file__).with_name("edge_graphs.json.xz").read_bytes())
)


def scalar_placeholder(version):
  proto = graph_pb2.GraphDef(versions={"producer": version})
  node = proto.node.add(name="x", op="Placeholder")
  node.attr["dtype"].type = graph_pb2.DT_INT32
  node.attr["shape"].shape.SetInParent()
  return hf.Session(hf.load_graph_def(proto.SerializeToString()))


class EdgeGraphsTest(parameterized.TestCase):
  @parameterized.product(name=list(STORED), auto_jit=[False, True])
  def test_runs_as_in_tensorflow_and_no_cluster_falls_back(self, name, auto_jit):
    self.enter_context(warnings.catch_warnings(action="error"))
    case = STORED[name]
    session = hf.Session(hf.load_graph_def(bytes.fromhex(case["graph"])), auto_jit)
    for run in case["runs"]:
      if run["output"] is None:
        with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "node '"):
          session.run("y:0", run["feeds"])
      else:
        found = session.run("y:0", run["feeds"])
        np.testing.assert_allclose(found, np.float32(run["output"]), 1e-5, 1e-6, strict=True)

  def test_arrays_whose_flows_order_their_writes_are_compiled(self):
    case = STORED["arrays_made_on_each_turn"]
    session = hf.Session(hf.load_graph_def(bytes.fromhex(case["graph"])))
    session.run("y:0", case["runs"][0]["feeds"])
    (clustering,) = session.explain().report.clusterings
    self.assertEmpty(clustering.left_out())

  def test_a_shape_of_no_dimensions_was_unknown_before_version_22(self):
    self.assertEqual(scalar_placeholder(21).run("x:0", {"x:0": [[1, 2]]}).tolist(), [[1, 2]])
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, r"must be int32\[\]"):
      scalar_placeholder(22).run("x:0", {"x:0": [[1, 2]]})


if __name__ == "__main__":
  absltest.main()
