"""Activations, biases, softmax and losses, and their gradients."""

import numpy as np

from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings.arithmetic import elementwise
from hlox.jit.tf2xla.lowerings.arithmetic import unless_zero
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo.ir import Instruction as Array

_ACTIVATION = "features:T -> activations:T"
_BY_INPUT = "gradients:T, features:T -> backprops:T"
_BY_OUTPUT = "gradients:T, outputs:T -> backprops:T"
_BY_RESULT = "y:T, dy:T -> z:T"
_SELU_SCALE = 1.0507009873554805
_SELU_SCALE_ALPHA = 1.7580993408473768

elementwise("Relu", _ACTIVATION)(lambda c, x: c.maximum(x, 0))
elementwise("Relu6", _ACTIVATION)(lambda c, x: c.minimum(c.maximum(x, 0), 6))
elementwise("Elu", _ACTIVATION)(lambda c, x: c.select(c.lt(x, 0), c.expm1(x), x))
elementwise("Softsign", _ACTIVATION, widen=True)(lambda c, x: c.divide(x, c.add(c.abs(x), 1)))


def _masked(c: Context, dy: Array, is_open: Array) -> Array:
  """A product, as in TensorFlow, so a gradient that isn't finite gives NaN where it is shut out."""
  return c.multiply(dy, c.convert(is_open, dy.shape.type))


elementwise("ReluGrad", _BY_INPUT)(lambda c, dy, x: _masked(c, dy, c.gt(x, 0)))


@elementwise("Relu6Grad", _BY_INPUT)
def relu6_grad(c: Context, dy: Array, x: Array) -> Array:
  return _masked(c, dy, c.and_(c.gt(x, 0), c.lt(x, 6)))


@elementwise("LeakyRelu", _ACTIVATION, alpha=0.2)
def leaky_relu(c: Context, x: Array) -> Array:
  return leaky_relu_grad(c, x, x)


@elementwise("LeakyReluGrad", _BY_INPUT, alpha=0.2)
def leaky_relu_grad(c: Context, dy: Array, x: Array) -> Array:
  return c.select(c.gt(x, 0), dy, c.multiply(dy, float(np.float32(c.attrs["alpha"]))))


@elementwise("EluGrad", _BY_OUTPUT, widen=True)
def elu_grad(c: Context, dy: Array, y: Array) -> Array:
  return c.select(c.lt(y, 0), c.multiply(dy, c.add(y, 1)), dy)


@elementwise("Selu", _ACTIVATION, widen=True)
def selu(c: Context, x: Array) -> Array:
  return c.select(c.lt(x, 0), c.multiply(c.expm1(x), _SELU_SCALE_ALPHA), c.multiply(x, _SELU_SCALE))


@elementwise("SeluGrad", _BY_OUTPUT, widen=True)
def selu_grad(c: Context, dy: Array, y: Array) -> Array:
  return c.multiply(dy, c.select(c.ge(y, 0), _SELU_SCALE, c.add(y, _SELU_SCALE_ALPHA)))


@elementwise("Softplus", _ACTIVATION, widen=True)
def softplus(c: Context, x: Array) -> Array:
  return c.add(c.maximum(x, 0), c.log1p(c.exp(c.negate(c.abs(x)))))


@elementwise("SoftplusGrad", _BY_INPUT, widen=True)
def softplus_grad(c: Context, dy: Array, x: Array) -> Array:
  return c.multiply(dy, c.op("logistic", x))


@elementwise("SoftsignGrad", _BY_INPUT, widen=True)
def softsign_grad(c: Context, dy: Array, x: Array) -> Array:
  denominator = c.add(c.abs(x), 1)
  return c.divide(dy, c.multiply(denominator, denominator))


@elementwise("TanhGrad", _BY_RESULT, widen=True)
def tanh_grad(c: Context, y: Array, dy: Array) -> Array:
  return c.multiply(dy, c.subtract(1, c.multiply(y, y)))


@elementwise("SigmoidGrad", _BY_RESULT, widen=True)
def sigmoid_grad(c: Context, y: Array, dy: Array) -> Array:
  return c.multiply(dy, c.multiply(y, c.subtract(1, y)))


@elementwise("SqrtGrad", _BY_RESULT, widen=True)
def sqrt_grad(c: Context, y: Array, dy: Array) -> Array:
  """This and the next two are infinite at a pole, but zero wherever the incoming gradient is."""
  return unless_zero(c, dy, c.divide(c.multiply(dy, 0.5), c.conjugate(y)))


