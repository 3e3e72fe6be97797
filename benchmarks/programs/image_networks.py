"""Convolutional networks with random weights, for models.py."""

from collections.abc import Sequence
import functools
from typing import Any

import jax
from jax import Array
from jax import lax
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

_CLASSES = 1000
# For each stage: how much a block widens its input, its outputs, the blocks, and the first stride.
_MOBILENET_STAGES = (
  (1, 16, 1, 1),
  (6, 24, 2, 2),
  (6, 32, 3, 2),
  (6, 64, 4, 2),
  (6, 96, 3, 1),
  (6, 160, 3, 2),
  (6, 320, 1, 1),
)


def _unit(rng: Rng, window: int, inputs: int, outputs: int, dtype: Any = np.float32) -> Tree:
  """A kernel, and the scale and shift of the batch norm after it."""
  kernel = weights(rng, window, window, inputs, outputs, dtype=dtype)
  return kernel, np.ones(outputs, dtype), normal(rng, outputs, scale=0.1, dtype=dtype)


def _apply(x: Array, unit: Tree, stride: int = 1, training: bool = False) -> Array:
  kernel, scale, shift = unit
  x = lax.conv_general_dilated(
    x,
    kernel,
    (stride, stride),
    [(kernel.shape[0] // 2,) * 2] * 2,
    feature_group_count=x.shape[-1] // kernel.shape[2],
    dimension_numbers=("NHWC", "HWIO", "NHWC"),
  )
  if training:
    wide = x.astype(np.float32)
    x = ((wide - wide.mean((0, 1, 2))) * lax.rsqrt(wide.var((0, 1, 2)) + 1e-5)).astype(x.dtype)
  return x * scale + shift


def resnet(
  rng: Rng,
  *,
  depths: Sequence[int],
  batch: int,
  side: int,
  bottleneck: bool = True,
  dtype: Any = np.float32,
  training: bool = False,
) -> Case:
  """Small images get the stem that is usual for CIFAR, with no stride and no pooling."""
  is_large = side > 64
  # ReLU's gradient has a step, on whose two sides the compilers' roundings could fall.
  activate = jax.nn.silu if training else jax.nn.relu
  apply = functools.partial(_apply, training=training)
  blocks = []
  strides = []
  features = 64
  for stage, depth in enumerate(depths):
    inner = 64 << stage
    outer = 4 * inner if bottleneck else inner
    for index in range(depth):
      if bottleneck:
        shapes = [(1, features, inner), (3, inner, inner), (1, inner, outer)]
      else:
        shapes = [(3, features, inner), (3, inner, outer)]
      shortcut = _unit(rng, 1, features, outer, dtype) if features != outer else None
      blocks.append(([_unit(rng, *shape, dtype) for shape in shapes], shortcut))
      strides.append(2 if stage and not index else 1)
      features = outer

  def run(params: Tree, x: Array) -> Array:
    stem, blocks, head = params
    x = activate(apply(x, stem, 2 if is_large else 1))
    if is_large:
      least = np.array(-np.inf, dtype)
      x = lax.reduce_window(x, least, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
    for (units, shortcut), stride in zip(blocks, strides):
      y = x
      for index, unit in enumerate(units):
        y = apply(activate(y) if index else y, unit, stride if index == len(units) - 2 else 1)
      x = activate(y + (apply(x, shortcut, stride) if shortcut else x))
    return x.mean((1, 2)) @ head

  stem = _unit(rng, 7 if is_large else 3, 3, 64, dtype)
  head = weights(rng, features, _CLASSES, dtype=dtype)
  return run, ((stem, blocks, head), normal(rng, batch, side, side, 3, dtype=dtype))


def mobilenet_v2(rng: Rng) -> Case:
  blocks = []
  strides = []
  features = 32
  for growth, outer, count, first_stride in _MOBILENET_STAGES:
    for index in range(count):
      inner = growth * features
      grow = _unit(rng, 1, features, inner) if growth > 1 else None
      blocks.append((grow, _unit(rng, 3, 1, inner), _unit(rng, 1, inner, outer)))
      strides.append(1 if index else first_stride)
      features = outer

  def run(params: Tree, x: Array) -> Array:
    stem, blocks, last, head = params
    x = jax.nn.relu6(_apply(x, stem, 2))
    for (grow, depthwise, shrink), stride in zip(blocks, strides):
      y = jax.nn.relu6(_apply(x, grow)) if grow else x
      y = _apply(jax.nn.relu6(_apply(y, depthwise, stride)), shrink)
      x = x + y if x.shape == y.shape else y
    return jax.nn.relu6(_apply(x, last)).mean((1, 2)) @ head

  params = _unit(rng, 3, 3, 32), blocks, _unit(rng, 1, features, 1280), weights(rng, 1280, _CLASSES)
  return run, (params, normal(rng, 1, 224, 224, 3))
