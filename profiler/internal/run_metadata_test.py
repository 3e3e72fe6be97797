"""What a run measures, in RunMetadata and in a profile. No test depends on how long things take."""

import contextlib
import inspect
import io
import json
import pathlib
import tempfile

from absl.testing import absltest
import numpy as np

from hlox import framework as hf
from hlox import profiler
from hlox.profiler import model_analyzer
from hlox.profiler.convert import xplane_reader
from hlox.profiler.internal import model_analyzer_testlib as testlib
from hlox.profiler.option_builder import ProfileOptionBuilder as Builder

HOST, COMPILED = "/device:CPU:0", "/device:XLA_CPU:0"


def nodes_on(device, metadata):
  by_device = dict(metadata.step_stats.dev_stats)
  return {stats.node_name: stats for stats in by_device.get(device, ())}


class RunMetadataTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.graph = self.enter_context(hf.Graph().as_default())
    self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

  def test_each_node_has_its_time_and_memory(self):
    nodes = nodes_on(HOST, testlib.measure(testlib.build_small_model(None), auto_jit=False))
    first, relu = nodes["first/Conv2D"], nodes["first/Relu"]
    self.assertEqual((first.op, first.run_count), ("Conv2D", 1))
    self.assertEqual(first.outputs, ((hf.float32, (2, 3, 3, 6)),))
    self.assertEqual((first.requested_bytes, first.peak_bytes), (432, 432))
    self.assertGreater(first.nanos, 0)
    self.assertLess(first.start_nanos, relu.start_nanos)
    self.assertEqual({n.requested_bytes for n in nodes.values() if n.op == "ReadVariableOp"}, {0})

  def test_nodes_inside_a_cluster_are_timed(self):
    model = testlib.build_small_model()
    metadata = testlib.measure(model)
    self.assertGreaterEqual(nodes_on(HOST, metadata)["cluster_0/run"].requested_bytes, 384)
    inside = nodes_on(COMPILED, metadata)
    self.assertContainsSubset(inside, [op.name for op in self.graph.get_operations()])
    self.assertNotEmpty([name for name, node in inside.items() if node.op == "Conv2D"])
    rows = testlib.rows(self.graph, metadata, **Builder.time_and_memory())
    self.assertContainsSubset([name for name, node in inside.items() if node.nanos >= 1000], rows)

  def test_levels_and_another_profiler(self):
    x = hf.placeholder(hf.float32, [8])
    y, feeds = hf.sin(hf.cos(hf.tanh(-x))), {x: np.ones(8)}
    session, metadata = hf.Session(), hf.RunMetadata()
    expected = session.run([y], feeds, hf.RunOptions(), metadata)
    self.assertEmpty(metadata.step_stats.dev_stats)
    options = hf.RunOptions(trace_level=hf.RunOptions.SOFTWARE_TRACE)
    np.testing.assert_array_equal(session.run([y], feeds, options, metadata), expected)
    self.assertEqual([each.device for each in metadata.step_stats.dev_stats], [HOST])
    with profiler.Profile(self.folder):
      session.run(y, feeds, run_metadata=metadata)
    self.assertEqual([each.device for each in metadata.step_stats.dev_stats], [HOST])
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "feed"):
      session.run(y, {x: [1]}, run_metadata=metadata)
    session.run(y, feeds, run_metadata=metadata)  # The failure left no profiler running.
    self.assertEqual([each.device for each in metadata.step_stats.dev_stats], [HOST, COMPILED])
    with self.assertRaisesRegex(TypeError, "expected RunOptions and RunMetadata"):
      session.run(y, feeds, metadata)

  def test_a_loop_and_its_gradient(self):
    metadata = testlib.measure(testlib.build_full_model(steps=5), auto_jit=False)
    self.assertEqual(nodes_on(HOST, metadata)["rnn/while/matmul"].run_count, 5)
    rows = testlib.rows(self.graph, metadata)
    product = rows["rnn/while/matmul"]
    self.assertEqual((product.run_count, product.extra_float_ops), (5, 5 * 2 * 4 * 32 * 16))
    self.assertEqual(product.requested_bytes, 5 * product.peak_bytes)
    self.assertGreater(rows["rnn/while"].total_exec_micros, product.exec_micros)
    products = testlib.rows(self.graph, metadata, "op")["MatMul"]
    self.assertEqual(products.extra_float_ops, 4 * product.extra_float_ops)

  def test_steps_timeline_and_advice(self):
    model = testlib.build_small_model()
    steps = [testlib.measure(model, auto_jit=False) for _ in range(2)]
    analyzer = model_analyzer.Profiler()
    for number, metadata in enumerate(steps):
      analyzer.add_step(number, metadata)
    builder = Builder().with_empty_output()
    *each, mean = (
      analyzer.profile_operations(builder.with_step(step).build()).total_exec_micros
      for step in (0, 1, -1)
    )
    self.assertAlmostEqual(
      each[0] * 1000, sum(n.nanos for n in nodes_on(HOST, steps[0]).values()), 2
    )
    self.assertAlmostEqual(mean, np.mean(each))

    analyzer.profile_graph(builder.with_timeline_output(self.folder / "trace.json").build())
    events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
    self.assertEqual([e["name"] for e in events if e["ph"] == "X"], list(nodes_on(HOST, steps[1])))

    with contextlib.redirect_stdout(io.StringIO()):
      checkers = analyzer.advise(model_analyzer.ALL_ADVICE).checkers
    self.assertIn(testlib.__file__, checkers["ExpensiveOperationChecker"].reports[2])
    self.assertIn("of the time is outside clusters", checkers["CompilationChecker"].reports[0])

  def test_a_profile_has_the_step_its_nodes_and_their_source(self):
    x = hf.placeholder(hf.float32, [None, 64])
    with hf.name_scope("layer"):
      y, line = hf.tanh(hf.matmul(hf.sin(-x), x, name="product")), inspect.currentframe().f_lineno
      y = hf.unique(hf.reshape(y, [-1]), name="distinct")[0]
    session, feeds = hf.Session(), {x: np.ones([64, 64], np.float32)}
    session.run(y, feeds)
    with profiler.Profile(self.folder) as recording:
      session.run(y, feeds)
    planes = xplane_reader.read(pathlib.Path(recording.path).read_bytes()).planes
    kinds = [kind for plane in planes for kind in plane.kinds]
    self.assertEqual([kind.name for kind in kinds if kind.stats.get("_r") == 1], ["SessionRun"])
    names = ["_XlaCompile", "_XlaRun", "cluster_0/run:_XlaRun", "layer/distinct:Unique"]
    self.assertContainsSubset(names, [kind.name for kind in kinds])
    origins = {(kind.stats.get("tf_op"), kind.stats.get("source")) for kind in kinds}
    self.assertIn(("layer/product:MatMul", f"{__file__}:{line}"), origins)
    self.assertIn(("layer/distinct:Unique", None), origins)  # It allocates memory.


if __name__ == "__main__":
  absltest.main()
