"""Values with Python's operators, so that a formula reads as one while it emits LLVM text."""

from collections.abc import Sequence
import functools

from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.hlo import element_type as et

_nonzero_constant = functools.lru_cache(maxsize=4096)(llvm.constant)


def constant(element_type: et.ElementType, number: float, lanes: int) -> llvm.Value:
  # The cache would take -0.0 for 0.0.
  return (_nonzero_constant if number else llvm.constant)(element_type, number, lanes)


def unsigned_like(element_type: et.ElementType) -> et.ElementType:
  """The unsigned type that takes as much memory."""
  return et.integer(8 * element_type.bytes, signed=False)


def signed_like(element_type: et.ElementType) -> et.ElementType:
  return et.integer(8 * element_type.bytes, signed=True)


class Expr:
  """A value and its builder. Each operator appends one instruction, which LLVM never contracts.

  A Python number as an operand takes the type of the other. Comparisons of floats are false for
  NaN, except `ne`. Integers compare and shift right according to their type's signedness.
  """

  __slots__ = ("builder", "known", "lanes", "ref", "type")

  def __init__(
    self,
    builder: llvm.Builder,
    element_type: et.ElementType,
    lanes: int,
    ref: str,
    known: float | None = None,
  ) -> None:
    self.builder = builder
    self.type = element_type
    self.lanes = lanes
    self.ref = ref
    self.known = known

  @property
  def value(self) -> llvm.Value:
    return llvm.Value(self.type, self.lanes, self.ref, self.known)

  def __str__(self) -> str:
    return f"{llvm.type_text(self.type, self.lanes)} {self.ref}"

  def like(self, operand: "Operand") -> "Expr":
    """`operand`, as a constant of this type and width if it is a number."""
    if isinstance(operand, Expr):
      return operand
    return Expr(self.builder, *constant(self.type, operand, self.lanes))

  def derive(self, text: str, element_type: et.ElementType | None = None) -> "Expr":
    """Appends an instruction whose result has as many lanes as this, and by default its type."""
    return Expr(self.builder, element_type or self.type, self.lanes, self.builder.assign(text))

  def apply(self, instruction: str, other: "Operand") -> "Expr":
    """Any binary instruction, such as "udiv"."""
    return self.derive(f"{instruction} {self}, {self.like(other).ref}")

  def cast(self, instruction: str, element_type: et.ElementType) -> "Expr":
    """Any conversion instruction, such as "zext". It is free if LLVM has one type for both."""
    text = llvm.type_text(element_type, self.lanes)
    if text == llvm.type_text(self.type, self.lanes):
      return Expr(self.builder, element_type, self.lanes, self.ref)
    return self.derive(f"{instruction} {self} to {text}", element_type)

  def bitcast(self, element_type: et.ElementType) -> "Expr":
    return self.cast("bitcast", element_type)

  def bits(self) -> "Expr":
    return self.bitcast(unsigned_like(self.type))

  def intrinsic(self, name: str, *others: "Operand") -> "Expr":
    """Calls a target-neutral intrinsic that is overloaded on this type, such as "sqrt"."""
    full_name = f"llvm.{name}.{llvm.type_suffix(self.type, self.lanes)}"
    arguments = [self.value, *[self.like(other).value for other in others]]
    return Expr(self.builder, *self.builder.call(full_name, self.type, self.lanes, arguments))

  def freeze(self) -> "Expr":
    """The same value, with any poison lane replaced by an arbitrary one."""
    return self.derive(f"freeze {self}")

  def compare(self, predicate: str, other: "Operand") -> "Expr":
    """Compares by one of LLVM's predicates, such as "uno"."""
    instruction = "fcmp" if self.type.is_float else "icmp"
    return self.derive(f"{instruction} {predicate} {self}, {self.like(other).ref}", et.PRED)

  def _ordered(self, relation: str, other: "Operand") -> "Expr":
    prefix = "o" if self.type.is_float else "s" if self.type.is_signed else "u"
    return self.compare(prefix + relation, other)

  def eq(self, other: "Operand") -> "Expr":
    return self.compare("oeq" if self.type.is_float else "eq", other)

  def ne(self, other: "Operand") -> "Expr":
    return self.compare("une" if self.type.is_float else "ne", other)

  def is_nan(self) -> "Expr":
    return self.compare("uno", self)

  def __lt__(self, other: "Operand") -> "Expr":
    return self._ordered("lt", other)

  def __le__(self, other: "Operand") -> "Expr":
    return self._ordered("le", other)

  def __gt__(self, other: "Operand") -> "Expr":
    return self._ordered("gt", other)

  def __ge__(self, other: "Operand") -> "Expr":
    return self._ordered("ge", other)

  def __add__(self, other: "Operand") -> "Expr":
    return self.apply("fadd" if self.type.is_float else "add", other)

  def __sub__(self, other: "Operand") -> "Expr":
    return self.apply("fsub" if self.type.is_float else "sub", other)

  def __rsub__(self, other: float) -> "Expr":
    return self.like(other) - self

  def __mul__(self, other: "Operand") -> "Expr":
    return self.apply("fmul" if self.type.is_float else "mul", other)

  def __truediv__(self, other: "Operand") -> "Expr":
    return self.apply("fdiv", other)

  def __rtruediv__(self, other: float) -> "Expr":
    return self.like(other) / self

  def __neg__(self) -> "Expr":
    return self.derive(f"fneg {self}") if self.type.is_float else 0 - self

  def __abs__(self) -> "Expr":
    return self.intrinsic("fabs")

  def __and__(self, other: "Operand") -> "Expr":
    return self.apply("and", other)

  def __or__(self, other: "Operand") -> "Expr":
    return self.apply("or", other)

  def __xor__(self, other: "Operand") -> "Expr":
    return self.apply("xor", other)

  def __invert__(self) -> "Expr":
    return self ^ -1

  def __lshift__(self, other: "Operand") -> "Expr":
    return self.apply("shl", other)

  def __rshift__(self, other: "Operand") -> "Expr":
    return self.apply("ashr" if self.type.is_signed else "lshr", other)


