"""The elementwise ops on f32 and f64."""

from collections.abc import Callable
import functools
import math

from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm import x86
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.llvm.expression import sign_bit_is_set
from hlox.xla.codegen.math import error_function
from hlox.xla.codegen.math import exponential
from hlox.xla.codegen.math import large_arguments
from hlox.xla.codegen.math import logarithm
from hlox.xla.codegen.math import power
from hlox.xla.codegen.math import primitives
from hlox.xla.codegen.math import trigonometric


def _extreme(x: Expr, y: Expr, *, largest: bool) -> Expr:
  """The larger or smaller operand. NaN wins, and -0 is less than +0."""
  if x.known is not None:
    x, y = y, x
  if y.known is not None:
    return _extreme_with_constant(x, y, y.known, largest=largest)
  if not x.builder.machine.is_x86:
    return x.intrinsic("maximum" if largest else "minimum", y)
  # x86's instruction gives its second operand on a tie or a NaN, so both orders together show all.
  first = select(x > y if largest else x < y, x, y).bits()
  second = select(y > x if largest else y < x, y, x).bits()
  if not largest:
    bits = first | second
  elif x.builder.machine.has_avx512:
    bits = x86.majority(first, second, first.like((1 << (x.type.bits - 1)) - 1))
  else:
    return select(x.compare("uno", y), math.nan, (first & second).bitcast(x.type))
  return bits.bitcast(x.type)


def _extreme_with_constant(x: Expr, limit: Expr, number: float, *, largest: bool) -> Expr:
  if math.isnan(number):
    return limit
  if number == (-math.inf if largest else math.inf):
    return x
  wins_ties = number == 0 and (math.copysign(1, number) > 0) == largest
  predicate = ("ol" if largest else "og") + ("e" if wins_ties else "t")
  return select(x.compare(predicate, limit), limit, x)


def _remainder(x: Expr, y: Expr) -> Expr:
  if not x.builder.machine.has_fma:
    return detours.call_c_library("fmod", x, y)
  dividend, divisor = abs(x), abs(y)
  quotient = (dividend / divisor).intrinsic("trunc")
  # The division may have rounded up to a whole number. With that undone, the rest is exact.
  is_over = sign_bit_is_set(multiply_add(-quotient, divisor, dividend))
  rest = multiply_add(select(is_over, 1 - quotient, -quotient), divisor, dividend)
  is_rare = (quotient >= 1 << primitives.MANTISSA_BITS[x.type]) | divisor.eq(math.inf)
  return detours.unless_any(is_rare, copy_sign(rest, x), lambda: _any_remainder(x, y))


def _any_remainder(x: Expr, y: Expr) -> Expr:
  if x.builder.machine.is_gpu:
    return detours.call_shared("fmod", large_arguments.remainder, x, y)
  return detours.call_c_library("fmod", x, y)


def _shared(function: Callable[..., Expr]) -> Callable[..., Expr]:
  """For functions that are too long to repeat at every use."""
  return functools.partial(detours.call_shared, function.__name__, function)


OPS: dict[str, Callable[..., Expr]] = {
  "abs": abs,
  "acos": trigonometric.acos,
  "acosh": _shared(logarithm.acosh),
  "add": lambda x, y: x.apply("fadd contract", y),
  "asin": trigonometric.asin,
  "asinh": _shared(logarithm.asinh),
  "atan2": trigonometric.atan2,
  "atanh": _shared(logarithm.atanh),
  "cbrt": _shared(power.cbrt),
  "ceil": lambda x: x.intrinsic("ceil"),
  "cosh": exponential.cosh,
  "cosine": trigonometric.cos,
  "divide": Expr.__truediv__,
  "erf": error_function.erf,
  "exp2": functools.partial(exponential.exp, binary=True),
  "exponential": exponential.exp,
  "exponential-minus-one": exponential.expm1,
  "floor": lambda x: x.intrinsic("floor"),
  "fma": lambda x, y, z: x.intrinsic("fma", y, z),
  "is-finite": lambda x: abs(x) < math.inf,
  "log": logarithm.log,
  "log-plus-one": logarithm.log1p,
  "log2": logarithm.log2,
  "maximum": functools.partial(_extreme, largest=True),
  "minimum": functools.partial(_extreme, largest=False),
  "multiply": lambda x, y: x.apply("fmul contract", y),
  "negate": Expr.__neg__,
  "power": power.power,
  "remainder": _remainder,
  "round-nearest-afz": lambda x: x.intrinsic("round"),
  "round-nearest-even": lambda x: x.intrinsic("rint"),
  "rsqrt": power.rsqrt,
  "sign": lambda x: select(x.compare("one", 0), copy_sign(x.like(1), x), x * 0),
  "sine": trigonometric.sin,
  "sinh": exponential.sinh,
  "sqrt": lambda x: x.intrinsic("sqrt"),
  "subtract": lambda x, y: x.apply("fsub contract", y),
  "tan": trigonometric.tan,
  "tanh": exponential.tanh,
}