@elementwise("RsqrtGrad", _BY_RESULT, widen=True)
def rsqrt_grad(c: Context, y: Array, dy: Array) -> Array:
  y = c.conjugate(y)
  return unless_zero(c, dy, c.multiply(c.multiply(c.multiply(dy, y), -0.5), c.multiply(y, y)))


@elementwise("ReciprocalGrad InvGrad", _BY_RESULT, widen=True)
def reciprocal_grad(c: Context, y: Array, dy: Array) -> Array:
  return unless_zero(c, dy, c.multiply(c.negate(dy), c.conjugate(c.multiply(y, y))))


@op("BiasAdd", "value:T, bias:T -> output:T", data_format="NHWC")
def bias_add(c: Context, x: Array, bias: Array) -> Array:
  axis = common.feature_axis(c, x)
  if bias.shape.dims != x.shape.dims[axis : axis + 1]:
    common.require(False, f"the bias {bias.shape} doesn't match the channels of {x.shape}")
  return c.add(common.rounded(c, x), c.broadcast(bias, x.shape.dims, (axis,)))


@op("BiasAddGrad", "out_backprop:T -> output:T", data_format="NHWC")
def bias_add_grad(c: Context, dy: Array) -> Array:
  return common.total(c, dy, common.other_axes(dy.shape.rank, [common.feature_axis(c, dy)]))


@op("L2Loss", "t:T -> output:T")
def l2_loss(c: Context, x: Array) -> Array:
  wide = common.widened(c, x)
  squares = common.total(c, c.multiply(wide, wide), range(x.shape.rank))
  return c.convert(c.multiply(squares, 0.5), x.shape.type)


def _softmax(c: Context, logits: Array) -> tuple[Array, Array]:
  """The softmax along the last axis, and its logarithm, in at least 32 bits."""
  x = common.widened(c, logits)
  last = [common.axis_of(-1, x.shape.rank)]
  peak = c.reduce(x, common.lowest(x.shape.type), "maximum", last)
  shifted = c.subtract(x, common.spread(c, peak, x, last))
  weights = c.exp(shifted)
  total = common.total(c, weights, last)
  return (
    c.divide(weights, common.spread(c, total, x, last)),
    c.subtract(shifted, common.spread(c, c.log(total), x, last)),
  )


@op("Softmax", "logits:T -> softmax:T")
def softmax(c: Context, logits: Array) -> Array:
  return c.convert(_softmax(c, logits)[0], logits.shape.type)


@op("LogSoftmax", "logits:T -> logsoftmax:T")
def log_softmax(c: Context, logits: Array) -> Array:
  return c.convert(_softmax(c, logits)[1], logits.shape.type)


@op("SoftmaxCrossEntropyWithLogits", "features:T, labels:T -> loss:T, backprop:T")
def cross_entropy(c: Context, logits: Array, labels: Array) -> list[Array]:
  logits, labels = common.broadcast_all(c, logits, common.widened(c, labels))
  common.require_rank(logits, 2, "features")
  probabilities, logs = _softmax(c, logits)
  loss = c.negate(common.total(c, c.multiply(labels, logs), [1]))
  return [c.convert(x, logits.shape.type) for x in (loss, c.subtract(probabilities, labels))]


@op("SparseSoftmaxCrossEntropyWithLogits", "features:T, labels:Tlabels -> loss:T, backprop:T")
def sparse_cross_entropy(c: Context, logits: Array, labels: Array) -> list[Array]:
  """Under XLA's rules, a label that is out of range gives NaN."""
  common.require_rank(logits, 2, "features")
  dims = logits.shape.dims
  common.require_indices(c, labels, dims[1])
  probabilities, logs = _softmax(c, logits)
  is_label = c.eq(c.iota(labels.shape.type, dims, 1), c.broadcast(labels, dims, [0]))
  is_valid = c.and_(c.ge(labels, 0), c.lt(labels, dims[1]))
  loss = c.negate(common.total(c, c.select(is_label, logs, 0), [1]))
  backprop = c.subtract(probabilities, c.convert(is_label, logs.shape.type))
  return [
    c.convert(
      c.select(c.broadcast(is_valid, x.shape.dims, [0]), x, float("nan")), logits.shape.type
    )
    for x in (loss, backprop)
  ]
