"""Elementwise arithmetic and logic.

These rules go by their operands and not by the instruction's dimensions, so that a computation of
scalars can run on whole arrays.
"""

from collections.abc import Callable
import fractions
import math
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()

_Function = Callable[..., Any]


def _maximum(x: Array, y: Array) -> Any:
  if x.dtype.kind != "f":
    return np.maximum(x, y)
  return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))  # +0 is above -0.


def _minimum(x: Array, y: Array) -> Any:
  if x.dtype.kind != "f":
    return np.minimum(x, y)
  return np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y))


def _multiply(x: Array, y: Array) -> Any:
  if x.dtype.kind != "c":
    return np.multiply(x, y)
  real, imaginary = x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real
  return numerics.make_complex(real, imaginary)


def _remainder(x: Array, y: Array) -> Any:
  if x.dtype.kind == "f":
    return np.fmod(x, y)
  return np.where(y == 0, x, np.fmod(x, y))


def _divide(x: Array, y: Array) -> Any:
  if x.dtype.kind == "f":
    return x / y
  if x.dtype.kind == "c":
    return numerics.double(x) / numerics.double(y)
  # The division is exact once the remainder is gone, so flooring truncates.
  return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, y)) // y)


def _power(x: Array, y: Array) -> Any:
  if x.dtype.kind == "c":
    return np.where((y == 0) | (x == 1), 1, np.power(numerics.double(x), numerics.double(y)))
  if x.dtype.kind == "f":
    # NumPy takes a scalar power of 0.5 as a square root, which differs at -0 and -inf.
    x, y = np.broadcast_arrays(numerics.double(x), numerics.double(y))
    return np.where((y == 0.5) & ((x == 0) | np.isinf(x)), np.abs(x), np.power(x, y))
  # A negative power is a fraction, truncated to 0, unless the base is 1 or -1.
  return np.where(y < 0, np.where(np.abs(x) == 1, x ** (y & 1), 0), x ** np.maximum(y, 0))


def _sign(x: Array) -> Any:
  if x.dtype.kind == "c":
    x = numerics.double(x)
    magnitude = np.abs(x)
    return np.where(x == 0, 0, numerics.make_complex(x.real / magnitude, x.imag / magnitude))
  return np.where(x == 0, x, np.sign(x))


def _round_half_away(x: Array) -> Any:
  whole = np.trunc(x)
  return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _fused_multiply_add(x: Array, y: Array, z: Array) -> Any:
  if x.dtype == np.float64:
    return np.vectorize(_exact_multiply_add, otypes=[np.float64])(x, y, z)
  # The product is exact in f64, and so is the error of the sum.
  product, z = numerics.double(x) * numerics.double(y), numerics.double(z)
  total = np.asarray(product + z)
  from_z = total - product
  return numerics.round_to_odd(total, (product - (total - from_z)) + (z - from_z))


def _exact_multiply_add(x: float, y: float, z: float) -> float:
  if not (math.isfinite(x) and math.isfinite(y) and x and y):
    return x * y + z
  if not math.isfinite(z):
    return z
  exact = fractions.Fraction(x) * fractions.Fraction(y) + fractions.Fraction(z)
  try:
    return float(exact)
  except OverflowError:
    return math.inf if exact > 0 else -math.inf


def _atan2(y: Array, x: Array) -> Any:
  if x.dtype.kind != "c":
    return np.arctan2(y, x)
  return -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))


def _log1p(x: Array) -> Any:
  if x.dtype.kind != "c":
    return np.log1p(x)
  # NumPy's adds the 1 first, which loses a small argument.
  near_zero = 0.5 * np.log1p(x.real * (2 + x.real) + x.imag * x.imag)
  real = np.where(np.abs(x) < 0.5, near_zero, np.log(np.hypot(1 + x.real, x.imag)))
  return numerics.make_complex(real, np.arctan2(x.imag, 1 + x.real))


def _logistic(x: Array) -> Any:
  return np.where(x.real < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))


def _cbrt(x: Array) -> Any:
  return x ** (1 / 3) if x.dtype.kind == "c" else np.cbrt(x)


# Computed in the operands' type, or in f32 for narrower floats.
_ARITHMETIC: dict[str, _Function] = {
  "add": np.add,
  "subtract": np.subtract,
  "multiply": _multiply,
  "divide": _divide,
  "remainder": _remainder,
  "power": _power,
  "fma": _fused_multiply_add,
  "maximum": _maximum,
  "minimum": _minimum,
  "clamp": lambda low, x, high: _minimum(_maximum(x, low), high),
  "sign": _sign,
  "floor": np.floor,
  "ceil": np.ceil,
  "round-nearest-even": np.rint,
  "round-nearest-afz": _round_half_away,
  "is-finite": np.isfinite,
  "and": np.bitwise_and,
  "or": np.bitwise_or,
  "xor": np.bitwise_xor,
  "not": np.invert,
}

