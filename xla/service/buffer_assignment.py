"""Writes a buffer plan as the BufferAssignmentProto that xprof's memory viewer draws."""

import collections
from collections.abc import Mapping

from hlox.xla import hlo_pb2
from hlox.xla.codegen.buffer_plan import Place
from hlox.xla.codegen.buffer_plan import Plan
from hlox.xla.codegen.buffer_plan import Slot
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module

_Event = hlo_pb2.HeapSimulatorTrace.Event
_Origin = tuple[Instruction, int]  # An instruction, and a leaf of its result.


def write(
  module: Module,
  plan: Plan,
  temp_bytes: int,
  written: Mapping[Instruction, hlo_pb2.HloInstructionProto],
) -> hlo_pb2.BufferAssignmentProto:
  """`module` is flat, and `temp_bytes` is its arena, with the small arrays that follow the plan."""
  writer, entry = _Writer(written), module.entry
  donated = {alias.output_index[0]: alias.parameter for alias in module.aliases}
  donors = set(donated.values())
  for number, parameter in enumerate(entry.parameters):
    allocation = writer.add_array((parameter, 0), parameter.shape.bytes)
    allocation.is_entry_computation_parameter, allocation.parameter_number = True, number
    allocation.maybe_live_out = allocation.is_parameter_aliased_with_output = number in donors
  for number, output in enumerate(entry.root.operands):
    if number not in donated:
      writer.add_array(_origin(output), output.shape.bytes).maybe_live_out = True
  if temp_bytes:
    writer.add_arena(entry, plan, temp_bytes)
  writer.add_constants(entry, plan)
  return writer.message


def _origin(value: Instruction) -> _Origin:
  is_element = value.opcode == "get-tuple-element"
  return (value.operands[0], value.attrs["index"]) if is_element else (value, 0)


def _callees(op: Instruction, plan: Plan) -> list[tuple[Computation, Plan]]:
  return list(zip(op.callees(), plan.callees[op], strict=True)) if op in plan.callees else []


class _Writer:
  def __init__(self, written: Mapping[Instruction, hlo_pb2.HloInstructionProto]) -> None:
    self.message = hlo_pb2.BufferAssignmentProto()
    self._written = written

  def add_array(self, origin: _Origin, size: int) -> hlo_pb2.BufferAllocationProto:
    allocation = self._add_allocation(size)
    self._add_buffer(allocation, origin, 0, size)
    return allocation

  def add_constants(self, computation: Computation, plan: Plan) -> None:
    for op in computation.instructions:
      if op.opcode == "constant" and plan.slots[op][0]:
        self.add_array((op, 0), op.shape.bytes).is_constant = True
      for callee, own in _callees(op, plan):
        self.add_constants(callee, own)

  def add_arena(self, entry: Computation, plan: Plan, size: int) -> None:
    self._arena = self._add_allocation(size)
    self._trace = self.message.heap_simulator_traces.add(
      whole_module_simulation=True, buffer_allocation_index=self._arena.index
    )
    spills = size - plan.arena_bytes
    lasting = [self._allocate((entry.root, 0), plan.arena_bytes, spills)] if spills else []
    self._add_temporaries(entry, plan, 0)
    self._free(lasting)

  def _add_temporaries(self, computation: Computation, plan: Plan, start: int) -> None:
    origins = _temporaries(computation, plan)
    born, freed = collections.defaultdict(list), collections.defaultdict(list)
    for slot in origins:
      born[slot.first].append(slot)
      freed[slot.last].append(slot)
    held: dict[Slot, hlo_pb2.LogicalBufferProto] = {}
    # The step after the last instruction copies the results out.
    for step, op in enumerate([*computation.instructions, None]):
      # A fusion that overwrites an operand leaves another array in its slot.
      for leaf, taken in enumerate(plan.slots[op] if op and op.opcode == "fusion" else ()):
        if op and taken and taken in held:
          self._free([held[taken]])
          held[taken] = self._allocate((op, leaf), start + taken.position, taken.size)
      for slot in born[step]:
        held[slot] = self._allocate(origins[slot], start + slot.position, slot.size)
      if op and op in plan.scratch:
        for callee, own in _callees(op, plan):
          self._add_temporaries(callee, own, start + plan.scratch[op].position)
      self._free([held.pop(slot) for slot in freed[step] if slot in held])

  def _add_allocation(self, size: int) -> hlo_pb2.BufferAllocationProto:
    allocations = self.message.buffer_allocations
    return allocations.add(index=len(allocations), size=size)

  def _add_buffer(
    self, allocation: hlo_pb2.BufferAllocationProto, origin: _Origin, offset: int, size: int
  ) -> hlo_pb2.LogicalBufferProto:
    (op, leaf), buffers = origin, self.message.logical_buffers
    buffer = buffers.add(id=len(buffers), size=size)
    buffer.defined_at.instruction_id = self._written[op].id
    buffer.defined_at.instruction_name = self._written[op].name
    buffer.defined_at.shape_index.extend([leaf] if op.shape.elements else [])
    allocation.assigned.add(logical_buffer_id=buffer.id, offset=offset, size=size)
    return buffer

  def _allocate(self, origin: _Origin, offset: int, size: int) -> hlo_pb2.LogicalBufferProto:
    buffer = self._add_buffer(self._arena, origin, offset, size)
    self._add_event(_Event.ALLOC, buffer)
    return buffer

  def _free(self, buffers: list[hlo_pb2.LogicalBufferProto]) -> None:
    for buffer in buffers:
      self._add_event(_Event.FREE, buffer)

  def _add_event(self, kind: _Event.Kind, buffer: hlo_pb2.LogicalBufferProto) -> None:
    name = buffer.defined_at.instruction_name
    self._trace.events.add(kind=kind, buffer_id=buffer.id, instruction_name=name)


def _temporaries(computation: Computation, plan: Plan) -> dict[Slot, _Origin]:
  """The computation's own slots in the arena, each with the first array that it holds."""
  found: dict[Slot, _Origin] = {}
  for op in computation.instructions:
    own = [*enumerate(plan.slots[op]), *plan.spares.get(op, {}).items()]
    if op in plan.scratch and op not in plan.callees:
      own.append((0, plan.scratch[op]))
    for leaf, slot in own:
      if slot:
        found.setdefault(slot, (op, leaf))
  for target, source in plan.copies[None]:
    found.setdefault(target, found.get(source, (computation.root, 0)))
  return {slot: origin for slot, origin in found.items() if slot.place is Place.ARENA}
