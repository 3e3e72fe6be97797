"""Gradients against central differences."""

import operator

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing
from hlox.tests.framework.graph_testing import normal

X, Y, ROW, COLUMN = normal(3, 4), normal(3, 4, seed=1), normal(4), normal(3, 1)
POSITIVE, CUBE, IMAGE = np.abs(X) + 0.5, normal(2, 3, 4), normal(2, 4, 6, 3)
FILTER, SCALAR, SQUARE = normal(2, 3, 3, 2), np.array(0.7), normal(4, 4)
PADS, AT = [[1, 0], [2, 1]], np.array([2, 0, 2], np.int32)
SINGLE = [a.astype(np.float32) for a in (IMAGE, normal(3), normal(3, seed=1), POSITIVE[0, :3])]


def named(name, *arrays):
  return name, operator.attrgetter(name)(hf), arrays


def case(name, function, *arrays):
  return name, function, arrays


def einsum(equation, *arrays):
  return case(f"einsum {equation}", lambda *xs: hf.einsum(equation, *xs), *arrays)


def matmul(flip_a, flip_b, a, b):
  arrays = [x.swapaxes(-1, -2) if flip else x for x, flip in ((a, flip_a), (b, flip_b))]
  name = f"matmul {a.shape} {b.shape} {flip_a} {flip_b}"
  return case(name, lambda a, b: hf.matmul(a, b, flip_a, flip_b), *arrays)


def second(function):
  return lambda *xs: hf.gradients(hf.square(function(*xs)), list(xs))


