"""Orders a computation so that arrays die early, and are read before they are updated in place."""

import heapq
import itertools

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles


def order(computation: ir.Computation) -> ir.Computation:
  """Also drops what nothing needs. A tuple ends up next to its user, or to its elements."""
  effects = [i for i in computation.instructions if op_table.has_side_effect(i)]
  sequencer = rewrite.Sequencer()
  for goal in (*computation.parameters, *effects, computation.root):
    sequencer.add(goal)
  depth_first = sequencer.finish(computation.name, computation.root)
  users = depth_first.users()
  ordered: dict[Instruction, None] = {}
  for instruction in _Queue(depth_first, users, effects).drain():
    if instruction.opcode != "tuple" or instruction is computation.root:
      ordered.update(dict.fromkeys(o for o in instruction.operands if o.opcode == "tuple"))
      ordered[instruction] = None
    if instruction.shape.is_tuple:
      ordered.update(
        dict.fromkeys(u for u in users[instruction] if u.opcode == "get-tuple-element")
      )
  return ir.Computation(computation.name, computation.parameters, list(ordered), computation.root)


def _updated(instruction: Instruction) -> tuple[Instruction, ...]:
  """The large operands that an instruction would update in place."""
  root = instruction.attrs["calls"].root if instruction.opcode == "fusion" else instruction
  count = roles.updates_in_place(root)
  if not count or roles.is_small(root.operands[0].shape):
    return ()
  if root is instruction:
    return root.operands[:count]
  targets = [operand for operand in root.operands[:count] if operand.opcode == "parameter"]
  return tuple(instruction.operands[target.attrs["number"]] for target in targets)


class _Queue:
  """Takes ready instructions in depth-first order, but those that free memory first."""

  def __init__(
    self,
    computation: ir.Computation,
    users: dict[Instruction, list[Instruction]],
    effects: list[Instruction],
  ) -> None:
    self._instructions = computation.instructions
    self._numbers = {instruction: n for n, instruction in enumerate(self._instructions)}
    self._unread = {instruction: len(set(own)) for instruction, own in users.items()}
    self._followers = {instruction: list(dict.fromkeys(own)) for instruction, own in users.items()}
    self._waiting = {instruction: len(set(instruction.operands)) for instruction in users}
    for earlier, later in itertools.pairwise(effects):
      self._followers[earlier].append(later)
      self._waiting[later] += 1
    self._ready = [(True, n) for n, i in enumerate(self._instructions) if not self._waiting[i]]
    self._held: dict[
      Instruction, list[Instruction]
    ] = {}  # By the array that others must read first.

  def drain(self) -> list[Instruction]:
    done = []
    while self._ready or self._held:
      if self._ready:
        instruction = self._instructions[heapq.heappop(self._ready)[1]]
        if busy := [array for array in _updated(instruction) if self._unread[array] > 1]:
          self._held.setdefault(busy[0], []).append(instruction)
          continue
      else:
        array = next(iter(self._held))
        instruction = self._held[array].pop(0)
        if not self._held[array]:
          del self._held[array]
      done.append(instruction)
      self._finish(instruction)
    return done

  def _finish(self, instruction: Instruction) -> None:
    for operand in dict.fromkeys(instruction.operands):
      self._unread[operand] -= 1
      if self._unread[operand] == 1:
        for update in self._held.pop(operand, ()):
          self._push(update)
    for follower in self._followers[instruction]:
      self._waiting[follower] -= 1
      if not self._waiting[follower]:
        self._push(follower)

  def _push(self, instruction: Instruction) -> None:
    dying = {o for o in instruction.operands if self._unread[o] == 1 and o.opcode != "parameter"}
    freed = sum(operand.shape.bytes for operand in dying if not roles.is_small(operand.shape))
    grows = not freed or freed < instruction.shape.bytes
    heapq.heappush(self._ready, (grows, self._numbers[instruction]))