Operand = Expr | float


def select(condition: Expr, on_true: Operand, on_false: Operand) -> Expr:
  """At least one choice must be an Expr. Poison in the other choice does not spread."""
  typed = on_true if isinstance(on_true, Expr) else on_false
  assert isinstance(typed, Expr)
  return typed.derive(f"select {condition}, {typed.like(on_true)}, {typed.like(on_false)}")


def multiply_add(a: Expr, b: Operand, c: Operand) -> Expr:
  """a * b + c, rounded once exactly if the target has fused multiply-add."""
  return a.intrinsic("fma", b, c) if a.builder.machine.has_fma else a * b + c


def at_most(x: Expr, limit: Operand) -> Expr:
  """min(x, limit) in one x86 instruction. It gives x if either is NaN."""
  return select(x > limit, limit, x)


def at_least(x: Expr, limit: Operand) -> Expr:
  """max(x, limit) in one x86 instruction. It gives x if either is NaN."""
  return select(x < limit, limit, x)


def copy_sign(magnitude: Expr, sign: Expr) -> Expr:
  return magnitude.intrinsic("copysign", sign)


def sign_bit_is_set(x: Expr) -> Expr:
  return x.bitcast(signed_like(x.type)) < 0


def _shuffle(first: Expr, second: str, indices: Sequence[int | str]) -> Expr:
  mask = ", ".join([f"i32 {index}" for index in indices])
  text = f"shufflevector {first}, {llvm.type_text(first.type, first.lanes)} {second}"
  ref = first.builder.assign(f"{text}, <{len(indices)} x i32> <{mask}>")
  return Expr(first.builder, first.type, len(indices), ref)


def take_lanes(x: Expr, start: int, lanes: int) -> Expr:
  """`lanes` consecutive lanes of x. Those past its end are poison."""
  if lanes == x.lanes:
    return x
  if x.known is not None:
    return Expr(x.builder, *constant(x.type, x.known, lanes))
  if x.lanes == 1:
    text = f"insertelement {llvm.type_text(x.type, lanes)} poison, {x}, i32 0"
  elif lanes == 1:
    text = f"extractelement {x}, i32 {start}"
  else:
    indices = range(start, start + lanes)
    return _shuffle(x, "poison", [i if i < x.lanes else "poison" for i in indices])
  return Expr(x.builder, x.type, lanes, x.builder.assign(text))


def concatenate(parts: Sequence[Expr]) -> Expr:
  """Joins a power of two of equally wide vectors."""
  while len(parts) > 1:
    parts = [_shuffle(a, b.ref, range(2 * a.lanes)) for a, b in zip(parts[::2], parts[1::2])]
  return parts[0]