# fmt: off
OPS = [
  *(named(f"math.{name}", X) for name in (
    "abs", "cos", "erf", "erfc", "exp", "expm1", "negative", "sigmoid", "sin", "square", "tanh",
    "floor", "sign", "reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_prod")),
  *(named(f"math.{name}", POSITIVE) for name in ("log", "log1p", "reciprocal", "rsqrt", "sqrt")),
  *(named(f"nn.{name}", X * 4) for name in (
    "relu", "relu6", "leaky_relu", "elu", "selu", "softplus", "softsign", "softmax", "log_softmax",
    "l2_loss")),
  *(named(f"math.{name}", COLUMN, ROW) for name in (
    "add", "subtract", "multiply", "divide", "divide_no_nan", "floormod", "maximum", "minimum",
    "squared_difference")),
  named("pow", POSITIVE, ROW),
  named("clip_by_value", X, -SCALAR, SCALAR),
  named("transpose", CUBE),
  named("nn.bias_add", CUBE, ROW),
  named("nn.softmax_cross_entropy_with_logits", POSITIVE / POSITIVE.sum(1, keepdims=True), X),
  case("batch_of_one", hf.multiply, X[:1], Y),
  case("scalar", hf.multiply, SCALAR, X),
  case("add_n", lambda x, y: hf.add_n([x, y, x]), X, Y),
  case("where", lambda x, y: hf.where(Y > 0, x, y), COLUMN, ROW),
  case("select", lambda x, y: hf.raw_ops.Select(condition=AT > 0, t=x, e=y), X, Y),
  case("mean_of_batch", lambda x: hf.reduce_mean(x, [0, -1]), CUBE),
  case("max_kept", lambda x: hf.reduce_max(x, 1, keepdims=True), CUBE),
  case("prod_of_zeros", lambda x: hf.reduce_prod(x, 1), X * [[1, 0, 1, 1], [0, 0, 1, 1], [1] * 4]),
  case("run_time_axis", lambda x: hf.reduce_mean(x, hf.placeholder_with_default(-2, [])), CUBE),
  case("cumsum", lambda x: hf.cumsum(x, 1, exclusive=True, reverse=True), X),
  case("top_k", lambda x: hf.math.top_k(x, 2).values, CUBE),
  case("segment_sum", lambda x: hf.math.unsorted_segment_sum(x, [1, -1, 1], 2), X),
  *(matmul(a, b, X, SQUARE[:, :2]) for a in (False, True) for b in (False, True)),
  matmul(False, True, CUBE, SQUARE),
  matmul(True, False, CUBE[:1], normal(5, 4, 2)),
  einsum("bij,kj->bki", CUBE, X),
  einsum("ij,k->i", X, ROW),
  einsum("...ij,...jk", CUBE[:1], normal(2, 5, 4, 2)),
  einsum("i...j,jk->k...", CUBE, SQUARE),
  einsum("ii->i", SQUARE),
  case("reshapes", lambda x: hf.squeeze(hf.expand_dims(hf.reshape(x, [-1, 2]), 0), 0), X),
  case("permute", lambda x: hf.transpose(x, [1, 2, 0]), CUBE),
  case("identity_n", lambda *xs: hf.identity_n(xs)[1], X, ROW),
  case("broadcast_to", lambda x: hf.broadcast_to(x, [2, 3, 4]), COLUMN),
  case("tile", lambda x: hf.tile(x, [2, 3]), X),
  case("concat", lambda x, y: [hf.concat([x, y], -1), hf.concat([x, x], 0)], X, COLUMN),
  case("stack", lambda x, y: hf.stack([x, y], -1), X, Y),
  case("unstack", lambda x: hf.unstack(x, 4, -1)[1:3], X),
  case("split", lambda x: [hf.split(x, 2, 1)[1], hf.split(x, [1, 2], 0)[0]], X),
  case("slice", lambda x: hf.slice(x, [1, 1], [-1, 2]), X),
  case("index", lambda x: [x[1, ::-2, None], x[..., 1:]], CUBE),
  case("pad", lambda x, v: [hf.pad(x, PADS), hf.pad(x, PADS, constant_values=v)], X, SCALAR),
  case("mirror_pad", lambda x: [hf.pad(x, PADS, mode) for mode in ("REFLECT", "SYMMETRIC")], X),
  case("reverse", lambda x: hf.reverse(x, [0]), X),
  case("fill", lambda x: hf.fill([2, 3], x), SCALAR),
  case("range", lambda x, y: hf.range(x, 4, y), SCALAR, SCALAR),
  case("one_hot", lambda x, y: hf.one_hot(AT, 4, x, y), SCALAR, SCALAR),
  case("gather", lambda x: [hf.gather(x, AT), hf.gather(x, [AT], axis=-1)], X),
  case("gather_batch", lambda x: hf.gather(x, AT, batch_dims=1), X),
  case("gather_nd", lambda x: hf.gather_nd(x, [[1, 2], [1, 2], [0, 0]]), CUBE),
  case("scatter_nd", lambda x: hf.scatter_nd(AT[:, None], x, [5, 4]), X),
  case("band_part", lambda x: hf.linalg.band_part(x, 0, 1), CUBE),
  case("space_to_batch", lambda x: hf.space_to_batch_nd(x, [2, 3], [[1, 1], [0, 0]]), IMAGE),
  case("batch_to_space", lambda x: hf.batch_to_space(x, [2, 1], PADS), IMAGE),
  case("space_to_depth", lambda x: hf.nn.space_to_depth(x, 2), IMAGE),
  case("depth_to_space", lambda x: hf.nn.depth_to_space(x, 2), normal(1, 2, 2, 8)),
  case("channels_first", lambda x, b: hf.nn.bias_add(x, b, "NCHW"), IMAGE, ROW),
  case("sparse_loss", lambda x: hf.nn.sparse_softmax_cross_entropy_with_logits(AT, x), X),
  case("conv2d", lambda x, w: hf.nn.conv2d(x, w, 2, "SAME"), IMAGE, FILTER),
  case("dilated", lambda x, w: hf.nn.conv2d(x, w, 1, "VALID", dilations=2), IMAGE, FILTER),
  case("conv2d_transpose", lambda x, w: hf.nn.conv2d_transpose(x, w, IMAGE.shape, 2),
       normal(2, 2, 3, 2), FILTER),
  case("conv3d", lambda x, w: hf.nn.conv3d(x, w, 2, "SAME"), IMAGE[None], FILTER[None]),
  case("depthwise", lambda x, w: hf.nn.depthwise_conv2d(x, w, 2, "SAME"), IMAGE, FILTER),
  case("max_pool", lambda x: hf.nn.max_pool(x, 3, 2, "SAME"), IMAGE),
  case("avg_pool", lambda x: hf.nn.avg_pool(x, 3, 2, "SAME"), IMAGE),
  case("batch_norm", lambda *xs: hf.nn.fused_batch_norm(*xs)[0], *SINGLE[:3]),
  case("frozen_batch_norm", lambda *xs: hf.nn.fused_batch_norm(*xs, is_training=False)[0],
       *SINGLE[:3], SINGLE[1], SINGLE[3]),
  case("resize", lambda x: [hf.image.resize(x, [7, 4], m) for m in ("bilinear", "nearest")],
       SINGLE[0]),
  case("cast", lambda x: hf.cast(hf.cast(x, hf.float64) * 2, hf.float32), SINGLE[1]),
  case("second_dense", second(lambda x, w: hf.tanh(x @ w)[1:]), X, SQUARE),
  case("second_conv", second(lambda x, w: hf.nn.conv2d(x, w, 2, "SAME")), IMAGE, FILTER),
  case("second_loss", second(lambda x: hf.nn.sparse_softmax_cross_entropy_with_logits(AT, x)), X),
]
# fmt: on


