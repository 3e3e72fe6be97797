"""Gives every array of an optimised module its slice of memory, and lists the tasks to do."""

from collections.abc import Sequence
import dataclasses
import functools

import numpy as np

from hlox.xla.backends.common import plan_walker
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import one_block
from hlox.xla.backends.gpu.kernels import radix
from hlox.xla.backends.gpu.kernels import rows
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import dispatch
from hlox.xla.backends.gpu.passes import trip_counts
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.backends.gpu.symbols import Symbols
from hlox.xla.backends.gpu.tasks import Task
from hlox.xla.codegen import buffer_plan
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.expand import core

_PLUMBING = ("bitcast", "constant", "get-tuple-element", "parameter", "reshape", "tuple")


def arena_buffer(module: Module) -> int:
  return len(module.entry.parameters) + len(module.entry.root.shape.leaves())


def is_library_call(op: Instruction) -> bool:
  is_own = op.opcode in ("sort", "topk") or is_radix_kernel(op) or _leaves_memory_as_it_is(op)
  return not is_own and op.opcode in core.LIBRARY


def is_radix_kernel(op: Instruction) -> bool:
  return call.emitted_function(op) in (radix.COUNT, radix.MOVE)


def _leaves_memory_as_it_is(op: Instruction) -> bool:
  return op.opcode in _PLUMBING or op.attrs.get("custom_call_target") in core.CODELESS_TARGETS


class Planner:
  """The optimised entry has one parameter for each leaf, and a flat tuple as its root.

  Attributes:
    arena: The number of the arena's buffer.
    temp_bytes: Its size.
    blocks: Whether a task may wait for another device or for the host.
    call_of: Describes a library call, alike each time.
  """

  def __init__(self, module: Module, symbols: Symbols) -> None:
    self.symbols = symbols
    self.arena = arena_buffer(module)
    self.blocks = False
    self.call_of = functools.cache(lambda op: dispatch.describe(op, symbols.module.machine))
    entry, donated = module.entry, plan_walker.donations(module)
    launches = symbols.module.machine.tuning.gpu.launches
    rules = buffer_plan.Rules(
      self.needs,
      has_registers=False,
      alignment=program.ALIGNMENT,
      # Or tasks that don't need each other could not run side by side.
      lingers=lambda size: launches.lingering_steps if size <= launches.max_lingering_bytes else 0,
    )
    plan = buffer_plan.plan(entry, donated, rules)
    self.temp_bytes = plan.arena_bytes
    shapes = [parameter.shape for parameter in entry.parameters] + entry.root.shape.leaves()
    slices = [Slice(number, 0, shape.bytes) for number, shape in enumerate(shapes)]
    parameters, results = slices[: len(entry.parameters)], slices[len(entry.parameters) :]
    # Under one name, memory that is shared shows as such to whatever looks for hazards.
    results = [parameters[donated[n]] if n in donated else own for n, own in enumerate(results)]
    self.tasks = _Lister(self, plan_walker.Activation(entry, plan, 0, parameters, results)).run()

  def needs(self, op: Instruction) -> buffer_plan.Needs:
    if is_library_call(op):
      return buffer_plan.Needs(
        self.call_of(op).in_place, scratch_bytes=self.call_of(op).scratch_bytes
      )
    if op.opcode == "fusion":
      kernel = self.symbols.kernels[op]
      scratch_bytes = rows.scratch_bytes(kernel, self.symbols.module.machine)
      return buffer_plan.Needs(kernel.in_place, kernel.overwritable, scratch_bytes)
    return buffer_plan.Needs([(n, n) for n in range(len(op.operands)) if op.opcode == "sort"])


