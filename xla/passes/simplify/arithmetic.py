"""Identities of arithmetic. Those for floats hold for NaN, infinity and both zeros."""

import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()

_SMALLEST_NORMAL = {et.F16: 2.0**-14, et.BF16: 2.0**-126, et.F32: 2.0**-126, et.F64: 2.0**-1022}


@RULES.on("add", "multiply", "and", "or", "xor")
def _constant_goes_last(instruction: Instruction) -> Instruction | None:
  a, b = instruction.operands
  if patterns.uniform_value(a) is not None and patterns.uniform_value(b) is None:
    return instruction.clone([b, a])
  return None


@RULES.on("add", "subtract")
def _add_zero(instruction: Instruction) -> Instruction | None:
  """x + -0 and x - +0 are x. But -0 + +0 is +0."""
  x, zero = instruction.operands[0], patterns.uniform_value(instruction.operands[1])
  if zero != 0:
    return None
  harmless_sign = -1 if instruction.opcode == "add" else 1
  return x if not x.shape.type.is_float or math.copysign(1, zero) == harmless_sign else None


@RULES.on("add", "subtract")
def _add_negation(instruction: Instruction) -> Instruction | None:
  """a + -b and -b + a are a - b, and a - -b is a + b."""
  a, b = instruction.operands
  if instruction.opcode == "add" and a.opcode == "negate":
    a, b = b, a
  if b.opcode != "negate" or b.shape.type in et.UNSIGNED_FLOATS:
    return None
  return make.op("subtract" if instruction.opcode == "add" else "add", a, b.operands[0])


@RULES.on("subtract")
def _subtract_integers(subtract: Instruction) -> Instruction | None:
  """x - x is 0, (x + y) - x is y, and x - c is x + -c."""
  a, b = subtract.operands
  if not subtract.shape.type.is_integer:
    return None
  if a is b:
    return make.full(subtract.shape, 0)
  if a.opcode == "add" and b in a.operands:
    return a.operands[1 - a.operands.index(b)]
  if (number := patterns.uniform_value(b)) is not None:
    return make.op("add", a, make.full(subtract.shape, -number))
  return None


@RULES.on("add")
def _merge_integer_offsets(add: Instruction) -> Instruction | None:
  """(x + c) + d is x + (c + d), and (c - x) + d is (c + d) - x, even if they wrap."""
  inner, outer = add.operands[0], patterns.uniform_value(add.operands[1])
  if outer is None or not add.shape.type.is_integer:
    return None
  if inner.opcode == "add" and (number := patterns.uniform_value(inner.operands[1])) is not None:
    return make.op("add", inner.operands[0], make.full(add.shape, number + outer))
  if (
    inner.opcode == "subtract" and (number := patterns.uniform_value(inner.operands[0])) is not None
  ):
    return make.op("subtract", make.full(add.shape, number + outer), inner.operands[1])
  return None


@RULES.on("multiply", "divide")
def _scale_by_one(instruction: Instruction) -> Instruction | None:
  x, factor = instruction.operands
  return x if patterns.uniform_value(factor) == 1 else None


@RULES.on("divide")
def _divide_by_power_of_two(divide: Instruction) -> Instruction | None:
  """The reciprocal is exact, provided that neither it nor the divisor is subnormal."""
  x, divisor = divide.operands[0], patterns.uniform_value(divide.operands[1])
  if divisor is None or x.shape.type not in _SMALLEST_NORMAL:
    return None
  smallest = _SMALLEST_NORMAL[x.shape.type]
  if abs(math.frexp(divisor)[0]) != 0.5 or not smallest <= abs(divisor) <= 1 / smallest:
    return None
  return make.op("multiply", x, make.full(x.shape, 1 / divisor))


@RULES.on("negate")
def _negate_twice(negate: Instruction) -> Instruction | None:
  (x,) = negate.operands
  return x.operands[0] if x.opcode == "negate" and x.shape.type not in et.UNSIGNED_FLOATS else None


@RULES.on("abs")
def _abs_ignores_sign(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  if x.opcode == "negate" and x.shape.type.is_float and x.shape.type not in et.UNSIGNED_FLOATS:
    return instruction.clone(x.operands)
  return x if x.opcode == "abs" else None


@RULES.on("maximum", "minimum")
def _bound_that_never_binds(instruction: Instruction) -> Instruction | None:
  a, b = instruction.operands
  neutral = -math.inf if instruction.opcode == "maximum" else math.inf
  if a is b or patterns.uniform_value(b) == neutral:
    return a
  return b if patterns.uniform_value(a) == neutral else None
