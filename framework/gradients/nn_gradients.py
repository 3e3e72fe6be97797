"""Gradients of activations, losses, convolutions, pooling, batch norm and resizing.

In each rule `g` is the gradient of the output `y`, and the op's inputs follow.
"""

from collections.abc import Sequence
from typing import Any

from hlox.framework import linalg
from hlox.framework import nn
from hlox.framework.api import array_ops
from hlox.framework.api import math_ops
from hlox.framework.api.array_ops import where
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.gradients.backprop import Gradient
from hlox.framework.gradients.backprop import partials
from hlox.framework.gradients.backprop import rule
from hlox.framework.gradients.backprop import shape_of

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_PASSED_ON = (
  *("ksize", "strides", "padding", "explicit_paddings", "data_format", "dilations"),
  *("align_corners", "half_pixel_centers"),
)


def _last_sum(x: Tensor) -> Tensor:
  return math_ops.reduce_sum(x, -1, keepdims=True)


partials("Relu", lambda g, y, x: where(y > 0, g, 0))
partials("Relu6", lambda g, y, x: where((y > 0) & (y < 6), g, 0))
partials("LeakyRelu", lambda g, y, x: where(x > 0, g, g * y.op.attrs["alpha"]))
partials("Elu", lambda g, y, x: where(y < 0, g * (y + 1), g))
partials("Selu", lambda g, y, x: g * where(y < 0, y + _SELU_SCALE * _SELU_ALPHA, _SELU_SCALE))
partials("Softplus", lambda g, y, x: g * math_ops.sigmoid(x))
partials("Softsign", lambda g, y, x: g / math_ops.square(1 + abs(x)))
partials("Softmax", lambda g, y, x: (g - _last_sum(g * y)) * y)
partials("LogSoftmax", lambda g, y, x: g - _last_sum(g) * math_ops.exp(y))
partials("L2Loss", lambda g, y, x: g * x)


@rule("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def _cross_entropy(
  op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]
) -> list[Gradient]:
  """The op's second output is the softmax less the labels, so second derivatives reach it."""
  logits, (of_loss, of_error) = op.inputs[0], grads
  for_logits, for_labels = [], []
  if of_loss is not None:
    weight = array_ops.expand_dims(of_loss, -1)
    for_logits.append(weight * op.outputs[1])
    for_labels += [-weight * nn.log_softmax(logits)] if wanted[1] else []
  if of_error is not None:
    softmax = nn.softmax(logits)
    for_logits.append((of_error - _last_sum(of_error * softmax)) * softmax)
    for_labels += [-of_error]
  return [sum(terms[1:], terms[0]) if terms else None for terms in (for_logits, for_labels)]


def _other_axes(x: Tensor, op: Operation) -> Any:
  """All axes but that of the channels."""
  channels_first = op.attrs["data_format"].startswith("NC")
  if x.shape.rank is None:
    axes = array_ops.range(array_ops.rank(x) - 1)
    return where(axes > 0, axes + 1, 0) if channels_first else axes
  return [i for i in range(x.shape.rank) if i != (1 if channels_first else x.shape.rank - 1)]


partials(
  "BiasAdd", lambda g, *_: g, lambda g, y, x, b: math_ops.reduce_sum(g, _other_axes(x, y.op))
)


def _like(y: Tensor, op_type: str, *inputs: Any) -> Tensor:
  """Adds an op with the window of the op that made `y`."""
  return apply(op_type, inputs, **{k: v for k, v in y.op.attrs.items() if k in _PASSED_ON})


def _convolution(forward: str, for_input: str, for_filter: str) -> None:
  """The three ops are views of one form that is linear in the input, filter and output."""
  partials(
    forward,
    lambda g, y, x, w: _like(y, for_input, shape_of(x), w, g),
    lambda g, y, x, w: _like(y, for_filter, x, shape_of(w), g),
  )
  partials(
    for_input,
    None,
    lambda g, y, _, w, out: _like(y, for_filter, g, shape_of(w), out),
    lambda g, y, _, w, out: _like(y, forward, g, w),
  )
  partials(
    for_filter,
    lambda g, y, x, _, out: _like(y, for_input, shape_of(x), g, out),
    None,
    lambda g, y, x, _, out: _like(y, forward, x, g),
  )


_convolution("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
_convolution("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
_convolution(
  "DepthwiseConv2dNative",
  "DepthwiseConv2dNativeBackpropInput",
  "DepthwiseConv2dNativeBackpropFilter",
)
partials("MaxPool", lambda g, y, x: _like(y, "MaxPoolGrad", x, y, g))
partials("AvgPool", lambda g, y, x: _like(y, "AvgPoolGrad", shape_of(x), g))
partials("AvgPoolGrad", None, lambda g, y, *_: _like(y, "AvgPool", g))


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
  if grads[0] is None or any(grad is not None for grad in grads[1:]):
    raise ValueError("only the first output has one: use stop_gradient on the statistics")
  x, scale, _, mean, variance = op.inputs
  layout, axes = op.attrs["data_format"], _other_axes(x, op)
  g, wide = math_ops.cast(grads[0], scale.dtype), math_ops.cast(x, scale.dtype)

  def spread(channels: Tensor) -> Tensor:
    return array_ops.reshape(channels, [-1 if letter == "C" else 1 for letter in layout])

  training = op.attrs["is_training"]
  centered = wide - spread(math_ops.reduce_mean(wide, axes) if training else mean)
  variance = math_ops.reduce_mean(centered * centered, axes) if training else variance
  inverse = math_ops.rsqrt(variance + op.attrs["epsilon"])
  normal, gain = centered * spread(inverse), scale * inverse
  for_scale, for_offset = math_ops.reduce_sum(g * normal, axes), math_ops.reduce_sum(g, axes)
  for_statistics: list[Gradient] = []
  if training:
    along = normal * math_ops.reduce_mean(g * normal, axes, keepdims=True)
    g = g - math_ops.reduce_mean(g, axes, keepdims=True) - along
  else:
    for_statistics = [-gain * for_offset, -0.5 * gain * inverse * for_scale]
  return [math_ops.cast(g * spread(gain), x.dtype), for_scale, for_offset, *for_statistics]


def _resize(g: Tensor, y: Tensor, x: Tensor, size: Tensor) -> Tensor:
  """Resizing is linear along each axis, and resizing an identity matrix gives its weights."""
  weights = []
  for axis in (1, 2):
    count = array_ops.shape(x)[axis]
    identity = array_ops.one_hot(array_ops.range(count), count, dtype=g.dtype)
    resized = _like(y, y.op.type, identity[None, :, None, :], [size[axis - 1], 1])
    weights.append(resized[0, :, 0, :])
  rows = linalg.einsum("nhwc,hi->niwc", g, weights[0])
  return math_ops.cast(linalg.einsum("niwc,wj->nijc", rows, weights[1]), x.dtype)


partials("ResizeBilinear ResizeNearestNeighbor", _resize)
