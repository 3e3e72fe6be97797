"""Measures the error of the math functions in ULPs, against a reference with more bits."""

from collections.abc import Callable
import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
import scipy.special

from hlox.tests.codegen import runner
from hlox.xla.hlo import element_type as et
from hlox.xla.machine.description import Machine

Array = NDArray[Any]


def _erf(x: Array) -> Array:
  if x.dtype == np.float64:
    return np.asarray(scipy.special.erf(x))
  # SciPy has no long double. This series has only positive terms, so nothing cancels.
  x = np.clip(x, -7, 7)
  square, total = x * x, np.ones_like(x)
  for k in range(170, 0, -1):
    total = 1 + total * square * 2 / (2 * k + 1)
  return np.asarray(x * total * np.exp(-square) / np.sqrt(np.arctan(np.longdouble(1))))


REFERENCES: dict[str, Callable[..., Array]] = {
  "exponential": np.exp,
  "exponential-minus-one": np.expm1,
  "exp2": np.exp2,
  "log": np.log,
  "log2": np.log2,
  "log-plus-one": np.log1p,
  "power": np.power,
  "sqrt": np.sqrt,
  "rsqrt": lambda x: 1 / np.sqrt(x),
  "cbrt": np.cbrt,
  "erf": _erf,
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
BINARY = ("power", "atan2")


def special_values(dtype: Any) -> Array:
  """Zeros, infinities, NaN, the ends of the range, and where exp and its kin leave the range."""
  info = np.finfo(dtype)
  tiny, huge = float(info.smallest_subnormal), float(info.max)
  edges = [math.log(huge), math.log(huge) + math.log(2), math.log(tiny), math.log(info.tiny)]
  plain = [0, 0.5, 1, 2, 3, 2.5, 1 / info.eps + 1, tiny, info.tiny, huge, math.inf, math.nan]
  values = np.array(plain + edges, dtype)
  with np.errstate(over="ignore"):
    values = np.concatenate([values, np.nextafter(values, 0), np.nextafter(values, np.inf)])
  return np.concatenate([values, -values])


def _arguments(dtype: Any, count: int, random: np.random.Generator) -> Array:
  """Equal shares of every binade, of several intervals, and of the points where results vanish."""
  share = count // 8
  info = np.finfo(dtype)
  anywhere = np.frombuffer(random.bytes(share * info.bits // 8), dtype)
  signs = random.choice([-1, 1], share)
  small = signs * np.exp2(random.uniform(-info.nmant - 2, 0, share))
  turns = np.rint(np.exp2(random.uniform(0, info.nmant - 4, share))).astype(np.longdouble)
  parts = [
    np.where(np.isnan(anywhere), 1, anywhere),
    small,
    random.permutation(signs) + small,
    signs * turns * 2 * np.arctan(np.longdouble(1)),
    *(random.uniform(-limit, limit, share) for limit in (1, 2.5, 10, 1.2 * math.log(info.max))),
  ]
  return np.concatenate([part.astype(dtype) for part in parts])


def inputs(opcode: str, dtype: Any, count: int, seed: int = 0) -> list[Array]:
  """About `count` arguments for a function, with all the special ones."""
  random = np.random.default_rng(seed)
  special, x = special_values(dtype), _arguments(dtype, count, random)
  if opcode not in BINARY:
    return [np.concatenate([special, x])]
  y = random.permutation(x)
  if opcode == "power":
    # Most exponents are chosen so that the results spread over the whole range.
    with np.errstate(all="ignore"):
      spread = random.uniform(-1.1, 1.1, len(x)) * math.log(np.finfo(dtype).max) / np.log(abs(x))
      spread = np.where(x < 0, np.rint(spread), spread).astype(dtype)
    y = np.where(random.random(len(x)) < 0.8, spread, y)
  first, second = np.meshgrid(special, special)
  return [np.concatenate([first.ravel(), x]), np.concatenate([second.ravel(), y])]


def bit_patterns(dtype: Any, start: int, stop: int, stride: int = 1) -> Array:
  """The floats whose bits are those numbers. NaNs are made quiet, as NumPy warns of the others."""
  unsigned = f"u{np.dtype(dtype).itemsize}"
  values: Array = np.arange(start, stop, stride).astype(unsigned).view(dtype)
  with np.errstate(invalid="ignore"):
    values[np.isnan(values)] = np.nan
  return values


def reference(opcode: str, arguments: list[Array]) -> Array:
  wide = np.longdouble if arguments[0].dtype == np.float64 else np.float64
  with np.errstate(all="ignore"):
    return REFERENCES[opcode](*[argument.astype(wide) for argument in arguments])


def ulp_errors(actual: Array, exact: Array) -> Array:
  """Each error in units of the last place. A wrong NaN, infinity or sign counts as infinite."""
  info = ml_dtypes.finfo(actual.dtype)  # type: ignore[no-untyped-call]
  with np.errstate(all="ignore"):
    rounded = exact.astype(actual.dtype)
    exponent = np.where(exact == 0, info.minexp, np.maximum(np.frexp(exact)[1] - 1, info.minexp))
    errors = np.ldexp(abs(actual - exact), info.nmant - exponent).astype(np.float64)
  errors[np.isinf(rounded)] = np.inf
  errors[np.isinf(rounded) & (actual == rounded)] = 0
  errors[np.isnan(actual) | np.isnan(exact) | (np.signbit(actual) != np.signbit(exact))] = np.inf
  errors[np.isnan(actual) & np.isnan(exact)] = 0
  return np.asarray(errors)


def compile_function(
  opcode: str, element_type: et.ElementType, target: Machine, lanes: int | None = None
) -> runner.Runner:
  op = runner.Op(opcode, [element_type] * (2 if opcode in BINARY else 1), element_type)
  return runner.Runner(op, target, lanes or target.lanes(element_type))
