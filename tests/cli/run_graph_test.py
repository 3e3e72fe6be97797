"""`hlox run` and `hlox compile` on TensorFlow graphs."""

import pathlib
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
from google.protobuf import text_format
import numpy as np

from hlox import framework as hf
from hlox.framework.importer import graph_pb2
from hlox.tests.cli import case
from hlox.xla.python import xla_client

LAYER = (pathlib.Path(__file__).parents[2] / "examples/dense_layer.pbtxt").read_text()
X = np.float32([[1, 2], [0, 0]])


class RunGraphTest(case.CommandTest):
  def setUp(self):
    super().setUp()
    self.binary = text_format.Parse(LAYER, graph_pb2.GraphDef()).SerializeToString()
    self.write("model", self.binary)
    self.write("text", LAYER)
    np.savez("x.npz", x=X)
    self.expected = [np.float32([[8, 0, 0], [1, 1, 1]])]

  @parameterized.product(file=["model", "text"], key=["x", "x:0", "in:x:0", "arr_0"])
  def test_runs_the_sinks(self, file, key):
    np.savez("x.npz", **{key: X})
    self.assertStartsWith(self.assert_computes_the_layer(file), "y:0  f32[2,3]  [[8, 0, 0], [1, ")

  @parameterized.parameters("utf-8-sig", "utf-16", "utf-16-le")
  def test_reads_text_as_windows_saves_it(self, encoding):
    self.write("text", LAYER.replace("\n", "\r\n").encode(encoding))
    self.assert_computes_the_layer("text")

  def test_fetches_are_chosen(self):
    self.succeed("run model --inputs x.npz --fetch product --fetch one:0 -o y.npz")
    np.testing.assert_equal(case.load("y.npz"), [[[7, -1.5, -7.5], [0, 0, 0]], 1])

  def test_random_feeds_follow_the_seed(self):
    lines = [self.succeed(f"run model --fetch x --seed {s}").splitlines()[0] for s in (1, 1, 2)]
    self.assertStartsWith(lines[0], "x:0  f32[1,2]")
    self.assertEqual(lines[0], lines[1])
    self.assertNotEqual(lines[0], lines[2])

  def test_a_scalar_placeholder_without_a_version_gets_a_random_scalar(self):
    attrs = (
      'attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape {} } }'
    )
    self.write("old", f'node {{ name: "x" op: "Placeholder" {attrs} }}')
    self.assertStartsWith(self.succeed("run old --fetch x"), "x:0  f32[]")

  def test_check(self):
    self.assertIn("agrees with the unclustered run", self.succeed("run model --check"))
    run = hf.Session.run

    def faulty_run(session, fetches, feeds):
      return [result + session.auto_jit for result in run(session, fetches, feeds)]

    with mock.patch.object(hf.Session, "run", faulty_run):
      outcome = self.hlox("run model --check")
    self.assertEqual(outcome.status, 1)
    self.assertIn("differs from the unclustered run's", outcome.err)

  @parameterized.parameters(
    ({"x": X.T[:, :1]}, r"model: feed 'x:0' must be float32\[\?,2\], not float32\[2,1\]"),
    ({"x": X.astype(float)}, r"placeholder 'x' \(float32\[\?,2\]\) can't take .* f64\[2,2\]"),
    ({"x": X, "z": X}, "array 'z' of x.npz is not named after a placeholder"),
    ({}, r"found 0 arrays, but model takes 'x' \(float32"),
  )
  def test_refuses_bad_feeds(self, arrays, pattern):
    np.savez("x.npz", **arrays)
    self.assert_refused("run model --inputs x.npz -o y.npz", pattern)

  def test_refuses_bad_graphs_and_options(self):
    self.write("cut", self.binary[:-3])
    self.write("unknown", LAYER.replace("Relu", "Frob"))
    self.assert_refused("run cut", "^cut: the file is truncated or corrupt after node 'logits'")
    self.assert_refused("run unknown", "^unknown: unknown op 'Frob' in node 'y'")
    self.assert_refused("run model --fetch z", "model has no node 'z'")
    self.assert_refused("run model --fetch y:1", "no tensor 'y:1'")
    self.assert_refused("run model --backend interpreter", "graphs run on the cpu")
    self.assert_refused("run layer.hlo --fetch y", "not a TensorFlow graph")
    self.assert_refused("compile layer.hlo --fetch y -o out", "only for a TensorFlow graph")

  @parameterized.parameters(("", "n0"), ("--inputs x.npz", "2"))
  def test_compiles_for_any_batch_or_for_that_of_the_inputs(self, options, batch):
    text = self.succeed(f"compile model --emit hlo -o - {options}")
    self.assertRegex(text, rf"x = f32\[{batch}\b[^]]*,2\]\S* parameter")
    self.succeed(f"compile model -o stored {options}")
    client = xla_client.get_local_backend("cpu")
    executable = client.deserialize_executable(pathlib.Path("stored").read_bytes())
    (y,) = executable.execute([client.buffer_from_pyval(X)])
    np.testing.assert_equal([np.asarray(y)], self.expected)


if __name__ == "__main__":
  absltest.main()
