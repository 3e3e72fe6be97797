import base64
import collections
import json
import lzma
import pathlib

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.profiler.internal import flops_registry

FROZEN = json.loads(
  lzma.decompress((pathlib.Path(__file__).parent / "testdata" / "graphs.json.xz").read_bytes())
)


def frozen(name):
  return hf.load_graph_def(base64.b64decode(FROZEN[name]["graph"]))


def by_op(field, graph=None, metadata=None):
  totals = collections.Counter()
  for count in flops_registry.count_graph(graph or hf.get_default_graph(), metadata):
    totals[count.node.op.type] += getattr(count, field)
  return dict(+totals)


def doubts(graph=None, metadata=None):
  counts = flops_registry.count_graph(graph or hf.get_default_graph(), metadata)
  return {count.node.name for count in counts if count.doubt}


def measured(graph, fetches, feeds):
  metadata = hf.RunMetadata()
  hf.Session(graph, auto_jit=False).run(fetches, feeds, run_metadata=metadata)
  return metadata


def given(*shape):
  return hf.placeholder(hf.float32, shape)


def gradient_of(function, *shapes):
  inputs = [given(*shape) for shape in shapes]
  return hf.gradients(function(*inputs), inputs)


def convolve(x, weights):
  return hf.nn.conv2d(x, weights, 2, "SAME")


class FrozenGraphsTest(parameterized.TestCase):
  @parameterized.parameters(*FROZEN)
  def test_counts_equal_tensorflows(self, name):
    self.assertEqual(by_op("registered", frozen(name)), FROZEN[name]["float_ops_by_op_type"])

  def test_a_run_gives_the_batch_size(self):
    graph, x = frozen("elementwise"), np.ones([128, 512], np.float32)
    self.assertNotEmpty(doubts(graph))
    metadata = hf.RunMetadata(feed_shapes={"x:0": x.shape, "y:0": x.shape})
    counts = by_op("registered", graph, metadata)
    # TensorFlow counts these two if the batch size is in the graph, but not if a run gave it.
    self.assertEqual((counts.pop("Neg"), counts.pop("Square")), (x.size, x.size))
    total = FROZEN["elementwise"]["total_float_ops_with_run_metadata"]
    self.assertEqual(sum(counts.values()), total)
    self.assertEmpty(doubts(graph, metadata))

  def test_what_tensorflow_misses(self):
    # Two heads of attention: 4 x 32 x 32 scores for each of 128 features, and the same again.
    self.assertEqual(by_op("extra", frozen("transformer"))["Einsum"], 2 * 2 * 4 * 32 * 32 * 128)
    # 20 steps, each of which takes 8 x 32 inputs and 8 x 64 states to 4 x 64 gates.
    self.assertEqual(by_op("extra", frozen("lstm"))["MatMul"], 20 * 2 * 8 * (32 + 64) * 4 * 64)

  def test_a_fed_number_of_turns(self):
    graph, once = frozen("while_loop"), 2 * 8 * 64 * 64
    self.assertEqual((by_op("extra", graph)["MatMul"], len(doubts(graph))), (once, 1))
    metadata = measured(graph, "Identity:0", {"x:0": np.ones([8, 64]), "steps:0": 7})
    self.assertEqual(by_op("extra", graph, metadata)["MatMul"], 7 * once)
    self.assertEmpty(doubts(graph, metadata))


class RulesTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(hf.Graph().as_default())

  @parameterized.parameters(
    ("AddN", lambda: hf.add_n([given(3, 4)] * 3), 2 * 12),
    ("L2Loss", lambda: hf.nn.l2_loss(given(3, 4)), 35),
    ("SquaredDifference", lambda: hf.math.squared_difference(given(3, 1), given(4)), 24),
    ("RsqrtGrad", lambda: hf.raw_ops.RsqrtGrad(y=given(5), dy=given(5)), 20),
    ("ArgMin", lambda: hf.argmin(given(3, 4), 1), 9),
    ("BiasAddGrad", lambda: hf.raw_ops.BiasAddGrad(out_backprop=given(3, 4)), 8),
    ("MatMul", lambda: hf.matmul(given(5, 3), given(5, 7), transpose_a=True), 2 * 5 * 21),
    ("BatchMatMulV2", lambda: hf.matmul(given(2, 3, 5), given(1, 5, 7)), 2 * 5 * 42),
    ("Conv3D", lambda: hf.nn.conv3d(given(1, 4, 4, 4, 2), given(2, 2, 2, 2, 3), 2, "SAME"), 768),
    ("Conv2DBackpropInput", lambda: gradient_of(convolve, (1, 4, 4, 2), (3, 3, 2, 5)), 720),
    ("Conv2DBackpropFilter", lambda: gradient_of(convolve, (1, 4, 4, 2), (3, 3, 2, 5)), 720),
    (
      "MaxPoolGrad",
      lambda: gradient_of(lambda x: hf.nn.max_pool(x, 2, 2, "VALID"), (1, 4, 4, 3)),
      4 * 12,
    ),
    (
      "AvgPoolGrad",
      lambda: gradient_of(lambda x: hf.nn.avg_pool(x, 2, 2, "VALID"), (1, 4, 4, 3)),
      2 * 4 * 12,
    ),
  )
  def test_registered(self, op, build, expected):
    build()
    self.assertEqual(by_op("registered")[op], expected)
    self.assertNotIn(op, by_op("extra"))

  def test_ops_without_a_rule_are_extra_and_moving_elements_is_free(self):
    x = given(3, 4)
    hf.nn.relu(hf.exp(hf.sqrt(hf.tanh(x))))
    hf.einsum("ij,kj->ik", x, given(5, 4))
    hf.cast(hf.gather(hf.transpose(hf.concat([x, x], 0)), [1, 0]), hf.float64)
    self.assertEmpty(by_op("registered"))
    self.assertEqual(by_op("extra"), {"Tanh": 12, "Sqrt": 12, "Exp": 12, "Relu": 12, "Einsum": 120})

  @parameterized.parameters(
    (lambda i: i < 10, 0, 3, None, 4),
    (lambda i: i <= 9, 0, 3, None, 4),
    (lambda i: i > 0, 5, -1, None, 5),
    (lambda i: i < 10, 0, 1, 6, 6),
    (lambda i: i < 0, 3, 1, None, 0),
    (lambda i: i < 10, 0, -1, None, None),
    (lambda i: i * i < 10, 0, 1, 100, None),
  )
  def test_loops(self, condition, start, step, maximum, turns):
    hf.while_loop(
      lambda i, _: condition(i),
      lambda i, x: (i + step, x * x),
      [start, given(3, 4)],
      maximum_iterations=maximum,
    )
    squares = [c for c in flops_registry.count_graph(hf.get_default_graph()) if c.extra >= 12]
    self.assertEqual(sum(c.extra for c in squares), 12 * (1 if turns is None else turns))
    self.assertEqual(doubts(), {"while"} if turns is None else set())
    self.assertEmpty(by_op("registered"))

  def test_nested_functions_and_the_dearest_branch(self):
    @hf.function
    def choose(x):
      return hf.cond(x[0, 0] > 0, lambda: -x, lambda: x @ x)

    hf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, choose(x)), [0, given(4, 4)])
    self.assertEqual(by_op("extra"), {"MatMul": 3 * 128, "Greater": 3, "AddV2": 3, "Less": 4})

  def test_a_run_gives_the_shapes_that_depend_on_data(self):
    x = given(None)
    y = hf.tanh(hf.square(hf.unique(x)[0]))
    self.assertEqual((by_op("registered"), doubts()), ({}, {"Square", "Tanh"}))
    metadata = measured(None, y, {x: [1, 2, 1, 3, 2]})
    self.assertEqual(by_op("registered", None, metadata), {"Square": 3})
    self.assertEqual(by_op("extra", None, metadata), {"Tanh": 3})

  def test_shapes_that_are_computed(self):
    x = given(3, 4)
    rows = hf.cast(hf.cast(hf.shape_n([x, x])[1][0], hf.float32) * 2.5, hf.int32)
    hf.square(hf.fill([rows], 1.0))
    self.assertEqual(by_op("registered")["Square"], 7)

  def test_a_run_gives_the_shapes_of_gradients(self):
    x, weights = given(None, 6), hf.constant(np.ones([6, 2], np.float32))
    gradient = hf.gradients(hf.reduce_mean(hf.square(x @ weights + 1)), weights)
    metadata = measured(None, gradient, {x: np.ones([5, 6])})
    metadata.step_stats = hf.RunMetadata().step_stats  # A cluster shows no inner shapes.
    self.assertEqual(by_op("registered", None, metadata)["MatMul"], 2 * 120)
    self.assertEmpty(doubts(None, metadata))


if __name__ == "__main__":
  absltest.main()
