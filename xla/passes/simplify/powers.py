"""Constant powers as products and roots.

Each formula is within 4 ULPs, keeps pow's special values, and has no intermediate that overflows
or underflows unless the result does: its partial results lie between the base and the result.
"""

from collections.abc import Callable
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()
RULES_FLUSHING_SUBNORMALS = table.Table()

_Formula = Callable[[Instruction], Instruction]


def _times(a: Instruction, b: Instruction) -> Instruction:
  return make.op("multiply", a, b)


def _over(a: Instruction, b: Instruction) -> Instruction:
  return make.op("divide", a, b)


def _square(x: Instruction) -> Instruction:
  return _times(x, x)


def _reciprocal(x: Instruction) -> Instruction:
  return _over(make.full(x.shape, 1), x)


def _sqrt(x: Instruction) -> Instruction:
  return make.op("sqrt", x)


def _rsqrt(x: Instruction) -> Instruction:
  return make.op("rsqrt", x)


# With one rounding at most, these suit every type.
_EXACT: dict[float, _Formula] = {
  0: lambda x: make.full(x.shape, 1),
  1: lambda x: x,
  2: _square,
}
_WHOLE: dict[float, _Formula] = {
  3: lambda x: _times(_square(x), x),
  4: lambda x: _square(_square(x)),
}
_NEGATIVE: dict[float, _Formula] = {
  -1: _reciprocal,
  -2: lambda x: _over(_reciprocal(x), x),
  -3: lambda x: _over(_over(_reciprocal(x), x), x),
}
_FRACTIONAL: dict[float, _Formula] = {
  0.25: lambda x: _sqrt(_sqrt(x)),
  0.5: _sqrt,
  1.5: lambda x: _times(_sqrt(x), x),
  2.5: lambda x: _times(_times(_sqrt(x), x), x),
  -0.25: lambda x: _rsqrt(_sqrt(x)),
  -0.5: _rsqrt,
  -1.5: lambda x: _over(_rsqrt(x), x),
  -2.5: lambda x: _over(_over(_rsqrt(x), x), x),
}


@RULES.on("power")
def _constant_power(power: Instruction) -> Instruction | None:
  x, exponent = power.operands[0], patterns.uniform_value(power.operands[1])
  is_wide = x.shape.type is et.F32 or x.shape.type is et.F64
  if exponent in _EXACT:
    return _EXACT[exponent](x)
  if exponent in _WHOLE and (is_wide or x.shape.type.is_integer):
    return _WHOLE[exponent](x)
  if exponent in _NEGATIVE and is_wide:
    return _NEGATIVE[exponent](x)
  if exponent in _FRACTIONAL and is_wide:
    return _FRACTIONAL[exponent](_as_pow_sees_it(x))
  return None


@RULES_FLUSHING_SUBNORMALS.on("power")
def _inverse_cube_of_root(power: Instruction) -> Instruction | None:
  """x ** -1.5 with one division. Scaled by 4, the divisor is normal wherever the result is."""
  if patterns.uniform_value(power.operands[1]) != -1.5 or power.shape.type not in (et.F32, et.F64):
    return None
  x, four = _as_pow_sees_it(power.operands[0]), make.full(power.shape, 4)
  return _over(four, _times(_times(x, four), _sqrt(x)))


def _as_pow_sees_it(x: Instruction) -> Instruction:
  """Unlike the roots, a fractional power takes -0 for +0 and -inf for +inf."""
  if x.opcode in ("abs", "exponential"):
    return x
  is_lowest = make.compare(x, make.full(x.shape, -math.inf), "EQ")
  addend = patterns.uniform_value(x.operands[1]) if x.opcode == "add" else None
  if addend is None or not addend > 1e-18:  # Such a sum is never -0, nor flushed to it.
    x = make.op("add", x, make.full(x.shape, 0))
  return make.op("select", is_lowest, make.full(x.shape, math.inf), x)
