"""Arithmetic, comparisons and conversions."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from hlox.xla.client import shape as client_shape
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.operations import recording
from hlox.xla.client.operations.recording import Integers
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks


class _Binary(Protocol):
  def __call__(
    self, lhs: XlaOp, rhs: XlaOp, broadcast_dimensions: Integers | None = None
  ) -> XlaOp: ...


def _binary(opcode: str, **attrs: Any) -> _Binary:
  def op(lhs: XlaOp, rhs: XlaOp, broadcast_dimensions: Integers | None = None) -> XlaOp:
    """Scalars and dimensions of size 1 broadcast. `broadcast_dimensions` places a lower rank."""

    def emit(e: Emitter, x: Instruction, y: Instruction) -> Instruction:
      if x.shape != y.shape or broadcast_dimensions is not None:
        x, y = recording.broadcast_together(e, opcode, x, y, broadcast_dimensions)
      return e.op(opcode, x, y, **attrs)

    return recording.record(emit, lhs, rhs)

  return op


def _unary(opcode: str) -> Callable[[XlaOp], XlaOp]:
  return lambda operand: recording.single(opcode, operand)


Eq = _binary("compare", direction="EQ")
Ne = _binary("compare", direction="NE")
Ge = _binary("compare", direction="GE")
Gt = _binary("compare", direction="GT")
Lt = _binary("compare", direction="LT")
Le = _binary("compare", direction="LE")
Add = _binary("add")
Sub = _binary("subtract")
Mul = _binary("multiply")
Div = _binary("divide")
Rem = _binary("remainder")
Max = _binary("maximum")
Min = _binary("minimum")
And = _binary("and")
Or = _binary("or")
Xor = _binary("xor")
ShiftLeft = _binary("shift-left")
ShiftRightArithmetic = _binary("shift-right-arithmetic")
ShiftRightLogical = _binary("shift-right-logical")
Atan2 = _binary("atan2")
Pow = _binary("power")
Complex = _binary("complex")

Not = _unary("not")
PopulationCount = _unary("popcnt")
Clz = _unary("count-leading-zeros")
Abs = _unary("abs")
Neg = _unary("negate")
Sign = _unary("sign")
Floor = _unary("floor")
Ceil = _unary("ceil")
Round = _unary("round-nearest-afz")
IsFinite = _unary("is-finite")
Exp = _unary("exponential")
Expm1 = _unary("exponential-minus-one")
Log = _unary("log")
Log1p = _unary("log-plus-one")
Sqrt = _unary("sqrt")
Rsqrt = _unary("rsqrt")
Erf = _unary("erf")
Cos = _unary("cosine")
Sin = _unary("sine")
Tan = _unary("tan")
Acos = _unary("acos")
Asin = _unary("asin")
Cosh = _unary("cosh")
Sinh = _unary("sinh")
Tanh = _unary("tanh")
Acosh = _unary("acosh")
Asinh = _unary("asinh")
Atanh = _unary("atanh")
Real = _unary("real")
Imag = _unary("imag")

# So that `help` and a TypeError name the op.
for _name, _op in list(globals().items()):
  if "<locals>" in getattr(_op, "__qualname__", ""):
    _op.__name__ = _op.__qualname__ = _name


def Square(operand: XlaOp) -> XlaOp:
  return recording.single("multiply", operand, operand)


def Reciprocal(operand: XlaOp) -> XlaOp:
  return recording.record(lambda e, x: e.divide(1, x), operand)


def Atan(operand: XlaOp) -> XlaOp:
  def emit(e: Emitter, x: Instruction) -> Instruction:
    if not x.shape.type.is_complex:
      return e.elementwise("atan2", x, 1)
    # -i atanh(i x), with the parts swapped rather than multiplied, which would spoil infinities.
    turned = e.op("atanh", e.op("complex", e.negate(e.op("imag", x)), e.op("real", x)))
    return e.op("complex", e.op("imag", turned), e.negate(e.op("real", turned)))

  return recording.record(emit, operand)


def Conj(operand: XlaOp) -> XlaOp:
  return recording.record(Emitter.conjugate, operand)


def Clamp(min: XlaOp, operand: XlaOp, max: XlaOp) -> XlaOp:
  """Any of the three may be a scalar."""
  return recording.record(Emitter.clamp, min, operand, max)


def Select(pred: XlaOp, on_true: XlaOp, on_false: XlaOp) -> XlaOp:
  """Any of the three may be a scalar. A scalar `pred` can also choose between tuples."""

  def emit(e: Emitter, p: Instruction, x: Instruction, y: Instruction) -> Instruction:
    if not (x.shape.is_tuple and checks.compatible(x.shape, y.shape) and not p.shape.dims):
      return e.select(p, x, y)
    return e.tuple_of([emit(e, p, a, b) for a, b in zip(e.elements(x), e.elements(y))])

  return recording.record(emit, pred, on_true, on_false)


def ConvertElementType(operand: XlaOp, new_element_type: Any) -> XlaOp:
  """From complex to another kind of number, this takes the real part."""
  target = client_shape.array_element_type(new_element_type)

  def emit(e: Emitter, x: Instruction) -> Instruction:
    if x.shape.type.is_complex and not target.is_complex:
      x = e.ne(x, 0) if target is et.PRED else e.op("real", x)
    return e.convert(x, target)

  return recording.record(emit, operand)


def BitcastConvertType(operand: XlaOp, new_element_type: Any) -> XlaOp:
  target = client_shape.array_element_type(new_element_type)
  return recording.record(lambda e, x: e.bitcast_convert(x, target), operand)


def ReducePrecision(operand: XlaOp, exponent_bits: int, mantissa_bits: int) -> XlaOp:
  return recording.single(
    "reduce-precision", operand, exponent_bits=exponent_bits, mantissa_bits=mantissa_bits
  )


def NextAfter(*args: XlaOp, **kwargs: XlaOp) -> XlaOp:
  """NextAfter(from, to): the neighbour of `from` in the direction of `to`."""
  bound = recording.bind("NextAfter", args, kwargs, "from to")
  return recording.record(next_after, bound["from"], bound["to"])


def next_after(e: Emitter, start: Instruction, goal: Instruction) -> Instruction:
  """Works on the bits, since float arithmetic and comparisons may flush subnormals."""
  start, goal = recording.broadcast_together(e, "NextAfter", start, goal)
  float_type = start.shape.type
  if not float_type.is_float or float_type.bits < 16:
    raise HloError(f"NextAfter: needs f16, bf16, f32 or f64 values, but has {start.shape}")
  bits_type, sign = et.integer(float_type.bits, signed=False), 1 << (float_type.bits - 1)
  x, y = e.bitcast_convert(start, bits_type), e.bitcast_convert(goal, bits_type)
  x_size, y_size = e.and_(x, sign - 1), e.and_(y, sign - 1)
  shrinks = e.or_(e.gt(x_size, y_size), e.ge(e.xor(x, y), sign))
  result = e.select(shrinks, e.subtract(x, 1), e.add(x, 1))
  result = e.select(e.eq(x_size, 0), e.or_(e.and_(y, sign), 1), result)
  result = e.select(e.or_(e.eq(x, y), e.eq(e.or_(x_size, y_size), 0)), y, result)
  either_nan = e.or_(e.ne(start, start), e.ne(goal, goal))
  return e.select(either_nan, np.nan, e.bitcast_convert(result, float_type))