def branch(x, w):
  return hf.cond(hf.reduce_sum(w) > 0, lambda: hf.tanh(x @ w), lambda: hf.sin(x))


def loop(x, w, steps=3):
  return hf.while_loop(lambda i, _: i < steps, lambda i, h: (i + 1, hf.tanh(h @ w) + x), [0, x])[1]


def until_small(x, w):
  def is_large(h):
    return hf.reduce_max(abs(h)) > 0.5

  return hf.while_loop(is_large, lambda h: h * hf.sigmoid(w[0]), [x], maximum_iterations=20)


def scan(x, w):
  steps = hf.shape(x)[0]
  inputs = hf.TensorArray(hf.float64, steps).unstack(x)

  def step(i, h, outputs):
    h = hf.tanh(h @ w + inputs.read(i) * x[i])
    return i + 1, h, outputs.write(i, h)

  state = [0, hf.zeros([1, 4], hf.float64), hf.TensorArray(hf.float64, steps)]
  _, last, outputs = hf.while_loop(lambda i, *_: i < steps, step, state)
  return [last, outputs.stack()]


def swap_and_branch(x, w):
  def step(i, a, b):
    return i + 1, b, hf.cond(hf.equal(i % 2, 0), lambda: a * b, lambda: hf.sin(a @ w))

  return hf.while_loop(lambda i, *_: i < 4, step, [0, x, hf.ones_like(x)])[1]


def overwritten_list(x, w):
  items = hf.TensorArray(hf.float64, 2).write(0, x).write(1, x @ w)
  return items.write(0, items.read(0) * items.read(1)).stack()


def nested_loops(x, w):
  return hf.while_loop(lambda i, _: i < 2, lambda i, h: (i + 1, loop(h, w, 2)), [0, x])[1]


def recurrence(x, w):
  def step(i, rows):
    return i + 1, rows.write(i, hf.tanh(rows.read(i - 1) @ w))

  rows = hf.TensorArray(hf.float64, 3, element_shape=X.shape).write(0, x)
  return hf.while_loop(lambda i, _: i < 3, step, [1, rows])[1].stack()


def countdown(x, w):
  return hf.while_loop(lambda i, _: i >= 0, lambda i, h: (i - 2, hf.sin(h @ w)), [4, x])[1]


FUNCTIONS = [
  ("recurrence", recurrence, SQUARE),
  ("countdown", countdown, SQUARE),
  ("call", lambda x, w: hf.function(lambda x: [x @ w, hf.exp(x)])(x), SQUARE),
  ("true_branch", branch, np.abs(SQUARE)),
  ("false_branch", branch, -np.abs(SQUARE)),
  ("loop", loop, SQUARE),
  ("loop_of_no_steps", lambda x, w: loop(x, w, 0), SQUARE),
  ("until_small", until_small, SQUARE),
  ("scan", scan, SQUARE),
  ("swap_and_branch", swap_and_branch, SQUARE),
  ("overwritten_list", overwritten_list, SQUARE),
  ("nested_loops", nested_loops, SQUARE),
  ("loop_in_call", lambda x, w: hf.function(scan)(x, w), SQUARE),
  ("loop_in_branch", lambda x, w: hf.cond(x[0, 0] < 9, lambda: loop(x, w), lambda: x), SQUARE),
  ("compiled_call", lambda x, w: hf.function(loop, jit_compile=True)(x, w), SQUARE),
  ("second_of_branch", second(branch), np.abs(SQUARE)),
  ("second_of_loop", second(loop), SQUARE / 2),
]


