"""Writes elementwise HLO with Python's operators."""

from collections.abc import Callable
from typing import Any, TypeAlias

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction

Value: TypeAlias = "Term | Instruction | float"


def _unwrap(value: Value) -> Operand:
  return value.instruction if isinstance(value, Term) else value


def _operator(opcode: str, **attrs: Any) -> Callable[["Term", Value], "Term"]:
  return lambda self, other: self.apply(opcode, other, **attrs)


def _reflected(opcode: str) -> Callable[["Term", float], "Term"]:
  return lambda self, other: self.like(other).apply(opcode, self)


class Term:
  """An array, and the emitter that gets the ops on it. Numbers and scalars are broadcast."""

  def __init__(self, emitter: Emitter, instruction: Instruction) -> None:
    self.emitter = emitter
    self.instruction = instruction

  @property
  def type(self) -> et.ElementType:
    return self.instruction.shape.type

  def apply(self, opcode: str, *others: Value, **attrs: Any) -> "Term":
    """The elementwise op with this as its first operand."""
    result = self.emitter.elementwise(opcode, self.instruction, *map(_unwrap, others), **attrs)
    return Term(self.emitter, result)

  def like(self, value: Value) -> "Term":
    """`value` as an array of this one's shape."""
    if isinstance(value, Term):
      return value
    return Term(self.emitter, self.emitter.like(self.instruction, value))

  def convert(self, element_type: et.ElementType) -> "Term":
    return Term(self.emitter, self.emitter.convert(self.instruction, element_type))

  def is_nan(self) -> "Term":
    return self != self

  def sign_bit(self) -> "Term":
    bits = self.emitter.bitcast_convert(self.instruction, et.integer(self.type.bits, signed=True))
    return Term(self.emitter, bits) < 0

  def with_sign_of(self, other: "Term") -> "Term":
    magnitude = abs(self)
    return where(other.sign_bit(), -magnitude, magnitude)

  def __neg__(self) -> "Term":
    return self.apply("negate")

  def __abs__(self) -> "Term":
    return self.apply("abs")

  def __invert__(self) -> "Term":
    return self.apply("not")

  __add__, __radd__ = _operator("add"), _reflected("add")
  __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
  __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
  __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
  __mod__, __pow__ = _operator("remainder"), _operator("power")
  at_most = _operator("minimum")
  __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
  __lshift__, __rshift__ = _operator("shift-left"), _operator("shift-right-logical")
  __lt__, __le__ = _operator("compare", direction="LT"), _operator("compare", direction="LE")
  __gt__, __ge__ = _operator("compare", direction="GT"), _operator("compare", direction="GE")

  def __eq__(self, other: Value) -> "Term":  # type: ignore[override]
    return self.apply("compare", other, direction="EQ")

  def __ne__(self, other: Value) -> "Term":  # type: ignore[override]
    return self.apply("compare", other, direction="NE")


def where(condition: Term, on_true: Value, on_false: Value) -> Term:
  """The choice between two plain numbers is an f64."""
  e = condition.emitter
  if isinstance(on_true, int | float) and isinstance(on_false, int | float):
    on_true = e.constant(on_true, et.F64)
  return Term(e, e.select(condition.instruction, _unwrap(on_true), _unwrap(on_false)))


def _function(opcode: str) -> Callable[[Term], Term]:
  return lambda x: x.apply(opcode)


exp, expm1 = _function("exponential"), _function("exponential-minus-one")
log, log1p, sqrt = _function("log"), _function("log-plus-one"), _function("sqrt")
exp2, log2 = _function("exp2"), _function("log2")
sin, tan, erf = _function("sine"), _function("tan"), _function("erf")
floor, nearest, sign = _function("floor"), _function("round-nearest-even"), _function("sign")
