"""The scalar computation of a reduction, scan or scatter, and what may be assumed about it."""

from collections.abc import Callable, Sequence
import math
from typing import Any, TypeVar

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.passes.fusion import presence

T = TypeVar("T")
Operation = Callable[[str, et.ElementType, Sequence[T], dict[str, Any]], T]

_MONOIDS = frozenset(["add", "multiply", "maximum", "minimum", "and", "or", "xor"])


class Combiner:
  """Takes `arity` totals and `arity` inputs, and gives the new totals.

  Attributes:
    opcodes: The last op of each total.
    identities: If each total has its own associative and commutative op, their neutral values.
    neutral: Values that change no total from either side, if any are known. With them, runs of
      neighbouring inputs may be combined apart.
    picks_index: Whether it chooses one of two (value, integer) pairs, as argmax does. Such a
      combiner may see its initial value many times.
  """

  def __init__(self, computation: ir.Computation) -> None:
    self.computation = computation
    root = computation.root
    self._results = root.operands if root.opcode == "tuple" else (root,)
    self.arity = len(self._results)
    self.opcodes = [result.opcode for result in self._results]
    pairs = [set(computation.parameters[k :: self.arity]) for k in range(self.arity)]
    results = list(zip(self._results, pairs, strict=True))
    self.identities: list[float] | None = None
    if all(r.opcode in _MONOIDS and set(r.operands) == pair for r, pair in results):
      self.identities = [_identity(r.opcode, r.shape.type) for r in self._results]
    self.neutral = self.identities
    if presence.skips_absent(computation):
      self.neutral = [0] * self.arity
    self.picks_index = (
      self.arity == 2
      and self._results[1].shape.type.is_integer
      and all(r.opcode == "select" and set(r.operands[1:]) == pair for r, pair in results)
    )

  @property
  def reorders(self) -> bool:
    """Whether the inputs may be dealt out in any order, and the parts combined after."""
    return self.identities is not None or self.picks_index

  @property
  def rounds(self) -> bool:
    """Whether it may round, so that a long chain of steps would lose accuracy."""
    return not self.picks_index and any(
      result.shape.type.is_float and result.opcode not in ("maximum", "minimum")
      for result in self._results
    )

  def apply(
    self,
    totals: Sequence[T],
    inputs: Sequence[T],
    operation: Operation[T],
    constant: Callable[[et.ElementType, float], T],
  ) -> list[T]:
    return evaluate_scalar(self.computation, [*totals, *inputs], operation, constant)


def evaluate_scalar(
  computation: ir.Computation,
  arguments: Sequence[T],
  operation: Operation[T],
  constant: Callable[[et.ElementType, float], T],
) -> list[T]:
  """Runs a scalar computation on any kind of value, given how to make and to combine them."""
  values = dict(zip(computation.parameters, arguments, strict=True))
  for instruction in computation.instructions:
    opcode, element_type = instruction.opcode, instruction.shape.type
    if opcode == "constant":
      values[instruction] = constant(element_type, scalar_number(instruction))
    elif opcode not in ("parameter", "tuple"):
      operands = [values[operand] for operand in instruction.operands]
      values[instruction] = operation(opcode, element_type, operands, instruction.attrs)
  root = computation.root
  return [values[result] for result in (root.operands if root.opcode == "tuple" else (root,))]


def scalar_number(constant: ir.Instruction) -> float:
  """The value of a constant of one element."""
  number = constant.attrs["literal"].reshape(())[()]
  return float(number) if constant.shape.type.is_float else int(number)


def _identity(opcode: str, element_type: et.ElementType) -> float:
  least: float
  greatest: float
  if element_type is et.PRED or element_type.is_integer:
    least, greatest = element_type.integer_range
  elif math.isinf(element_type.dtype.type(math.inf)):
    least, greatest = -math.inf, math.inf
  else:
    finite = element_type.finfo
    least, greatest = float(finite.min), float(finite.max)
  return {
    "add": -0.0 if element_type.is_float else 0,
    "multiply": 1,
    "maximum": least,
    "minimum": greatest,
    "and": -1 if element_type.is_signed else greatest,
  }.get(opcode, 0)
