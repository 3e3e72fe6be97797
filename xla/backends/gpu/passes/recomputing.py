"""Decides which large values each kernel computes again, where the CPU would store them.

A GPU does about eighty instructions in the time that it takes to write and read one f32. So an
activation's gradient is better made from the layer's input than from what the forward pass kept.
"""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine import op_costs
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import inlining
from hlox.xla.passes.fusion import overwrites
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import shared_products
from hlox.xla.passes.fusion.roles import Role
from hlox.xla.passes.simplify import dead_code


class _Formula(NamedTuple):
  """How to compute a value from arrays that are stored anyway. Broadcasts are as good as free."""

  operations: frozenset[Instruction] = frozenset()
  sources: frozenset[Instruction] = frozenset()

  @property
  def code(self) -> int:
    """About how many instructions an element takes."""
    return sum(op_costs.gpu_cost(x.opcode, x.operands[-1].shape.type) for x in self.operations)


class Planner:
  """Its `recomputes` is an `inlining.Policy`."""

  def __init__(
    self, computation: Computation, outside: Container[Instruction], machine: Machine
  ) -> None:
    self._tuning = machine.tuning.gpu.traffic
    self._users = computation.users()
    self._positions = {op: position for position, op in enumerate(computation.instructions)}
    self._formulas: dict[Instruction, _Formula] = {}
    # Reading these for longer could force a copy.
    self._updated = {array for op in computation.instructions for array in overwrites.updated(op)}
    self._stored = {computation.root}
    least = self._tuning.min_elements
    large = [op for op in computation.instructions if op.shape.is_array and op.shape.size >= least]
    for op in reversed(large):
      is_taken = any(self._takes_memory(user, outside) for user in self._users[op])
      if is_taken or op in outside or roles.role(op) in (Role.OTHER, Role.LOOP):
        self._stored.add(op)
    for op in large:
      if formula := self._formula(op):
        self._formulas[op] = formula
      elif self._is_left_stored(op):
        self._stored.add(op)

  def _takes_memory(self, user: Instruction, outside: Container[Instruction]) -> bool:
    if user.opcode == "reshape":
      return user in self._stored
    return user in outside or roles.role(user) is Role.OTHER

  def _is_left_stored(self, op: Instruction) -> bool:
    """For a value that has no formula."""
    if op.opcode in ("reshape", "slice"):
      return op.operands[0] in self._stored
    return roles.role(op) is Role.ELEMENT and len(set(self._users[op])) > 1

  def _formula(self, op: Instruction) -> _Formula | None:
    if op.opcode in ("broadcast", "iota"):
      return _Formula()
    if op.opcode == "reshape" and op.operands[0] not in self._stored:
      return self._formulas.get(op.operands[0])
    if op.opcode not in op_table.ELEMENTWISE:
      return None
    operations = set() if shared_products.is_rounding(op) else {op}
    sources = set[Instruction]()
    for operand in op.operands:
      if (part := self._as_operand(operand)) is None:
        return None
      operations |= part.operations
      sources |= part.sources
    formula = _Formula(frozenset(operations), frozenset(sources))
    return formula if formula.code <= self._tuning.max_recomputed_code else None

  def _as_operand(self, value: Instruction) -> _Formula | None:
    if value in self._stored and overwrites.memory_of(value) not in self._updated:
      return _Formula(sources=frozenset([value]))
    return self._formulas.get(value) if value.shape.dims else _Formula()

  def _read_anyway(self, loop: inlining.Loop, value: Instruction) -> set[Instruction]:
    """What a loop reads for its other operands, of which those with one source are not stored."""
    others = {x for member in loop.members for x in member.operands} - {value, *loop.members}
    parts = filter(None, map(self._as_operand, others))
    return {source for part in parts if len(part.sources) == 1 for source in part.sources}

  def recomputes(self, value: Instruction, loops: Sequence[inlining.Loop], is_stored: bool) -> bool:
    """Whether that moves no more bytes than storing it, and is not much to compute."""
    if (formula := self._formulas.get(value)) is None:
      return False
    if len(set(self._users[value])) == 1 and not is_stored:
      return True  # Its user is recomputed, and has counted it.
    again = sum(_bytes(formula.sources - self._read_anyway(loop, value)) for loop in loops)
    storing, repeats = len(loops) * value.shape.bytes, len(loops)
    if not is_stored:
      # It is written once, and its own loop can join the first user's, if that is no reduction.
      first = min((loop.members[0] for loop in loops), key=self._positions.__getitem__)
      storing += _bytes(formula.sources) + value.shape.bytes * (roles.role(first) is Role.LOOP)
      repeats -= 1
    is_hidden = repeats * formula.code * value.shape.size <= storing * self._tuning.code_per_byte
    return is_hidden and (again < storing if is_stored else again <= storing)


def _bytes(arrays: Iterable[Instruction]) -> int:
  return sum(array.shape.bytes for array in arrays)


def fill_each_target(computation: Computation) -> Computation:
  """Updates that start from one broadcast get one each, as a fill is quicker than a copy."""
  users = computation.users()

  def with_own_target(op: Instruction) -> Instruction:
    target, *others = op.operands
    return op.clone([target.clone(target.operands), *others])

  def shares_its_target(op: Instruction) -> bool:
    is_update = op.opcode in ("scatter", "dynamic-update-slice") and overwrites.updated(op)
    return (
      bool(is_update) and op.operands[0].opcode == "broadcast" and len(users[op.operands[0]]) > 1
    )

  updates = filter(shares_its_target, computation.instructions)
  return dead_code.apply_each(computation, dict.fromkeys(updates, with_own_target))
