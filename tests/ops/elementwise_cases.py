"""Every elementwise op on every type, against Python's integers and NumPy's and SciPy's floats."""

from collections.abc import Callable, Iterator
import fractions
import functools
import math
import operator
from typing import Any

import numpy as np
from scipy import special

from hlox.tests.ops import harness
from hlox.tests.ops import samples
from hlox.tests.ops.harness import Array
from hlox.tests.ops.harness import Case
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table

_Functions = dict[str, Callable[..., Any]]

_DIRECTIONS = {
  name: getattr(operator, name.lower()) for name in ("EQ", "NE", "LT", "LE", "GT", "GE")
}


def _operands(opcode: str, element_type: et.ElementType) -> list[Array]:
  return samples.operands(element_type, op_table.OPS[opcode].arity or 0)


def _quotient(x: int, y: int) -> int:
  return math.trunc(fractions.Fraction(x, y)) if y else -1


def _integer_functions(bits: int) -> _Functions:
  size = 1 << bits
  return {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "mulhi": lambda x, y: x * y >> bits,
    "divide": _quotient,
    "remainder": lambda x, y: x - _quotient(x, y) * y,
    "power": lambda x, y: pow(x, abs(y), size) if y >= 0 or abs(x) == 1 else 0,
    "maximum": max,
    "minimum": min,
    "clamp": lambda low, x, high: min(max(x, low), high),
    "negate": operator.neg,
    "abs": abs,
    "sign": lambda x: (x > 0) - (x < 0),
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shift-left": lambda x, y: x << min(y % size, bits),
    "shift-right-logical": lambda x, y: x % size >> min(y % size, bits),
    "shift-right-arithmetic": lambda x, y: (
      (x + size // 2) % size - size // 2 >> min(y % size, bits)
    ),
    "popcnt": lambda x: (x % size).bit_count(),
    "count-leading-zeros": lambda x: bits - (x % size).bit_length(),
  }


def _integer_cases(element_type: et.ElementType) -> Iterator[Case]:
  for opcode, function in _integer_functions(element_type.bits).items():
    inputs = _operands(opcode, element_type)
    numbers = [function(*map(int, row)) for row in zip(*inputs)]
    # jaxlib reads only six bits of an exponent, and cannot load the others here.
    differs = opcode in ("power", "mulhi") or (
      opcode in ("abs", "sign") and not element_type.is_signed
    )
    peer_ulps = None if differs or element_type.bits == 4 else 0
    expected = samples.wrapped(numbers, element_type)
    yield from samples.at_both_sizes(opcode, inputs, expected, peer_ulps=peer_ulps)
  yield from _comparisons(element_type)


def _pred_cases() -> Iterator[Case]:
  both: _Functions = dict.fromkeys(("and", "minimum", "multiply"), np.logical_and)
  either: _Functions = dict.fromkeys(("or", "maximum", "add"), np.logical_or)
  for opcode, function in {**both, **either, "xor": np.logical_xor, "not": np.logical_not}.items():
    inputs = _operands(opcode, et.PRED)
    yield from samples.at_both_sizes(opcode, inputs, function(*inputs))
  yield from _comparisons(et.PRED)


def _comparisons(element_type: et.ElementType) -> Iterator[Case]:
  x, y = samples.operands(element_type, 2)
  for direction, function in _DIRECTIONS.items():
    if not element_type.is_complex or direction in ("EQ", "NE"):
      expected = np.array(list(map(function, x.tolist(), y.tolist())))
      yield from samples.at_both_sizes("compare", (x, y), expected, f"direction={direction}")
  which = harness.whole_numbers(et.PRED, x.shape)
  yield from samples.at_both_sizes("select", (which, x, y), np.where(which, x, y))


def _total_order(element_type: et.ElementType) -> Iterator[Case]:
  def rank(x: float) -> tuple[float, bool, float]:
    sign = math.copysign(1, x)
    return (sign * 2, False, 0) if math.isnan(x) else (sign, True, x)

  x, y = samples.operands(element_type, 2)
  for direction in ("EQ", "LT", "GE"):
    expected = np.array([_DIRECTIONS[direction](rank(a), rank(b)) for a, b in zip(x, y)])
    attributes = f"direction={direction}, type=TOTALORDER"
    yield from samples.at_both_sizes("compare", (x, y), expected, attributes)


def _maximum(x: Array, y: Array) -> Array:
  return np.where((x == 0) & (y == 0), x + y, np.maximum(x, y))


def _minimum(x: Array, y: Array) -> Array:
  return -_maximum(-x, -y)


def _fma(x: float, y: float, z: float) -> float:
  if not all(map(math.isfinite, (x, y, z))) or not x or not y:
    return z if math.isfinite(x) and math.isfinite(y) and not math.isfinite(z) else x * y + z
  exact = fractions.Fraction(x) * fractions.Fraction(y) + fractions.Fraction(z)
  return float(exact) if abs(exact) < 2**1024 - 2**970 else math.inf if exact > 0 else -math.inf


_EXACT: _Functions = {
  "add": np.add,
  "subtract": np.subtract,
  "multiply": np.multiply,
  "divide": np.divide,
  "remainder": np.fmod,
  "sqrt": np.sqrt,
  "maximum": _maximum,
  "minimum": _minimum,
  "clamp": lambda low, x, high: _minimum(_maximum(x, low), high),
  "negate": np.negative,
  "abs": np.abs,
  "sign": lambda x: np.copysign(np.sign(x), x),
  "floor": np.floor,
  "ceil": np.ceil,
  "round-nearest-even": np.rint,
  "round-nearest-afz": lambda x: np.where(np.abs(x) % 1 == 0.5, x + np.sign(x) / 2, np.rint(x)),
  "real": np.real,
  "imag": np.imag,
}

_APPROXIMATE: _Functions = {
  "fma": lambda *operands: np.array(list(map(_fma, *(x.tolist() for x in operands)))),
  "rsqrt": lambda x: 1 / np.sqrt(x),
  "cbrt": np.cbrt,
  "power": np.power,
  "exponential": np.exp,
  "exponential-minus-one": np.expm1,
  "exp2": np.exp2,
  "log": np.log,
  "log2": np.log2,
  "log-plus-one": np.log1p,
  "logistic": special.expit,
  "erf": special.erf,
  "sine": np.sin,
  "cosine": np.cos,
  "tan": np.tan,
  "asin": np.arcsin,
  "acos": np.arccos,
  "atan2": np.arctan2,
  "sinh": np.sinh,
  "cosh": np.cosh,
  "tanh": np.tanh,
  "asinh": np.arcsinh,
  "acosh": np.arccosh,
  "atanh": np.arctanh,
}

_NOT_IN_JAXLIB = ("fma", "exp2", "log2", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh")

# Every 8-bit float is computed as f32 in the same way, so only two of them try every function.
_FULLY_TRIED = (et.F8E4M3FN, et.F8E5M2, et.F16, et.BF16, et.F32, et.F64)


def _float_case(
  opcode: str, function: Callable[..., Any], element_type: et.ElementType, **tolerance: Any
) -> Iterator[Case]:
  inputs = _operands(opcode, element_type)
  exact = function(*map(harness.wide, inputs))
  working = et.F64 if element_type is et.F64 else et.F32
  smallest = harness.float_info(working).smallest_normal
  expected = harness.cast(np.where(np.abs(exact) < smallest, exact * 0, exact), element_type)
  return samples.at_both_sizes(opcode, inputs, expected, **tolerance)


def _exact_float_cases(element_type: et.ElementType) -> Iterator[Case]:
  peer_ulps = 0 if element_type in _FULLY_TRIED else None
  for opcode, function in _EXACT.items():
    yield from _float_case(opcode, function, element_type, peer_ulps=peer_ulps)
  (x,) = samples.operands(element_type, 1)
  yield from samples.at_both_sizes("is-finite", [x], np.isfinite(harness.wide(x)))
  yield from _comparisons(element_type)
  if element_type in _FULLY_TRIED:
    yield from _total_order(element_type)


def _approximate_float_cases(element_type: et.ElementType) -> Iterator[Case]:
  ulps = 4 if element_type.bits >= 32 else 1
  smallest = float(harness.float_info(et.F64 if element_type is et.F64 else et.F32).smallest_normal)
  for opcode, function in _APPROXIMATE.items():
    overflows_in_jaxlib = opcode == "logistic" and element_type is et.F16
    differs = opcode in _NOT_IN_JAXLIB or element_type.bits == 8 or overflows_in_jaxlib
    peer_ulps = None if differs else 8 * ulps
    yield from _float_case(
      opcode, function, element_type, ulps=ulps, absolute=2 * smallest, peer_ulps=peer_ulps
    )


def _complex_cases(element_type: et.ElementType) -> Iterator[Case]:
  real_only = ("fma", "erf", "remainder", "maximum", "minimum", "clamp", "floor", "ceil")
  functions = {
    name: function
    for name, function in {**_EXACT, **_APPROXIMATE}.items()
    if name not in real_only and not name.startswith("round")
  }
  functions["sign"] = lambda x: x / np.abs(x)
  functions["cbrt"] = lambda x: np.exp(np.log(x) / 3)
  functions["logistic"] = lambda x: 1 / (1 + np.exp(-x))
  functions["atan2"] = lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x**2 + y**2))
  part_type = et.REAL_PART[element_type]
  for opcode, function in functions.items():
    inputs = _operands(opcode, element_type)
    exact = function(*map(harness.wide, inputs))
    expected = harness.cast(exact, element_type if np.iscomplexobj(exact) else part_type)
    ulps = 0 if opcode in ("add", "subtract", "negate", "real", "imag") else 16
    # These two take a logarithm of a rounded value, so their error is not relative to the result.
    absolute = 64 * float(harness.float_info(part_type).eps) * (opcode in ("atan2", "power"))
    peer_ulps = None if opcode in (*_NOT_IN_JAXLIB, "cbrt") else 8 * ulps
    yield from samples.at_both_sizes(
      opcode, inputs, expected, ulps=ulps, absolute=absolute, peer_ulps=peer_ulps
    )
  parts = samples.operands(part_type, 2)
  joined = np.stack(parts, axis=-1).view(element_type.dtype)[:, 0]
  yield from samples.at_both_sizes("complex", parts, joined)
  yield from _comparisons(element_type)


GROUPS = {
  "logic": _pred_cases,
  **{f"arithmetic_{t}": functools.partial(_integer_cases, t) for t in harness.INTEGERS},
  **{f"arithmetic_{t}": functools.partial(_exact_float_cases, t) for t in harness.FLOATS},
  **{f"functions_{t}": functools.partial(_approximate_float_cases, t) for t in _FULLY_TRIED},
  **{f"arithmetic_{t}": functools.partial(_complex_cases, t) for t in harness.COMPLEX},
}
