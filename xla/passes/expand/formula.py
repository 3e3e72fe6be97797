"""Lets expansions write elementwise HLO with Python's operators."""

from collections.abc import Callable
from typing import Any, TypeAlias

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction

# Returns what replaces the instruction, or None if that is Core HLO already.
Expansion = Callable[[Emitter, Instruction], Instruction | None]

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

  def like(self, value: float) -> "Term":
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
  __mod__ = _operator("remainder")
  __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
  __lshift__, __rshift__ = _operator("shift-left"), _operator("shift-right-logical")
  __lt__, __le__ = _operator("compare", direction="LT"), _operator("compare", direction="LE")
  __gt__, __ge__ = _operator("compare", direction="GT"), _operator("compare", direction="GE")

  def __eq__(self, other: Value) -> "Term":  # type: ignore[override]
    return self.apply("compare", other, direction="EQ")

  def __ne__(self, other: Value) -> "Term":  # type: ignore[override]
    return self.apply("compare", other, direction="NE")


def where(condition: Term, on_true: Value, on_false: Value) -> Term:
  e = condition.emitter
  return Term(e, e.select(condition.instruction, _unwrap(on_true), _unwrap(on_false)))


def working_type(element_type: et.ElementType) -> et.ElementType:
  """The type in which a formula for floats is computed, so that it is rounded only at the end."""
  return et.F32 if element_type.is_float and element_type.bits < 32 else element_type


def widened(e: Emitter, x: Instruction) -> Term:
  return Term(e, e.convert(x, working_type(x.shape.type)))
