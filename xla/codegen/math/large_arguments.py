"""Exact remainders of huge numbers, for targets with no C library to leave them to."""

import functools
import math

from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import integer_ops
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.math import primitives
from hlox.xla.hlo import element_type as et

_UNIT = 1 << 52
_WORDS = 20  # Of 2 / pi: its whole part, and enough of its fraction for the greatest f64.
_HALF_PI_ERROR = 6.123233995736766e-17  # What math.pi / 2 lacks.


def _split(x: Expr) -> tuple[Expr, Expr]:
  """The integers m and e for which an f64's magnitude is m 2^(e - 1075)."""
  bits = x.bits()
  field, fraction = (bits >> 52) & 0x7FF, bits & (_UNIT - 1)
  return select(field.eq(0), fraction, fraction | _UNIT), field.intrinsic("umax", 1)


def remainder(x: Expr, y: Expr) -> Expr:
  """C's fmod of scalars, by long division of the mantissas."""
  if x.type is et.F32:
    return remainder(x.cast("fpext", et.F64), y.cast("fpext", et.F64)).cast("fptrunc", et.F32)
  b, (dividend, high), (divisor, low) = x.builder, _split(x), _split(y)
  divisor = divisor.intrinsic("umax", 1)
  phis = control.Phis(b)
  rest = Expr(b, *phis.add(dividend.apply("urem", divisor).value))
  digits = Expr(b, *phis.add((high.intrinsic("umax", low) - low).value))
  with phis.loop() as leave_unless:
    leave_unless(digits.ne(0).value)
    taken = digits.intrinsic("umin", 11)
    phis.set_next([(rest << taken).apply("urem", divisor).ref, (digits - taken).ref])
  result = rest.cast("uitofp", et.F64) * (1 / _UNIT) * primitives.power_of_two(low, et.F64)
  result = select(abs(x) < abs(y), x, copy_sign(result, x))
  return select((abs(x) < math.inf) & (abs(y) > 0), result, math.nan)


@functools.cache
def _two_over_pi() -> list[int]:
  one = 1 << 64 * (_WORDS + 1)

  def arctangent_of_inverse(n: int) -> int:
    return sum((-1) ** k * (one // n ** (2 * k + 1) // (2 * k + 1)) for k in range(16 * _WORDS))

  half_pi = 8 * arctangent_of_inverse(5) - 2 * arctangent_of_inverse(239)
  return [(one << 64 * word) // half_pi % (1 << 64) for word in range(_WORDS)]


def quarter_turns(x: Expr) -> tuple[Expr, Expr]:
  """r and the low bits of n, where x = n pi/2 + r, for a scalar of at least 1 in magnitude.

  Of 2 / pi, only the 192 bits matter whose product with x is neither whole turns nor negligible.
  """
  if x.type is et.F32:
    r, n = quarter_turns(x.cast("fpext", et.F64))
    return r.cast("fptrunc", et.F32), n.cast("trunc", et.U32)
  mantissa, exponent = _split(x)
  first_bit = exponent - 1013
  words = [primitives.load_entries(_two_over_pi(), et.U64, (first_bit >> 6) + n) for n in range(4)]
  top, middle, bottom = (words[n].intrinsic("fshl", words[n + 1], first_bit) for n in range(3))
  carried = integer_ops.OPS["mulhi"](mantissa, bottom)
  low = mantissa * middle + carried
  high = mantissa * top + integer_ops.OPS["mulhi"](mantissa, middle)
  high = high + (low < carried).cast("zext", et.U64)
  n = (high + (1 << 61)) >> 62
  high, low = high.intrinsic("fshl", low, 2), low << 2
  rounded_up = high >= 1 << 63
  high, low = select(rounded_up, ~high, high), select(rounded_up, ~low, low)
  head = (high & -2048).cast("uitofp", et.F64) * 2.0**-64
  tail = high.intrinsic("fshl", low, 53).cast("uitofp", et.F64) * 2.0**-117
  r = multiply_add(head, math.pi / 2, multiply_add(head, _HALF_PI_ERROR, tail * (math.pi / 2)))
  r = select(rounded_up ^ (x < 0), -r, r) + (x - x)  # The last term is NaN for an infinity.
  return r, select(x < 0, -n, n)
