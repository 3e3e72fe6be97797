"""Elementwise arithmetic, logic and conversions."""

from collections.abc import Callable, Sequence
import functools
import operator
from typing import Any

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import OpError
from hlox.framework.core.op_defs import REQUIRED
from hlox.framework.core.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla import known_values
from hlox.jit.tf2xla import partial_shapes
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction as Array

_Formula = Callable[..., Array]

ELEMENTWISE: set[str] = {"Equal", "NotEqual"}


def _broadcast_shape(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> list[StaticShape]:
  ranked = [s.dims for s in shapes if s.dims is not None]
  if len(ranked) < len(shapes):
    return [UNKNOWN_SHAPE]
  common.common_dims(*(tuple(1 if d < 0 else d for d in each) for each in ranked))  # They must fit.
  dims = partial_shapes.broadcast(*(partial_shapes.Operand(s, None).dims for s in shapes))
  return [partial_shapes.as_static_shape(dims)]


def elementwise(
  names: str, signature: str = "x:T -> y:T", /, *, widen: bool = False, **attrs: Any
) -> Callable[[_Formula], _Formula]:
  """Declares ops whose operands are broadcast together. With `widen`, 16-bit floats work in f32."""

  ELEMENTWISE.update(names.split())

  def register(formula: _Formula) -> _Formula:
    @op(names, signature, shape_function=_broadcast_shape, **attrs)
    def emit(c: Context, *operands: Array) -> Array:
      if not widen:
        return formula(c, *common.broadcast_all(c, *operands))
      wide = common.broadcast_all(c, *(common.widened(c, x) for x in operands))
      return c.convert(formula(c, *wide), operands[0].shape.type)

    return formula

  return register


def _opcode(opcode: str, **attrs: Any) -> _Formula:
  return lambda c, *operands: c.op(opcode, *operands, **attrs)


def _summing(opcode: str) -> _Formula:
  return lambda c, x, y: c.op(opcode, common.rounded(c, x), common.rounded(c, y))


def _rounding(opcode: str) -> _Formula:
  return lambda c, x: x if x.shape.type.is_integer else c.op(opcode, x)


BINARY = "x:T, y:T -> z:T"

for _name, _hlo in {
  "Neg": "negate",
  "Sqrt": "sqrt",
  "Rsqrt": "rsqrt",
  "Exp": "exponential",
  "Expm1": "exponential-minus-one",
  "Log": "log",
  "Log1p": "log-plus-one",
  "Sin": "sine",
  "Cos": "cosine",
  "Sigmoid": "logistic",
  "Invert": "not",
  **{
    name: name.lower()
    for name in ["Tan", "Asin", "Acos", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Erf"]
  },
}.items():
  elementwise(_name)(_opcode(_hlo))

for _name, _hlo in {
  "Mul": "multiply",
  "Maximum": "maximum",
  "Minimum": "minimum",
  "BitwiseAnd": "and",
  "BitwiseOr": "or",
  "BitwiseXor": "xor",
}.items():
  elementwise(_name, BINARY)(_opcode(_hlo))

for _name, _hlo in {"Less": "LT", "LessEqual": "LE", "Greater": "GT", "GreaterEqual": "GE"}.items():
  elementwise(_name, "x:T, y:T -> z:bool")(_opcode("compare", direction=_hlo))

elementwise("Add AddV2", BINARY)(_summing("add"))
elementwise("Sub", BINARY)(_summing("subtract"))
elementwise("Floor")(_rounding("floor"))
elementwise("Ceil")(_rounding("ceil"))
elementwise("Round Rint")(_rounding("round-nearest-even"))
elementwise("Square")(lambda c, x: c.multiply(x, x))
elementwise("Reciprocal Inv")(lambda c, x: c.divide(1, x))
elementwise("Atan")(lambda c, x: c.elementwise("atan2", x, 1))
elementwise("Atan2", "y:T, x:T -> z:T")(_opcode("atan2"))
elementwise("LogicalAnd", "x:bool, y:bool -> z:bool")(_opcode("and"))
elementwise("LogicalOr", "x:bool, y:bool -> z:bool")(_opcode("or"))
elementwise("LogicalNot", "x:bool -> y:bool")(_opcode("not"))
elementwise("IsNan", "x:T -> y:bool")(lambda c, x: c.ne(x, x))
elementwise("IsInf", "x:T -> y:bool")(lambda c, x: c.eq(c.abs(x), float("inf")))
elementwise("IsFinite", "x:T -> y:bool")(_opcode("is-finite"))
elementwise("SelectV2", "condition:bool, t:T, e:T -> output:T")(_opcode("select"))
elementwise("Conj", "input:T -> output:T")(Context.conjugate)
elementwise("Real", "input:T -> output:Tout", Tout=DataType.FLOAT32)(_opcode("real"))
elementwise("Imag", "input:T -> output:Tout", Tout=DataType.FLOAT32)(_opcode("imag"))
elementwise("ComplexAbs", "x:T -> y:Tout", Tout=DataType.FLOAT32)(_opcode("abs"))
elementwise("Complex", "real:T, imag:T -> out:Tout", Tout=DataType.COMPLEX64)(_opcode("complex"))


@elementwise("Angle", "input:T -> output:Tout", Tout=DataType.FLOAT32)
def angle(c: Context, x: Array) -> Array:
  return c.op("atan2", c.op("imag", x), c.op("real", x))


def unless_zero(c: Context, test: Array, result: Array) -> Array:
  return c.select(c.eq(test, 0), 0, result)


elementwise("DivNoNan", BINARY)(lambda c, x, y: unless_zero(c, y, c.divide(x, y)))
elementwise("MulNoNan", BINARY)(lambda c, x, y: unless_zero(c, y, c.multiply(x, y)))
elementwise("Xdivy", BINARY)(lambda c, x, y: unless_zero(c, x, c.divide(x, y)))
elementwise("Xlogy", BINARY)(lambda c, x, y: unless_zero(c, x, c.multiply(x, c.log(y))))
elementwise("Xlog1py", BINARY)(lambda c, x, y: unless_zero(c, x, c.multiply(x, c.log1p(y))))


@elementwise("Abs")
def abs_(c: Context, x: Array) -> Array:
  return x if x.shape.type.kind is et.Kind.UNSIGNED else c.abs(x)


@elementwise("Sign")
def sign(c: Context, x: Array) -> Array:
  return c.minimum(x, 1) if x.shape.type.kind is et.Kind.UNSIGNED else unless_zero(c, x, c.sign(x))


def _equal_shape(node: NodeDef, shapes: Sequence[StaticShape], _: Any) -> list[StaticShape]:
  is_strict = node.attrs["incompatible_shape_error"]
  return _broadcast_shape(node, shapes, None) if is_strict else [UNKNOWN_SHAPE]


@op(
  "Equal NotEqual", "x:T, y:T -> z:bool", shape_function=_equal_shape, incompatible_shape_error=True
)
def equal(c: Context, x: Array, y: Array) -> Array:
  is_equal = c.node.op == "Equal"
  try:
    x, y = common.broadcast_all(c, x, y)
  except OpError:
    if c.attrs["incompatible_shape_error"] or x.shape.is_symbolic or y.shape.is_symbolic:
      raise
    return c.constant(not is_equal)
  return c.eq(x, y) if is_equal else c.ne(x, y)


def _divisor(c: Context, y: Array) -> Array:
  known = common.constant_source(y)
  if y.shape.type.is_integer and (known is None or not known.all()):
    common.require(known is None or c.checks, "integer division by zero")
    c.refuse(c.eq(_unspread(y), 0), "integer division by zero")
  return y


def _unspread(x: Array) -> Array:
  """The same values, without the repeats of a broadcast."""
  return x.operands[0] if x.opcode == "broadcast" and x.shape.size else x


@elementwise("RealDiv Div", BINARY)
def divide(c: Context, x: Array, y: Array) -> Array:
  return c.divide(x, _divisor(c, y))


@elementwise("TruncateDiv", BINARY)
def truncate_div(c: Context, x: Array, y: Array) -> Array:
  quotient = divide(c, x, y)
  if x.shape.type.is_integer:
    return quotient
  return c.select(c.lt(quotient, 0), c.op("ceil", quotient), c.floor(quotient))


@elementwise("Mod TruncateMod", BINARY)
def truncate_mod(c: Context, x: Array, y: Array) -> Array:
  return c.remainder(x, _divisor(c, y))


def _was_rounded_up(c: Context, remainder: Array, y: Array) -> Array:
  return c.and_(c.ne(remainder, 0), c.ne(c.lt(remainder, 0), c.lt(y, 0)))


def _of_sizes(c: Context, operation: Callable[..., Any], x: Array, y: Array) -> Array | None:
  """A division of sizes as sizes, which no formula for integers of either sign would give."""
  if not c.has_sizes or not x.shape.type.is_integer or x.shape.rank > 1:
    return None
  a, b = c.known_sizes(x), c.known_sizes(y)
  if a is None or b is None or not (known_values.has_sizes(a) or known_values.has_sizes(b)):
    return None
  if not all(sizes.at_most(1, divisor) for divisor in common.ints(b)):
    return None
  results = list(map(operation, common.ints(a), common.ints(b)))
  return c.reshape(c.constant(results, x.shape.type), x.shape.dims)


@elementwise("FloorDiv", BINARY)
def floor_div(c: Context, x: Array, y: Array) -> Array:
  if exact := _of_sizes(c, operator.floordiv, x, y):
    return exact
  quotient = divide(c, x, y)
  if not x.shape.type.is_integer:
    return c.floor(quotient)
  return c.subtract(quotient, c.convert(_was_rounded_up(c, c.remainder(x, y), y), x.shape.type))


@elementwise("FloorMod", BINARY)
def floor_mod(c: Context, x: Array, y: Array) -> Array:
  if exact := _of_sizes(c, operator.mod, x, y):
    return exact
  remainder = truncate_mod(c, x, y)
  return c.select(_was_rounded_up(c, remainder, y), c.add(remainder, y), remainder)


@elementwise("Pow", BINARY)
def power(c: Context, x: Array, y: Array) -> Array:
  if y.shape.type.is_integer:
    negative = f"an integer has a negative power, {checks.VALUE}"
    common.require_within(c, _unspread(y), 0, y.shape.type.integer_range[1], negative)
  return c.power(x, y)


@elementwise("SquaredDifference", BINARY)
def squared_difference(c: Context, x: Array, y: Array) -> Array:
  difference = _summing("subtract")(c, x, y)
  return c.multiply(c.conjugate(difference), difference)


@elementwise("LeftShift RightShift", BINARY)
def shift(c: Context, x: Array, y: Array) -> Array:
  distance = c.clamp(0, y, x.shape.type.bits - 1)
  if c.node.op == "LeftShift":
    return c.shift_left(x, distance)
  return (c.shift_right_arithmetic if x.shape.type.is_signed else c.shift_right_logical)(
    x, distance
  )


@elementwise("ClipByValue", "t:T, clip_value_min:T, clip_value_max:T -> output:T")
def clip_by_value(c: Context, x: Array, low: Array, high: Array) -> Array:
  return c.maximum(c.minimum(x, high), low)


@op("AddN", "inputs:N*T -> sum:T")
def add_n(c: Context, inputs: list[Array]) -> Array:
  terms = [common.widened(c, x) for x in inputs]
  return c.convert(
    functools.reduce(functools.partial(_summing("add"), c), terms), inputs[0].shape.type
  )


@op("Select", "condition:bool, t:T, e:T -> output:T")
def select(c: Context, condition: Array, on_true: Array, on_false: Array) -> Array:
  """The condition may be a scalar, or pick rows."""
  if condition.shape.rank <= 1:
    condition = c.broadcast(condition, on_true.shape.dims, range(condition.shape.rank))
  return c.op("select", condition, on_true, on_false)


@elementwise("Cast", "x:SrcT -> y:DstT", DstT=REQUIRED, Truncate=False)
def cast(c: Context, x: Array) -> Array:
  old, new = x.shape.type, c.type_attr("DstT")
  if new is et.PRED and old is not et.PRED:
    return c.ne(x, 0)
  if old.is_complex and not new.is_complex:
    x = c.op("real", x)
  if c.attrs["Truncate"] and old.is_float and new.is_float and old.finfo.nmant > new.finfo.nmant:
    bits = c.bitcast_convert(x, et.integer(old.bits, signed=True))
    kept = c.bitcast_convert(c.and_(bits, -1 << old.finfo.nmant - new.finfo.nmant), old)
    x = c.select(c.ne(x, x), x, kept)
  return c.convert(x, new)


@op("Bitcast", "input:T -> output:type", type=REQUIRED)
def bitcast(c: Context, x: Array) -> Array:
  """A complex number is reinterpreted as its two parts."""
  new = c.type_attr("type")
  if x.shape.type is new:
    return x
  old_bits, dims = x.shape.type.bits, x.shape.dims
  if old_bits < new.bits:
    common.require(dims[-1:] == (new.bits // old_bits,), f"{x.shape} has no whole {new} in a row")
  if not (x.shape.type.is_complex or new.is_complex):
    return c.bitcast_convert(x, new)
  if old_bits != new.bits:
    dims = dims[:-1] if old_bits < new.bits else (*dims, old_bits // new.bits)
  if x.shape.type.is_complex:
    x = c.concatenate([c.reshape(c.op(part, x), (x.shape.size, 1)) for part in ("real", "imag")], 1)
  part_type = et.F32 if new is et.C64 else et.F64 if new is et.C128 else new
  size = part_type.bits // 8
  octets = c.bitcast_convert(x, et.U8)
  rows = (octets.shape.size // size, size) if size > 1 else (octets.shape.size,)
  parts = c.bitcast_convert(c.reshape(octets, rows), part_type)
  if new.is_complex:
    pairs = c.reshape(parts, (parts.shape.size // 2, 2))
    parts = c.op("complex", c.slice_axis(pairs, 1, 0, 1), c.slice_axis(pairs, 1, 1, 2))
  return c.reshape(parts, dims)
