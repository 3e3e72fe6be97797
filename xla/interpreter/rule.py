"""The form of an op's rule, and what the evaluator offers to one."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.interpreter.environment import Environment
from hlox.xla.interpreter.environment import Value

Array = np.ndarray[Any, Any]


class Context(Protocol):
  environment: Environment

  def call(self, computation: ir.Computation, arguments: Sequence[Value]) -> Value:
    """Runs a computation once."""

  def map(self, computation: ir.Computation, arguments: Sequence[Array]) -> list[Array]:
    """Runs a computation of scalars at each position of the arguments, broadcast together."""


# Called as rule(context, instruction, *operand_values). It never writes to an operand.
Rule = Callable[..., Value]

_RuleT = TypeVar("_RuleT", bound=Rule)


class Table(dict[str, Rule]):
  """Rules by opcode."""

  def define(self, *opcodes: str) -> Callable[[_RuleT], _RuleT]:
    def add(rule: _RuleT) -> _RuleT:
      self.update(dict.fromkeys(opcodes, rule))
      return rule

    return add


def pack(instruction: ir.Instruction, results: Sequence[Array]) -> Value:
  """The value of a variadic op: a tuple or one array, as its shape says."""
  return tuple(results) if instruction.shape.is_tuple else results[0]
