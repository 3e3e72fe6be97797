"""Evaluates ops on constants with the interpreter, where that is quick and the result is small."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from hlox.xla.hlo import op_table
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import evaluator
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import patterns

# A result may be this large whatever it is made from. A larger one needs a literal as large, so a
# broadcast or an iota never becomes a large literal.
_ALWAYS_SMALL = 256

# The most elements that an operand may have. The interpreter is slower at ops that combine them.
_MAX_ELEMENTS = {
  **dict.fromkeys(op_table.ELEMENTWISE | numbering.MOVEMENT | {"bitcast"}, 1 << 16),
  **dict.fromkeys(["reduce", "reduce-window", "scatter", "dot", "sort"], 1 << 10),
}
del _MAX_ELEMENTS["broadcast"]

# The most elements that all large results together may have, which bounds time and memory.
_BUDGET = 1 << 23


def stored_elements(fixed: Instruction) -> int:
  """The size of the literal behind a value that `patterns.is_fixed`."""
  source = fixed.operands[0] if fixed.operands else fixed
  return source.shape.size if source.opcode == "constant" else 0


class Folder:
  """Folds the instructions of one module, and remembers the scalar results."""

  def __init__(self, keep_subnormals: bool) -> None:
    self._environment = evaluator.Environment(keep_subnormals=keep_subnormals)
    self._budget = _BUDGET
    self._scalars: dict[Hashable, Instruction] = {}

  def fold(self, instruction: Instruction) -> Instruction | None:
    operands = instruction.operands
    if not operands:
      return _as_broadcast(instruction) if instruction.opcode == "constant" else None
    if instruction.opcode not in _MAX_ELEMENTS or not all(map(patterns.is_fixed, operands)):
      return None
    shape = instruction.shape
    if shape.type.is_complex:  # Back ends see complex arrays only through bitcasts.
      return None
    if instruction.opcode in op_table.ELEMENTWISE:
      if all(patterns.uniform_value(operand) is not None for operand in operands):
        return make.broadcast(self._fold_scalar(instruction), shape.dims)
      if shape.size > _ALWAYS_SMALL and all(o.opcode != "constant" for o in operands):
        return None
    if symbolic.has_sizes(instruction):
      return None
    if max(operand.shape.size for operand in operands) > _MAX_ELEMENTS[instruction.opcode]:
      return None
    results = shape.leaves()
    if results[0].size > max(_ALWAYS_SMALL, sum(map(stored_elements, operands))):
      return None
    if (callee := instruction.attrs.get("to_apply")) and any(
      i.opcode == "custom-call" or i.callees() for i in callee.instructions
    ):
      return None
    if results[0].size > _ALWAYS_SMALL:
      if results[0].size > self._budget:
        return None
      self._budget -= results[0].size
    value = self._evaluate(instruction)
    if shape.is_tuple:
      return make.tuple_of(map(_constant, results, value))
    return _constant(shape, value)

  def _fold_scalar(self, instruction: Instruction) -> Instruction:
    operands = [o.operands[0] if o.operands else o for o in instruction.operands]
    scalar = instruction.clone(operands, Shape(instruction.shape.type))
    key = numbering.key(scalar, tuple([numbering.key(operand, ()) for operand in operands]))
    if key not in self._scalars:
      self._scalars[key] = _constant(scalar.shape, self._evaluate(scalar))
    return self._scalars[key]

  def _evaluate(self, instruction: Instruction) -> Any:
    """The value of an instruction whose operands are fixed, so at most two deep."""
    if instruction.opcode == "constant":
      return instruction.attrs["literal"]
    operands = [self._evaluate(operand) for operand in instruction.operands]
    return evaluator.evaluate_instruction(instruction, operands, self._environment)


def _constant(shape: Shape, value: Any) -> Instruction:
  return make.constant(np.array(value, order="C"), shape.type)


def _as_broadcast(constant: Instruction) -> Instruction | None:
  """An array with the same bits in each element is a broadcast."""
  shape = constant.shape
  if not shape.dims or shape.type.is_complex:
    return None
  elements = constant.attrs["literal"].reshape(-1)
  bits = elements.view(f"u{shape.type.bytes}")
  if bits[0] != bits[-1] or (bits != bits[0]).any():
    return None
  return make.broadcast(_constant(shape, elements[0]), shape.dims)
