"""Each op wrapper and operator against NumPy and SciPy."""

import operator

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import scipy.signal
import scipy.special

from hlox import framework as hf
from hlox.tests.framework import graph_testing
from hlox.tests.framework.graph_testing import normal

X, Y, ROW = normal(3, 4), normal(3, 4, seed=1), normal(4)
POSITIVE, CUBE, IMAGE = np.abs(X) + 0.5, normal(2, 3, 4), normal(2, 4, 6, 3)
FILTER, INTS = normal(2, 3, 3, 2), np.array([[7, -7, 3], [0, 2, -9]], np.int32)
ODD = np.array([1.5, np.nan, np.inf, -0.0])
PADS, AT = [[1, 0], [2, 1]], np.array([2, 0, 2], np.int32)


def same(name, reference, *arrays):
  return name, operator.attrgetter(name)(hf), reference, arrays


def case(name, function, reference, *arrays):
  return name, function, reference, arrays


def both(name, function, *arrays):
  """A Python expression that means the same for tensors and arrays."""
  return name, function, function, arrays


def correlate(x, w):
  """A convolution of any rank, without padding or strides."""
  channels = [
    [scipy.signal.correlate(image, w[..., o], "valid")[..., 0] for image in x]
    for o in range(w.shape[-1])
  ]
  return np.stack(channels, -1)


def transposed_convolution(g, w):
  return correlate(np.pad(g, [(0, 0), (1, 1), (2, 2), (0, 0)]), w[::-1, ::-1].swapaxes(2, 3))


def pooled(reduce):
  return lambda x: reduce(x.reshape(2, 2, 2, 3, 2, 3), axis=(2, 4))


def to_depth(x):
  return x.reshape(2, 2, 2, 3, 2, 3).transpose(0, 1, 3, 2, 4, 5).reshape(2, 2, 3, 12)


def to_batch(x):
  return x.reshape(2, 2, 2, 3, 2, 3).transpose(2, 4, 0, 1, 3, 5).reshape(8, 2, 3, 3)


def batch_norm(x):
  mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
  return [(x - mean) / np.sqrt(variance + 1e-3) * 2 + 1, mean, x.var((0, 1, 2), ddof=1)]


def selu(x):
  return 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x))


