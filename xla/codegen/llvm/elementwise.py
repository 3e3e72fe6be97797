"""Emits any elementwise HLO op on scalars or vectors of a real type."""

from collections.abc import Callable, Mapping, Sequence
import functools
from typing import Any

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import conversion
from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm import expression
from hlox.xla.codegen.llvm import float_ops
from hlox.xla.codegen.llvm import flushing
from hlox.xla.codegen.llvm import integer_ops
from hlox.xla.codegen.llvm import narrow_float
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.hlo import element_type as et
from hlox.xla.machine import op_costs

_COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
  "EQ": Expr.eq,
  "NE": Expr.ne,
  "LT": Expr.__lt__,
  "LE": Expr.__le__,
  "GT": Expr.__gt__,
  "GE": Expr.__ge__,
}
_LOGICAL_OPS = {
  "add": "or",
  "and": "and",
  "maximum": "or",
  "minimum": "and",
  "multiply": "and",
  "not": "not",
  "or": "or",
  "xor": "xor",
}
_ON_BITS = ("abs", "bitcast-convert", "negate", "reduce-precision")  # These keep subnormals.
_LONG_FORMULA = 10  # Instructions. A shorter one is no more code than a call.


def emit(
  builder: Builder,
  opcode: str,
  operands: Sequence[Value],
  result_type: et.ElementType,
  attrs: Mapping[str, Any],
) -> Value:
  """Appends the op's code, which may open blocks of its own. All operands are equally wide."""
  values = [
    Expr(builder, v.type, v.lanes, v.ref, None if v.known is None else _as_stored(v.type, v.known))
    for v in operands
  ]
  if opcode in ("copy", "real"):
    return operands[0]
  sees_bits = opcode in _ON_BITS or attrs.get("type") == "TOTALORDER"
  if builder.module.flushes and values[0].type is et.F64 and not sees_bits:
    return flushing.around(opcode, values, lambda xs: _apply(opcode, xs, result_type, attrs)).value
  return _apply(opcode, values, result_type, attrs).value


def _apply(
  opcode: str, values: Sequence[Expr], result_type: et.ElementType, attrs: Mapping[str, Any]
) -> Expr:
  x = values[0]
  match opcode:
    case "select":
      return expression.select(*values)
    case "compare":
      return _compare(x, values[1], attrs["direction"], attrs.get("type") == "TOTALORDER")
    case "convert":
      return conversion.convert(x, result_type)
    case "bitcast-convert":
      return conversion.bitcast(x, result_type)
    case "reduce-precision":
      return conversion.reduce_precision(x, attrs["exponent_bits"], attrs["mantissa_bits"])
    case "clamp":
      return _arithmetic("minimum", [_arithmetic("maximum", [values[1], x]), values[2]])
    case "imag":
      return x.like(0)
  return _arithmetic(opcode, values)


def _as_stored(element_type: et.ElementType, number: float) -> float:
  """A constant's number, after the rounding or wrapping that its text went through."""
  if element_type is et.F64 or element_type is et.PRED:
    return float(number)
  if element_type.is_float:
    return float(ll.rounded(element_type, number))
  least = -(1 << (element_type.bits - 1)) if element_type.is_signed else 0
  return (int(number) - least) % (1 << element_type.bits) + least


def _arithmetic(opcode: str, values: Sequence[Expr]) -> Expr:
  x = values[0]
  element_type = x.type
  if element_type is et.PRED:
    if opcode in _LOGICAL_OPS:
      return integer_ops.OPS[_LOGICAL_OPS[opcode]](*values)
    return _arithmetic(opcode, [value.cast("zext", et.U8) for value in values]).ne(0)
  function = (float_ops if element_type.is_float else integer_ops).OPS.get(opcode)
  if function is None:
    raise NotImplementedError(f"{opcode} is not an elementwise op on {element_type}")
  # A GPU's own instructions for these flush subnormals, and lose the sign of a NaN.
  has_sign_bit = element_type.bits == 16 or (element_type.bits > 16 and x.builder.machine.is_gpu)
  if opcode in ("abs", "negate") and element_type.is_float and has_sign_bit:
    bits, sign = x.bits(), 1 << element_type.bits - 1
    return (bits & sign - 1 if opcode == "abs" else bits ^ sign).bitcast(element_type)
  if element_type.is_float and len(values) == 1 and op_costs.cost(opcode, et.F32) >= _LONG_FORMULA:
    function = functools.partial(detours.inline_or_call, opcode, function)
  if not narrow_float.is_narrow(element_type):
    return integer_ops.wrap(function(*values))
  working_type = et.F64 if opcode == "fma" else et.F32  # In f32, fma would be rounded twice.
  result: Expr = function(*[conversion.convert(value, working_type) for value in values])
  if result.type is et.PRED:
    return result
  return narrow_float.narrow_result(opcode, result, element_type)


def _compare(x: Expr, y: Expr, direction: str, total_order: bool) -> Expr:
  if x.type.is_float:
    # The bits of the 16-bit types are ordered as those of f32 are.
    if x.type.bits < (16 if total_order else 32):
      x, y = narrow_float.widen(x), narrow_float.widen(y)
    if total_order:
      x, y = _total_order_key(x), _total_order_key(y)
  return _COMPARISONS[direction](x, y)


def _total_order_key(x: Expr) -> Expr:
  bits = x.bitcast(expression.signed_like(x.type))
  return bits ^ (bits >> (x.type.bits - 1)).apply("lshr", 1)


def from_memory(builder: Builder, value: Value) -> Value:
  """A loaded value in its register form. Below a byte's width, the high bits are noise."""
  return integer_ops.wrap(Expr(builder, *value)).value


def to_memory(builder: Builder, value: Value) -> Value:
  """A value as it is stored. Below a byte's width, the high bits are zeros, as in ml_dtypes."""
  return integer_ops.zero_extended(Expr(builder, *value)).value