class GradientsTest(graph_testing.GraphTest):
  @parameterized.named_parameters(
    (f"{name} {known}", function, arrays, known)
    for name, function, arrays in OPS
    for known in ("all", "batch")
  )
  def test_op(self, function, arrays, known):
    self.checkGradients(function, arrays, known)

  @parameterized.named_parameters(*FUNCTIONS)
  def test_through_functions(self, function, w):
    self.checkGradients(function, [X, w], "batch")

  def test_stops_and_unconnected(self):
    x, unused = hf.constant(3.0), hf.constant([1.0, 2.0])
    doubled = 2 * x
    y = doubled * x + hf.stop_gradient(x) * x
    self.assertEqual(hf.gradients(y, [unused]), [None])
    whole = hf.gradients(y, [x, unused], unconnected_gradients="zero")
    partial = hf.gradients(y, [x, doubled], stop_gradients=[doubled])
    self.assertEqual([v.tolist() for v in self.evaluate(whole + partial)], [15, [0, 0], 9, 3])

  def test_variables(self):
    table = hf.Variable(X)
    (grad,) = hf.gradients([hf.gather(table, AT), table * table], table)
    self.assertClose(self.evaluate(grad), 2 * X + [[1], [0], [2]])

  @parameterized.parameters("call", "cond", "while")
  def test_uses_the_forward_pass_random_numbers(self, kind):
    x = hf.constant(np.ones(64))

    def drop(h):
      return hf.nn.dropout(h, 0.25)

    if kind == "call":
      y = hf.function(drop)(x)
    elif kind == "cond":
      y = hf.cond(x[0] > 0, lambda: drop(x), lambda: x)
    else:
      (y,) = hf.while_loop(lambda _: True, drop, [x], maximum_iterations=2)
    value, grad = self.evaluate([y, *hf.gradients(y, x)])
    self.assertClose(grad, value)
    self.assertLen(set(value), 2)

  @parameterized.parameters(False, True)
  def test_uses_the_values_that_variables_had(self, writes_inside):
    v, x = hf.Variable(2.0), hf.constant(1.0)

    def step(h):
      product = h * v
      if writes_inside:
        v.assign_add(1.0)
      return product

    y = hf.cond(x > 0, lambda: step(x), lambda: x)
    (y,) = hf.while_loop(lambda _: True, step, [y], maximum_iterations=2)
    with hf.control_dependencies([y]):
      overwrite = v.assign(100.0)
    with hf.control_dependencies([overwrite]):
      grads = hf.gradients(y, [x, v])
    self.assertEqual(self.evaluate(grads), [24, 26] if writes_inside else [8, 12])

  @parameterized.parameters(False, True)
  def test_a_branch_that_saves_an_unknown_shape_compiles(self, training):
    x = hf.placeholder(hf.float64, [None, 8])

    @hf.function(jit_compile=True)
    def model(x, training):
      y = hf.cond(training, lambda: hf.nn.dropout(x * 2, 0.5), lambda: x)
      return y, hf.gradients(y, x)[0]

    flag = hf.placeholder(hf.bool, [])
    value, grad = self.evaluate(model(x, flag), {x: np.ones([8, 8]), flag: training})
    self.assertClose(grad, value)
    self.assertEqual(set(value.flat), {0, 4} if training else {1})

  def test_inside_a_function_for_outer_tensors(self):
    x = hf.constant(3.0)
    squared = x * x
    self.assertEqual(self.evaluate(hf.function(lambda: hf.gradients(squared * x, x))()), [27])

  def test_through_an_imported_function(self):
    with hf.Graph().as_default() as source:
      hf.identity(loop(hf.placeholder(hf.float64, X.shape, "x"), hf.constant(SQUARE)), "y")
    self.checkGradients(
      lambda x: hf.import_graph_def(source.as_graph_def(), {"x": x}, ["y:0"]), [X]
    )

  def test_errors_name_the_op(self):
    x = hf.constant(2.0)
    with self.assertRaisesRegex(LookupError, "PyFunc 'opaque' has no gradient"):
      hf.gradients(hf.py_func(np.sin, [x], hf.float32, name="opaque"), x)
    grown = hf.while_loop(lambda h: h < 100, lambda h: h * h, [x], name="grow")
    with self.assertRaisesRegex(ValueError, "'grow'.*maximum_iterations"):
      hf.gradients(grown, x)
    self.assertEqual(self.evaluate(grown), [256])

  @parameterized.parameters(hf.sqrt, hf.math.rsqrt, hf.math.reciprocal)
  def test_a_pole_that_is_masked_out_has_no_gradient(self, function):
    x = hf.constant([0.0, 4.0])
    (first,) = hf.gradients(hf.where(x > 0, function(x), 0), x)
    (second,) = hf.gradients(hf.where(x > 0, first, 0), x)
    for gradient in self.evaluate([first, second]):
      self.assertEqual(gradient[0], 0)
      self.assertNotEqual(gradient[1], 0)


if __name__ == "__main__":
  absltest.main()
