"""Orders a computation so that arrays die early, and are read before they are updated in place."""

import functools
import heapq
import itertools

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import overwrites
from hlox.xla.passes.fusion import roles


def order(computation: ir.Computation, early_elements: int) -> ir.Computation:
  """Also drops what nothing needs. A tuple ends up next to its user, or to its elements.

  So does an array that is made from nothing, if it has more than `early_elements`.
  """
  waits = functools.partial(_waits_for_user, early_elements=early_elements)
  effects = [i for i in computation.instructions if op_table.has_side_effect(i)]
  sequencer = rewrite.Sequencer()
  for goal in (*computation.parameters, *effects, computation.root):
    sequencer.add(goal)
  depth_first = sequencer.finish(computation.name, computation.root)
  users = depth_first.users()
  ordered: dict[Instruction, None] = {}
  for instruction in _Queue(depth_first, users, effects).drain():
    if not waits(instruction) or instruction is computation.root:
      for operand in filter(waits, instruction.operands):
        ordered.update(dict.fromkeys([*filter(waits, operand.operands), operand]))
      ordered[instruction] = None
    if instruction.shape.is_tuple:
      ordered.update(
        dict.fromkeys(u for u in users[instruction] if u.opcode == "get-tuple-element")
      )
  return ir.Computation(computation.name, computation.parameters, list(ordered), computation.root)


def _waits_for_user(instruction: Instruction, early_elements: int) -> bool:
  """A tuple, or a large array that is made from nothing, and would only take up memory sooner."""
  is_made = instruction.opcode in ("fusion", "custom-call") and instruction.shape.is_array
  if not is_made or instruction.operands or roles.is_small(instruction.shape):
    return instruction.opcode == "tuple"
  return instruction.shape.size > early_elements and not op_table.has_side_effect(instruction)


def _read_by(instruction: Instruction, root: Instruction) -> list[Instruction]:
  """The large arrays that an instruction reads. Those in a tuple are read by the tuple's user."""
  if instruction.opcode == "reshape" or (instruction.opcode == "tuple" and instruction is not root):
    return []
  values = [x for o in instruction.operands for x in (o.operands if o.opcode == "tuple" else [o])]
  arrays = dict.fromkeys(map(overwrites.memory_of, values))
  return [array for array in arrays if not roles.is_small(array.shape)]


class _Queue:
  """Takes ready instructions in depth-first order, but first those that free what they take."""

  def __init__(
    self,
    computation: ir.Computation,
    users: dict[Instruction, list[Instruction]],
    effects: list[Instruction],
  ) -> None:
    self._instructions = computation.instructions
    self._numbers = {instruction: n for n, instruction in enumerate(self._instructions)}
    self._followers = {instruction: list(dict.fromkeys(own)) for instruction, own in users.items()}
    self._waiting = {instruction: len(set(instruction.operands)) for instruction in users}
    for earlier, later in itertools.pairwise(effects):
      self._followers[earlier].append(later)
      self._waiting[later] += 1
    self._reads: dict[Instruction, list[Instruction]] = {}
    self._readers: dict[Instruction, dict[Instruction, None]] = {}  # Those that have yet to run.
    for instruction in self._instructions:
      self._reads[instruction] = _read_by(instruction, computation.root)
      for array in self._reads[instruction]:
        self._readers.setdefault(array, {})[instruction] = None
    self._ready = [(True, n) for n, i in enumerate(self._instructions) if not self._waiting[i]]
    self._held: dict[Instruction, None] = {}  # Updates of arrays that others have yet to read.
    self._done: dict[Instruction, None] = {}

  def drain(self) -> list[Instruction]:
    while self._ready or self._held:
      if not self._ready:
        self._finish(next(iter(self._held)))
        continue
      instruction = self._instructions[heapq.heappop(self._ready)[1]]
      if instruction in self._done:
        continue
      if any(len(self._readers[array]) > 1 for array in overwrites.updated(instruction)):
        self._held[instruction] = None
      else:
        self._finish(instruction)
    return list(self._done)

  def _finish(self, instruction: Instruction) -> None:
    self._done[instruction] = None
    self._held.pop(instruction, None)
    for array in self._reads[instruction]:
      readers = self._readers[array]
      del readers[instruction]
      if len(readers) == 1 and not self._waiting[last := next(iter(readers))]:
        self._push(last)
    for follower in self._followers[instruction]:
      self._waiting[follower] -= 1
      if not self._waiting[follower]:
        self._push(follower)

  def _push(self, instruction: Instruction) -> None:
    dying = [array for array in self._reads[instruction] if len(self._readers[array]) == 1]
    freed = sum(array.shape.bytes for array in dying if array.opcode != "parameter")
    is_alias = instruction.opcode in ("reshape", "get-tuple-element")
    grows = not is_alias and freed < max(instruction.shape.bytes, 1)
    heapq.heappush(self._ready, (grows, self._numbers[instruction]))
