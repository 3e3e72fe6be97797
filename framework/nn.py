"""Layers and losses of neural networks, under TensorFlow's names: `hlox.framework.nn`."""

from typing import Any

import numpy as np

from hlox.framework.api import array_ops
from hlox.framework.api import dtypes
from hlox.framework.api import graph
from hlox.framework.api import math_ops
from hlox.framework.api import random_ops
from hlox.framework.api.graph import add_op
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor

sigmoid, tanh, top_k = math_ops.sigmoid, math_ops.tanh, math_ops.top_k
softplus, softsign = math_ops.softplus, math_ops.softsign


def relu(features: Any, name: str | None = None) -> Tensor:
  return apply("Relu", [features], name)


def relu6(features: Any, name: str | None = None) -> Tensor:
  return apply("Relu6", [features], name)


def leaky_relu(features: Any, alpha: float = 0.2, name: str | None = None) -> Tensor:
  return apply("LeakyRelu", [features], name, alpha=float(alpha))


def elu(features: Any, name: str | None = None) -> Tensor:
  return apply("Elu", [features], name)


def selu(features: Any, name: str | None = None) -> Tensor:
  return apply("Selu", [features], name)


def _swap_with_last(x: Tensor, axis: int, name: str | None = None) -> Tensor:
  order = list(range(len(x.shape)))
  order[axis], order[-1] = order[-1], order[axis]
  return array_ops.transpose(x, order, name)


def _along(op: str, logits: Any, axis: int | None, name: str | None) -> Tensor:
  x = graph.operand(op, logits)
  graph.check_axes(op, x, axis)
  if axis is None or axis in (-1, (x.shape.rank or 0) - 1):
    return apply(op, [x], name)
  with graph.blame(op, name):
    return _swap_with_last(apply(op, [_swap_with_last(x, axis)]), axis, name)


def softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
  return _along("Softmax", logits, axis, name)


def log_softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
  return _along("LogSoftmax", logits, axis, name)


def softmax_cross_entropy_with_logits(labels: Any, logits: Any, name: str | None = None) -> Tensor:
  """The loss of each example, whose classes are along the last axis."""
  op = "SoftmaxCrossEntropyWithLogits"
  logits, labels = graph.operands(op, [logits, labels])
  if logits.shape.rank == 2:
    return apply(op, [logits, labels], name)
  rows = [-1, array_ops.shape(logits)[-1]]
  loss = apply(op, [array_ops.reshape(x, rows) for x in (logits, labels)])
  return array_ops.reshape(loss, array_ops.shape(logits)[:-1], name)


def sparse_softmax_cross_entropy_with_logits(
  labels: Any, logits: Any, name: str | None = None
) -> Tensor:
  """The loss of each example, whose label is the number of its class."""
  op = "SparseSoftmaxCrossEntropyWithLogits"
  logits, labels = graph.operand(op, logits, labels), graph.operand(op, labels, logits)
  if not dtypes.is_integer(labels.dtype) or not labels.shape.is_compatible_with(logits.shape[:-1]):
    raise ValueError(f"{op}: {labels!r} must hold one integer for each row of {logits!r}")
  if logits.shape.rank == 2:
    return apply(op, [logits, labels], name)
  rows = array_ops.reshape(logits, [-1, array_ops.shape(logits)[-1]])
  loss = apply(op, [rows, array_ops.reshape(labels, [-1])])
  return array_ops.reshape(loss, array_ops.shape(labels), name)


def l2_loss(t: Any, name: str | None = None) -> Tensor:
  return apply("L2Loss", [t], name)


