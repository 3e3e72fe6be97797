"""Steps that add elementwise ops."""

from hlox.tests.fuzz.scope import exact_limit
from hlox.tests.fuzz.scope import is_inexact
from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.shape import Shape

_BITWISE = ("and", "or", "xor")
_SHIFTS = ("shift-left", "shift-right-logical", "shift-right-arithmetic")
_ROUNDINGS = ("floor", "ceil", "round-nearest-even", "round-nearest-afz")
_FUNCTIONS = (
  *("exponential", "exponential-minus-one", "log", "log-plus-one", "logistic", "tanh", "erf"),
  *("sqrt", "rsqrt", "cbrt", "sine", "cosine", "tan", "atan2", "divide", "power", "power", "power"),
)
_NOT_IN_JAXLIB = ("asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "exp2", "log2")


def _partner(scope: Scope, x: Value) -> Value:
  if scope.chance(0.2):  # Constants that invite rewrites.
    return scope.full_like(scope.random.choice((0, 1, 1, -1, 2, 3, 4)), x)
  return scope.pick_as(x.type, x.dims)


def arithmetic(scope: Scope) -> Value:
  x = scope.pick(lambda x: x.type is not et.PRED)
  opcode = scope.random.choice(("add", "add", "subtract", "multiply", "multiply"))
  terms, power = (1, 2) if opcode == "multiply" else (2, 1)
  x = scope.with_room(x, terms, power)
  y = scope.with_room(_partner(scope, x), terms, power)
  x, y = (y, x) if scope.chance(0.3) else (x, y)
  result = scope.emit(opcode, x, y)
  if not is_inexact(x.type):
    return Value(result)
  product = x.bound * y.bound * (2 if x.type.is_complex else 1)
  return Value(result, product if power == 2 else x.bound + y.bound, x.finite and y.finite)


def multiply_add(scope: Scope) -> Value:
  require(not scope.settings.portable)
  x = scope.with_room(scope.pick(lambda x: x.type.is_float), 2, 2)
  y, z = (scope.within(_partner(scope, x), x.bound) for _ in range(2))
  return Value(scope.emit("fma", x, y, z), 2 * x.bound**2, x.finite and y.finite and z.finite)


def extremum(scope: Scope) -> Value:
  x = scope.pick(lambda x: not x.type.is_complex)
  if scope.chance(0.2) and x.type is not et.PRED:
    return scope.select_from("clamp", _partner(scope, x), x, _partner(scope, x))
  return scope.select_from(scope.random.choice(("maximum", "minimum")), x, _partner(scope, x))


def unary(scope: Scope) -> Value:
  x = scope.pick()
  if x.type is et.PRED:
    opcodes: tuple[str, ...] = ("not",)
  elif x.type.is_integer:
    opcodes = ("not", "popcnt", "count-leading-zeros", "negate")
    opcodes += ("abs", "sign") if x.type.is_signed else ()
  else:
    opcodes = ("negate", "real", "imag") if x.type.is_complex else ("negate", "abs", "sign")
  return scope.select_from(scope.random.choice(opcodes), x)


def integer_binary(scope: Scope) -> Value:
  x = scope.pick(lambda x: not is_inexact(x.type))
  opcodes: tuple[str, ...] = (
    _BITWISE if x.type is et.PRED else (*_BITWISE, *_SHIFTS, "divide", "remainder")
  )
  if x.type is not et.PRED and not scope.settings.portable:
    opcodes += ("mulhi", "power")
  return Value(scope.emit(scope.random.choice(opcodes), x, _partner(scope, x)))


def comparison(scope: Scope) -> Value:
  x = scope.pick()
  y = _partner(scope, x)
  if x.type.is_float and scope.chance(0.1):
    return Value(scope.emit("is-finite", x))
  direction = scope.random.choice(
    ("EQ", "NE", "LT", "LE", "GT", "GE")[: 2 if x.type.is_complex else 6]
  )
  if x.type.is_float and x.type.bits > 8 and scope.chance(0.2):
    return scope.compare(scope.canonical(x), scope.canonical(y), direction, "TOTALORDER")
  return scope.compare(x, y, direction)


def selection(scope: Scope) -> Value:
  x = scope.pick()
  which = comparison(scope) if scope.chance(0.5) else scope.pick_as(et.PRED, x.dims)
  return scope.select_from("select", scope.fit(which, x.dims), x, _partner(scope, x))


def conversion(scope: Scope) -> Value:
  x, target = scope.pick(), scope.any_type()
  if target.is_complex and scope.chance(0.5):
    parts = (scope.cast(x, et.REAL_PART[target]), scope.pick_as(et.REAL_PART[target], x.dims))
    return scope.select_from("complex", *map(scope.finite, parts))
  return scope.cast(x, target)


def bit_pattern(scope: Scope) -> Value:
  x = scope.pick(lambda x: x.type.is_integer or (x.type.is_float and x.type.bits > 8))
  require(x.type.bits >= 8)
  bits = x.type.bits if scope.chance(0.6) else scope.random.choice((8, 16, 32, 64))
  target, dims = et.integer(bits, signed=scope.chance(0.5)), x.dims
  if bits < x.type.bits:
    dims += (x.type.bits // bits,)
  elif bits > x.type.bits:
    dims = dims[:-1]
    x = scope.fit(x, (*dims, bits // x.type.bits))
  return Value(scope.emit("bitcast-convert", scope.canonical(x), shape=Shape(target, dims)))


def rounding(scope: Scope) -> Value:
  x = scope.pick(lambda x: x.type.is_float)
  if scope.chance(0.2) and x.type.bits > 8:
    x = scope.within(x, exact_limit(x.type) // 2)
    mantissa_bits = scope.random.randint(1, 4)
    result = scope.emit("reduce-precision", x, exponent_bits=8, mantissa_bits=mantissa_bits)
    return Value(result, 2 * x.bound, x.finite)
  quarters = scope.emit("multiply", x, scope.full_like(0.25, x))
  return scope.like(scope.emit(scope.random.choice(_ROUNDINGS), quarters), x)


def function(scope: Scope) -> Value | None:
  """An approximated function: as an output, or cut to a whole number far from any boundary."""
  x = scope.pick(lambda x: not x.type.is_complex)
  x = x if x.type.is_float and x.type.bits > 8 else scope.cast(x, et.F32)
  opcode = scope.random.choice(_FUNCTIONS + (() if scope.settings.portable else _NOT_IN_JAXLIB))
  operands = [scope.canonical(scope.within(x, 8))]
  if opcode == "power" and scope.chance(0.7):
    operands.append(scope.full_like(scope.random.randint(-8, 10) / 2, x))
  elif opcode in ("atan2", "divide", "power"):
    operands.append(scope.canonical(scope.within(_partner(scope, x), 4)))
  result = scope.emit(opcode, *operands)
  if x.type.bits < 32 or (not scope.depth and scope.chance(0.3)):
    scope.approximate.append(Value(result))
    return None
  result = scope.emit("clamp", scope.full(-9, x.type), result, scope.full(9, x.type))
  result = scope.emit("multiply", result, scope.full_like(4, x))
  result = scope.emit("floor", scope.emit("add", result, scope.full_like(0.3183, x)))
  if scope.settings.extremes:
    return Value(result, 36, finite=False)
  return scope.finite(Value(result, 36, finite=False))


STEPS = {
  arithmetic: 12,
  multiply_add: 1,
  extremum: 3,
  unary: 3,
  integer_binary: 3,
  comparison: 1,
  selection: 3,
  conversion: 3,
  bit_pattern: 1,
  rounding: 1,
  function: 2,
}