# Computed in double precision, and rounded.
_TRANSCENDENTAL: dict[str, _Function] = {
  "sqrt": np.sqrt,
  "rsqrt": lambda x: 1 / np.sqrt(x),
  "cbrt": _cbrt,
  "exponential": np.exp,
  "exponential-minus-one": np.expm1,
  "exp2": np.exp2,
  "log": np.log,
  "log2": np.log2,
  "log-plus-one": _log1p,
  "logistic": _logistic,
  "erf": np.vectorize(math.erf, otypes=[np.float64]),
  "sine": np.sin,
  "cosine": np.cos,
  "tan": np.tan,
  "asin": np.arcsin,
  "acos": np.arccos,
  "atan2": _atan2,
  "sinh": np.sinh,
  "cosh": np.cosh,
  "tanh": np.tanh,
  "asinh": np.arcsinh,
  "acosh": np.arccosh,
  "atanh": np.arctanh,
}

_COMPARISONS: dict[str, _Function] = {
  "EQ": np.equal,
  "NE": np.not_equal,
  "LT": np.less,
  "LE": np.less_equal,
  "GT": np.greater,
  "GE": np.greater_equal,
}


@RULES.define(*_ARITHMETIC)
def _arithmetic(context: Context, instruction: ir.Instruction, *operands: Array) -> Array:
  values = [numerics.load(context, x) for x in operands]
  if values[0].dtype == bool and instruction.opcode != "not":  # As u8, where non-zero is true.
    values = [x.view(np.uint8) for x in values]
  result = _ARITHMETIC[instruction.opcode](*values)
  return numerics.store(context, result, instruction.shape.type)


@RULES.define(*_TRANSCENDENTAL)
def _transcendental(context: Context, instruction: ir.Instruction, *operands: Array) -> Array:
  doubles = [numerics.double(numerics.load(context, x)) for x in operands]
  result = _TRANSCENDENTAL[instruction.opcode](*doubles)
  return numerics.store(context, result, instruction.shape.type)


@RULES.define("negate", "abs")
def _change_sign(context: Context, instruction: ir.Instruction, x: Array) -> Array:
  """These touch only the sign bit of a float, so they keep subnormals."""
  if instruction.opcode == "abs" and x.dtype.kind == "c":
    magnitude = np.abs(numerics.double(numerics.load(context, x)))
    return numerics.store(context, magnitude, instruction.shape.type)
  function = np.abs if instruction.opcode == "abs" else np.negative
  return np.asarray(function(numerics.widen(x))).astype(x.dtype, copy=False)


@RULES.define("compare")
def _compare(context: Context, instruction: ir.Instruction, x: Array, y: Array) -> Any:
  function = _COMPARISONS[instruction.attrs["direction"]]
  if instruction.attrs["type"] == "TOTALORDER":
    return function(numerics.total_order_key(x), numerics.total_order_key(y))
  return function(numerics.load(context, x), numerics.load(context, y))


@RULES.define("select")
def _select(_: Context, __: ir.Instruction, which: Array, x: Array, y: Array) -> Array:
  return np.where(which, x, y)


@RULES.define("complex")
def _complex(_: Context, __: ir.Instruction, real: Array, imaginary: Array) -> Array:
  return numerics.make_complex(real, imaginary)


@RULES.define("real")
def _real(_: Context, __: ir.Instruction, x: Array) -> Array:
  return x.real if x.dtype.kind == "c" else x


@RULES.define("imag")
def _imag(_: Context, __: ir.Instruction, x: Array) -> Array:
  return x.imag if x.dtype.kind == "c" else np.zeros(x.shape).astype(x.dtype)


@RULES.define("shift-left", "shift-right-logical", "shift-right-arithmetic")
def _shift(context: Context, instruction: ir.Instruction, x: Array, amount: Array) -> Array:
  """The amount is unsigned. One of the type's width or more shifts every bit out."""
  width = instruction.shape.type.bits
  bits, amount = numerics.bits_of(x), numerics.bits_of(amount)
  limited = np.minimum(amount, width - 1)
  if instruction.opcode == "shift-left":
    result = np.where(amount < width, bits << limited, 0)
  elif instruction.opcode == "shift-right-logical":
    result = np.where(amount < width, bits >> limited, 0)
  else:
    signed = numerics.widen(bits.view(et.integer(width, signed=True).dtype))
    result = signed >> limited.astype(signed.dtype)
  return numerics.store(context, result, instruction.shape.type)


@RULES.define("mulhi")
def _multiply_high(_: Context, instruction: ir.Instruction, x: Array, y: Array) -> Array:
  """The upper half of the full product, which Python's integers hold."""
  product = numerics.widen(x).astype(object) * numerics.widen(y).astype(object)
  return np.array(product >> instruction.shape.type.bits, numerics.widen(x).dtype).astype(x.dtype)


@RULES.define("popcnt")
def _population_count(context: Context, instruction: ir.Instruction, x: Array) -> Array:
  return numerics.store(context, np.bitwise_count(numerics.bits_of(x)), instruction.shape.type)


@RULES.define("count-leading-zeros")
def _count_leading_zeros(context: Context, instruction: ir.Instruction, x: Array) -> Array:
  element_type = instruction.shape.type
  bits = numerics.bits_of(x)
  for step in range(element_type.bits.bit_length() - 1):  # Sets every bit below the leading one.
    bits = bits | bits >> 2**step
  return numerics.store(context, element_type.bits - np.bitwise_count(bits), element_type)