def bias_add(
  value: Any, bias: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
  channels_first = data_format is not None and data_format.startswith("NC")
  return apply("BiasAdd", [value, bias], name, data_format="NCHW" if channels_first else "NHWC")


def embedding_lookup(params: Any, ids: Any, name: str | None = None) -> Tensor:
  return array_ops.gather(params, ids, name=name)


def dropout(x: Any, rate: Any, *, seed: int | None = None, name: str | None = None) -> Tensor:
  """Zeroes each element with probability `rate`, and scales the others to keep the mean."""
  if isinstance(rate, int | float) and not 0 <= rate < 1:
    raise ValueError(f"dropout: the rate must be in [0, 1), but is {rate}")
  x, rate = graph.operands("dropout", [x, rate])
  keep = random_ops.uniform(array_ops.shape(x), dtype=x.dtype, seed=seed) >= rate
  return array_ops.where(keep, x / (1 - rate), 0, name)


def _window(op: str, what: str, value: Any, data_format: str) -> tuple[int, ...]:
  """Extends one size, or one for each spatial dimension, to all dimensions."""
  sizes = tuple(np.ravel(1 if value is None else value).tolist())
  spatial = len(data_format) - 2
  if len(sizes) not in (1, spatial, spatial + 2) or min(sizes) < 1:
    raise ValueError(
      f"{op}: {what} needs 1, {spatial} or {spatial + 2} positive sizes, not {value}"
    )
  if len(sizes) == spatial + 2:
    return sizes
  sizes = sizes * spatial if len(sizes) == 1 else sizes
  return (1, 1, *sizes) if data_format.startswith("NC") else (1, *sizes, 1)


def _sliding(op: str, padding: Any, data_format: str, **windows: Any) -> dict[str, Any]:
  """The attributes of a convolution or pooling."""
  if data_format not in (("NDHWC", "NCDHW") if "3D" in op else ("NHWC", "NCHW")):
    raise ValueError(f"{op}: unknown data_format {data_format!r}")
  attrs: dict[str, Any] = {key: _window(op, key, x, data_format) for key, x in windows.items()}
  if isinstance(padding, list | tuple) and op not in ("Conv3D", "AvgPool"):
    attrs["explicit_paddings"], padding = tuple(np.ravel(padding).tolist()), "EXPLICIT"
  elif padding not in ("SAME", "VALID"):
    raise ValueError(f"{op}: the padding is 'SAME' or 'VALID', not {padding!r}")
  return {**attrs, "padding": padding, "data_format": data_format}


def conv2d(
  input: Any,
  filters: Any,
  strides: Any,
  padding: Any,
  data_format: str = "NHWC",
  dilations: Any = None,
  name: str | None = None,
) -> Tensor:
  attrs = _sliding("Conv2D", padding, data_format, strides=strides, dilations=dilations)
  return apply("Conv2D", [input, filters], name, **attrs)


def conv2d_transpose(
  input: Any,
  filters: Any,
  output_shape: Any,
  strides: Any,
  padding: Any = "SAME",
  data_format: str = "NHWC",
  dilations: Any = None,
  name: str | None = None,
) -> Tensor:
  op = "Conv2DBackpropInput"
  attrs = _sliding(op, padding, data_format, strides=strides, dilations=dilations)
  return apply(op, [output_shape, filters, input], name, **attrs)


def conv3d(
  input: Any,
  filters: Any,
  strides: Any,
  padding: str,
  data_format: str = "NDHWC",
  dilations: Any = None,
  name: str | None = None,
) -> Tensor:
  attrs = _sliding("Conv3D", padding, data_format, strides=strides, dilations=dilations)
  return apply("Conv3D", [input, filters], name, **attrs)


def depthwise_conv2d(
  input: Any,
  filter: Any,
  strides: Any,
  padding: Any,
  data_format: str | None = None,
  dilations: Any = None,
  name: str | None = None,
) -> Tensor:
  op = "DepthwiseConv2dNative"
  attrs = _sliding(op, padding, data_format or "NHWC", strides=strides, dilations=dilations)
  return apply(op, [input, filter], name, **attrs)


def max_pool2d(
  input: Any,
  ksize: Any,
  strides: Any,
  padding: Any,
  data_format: str = "NHWC",
  name: str | None = None,
) -> Tensor:
  attrs = _sliding("MaxPool", padding, data_format, ksize=ksize, strides=strides)
  return apply("MaxPool", [input], name, **attrs)


def avg_pool2d(
  input: Any,
  ksize: Any,
  strides: Any,
  padding: str,
  data_format: str = "NHWC",
  name: str | None = None,
) -> Tensor:
  attrs = _sliding("AvgPool", padding, data_format, ksize=ksize, strides=strides)
  return apply("AvgPool", [input], name, **attrs)


max_pool, avg_pool = max_pool2d, avg_pool2d


def fused_batch_norm(
  x: Any,
  scale: Any,
  offset: Any,
  mean: Any = None,
  variance: Any = None,
  epsilon: float = 0.001,
  data_format: str = "NHWC",
  is_training: bool = True,
  name: str | None = None,
  exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, ...]:
  """Returns the normalised `x`, and the running mean and variance."""
  if (mean is None or variance is None) and (not is_training or exponential_avg_factor != 1):
    raise ValueError("FusedBatchNormV3: inference and running averages need a mean and a variance")
  op = add_op(
    "FusedBatchNormV3",
    [x, scale, offset, [] if mean is None else mean, [] if variance is None else variance],
    name,
    epsilon=float(epsilon),
    exponential_avg_factor=float(exponential_avg_factor),
    data_format=data_format,
    is_training=bool(is_training),
  )
  return op.outputs[:3]


def depth_to_space(
  input: Any, block_size: int, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
  return apply("DepthToSpace", [input], name, block_size=block_size, data_format=data_format)


def space_to_depth(
  input: Any, block_size: int, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
  return apply("SpaceToDepth", [input], name, block_size=block_size, data_format=data_format)
