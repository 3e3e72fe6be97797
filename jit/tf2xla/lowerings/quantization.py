"""The rounding that quantization-aware training leaves in a model."""

import math
from typing import Any

from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

_LEVELS: dict[str, Any] = {"num_bits": 8, "narrow_range": False}


@op(
  "FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
  "inputs:float32, min:float32, max:float32 -> outputs:float32",
  **_LEVELS,
)
def fake_quantize(c: Context, x: Array, least: Array, most: Array) -> Array:
  """The range is moved so that zero is one of its levels.

  Each step is rounded as in TensorFlow, since the last bit decides between two levels.
  """
  common.require(2 <= c.attrs["num_bits"] <= 16, "'num_bits' must be from 2 to 16")
  is_per_channel = c.node.op.endswith("PerChannel")
  limit_dims = x.shape.dims[-1:] if is_per_channel else ()
  common.require(
    least.shape.dims == most.shape.dims == limit_dims and len(limit_dims) == is_per_channel,
    f"'min' and 'max' must have the shape {list(limit_dims)}, to fit {x.shape}",
  )
  first, last = int(c.attrs["narrow_range"]), 2 ** c.attrs["num_bits"] - 1
  low, high = (Term(c, common.broadcast_to(c, limit, x.shape.dims)) for limit in (least, most))
  step, levels_per_unit = (high - low) / (last - first), (last - first) / (high - low)
  zero = Term(c, c.clamp(first, (first - low / step).instruction, last)).apply("round-nearest-afz")
  start, end = common.product(first - zero, step), common.product(last - zero, step)
  zero_level = (common.product(-start, levels_per_unit) + 0.5).apply("floor")
  offset = Term(c, x).apply("minimum", end).apply("maximum", start) - start
  divides = c.node.op == "FakeQuantWithMinMaxVars"
  levels = offset / step if divides else common.product(offset, levels_per_unit)
  quantized = (levels - zero_level + 0.5).apply("floor") * step
  return where((low == 0) & (high == 0), 0, quantized).instruction


@op("FakeQuantWithMinMaxArgs", "inputs:float32 -> outputs:float32", min=-6.0, max=6.0, **_LEVELS)
def fake_quantize_fixed(c: Context, x: Array) -> Array:
  common.require(c.attrs["min"] < c.attrs["max"], "'min' must be less than 'max'")
  return fake_quantize(c, x, *(c.constant(c.attrs[name], et.F32) for name in ("min", "max")))


@op(
  "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
  "input:T, input_min:T, input_max:T -> output:T",
  signed_input=True,
  range_given=False,
  round_mode="HALF_TO_EVEN",
  axis=-1,
  **_LEVELS,
)
def quantize_and_dequantize(c: Context, x: Array, least: Array, most: Array) -> Array:
  """Zero is a level, and the scale is the largest at which both ends of the range are inside."""
  attrs, is_signed, axis = c.attrs, c.attrs["signed_input"], c.attrs["axis"]
  common.require(0 < attrs["num_bits"] < 63 - is_signed, "'num_bits' is out of range")
  common.require(attrs["round_mode"] in ("HALF_TO_EVEN", "HALF_UP"), "'round_mode' is unknown")
  common.require(-1 <= axis < x.shape.rank, f"{x.shape} has no axis {axis}")
  reduced = common.other_axes(x.shape.rank, [axis])
  if attrs["range_given"]:
    dims = [x.shape.dims[axis]] if axis >= 0 else []
    least, most = c.reshape(least, dims), c.reshape(most, dims)
    if axis < 0:
      c.refuse(c.not_(c.le(least, most)), "'input_min' must not be over 'input_max'")
  else:
    least, most = (
      c.reduce(x, math.inf, "minimum", reduced),
      c.reduce(x, -math.inf, "maximum", reduced),
    )
  last = 2.0 ** (attrs["num_bits"] - is_signed) - 1
  first = attrs["narrow_range"] - last - 1 if is_signed else 0.0
  low, high, largest = Term(c, least), Term(c, most), float(x.shape.type.finfo.max)
  low_scale = where(low * first > 0, first / low, largest)
  high_scale = where(high * last > 0, last / high, largest)
  low_decides = low_scale < high_scale
  step = where(low_decides, low / first, high / last)
  low, high = where(low_decides, low, step * first), where(low_decides, step * last, high)
  scale, step, low, high = (
    Term(c, common.spread(c, each.instruction, x, reduced))
    for each in (where(low_decides, low_scale, high_scale), step, low, high)
  )
  value = Term(c, x)
  if attrs["range_given"]:
    value = value.apply("minimum", high).apply("maximum", low)
  levels = common.product(value, scale)
  if attrs["round_mode"] == "HALF_UP":
    return ((levels + 0.5).apply("floor") * step).instruction
  return (levels.apply("round-nearest-even") * step).instruction