class _Lister(plan_walker.Walker[Slice]):
  """Lists the tasks of one computation."""

  def __init__(self, planner: Planner, activation: plan_walker.Activation[Slice]) -> None:
    super().__init__(activation)
    self._planner = planner
    self._symbols = planner.symbols
    self._tasks: list[Task] = []

  def run(self) -> tuple[Task, ...]:
    self.walk()
    return tuple(self._tasks)

  def in_arena(self, offset: int, size: int) -> Slice:
    return Slice(self._planner.arena, offset, size)

  def in_constants(self, constant: Instruction) -> Slice:
    return self._symbols.constant(np.ascontiguousarray(constant.attrs["literal"]).tobytes())

  def copy(self, op: Instruction, copies: Sequence[buffer_plan.Copy]) -> None:
    pairs = [(self.locate(to), self.locate(source)) for to, source in copies]
    self._tasks += [program.Copy(op.name, source, to) for to, source in pairs if to != source]

  def visit(self, op: Instruction) -> None:
    if not _leaves_memory_as_it_is(op):
      self._tasks += self._tasks_of(op)

  def _slice(self, slot: buffer_plan.Slot | None) -> Slice:
    return self.locate(slot) if slot else self.in_arena(0, 0)

  def _callee(
    self, op: Instruction, number: int, taken: Sequence[Slice], given: Sequence[Slice]
  ) -> tuple[Task, ...]:
    return _Lister(self._planner, self.activate(op, number, taken, given)).run()

  def _tasks_of(self, op: Instruction) -> Sequence[Task]:
    operands = [self._slice(slot) for x in op.operands for slot in self.plan.slots[x]]
    results = list(map(self._slice, self.plan.slots[op]))
    scratch = self._slice(self.plan.scratch.get(op))
    if op.opcode == "while":
      return self._while(op, results, scratch)
    if op.opcode == "conditional":
      given = enumerate(plan_walker.by_branch(op, operands))
      branches = tuple(self._callee(op, number, taken, results) for number, taken in given)
      return [tasks.Branch(op.name, operands[0], branches)]
    for result, operand in self._planner.needs(op).in_place:
      operands[operand] = results[result]
    written = (*results, *[scratch] * bool(scratch.size))
    if is_library_call(op):
      made = self._planner.call_of(op)
      self._planner.blocks |= made.blocks
      arguments = (*operands, *written)
      return [program.LibraryCall(op.name, made.function, arguments, made.settings, made.opaque)]
    if op.opcode == "fusion":
      return [tasks.Fusion(op.name, self._symbols.kernels[op], tuple(operands), written)]
    if not any(piece.size for piece in results):
      return []
    if is_radix_kernel(op):
      return [self._symbols.launch_radix(op, operands, results)]
    if op.opcode == "sort":
      return self._symbols.launch_sort(op, results)
    raise HloError(f"{op.name}: the GPU back end cannot run {op.opcode}")

  def _while(self, op: Instruction, state: list[Slice], scratch: Slice) -> list[Task]:
    """Values that can't be updated in place are made in spares, and copied back."""
    spares = {number: self.locate(slot) for number, slot in self.plan.spares[op].items()}
    predicate = self.in_arena(self._planner.temp_bytes, 1)
    self._planner.temp_bytes += program.ALIGNMENT
    following = [spares.get(number, piece) for number, piece in enumerate(state)]
    there, trips = self._callee(op, 0, state, following), trip_counts.trip_count(op)
    copies = tuple(program.Copy(op.name, spare, state[n]) for n, spare in spares.items())
    condition = self._callee(op, 1, state, [predicate])
    loop = tasks.Loop(op.name, condition, predicate, there + copies, trips, scratch)
    is_innermost = not any(isinstance(task, tasks.Loop) for task in tasks.walk(there))
    machine = self._symbols.module.machine
    if not spares or not trips or not is_innermost or one_block.takes_whole(loop, machine):
      return [loop]
    # Two turns bring the values back without a copy.
    twice = there + self._callee(op, 0, following, state)
    pairs = dataclasses.replace(loop, condition=(), body=twice, trip_count=trips // 2)
    return [pairs, *(loop.body if trips % 2 else ())]
