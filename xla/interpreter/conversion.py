"""Ops that change a value's type or precision."""

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


@RULES.define("convert")
def _convert(context: Context, instruction: ir.Instruction, x: Array) -> Array:
  return numerics.convert(context, x, instruction.shape.type)


@RULES.define("bitcast-convert")
def _bitcast_convert(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  """Between widths, the narrower side has one more dimension, least significant piece first."""
  source, target = numerics.type_of(x), instruction.shape.type
  if source.bits == target.bits:
    return x.view(target.dtype)
  data: Array = x.ravel()
  if min(source.bits, target.bits) < 8:
    data = data.view(np.uint8).reshape(-1, source.bytes)
    bits = np.unpackbits(data, axis=1, count=source.bits, bitorder="little")
    data = np.packbits(bits.reshape(-1, target.bits), axis=1, bitorder="little")
  return data.view(target.dtype).reshape(instruction.shape.dims)


@RULES.define("reduce-precision")
def _reduce_precision(_: Context, instruction: ir.Instruction, operand: Array) -> Array:
  """Rounds to nearest even, and sends what the exponent can't hold to zero or infinity."""
  exponent_bits, mantissa_bits = (instruction.attrs[k] for k in ("exponent_bits", "mantissa_bits"))
  x = numerics.widen(operand) if operand.itemsize == 1 else operand
  info = numerics.type_of(x).finfo
  bits = numerics.bits_of(x)
  if (dropped := info.nmant - mantissa_bits) > 0:
    below_half = (1 << dropped - 1) - 1
    bits = (bits + below_half + (bits >> dropped & 1)) >> dropped << dropped
  result = numerics.double(np.asarray(bits).view(x.dtype))
  if exponent_bits < info.nexp:
    bias = (1 << exponent_bits - 1) - 1
    result = np.where(np.abs(result) >= 2.0 ** (bias + 1), np.copysign(np.inf, result), result)
    result = np.where(np.abs(result) < 2.0 ** (1 - bias), np.copysign(0, result), result)
  return np.where(np.isnan(x), operand, result.astype(operand.dtype))


@RULES.define("stochastic-convert")
def _stochastic_convert(_: Context, instruction: ir.Instruction, x: Array, random: Array) -> Array:
  """Rounds away from zero if `random`, as a fraction of its range, is below the fraction cut."""
  target: et.ElementType = instruction.shape.type
  x = numerics.double(x)
  fraction, whole = np.modf(np.abs(x))
  threshold = np.ldexp(np.nan_to_num(fraction), numerics.type_of(random).bits)
  random = numerics.widen(random)
  threshold = threshold.astype(random.dtype)
  return numerics.saturate(np.copysign(whole + (random < threshold), x), target)
