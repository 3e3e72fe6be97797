"""Runs HLO on NumPy arrays, one instruction at a time: the reference for what a program means.

A value is an array, a tuple of values, or None for a token. Results may be read-only views, and
may share memory with arguments, constants and each other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.interpreter import batch_norm
from hlox.xla.interpreter import collectives
from hlox.xla.interpreter import contraction
from hlox.xla.interpreter import control_flow
from hlox.xla.interpreter import conversion
from hlox.xla.interpreter import custom_calls
from hlox.xla.interpreter import dot_variants
from hlox.xla.interpreter import elementwise
from hlox.xla.interpreter import indexing
from hlox.xla.interpreter import linear_algebra
from hlox.xla.interpreter import movement
from hlox.xla.interpreter import random_numbers
from hlox.xla.interpreter import reduction
from hlox.xla.interpreter import sorting
from hlox.xla.interpreter.environment import Environment
from hlox.xla.interpreter.environment import EvaluationError
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Rule

__all__ = ["RULES", "Environment", "EvaluationError", "Value", "evaluate", "evaluate_instruction"]

RULES: dict[str, Rule] = {
  **batch_norm.RULES,
  **collectives.RULES,
  **contraction.RULES,
  **control_flow.RULES,
  **conversion.RULES,
  **custom_calls.RULES,
  **dot_variants.RULES,
  **elementwise.RULES,
  **indexing.RULES,
  **linear_algebra.RULES,
  **movement.RULES,
  **random_numbers.RULES,
  **reduction.RULES,
  **sorting.RULES,
}

# Ops whose rules, written for scalars, work as well on whole arrays.
_POINTWISE = frozenset(
  [*elementwise.RULES, *conversion.RULES]
  + ["parameter", "constant", "tuple", "get-tuple-element", "copy", "call", "fusion"]
)
# Ops that must run even if their result is empty.
_MAY_HAVE_EFFECTS = frozenset([*control_flow.RULES, *collectives.RULES, *custom_calls.RULES])


def evaluate(
  computation: ir.Computation, arguments: Sequence[Value], environment: Environment | None = None
) -> Value:
  """The result of a verified computation."""
  parameters = computation.parameters
  if len(arguments) != len(parameters):
    raise EvaluationError(
      f"{computation.name} takes {len(parameters)} arguments, not {len(arguments)}"
    )
  with np.errstate(all="ignore"):
    return _Evaluator(environment).call(computation, arguments)


def evaluate_instruction(
  instruction: ir.Instruction,
  operand_values: Sequence[Value],
  environment: Environment | None = None,
) -> Value:
  """The result of one instruction."""
  with np.errstate(all="ignore"):
    return _Evaluator(environment).run(instruction, operand_values)


class _Step(NamedTuple):
  instruction: ir.Instruction
  last_uses: list[ir.Instruction]  # Values to drop afterwards, so that memory stays small.


class _Evaluator:
  """The `Context` of one evaluation."""

  def __init__(self, environment: Environment | None) -> None:
    self.environment = Environment() if environment is None else environment
    self._steps: dict[ir.Computation, list[_Step]] = {}
    self._pointwise: dict[ir.Computation, bool] = {}

  def run(self, instruction: ir.Instruction, operands: Sequence[Value]) -> Value:
    opcode, shape = instruction.opcode, instruction.shape
    if 0 in shape.dims and opcode not in _MAY_HAVE_EFFECTS:
      return np.empty(shape.dims, shape.type.dtype)
    if opcode not in RULES:
      raise EvaluationError(f"{instruction.name}: the interpreter cannot run {opcode}")
    result = RULES[opcode](self, instruction, *operands)
    return np.asarray(result) if isinstance(result, np.generic) else result

  def call(self, computation: ir.Computation, arguments: Sequence[Value]) -> Value:
    if computation not in self._steps:
      self._steps[computation] = _plan_steps(computation)
    values = dict(zip(computation.parameters, arguments))
    for instruction, last_uses in self._steps[computation]:
      values[instruction] = self.run(instruction, [values[x] for x in instruction.operands])
      for operand in last_uses:
        del values[operand]
    return values[computation.root]

  def map(self, computation: ir.Computation, arguments: Sequence[Array]) -> list[Array]:
    dims = np.broadcast_shapes(*{x.shape for x in arguments})
    if self._is_pointwise(computation):
      results = tuples.leaves(self.call(computation, arguments))
      return [x if x.shape == dims else np.broadcast_to(x, dims) for x in results]
    arguments = np.broadcast_arrays(*arguments)
    results = [np.empty(dims, shape.type.dtype) for shape in computation.root.shape.leaves()]
    for index in np.ndindex(dims):
      scalars = self.call(computation, [x[*index, ...] for x in arguments])
      for result, scalar in zip(results, tuples.leaves(scalars)):
        result[index] = scalar
    return results

  def _is_pointwise(self, computation: ir.Computation) -> bool:
    if computation not in self._pointwise:
      self._pointwise[computation] = all(
        instruction.opcode in _POINTWISE
        and not any(shape.dims for shape in instruction.shape.leaves())
        and all(map(self._is_pointwise, instruction.callees()))
        for instruction in computation.instructions
      )
    return self._pointwise[computation]


def _plan_steps(computation: ir.Computation) -> list[_Step]:
  steps = [_Step(i, []) for i in computation.instructions if i.opcode != "parameter"]
  last_use = {operand: step for step in steps for operand in step.instruction.operands}
  last_use.pop(computation.root, None)
  for operand, step in last_use.items():
    step.last_uses.append(operand)
  return steps
