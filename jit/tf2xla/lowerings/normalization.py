"""Batch normalization, with its gradient, and local response normalization."""

import math
from typing import Any

from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ir import Instruction as Array

_ATTRS: dict[str, Any] = {"epsilon": 1e-4, "data_format": "NHWC", "is_training": True}
_FORWARD_ATTRS: dict[str, Any] = _ATTRS | {"exponential_avg_factor": 1.0}
_FORWARD = (
  "x:T, scale:{0}, offset:{0}, mean:{0}, variance:{0} -> "
  "y:T, batch_mean:{0}, batch_variance:{0}, reserve_space_1:{0}, reserve_space_2:{0}"
)
_BACKWARD = (
  "y_backprop:T, x:T, scale:{1}, reserve_space_1:{0}, reserve_space_2:{0}{2} -> "
  "x_backprop:T, scale_backprop:{0}, offset_backprop:{0}, reserve_space_{3}:{0}, "
  "reserve_space_{4}:{0}"
)


class _Channels:
  """Sums an array to one value a channel, and spreads such values over it."""

  def __init__(self, c: Context, x: Array) -> None:
    common.require(x.shape.rank in (4, 5), f"'x' must have rank 4 or 5, but is {x.shape}")
    self._c, self._x = c, x
    self._axes = common.other_axes(x.shape.rank, [common.feature_axis(c, x)])
    self.count = math.prod(x.shape.dims[axis] for axis in self._axes)

  def total(self, x: Array) -> Array:
    return common.total(self._c, x, self._axes)

  def spread(self, x: Array) -> Array:
    return common.spread(self._c, x, self._x, self._axes)


@op("FusedBatchNorm", _FORWARD.format("T"), **_FORWARD_ATTRS)
@op("FusedBatchNormV2", _FORWARD.format("U"), **_FORWARD_ATTRS)
@op("FusedBatchNormV3", _FORWARD.format("U") + ", reserve_space_3:U", **_FORWARD_ATTRS)
def batch_norm(
  c: Context, x: Array, scale: Array, offset: Array, old_mean: Array, old_variance: Array
) -> list[Array]:
  channels, wide = _Channels(c, x), c.convert(x, scale.shape.type)
  count, is_training = channels.count, c.attrs["is_training"]
  mean = c.divide(channels.total(wide), count) if is_training else old_mean
  centered = c.subtract(wide, channels.spread(mean))
  variance, running = old_variance, [old_mean, old_variance]
  if is_training:
    variance = c.divide(channels.total(c.multiply(centered, centered)), count)
    correction = c.divide(c.constant(count, et.F64), sizes.maximum(count - 1, 1))
    batch = [mean, c.multiply(variance, c.folded(c.convert(correction, wide.shape.type)))]
    share = c.attrs["exponential_avg_factor"]
    running = [
      new if share == 1 else c.add(c.multiply(old, 1 - share), c.multiply(new, share))
      for old, new in zip(running, batch, strict=True)
    ]
  if not x.shape.size:
    running = [c.like(scale, math.nan)] * 2
  factor = c.multiply(c.op("rsqrt", c.add(variance, c.attrs["epsilon"])), scale)
  y = c.add(c.multiply(centered, channels.spread(factor)), channels.spread(offset))
  unused = [c.constant(0, scale.shape.type)] if c.node.op == "FusedBatchNormV3" else []
  return [c.convert(y, x.shape.type), *running, mean, variance, *unused]


@op("FusedBatchNormGrad", _BACKWARD.format("T", "T", "", 3, 4), **_ATTRS)
@op("FusedBatchNormGradV2", _BACKWARD.format("U", "float32", "", 3, 4), **_ATTRS)
@op("FusedBatchNormGradV3", _BACKWARD.format("U", "float32", ", reserve_space_3:U", 4, 5), **_ATTRS)
def batch_norm_grad(
  c: Context, dy: Array, x: Array, scale: Array, mean: Array, variance: Array, *_: Array
) -> list[Array]:
  channels, wide = _Channels(c, x), scale.shape.type
  dy = c.convert(dy, wide)
  centered = c.subtract(c.convert(x, wide), channels.spread(mean))
  inverse = c.op("rsqrt", c.add(variance, c.attrs["epsilon"]))
  d_offset = channels.total(dy)
  d_scale = channels.total(c.multiply(dy, centered))
  if channels.count:  # The variance of nothing is NaN.
    d_scale = c.multiply(d_scale, inverse)
  if c.attrs["is_training"]:
    slope = c.divide(c.multiply(d_scale, inverse), channels.count)
    dy = c.subtract(dy, channels.spread(c.divide(d_offset, channels.count)))
    dy = c.subtract(dy, c.multiply(centered, channels.spread(slope)))
  dx = c.multiply(dy, channels.spread(c.multiply(scale, inverse)))
  unused = c.constant([], wide)
  return [c.convert(dx, x.shape.type), d_scale, d_offset, unused, unused]


@op("LRN", "input:T -> output:T", depth_radius=5, bias=1.0, alpha=1.0, beta=0.5)
def local_response(c: Context, x: Array) -> Array:
  common.require_rank(x, 4, "input")
  wide, radius = common.widened(c, x), c.attrs["depth_radius"]
  window = [WindowDimension()] * 3 + [WindowDimension(2 * radius + 1, 1, radius, radius)]
  squares = c.reduce_window(c.multiply(wide, wide), 0, "add", window)
  base = c.add(c.multiply(squares, c.attrs["alpha"]), c.attrs["bias"])
  return c.convert(c.multiply(wide, c.power(base, -c.attrs["beta"])), x.shape.type)
