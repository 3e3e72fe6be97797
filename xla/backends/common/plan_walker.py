"""Follows a buffer plan through a computation, for a back end that says what each step becomes."""

import abc
from collections.abc import Sequence
import dataclasses
from typing import Generic, TypeVar

from hlox.xla.codegen import buffer_plan
from hlox.xla.codegen.buffer_plan import Place
from hlox.xla.codegen.buffer_plan import Slot
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module

Where = TypeVar("Where")  # A back end's name for a piece of memory.
_T = TypeVar("_T")


def donations(module: Module) -> dict[int, int]:
  """The parameter whose memory each result has. An optimised entry has no nested tuples."""
  return {alias.output_index[0]: alias.parameter for alias in module.aliases}


@dataclasses.dataclass
class Activation(Generic[Where]):
  """A computation, and the memory that one call of it has.

  Attributes:
    arena: Where in the program's arena its own starts.
    parameters: Where each leaf of its parameters is, unless it is in registers.
    results: Where each leaf of its result goes, unless that is to registers.
  """

  computation: Computation
  plan: buffer_plan.Plan
  arena: int
  parameters: Sequence[Where | None]
  results: Sequence[Where | None]


class Walker(abc.ABC, Generic[Where]):
  def __init__(self, activation: Activation[Where]) -> None:
    self.activation = activation
    self.plan = activation.plan

  @abc.abstractmethod
  def visit(self, op: Instruction) -> None: ...

  @abc.abstractmethod
  def copy(self, op: Instruction, copies: Sequence[buffer_plan.Copy]) -> None:
    """Makes the copies that the plan wants for the sake of `op`."""

  @abc.abstractmethod
  def in_arena(self, offset: int, size: int) -> Where: ...

  @abc.abstractmethod
  def in_constants(self, constant: Instruction) -> Where: ...

  def walk(self) -> None:
    computation = self.activation.computation
    for op in (*computation.instructions, None):
      if copies := self.plan.copies.get(op):
        self.copy(op or computation.root, copies)
      if op and op.opcode != "parameter":
        self.visit(op)

  def locate(self, slot: Slot) -> Where:
    activation = self.activation
    if slot.constant:
      return self.in_constants(slot.constant)
    if slot.place is Place.ARENA:
      return self.in_arena(activation.arena + slot.position, slot.size)
    leaves = activation.results if slot.place is Place.RESULT else activation.parameters
    where = leaves[slot.position]
    assert where is not None
    return where

  def scratch_offset(self, op: Instruction) -> int:
    slot = self.plan.scratch.get(op)
    return self.activation.arena + slot.position if slot else 0

  def activate(
    self,
    op: Instruction,
    callee: int,
    parameters: Sequence[Where | None],
    results: Sequence[Where | None],
  ) -> Activation[Where]:
    """A callee's arena is the scratch memory of the op that calls it."""
    plan = self.plan.callees[op][callee]
    return Activation(op.callees()[callee], plan, self.scratch_offset(op), parameters, results)


def by_branch(conditional: Instruction, leaves: Sequence[_T]) -> list[list[_T]]:
  """Deals the leaves of a conditional's operands, after its selector, to its branches."""
  given = iter(leaves[1:])
  return [[next(given) for _ in operand.shape.leaves()] for operand in conditional.operands[1:]]
