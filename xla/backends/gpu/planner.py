"""Gives every array of an optimised module its slice of memory, and lists the tasks to do."""

from collections.abc import Callable, Sequence
import dataclasses
from typing import NamedTuple

import numpy as np

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import one_block
from hlox.xla.backends.gpu.kernels import rows
from hlox.xla.backends.gpu.library import dispatch
from hlox.xla.backends.gpu.passes import trip_counts
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.backends.gpu.symbols import Symbols
from hlox.xla.backends.gpu.tasks import Task
from hlox.xla.codegen import buffer_plan
from hlox.xla.codegen.buffer_plan import Place
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.expand import core

_PLUMBING = ("bitcast", "constant", "get-tuple-element", "parameter", "reshape", "tuple")


class _Activation(NamedTuple):
  """A computation, where its part of the arena starts, and the leaves that it takes and gives."""

  computation: Computation
  plan: buffer_plan.Plan
  arena: int
  parameters: Sequence[Slice]
  results: Sequence[Slice]


def arena_buffer(module: Module) -> int:
  return len(module.entry.parameters) + len(module.entry.root.shape.leaves())


def is_library_call(op: Instruction) -> bool:
  is_own = op.opcode in ("sort", "topk") or _leaves_memory_as_it_is(op)
  return not is_own and dispatch.is_library_call(op)


def _leaves_memory_as_it_is(op: Instruction) -> bool:
  return op.opcode in _PLUMBING or op.attrs.get("custom_call_target") in core.CODELESS_TARGETS


class Planner:
  """The optimised entry has one parameter for each leaf, and a flat tuple as its root.

  Attributes:
    temp_bytes: The size of the arena.
    blocks: Whether a task may wait for another device or for the host.
  """

  def __init__(self, module: Module, symbols: Symbols) -> None:
    self._symbols, self._arena, entry = symbols, arena_buffer(module), module.entry
    donated = {alias.output_index[0]: alias.parameter for alias in module.aliases}
    rules = buffer_plan.Rules(self._needs, has_registers=False, alignment=program.ALIGNMENT)
    plan = buffer_plan.plan(entry, donated, rules)
    self.temp_bytes, self.blocks = plan.arena_bytes, False
    shapes = [parameter.shape for parameter in entry.parameters] + entry.root.shape.leaves()
    slices = [Slice(number, 0, shape.bytes) for number, shape in enumerate(shapes)]
    parameters, results = slices[: len(entry.parameters)], slices[len(entry.parameters) :]
    # Under one name, memory that is shared shows as such to whatever looks for hazards.
    results = [parameters[donated[n]] if n in donated else own for n, own in enumerate(results)]
    self.tasks = self._tasks(_Activation(entry, plan, 0, parameters, results))

  def _needs(self, op: Instruction) -> buffer_plan.Needs:
    if is_library_call(op):
      return buffer_plan.Needs(dispatch.describe(op).in_place)
    if op.opcode == "fusion":
      kernel = self._symbols.lower(op)
      return buffer_plan.Needs(kernel.in_place, kernel.overwritable, rows.scratch_bytes(kernel))
    return buffer_plan.Needs([(n, n) for n in range(len(op.operands)) if op.opcode == "sort"])

  def _slice(self, activation: _Activation, slot: buffer_plan.Slot | None) -> Slice:
    if slot is None:
      return Slice(self._arena, 0, 0)
    if slot.constant:
      return self._symbols.constant(np.ascontiguousarray(slot.constant.attrs["literal"]).tobytes())
    if slot.place is Place.ARENA:
      return Slice(self._arena, activation.arena + slot.position, slot.size)
    leaves = activation.results if slot.place is Place.RESULT else activation.parameters
    return leaves[slot.position]

  def _tasks(self, activation: _Activation) -> tuple[Task, ...]:
    found: list[Task] = []
    for op in (*activation.computation.instructions, None):
      for slots in activation.plan.copies.get(op, ()):
        to, source = (self._slice(activation, slot) for slot in slots)
        if to != source:
          found.append(program.Copy((op or activation.computation.root).name, source, to))
      if op and not _leaves_memory_as_it_is(op):
        found += self._run(activation, op)
    return tuple(found)

  def _run(self, activation: _Activation, op: Instruction) -> Sequence[Task]:
    plan = activation.plan
    operands = [self._slice(activation, slot) for x in op.operands for slot in plan.slots[x]]
    results = [self._slice(activation, slot) for slot in plan.slots[op]]
    scratch = self._slice(activation, plan.scratch.get(op))

    def callee(number: int, taken: Sequence[Slice], given: Sequence[Slice]) -> tuple[Task, ...]:
      own = plan.callees[op][number]
      return self._tasks(_Activation(op.callees()[number], own, scratch.offset, taken, given))

    if op.opcode == "while":
      spares = {n: self._slice(activation, slot) for n, slot in plan.spares[op].items()}
      return self._while(op, results, spares, scratch, callee)
    if op.opcode == "conditional":
      given, branches = iter(operands[1:]), []
      for number, operand in enumerate(op.operands[1:]):
        branches.append(callee(number, [next(given) for _ in operand.shape.leaves()], results))
      return [tasks.Branch(op.name, operands[0], tuple(branches))]
    for made, taken in self._needs(op).in_place:
      operands[taken] = results[made]
    written = (*results, *[scratch] * bool(scratch.size))
    if is_library_call(op):
      self.blocks |= dispatch.describe(op).blocks
      return [dispatch.plan(op, (*operands, *written))]
    if op.opcode == "fusion":
      return [tasks.Fusion(op.name, self._symbols.lower(op), tuple(operands), written)]
    if not any(piece.size for piece in results):
      return []
    if op.opcode == "sort":
      return self._symbols.launch_sort(op, results)
    raise HloError(f"{op.name}: the GPU back end cannot run {op.opcode}")

  def _while(
    self,
    op: Instruction,
    state: list[Slice],
    spares: dict[int, Slice],
    scratch: Slice,
    callee: Callable[[int, Sequence[Slice], Sequence[Slice]], tuple[Task, ...]],
  ) -> list[Task]:
    """Values that can't be updated in place are made in `spares`, and copied back."""
    predicate = Slice(self._arena, self.temp_bytes, 1)
    self.temp_bytes += program.ALIGNMENT
    following = [spares.get(number, piece) for number, piece in enumerate(state)]
    there, trips = callee(0, state, following), trip_counts.trip_count(op)
    copies = tuple(program.Copy(op.name, spare, state[n]) for n, spare in spares.items())
    condition = callee(1, state, [predicate])
    loop = tasks.Loop(op.name, condition, predicate, there + copies, trips, scratch)
    is_innermost = not any(isinstance(task, tasks.Loop) for task in tasks.walk(there))
    if not spares or not trips or not is_innermost or one_block.takes_whole(loop):
      return [loop]
    # Two turns bring the values back without a copy.
    twice = there + callee(0, following, state)
    pairs = dataclasses.replace(loop, condition=(), body=twice, trip_count=trips // 2)
    return [pairs, *(loop.body if trips % 2 else ())]