NO_PADS = [[0, 0], [0, 0]]
# fmt: off
CASES = [
  *(same(f"math.{name}", getattr(np, name), X) for name in (
    "abs", "ceil", "cos", "exp", "expm1", "floor", "negative", "round", "sign", "sin", "square",
    "tanh")),
  *(same(f"math.{name}", getattr(np, name), POSITIVE) for name in (
    "log", "log1p", "reciprocal", "sqrt")),
  *(same(name, getattr(np, name), X, ROW) for name in (
    "add", "subtract", "multiply", "divide", "maximum", "minimum", "equal", "not_equal", "less",
    "less_equal", "greater", "greater_equal")),
  *(same(name, getattr(np, name), X > 0, Y > 0) for name in ("logical_and", "logical_or")),
  *(same(f"reduce_{name}", getattr(np, name), X) for name in ("sum", "mean", "prod", "max", "min")),
  same("reduce_all", np.all, X > -9),
  same("reduce_any", np.any, X > 9),
  same("logical_not", np.logical_not, X > 0),
  same("math.erf", scipy.special.erf, X),
  same("math.erfc", scipy.special.erfc, X),
  same("math.rsqrt", lambda x: x**-0.5, POSITIVE),
  same("math.is_nan", np.isnan, ODD),
  same("math.is_finite", np.isfinite, ODD),
  same("sigmoid", scipy.special.expit, X),
  same("pow", np.power, POSITIVE, Y),
  same("realdiv", np.divide, X, Y),
  same("truediv", np.divide, INTS, INTS + 20),
  same("math.floordiv", np.floor_divide, INTS, INTS - 4),
  same("math.floormod", np.mod, INTS, INTS - 4),
  same("math.squared_difference", lambda x, y: (x - y) ** 2, X, Y),
  same("math.divide_no_nan", lambda x, y: x * y, X, (Y > 0) * 1.0),
  same("clip_by_value", np.clip, X, np.array(-0.5), np.array(0.5)),
  case("clip_by_arrays", hf.clip_by_value, np.clip, X, -np.abs(ROW), POSITIVE),
  case("add_n", lambda *xs: hf.add_n(xs), lambda *xs: sum(xs), X, Y, X),
  case("cast", lambda x: hf.cast(x * 3, hf.int32), lambda x: (x * 3).astype(np.int32), X),
  case("sum_axes", lambda x: hf.reduce_sum(x, [0, -1], keepdims=True),
       lambda x: x.sum((0, 2), keepdims=True), CUBE),
  case("argmax", lambda x: hf.argmax(x, 1), lambda x: x.argmax(1), X),
  case("argmin", hf.argmin, lambda x: x.argmin(0), X),
  case("cumsum", lambda x: hf.cumsum(x, 1, exclusive=True), lambda x: x.cumsum(1) - x, X),
  case("top_k", lambda x: hf.math.top_k(x, 2).indices, lambda x: np.argsort(-x)[:, :2], X),
  case("segment_sum", lambda x: hf.math.unsorted_segment_sum(x, AT, 3),
       lambda x: np.stack([x[1], 0 * x[0], x[0] + x[2]]), X),
  same("matmul", np.matmul, X, Y.T),
  case("matmul_transposed", lambda a, b: hf.linalg.matmul(a, b, transpose_b=True),
       lambda a, b: a @ b.T, CUBE, X),
  case("einsum", lambda *xs: hf.einsum("...j, kj", *xs), lambda *xs: np.einsum("...j,kj", *xs),
       CUBE, X),
  case("band_part", lambda x: hf.linalg.band_part(x, -1, 0), np.tril, X),

  *(same(name, getattr(np, name), X) for name in ("zeros_like", "ones_like", "transpose", "size")),
  *(same(name, lambda x: x, X) for name in ("identity", "stop_gradient", "convert_to_tensor")),
  same("shape", lambda x: np.array(x.shape), CUBE),
  same("rank", np.ndim, CUBE),
  same("where", np.where, X > 0, X, ROW),
  case("where_true", hf.where, np.argwhere, X > 0),
  case("identity_n", lambda *xs: hf.identity_n(xs), lambda *xs: list(xs), X, INTS),
  case("shape_n", lambda *xs: hf.shape_n(xs), lambda *xs: [x.shape for x in xs], X, CUBE),
  case("fill", lambda x: hf.fill(hf.shape(x), 2.5), lambda x: np.full(x.shape, 2.5), X),
  case("zeros", lambda: hf.zeros([2, 0]), lambda: np.zeros([2, 0])),
  case("ones", lambda: hf.ones([], hf.int64), lambda: 1),
  case("constant", lambda: hf.constant(3, hf.float64, [2, 2]), lambda: np.full([2, 2], 3)),
  case("default", lambda: hf.placeholder_with_default([1, 2], [None]), lambda: np.array([1, 2])),
  case("range", lambda: hf.range(1, 2, 0.25), lambda: np.arange(1, 2, 0.25)),
  case("one_hot", lambda i: hf.one_hot(i, 3), lambda i: np.eye(3)[i], AT),
  case("one_hot_values", lambda i: hf.one_hot(i, 4, 5, -1, axis=0),
       lambda i: np.eye(4)[i].T * 6 - 1, AT),
  case("reshape", lambda x: hf.reshape(x, [hf.shape(x)[0], -1]), lambda x: x.reshape(2, -1), CUBE),
  case("squeeze", lambda x: hf.squeeze(x, 1), lambda x: x[:, 0], X[:, :1]),
  case("expand_dims", lambda x: hf.expand_dims(x, -1), lambda x: x[..., None], X),
  case("broadcast_to", lambda x: hf.broadcast_to(x, [2, 4]), lambda x: np.stack([x, x]), ROW),
  case("tile", lambda x: hf.tile(x, [2, 3]), lambda x: np.tile(x, [2, 3]), X),
  case("concat", lambda *xs: hf.concat(xs, -1), lambda *xs: np.concatenate(xs, -1), X, Y),
  case("stack", lambda *xs: hf.stack(xs, 1), lambda *xs: np.stack(xs, 1), X, Y),
  case("unstack", lambda x: hf.unstack(x, axis=1), lambda x: list(x.T), X),
  case("split", lambda x: hf.split(x, 2, 1), lambda x: np.split(x, 2, 1), X),
  case("split_sizes", lambda x: hf.split(x, [1, -1], 1), lambda x: np.split(x, [1], 1), X),
  case("slice", lambda x: hf.slice(x, [1, 0], [-1, 2]), lambda x: x[1:, :2], X),
  case("strided_slice", lambda x: hf.strided_slice(x, [0, 1], [2, 3]), lambda x: x[:2, 1:3], X),
  case("pad", lambda x: hf.pad(x, PADS), lambda x: np.pad(x, PADS), X),
  case("pad_value", lambda x: hf.pad(x, PADS, constant_values=7),
       lambda x: np.pad(x, PADS, constant_values=7), X),
  case("reflect", lambda x: hf.pad(x, PADS, "REFLECT"), lambda x: np.pad(x, PADS, "reflect"), X),
  case("reverse", lambda x: hf.reverse(x, [1]), lambda x: x[:, ::-1], X),
  case("gather", lambda x: hf.gather(x, AT, axis=1), lambda x: x[:, AT], X),
  case("gather_batch", lambda x: hf.gather(x, AT, batch_dims=1), lambda x: x[range(3), AT], X),
  case("gather_nd", lambda x: hf.gather_nd(x, [[0, 1], [2, 3]]), lambda x: x[[0, 2], [1, 3]], X),
  case("scatter_nd", lambda x: hf.scatter_nd([[3], [0], [1], [1]], x, [4]),
       lambda x: np.array([x[1], x[2] + x[3], 0, x[0]]), ROW),
  case("unique", hf.unique, lambda _: [[2, 0], [0, 1, 0]], AT),
  case("space_to_batch", lambda x: hf.space_to_batch_nd(x, [2, 2], NO_PADS), to_batch, IMAGE),
  case("batch_to_space", lambda x: hf.batch_to_space(x, 2, NO_PADS), lambda _: IMAGE,
       to_batch(IMAGE)),
  case("raw_select", lambda c, x, y: hf.raw_ops.Select(condition=c, t=x, e=y),
       lambda c, x, y: np.where(c[:, None], x, y), AT > 0, X, Y),

  same("nn.relu", lambda x: np.maximum(x, 0), X),
  same("nn.relu6", lambda x: np.clip(x, 0, 6), X * 9),
  same("nn.leaky_relu", lambda x: np.maximum(x, 0.2 * x), X),
  same("nn.elu", lambda x: np.where(x > 0, x, np.expm1(x)), X),
  same("nn.selu", selu, X),
  same("nn.softplus", lambda x: np.logaddexp(x, 0), X),
  same("nn.softsign", lambda x: x / (1 + abs(x)), X),
  same("nn.softmax", lambda x: scipy.special.softmax(x, -1), CUBE),
  same("nn.l2_loss", lambda x: (x * x).sum() / 2, X),
  same("nn.bias_add", np.add, X, ROW),
  same("nn.embedding_lookup", lambda x, i: x[i], X, AT),
  same("nn.softmax_cross_entropy_with_logits",
       lambda p, x: -(p * scipy.special.log_softmax(x, -1)).sum(-1),
       scipy.special.softmax(-CUBE, -1), CUBE),
  same("nn.sparse_softmax_cross_entropy_with_logits",
       lambda i, x: -scipy.special.log_softmax(x, -1)[range(3), i], AT, X),
  case("log_softmax", lambda x: hf.nn.log_softmax(x, 0), lambda x: scipy.special.log_softmax(x, 0),
       CUBE),
  case("conv2d", lambda x, w: hf.nn.conv2d(x, w, [1, 2], "VALID"),
       lambda x, w: correlate(x, w)[:, :, ::2], IMAGE, FILTER),
  case("conv2d_padded", lambda x, w: hf.nn.conv2d(x, w, 1, [[0, 0], *PADS, [0, 0]]),
       lambda x, w: correlate(np.pad(x, [[0, 0], *PADS, [0, 0]]), w), IMAGE, FILTER),
  case("conv2d_transpose", lambda g, w: hf.nn.conv2d_transpose(g, w, IMAGE.shape, 1, "VALID"),
       transposed_convolution, normal(2, 3, 4, 2), FILTER),
  case("conv3d", lambda x, w: hf.nn.conv3d(x, w, 1, "VALID"), correlate, IMAGE[None], FILTER[None]),
  case("depthwise", lambda x, w: hf.nn.depthwise_conv2d(x, w, 1, "VALID"),
       lambda x, w: correlate(x, w * np.eye(3)), IMAGE, FILTER[..., :1]),
  case("max_pool", lambda x: hf.nn.max_pool2d(x, 2, 2, "VALID"), pooled(np.max), IMAGE),
  case("avg_pool", lambda x: hf.nn.avg_pool(x, [2, 2], [1, 2, 2, 1], "SAME"),
       pooled(np.mean), IMAGE),
  case("batch_norm", lambda x: hf.nn.fused_batch_norm(x, [2.0] * 3, [1.0] * 3), batch_norm,
       IMAGE.astype(np.float32)),
  case("space_to_depth", lambda x: hf.nn.space_to_depth(x, 2), to_depth, IMAGE),
  case("depth_to_space", lambda x: hf.nn.depth_to_space(x, 2), lambda _: IMAGE, to_depth(IMAGE)),
  case("resize", lambda x: hf.image.resize(x, [2, 3]), pooled(np.mean), IMAGE),
  case("resize_nearest", lambda x: hf.image.resize(x, [8, 6], "nearest"), lambda x: x.repeat(2, 0),
       IMAGE[0]),

  both("arithmetic", lambda x, y: (1 - x) * y / 2 + abs(-x) ** 1.5 - 2 / y + 2**x, X, ROW),
  both("integers", lambda i: [i // 2, i % 4, 9 // (i + 20), 9 % (i + 20), i / 2], INTS),
  both("logic", lambda x, y: ~(x < y) & (x >= 0) | (x > 1) | (y <= -1), X, Y),
  both("with_arrays", lambda x: [Y + x, Y.T @ x, x @ Y.T, CUBE[..., :3] @ x], X),
  both("indices", lambda x: [x[1], x[-1, ::-2], x[..., None, 1:3], x[:, -1, 0], x[()]], CUBE),
  both("tensor_indices", lambda x, i: [x[i[0]], x[i[1] : i[0], 1]], X, AT),
]
# fmt: on


class OpsTest(graph_testing.GraphTest):
  @parameterized.named_parameters(*CASES)
  def test_matches_numpy(self, function, reference, arrays):
    xs = [hf.placeholder(a.dtype, [None, *a.shape[1:]] if a.ndim else []) for a in arrays]
    result, expected = function(*xs), reference(*arrays)
    if isinstance(result, hf.Tensor):
      result, expected = [result], [expected]
    values = self.evaluate(list(result), dict(zip(xs, arrays)))
    for tensor, value, wanted in zip(result, values, expected, strict=True):
      self.assertFits(tensor, value)
      self.assertClose(value, wanted)

  def test_unknown_ranks(self):
    x = hf.placeholder(hf.float64)
    total, flipped = self.evaluate([hf.reduce_sum(x), hf.transpose(x)], {x: CUBE})
    self.assertClose(total, CUBE.sum())
    self.assertClose(flipped, CUBE.T)

  def test_random_distributions(self):
    uniform = hf.random.uniform([4000], -1, 3, seed=1)
    gaussian = hf.random.normal([4000], 5, 2, seed=2)
    dropped = hf.nn.dropout(hf.ones([4000]), 0.75, seed=3)
    session = self.start()
    u, g, d = session.run([uniform, gaussian, dropped])
    self.assertTrue(-1 <= u.min() < -0.9 and 2.9 < u.max() < 3)
    self.assertClose([g.mean(), g.std(), d.mean()], [5, 2, 1], 0.05)
    self.assertEqual(set(d), {0, 4})
    self.assertEqual(set(session.run(hf.random.uniform([99], -2, 2, hf.int32, 4))), {-2, -1, 0, 1})
    self.assertFalse(np.array_equal(u, session.run(uniform)))

  def test_a_seed_repeats_in_each_session(self):
    seeded, unseeded = hf.random.normal([9], seed=0), hf.random.normal([9])
    first, second = (self.evaluate([seeded, unseeded]) for _ in range(2))
    np.testing.assert_array_equal(first[0], second[0])
    self.assertFalse(np.array_equal(first[1], second[1]))

  def test_py_func(self):
    x = hf.placeholder(hf.float64)
    pair = hf.py_func(lambda x: (x.T, x.size), [x], [hf.float64, hf.int32])
    single = hf.py_func(np.sort, [x], hf.float64)
    flipped, size, ordered = self.evaluate([*pair, single], {x: X})
    self.assertClose(flipped, X.T)
    self.assertEqual(size, 12)
    self.assertClose(ordered, np.sort(X))

  def test_assert(self):
    x = hf.placeholder(hf.float32, [])
    with hf.control_dependencies([hf.Assert(x > 0, ["x is", x], name="positive")]):
      y = hf.sqrt(x)
    self.assertEqual(self.evaluate(y, {x: 4}), 2)
    with self.assertRaisesRegex(ValueError, "positive"):
      self.evaluate(y, {x: -4})

  @parameterized.parameters(
    (lambda x: x + hf.constant(1), "AddV2 'add'.*must be float32"),
    (lambda x: x + np.ones([2, 5]), "AddV2 'add'"),
    (lambda x: hf.cast(x, hf.int32) * 0.5, "Mul 'mul'.*can't convert 0.5 to int32"),
    (lambda x: x * None, "Mul 'mul'.*can't convert None"),
    (lambda x: hf.matmul(x, x), r"MatMul.*inner dimensions of \[2, 3\] and \[2, 3\]"),
    (lambda x: hf.placeholder(hf.float32, [None, 3]) @ x, "MatMul 'matmul'.*inner dimensions"),
    (
      lambda x: hf.nn.conv2d(hf.placeholder(hf.float64, [None, 4, 4, 2]), FILTER, 1, "SAME"),
      "Conv2D.*2 channels",
    ),
    (lambda x: hf.exp(hf.shape(x)), "Exp: needs floats"),
    (lambda x: hf.reshape(x, [4, -1], name="rows"), "Reshape 'rows'"),
    (lambda x: hf.reduce_sum(x, 2), "Sum.*axis 2 is out of range"),
    (lambda x: hf.nn.conv2d(x, x, 1, "same"), "Conv2D.*'SAME' or 'VALID'"),
    (lambda x: hf.constant(300, hf.uint8), "Const.*out of range for uint8"),
    (lambda x: hf.raw_ops.Add(x=x), "Add.*'y' is missing"),
    (lambda x: x[[0, 1]], "StridedSlice.*use gather"),
    (lambda x: x[5], "StridedSlice"),
    (lambda x: bool(x > 0), "use cond or where"),
  )
  def test_errors_come_at_the_call(self, build, message):
    with self.assertRaisesRegex((TypeError, ValueError), message):
      build(hf.placeholder(hf.float32, [2, 3]))


if __name__ == "__main__":
  absltest.main()
