"""Emits a computation: its small ops inline, calls for the rest, and its loops and branches."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import register_ops
from hlox.xla.backends.cpu.frame import Address
from hlox.xla.backends.cpu.frame import ARENA
from hlox.xla.backends.cpu.frame import Array
from hlox.xla.backends.cpu.frame import BUFFERS
from hlox.xla.backends.cpu.frame import CONTEXT
from hlox.xla.backends.cpu.frame import Frame
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.symbols import Symbols
from hlox.xla.codegen import buffer_plan
from hlox.xla.codegen.buffer_plan import Place
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.fusion import combiner
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import roles

_INTERRUPTIBLE_CYCLES = 100_000_000  # Ctrl-C need not wait for the end of a longer kernel.
_CALL_CYCLES = 20
_REGISTER_OP_CYCLES = 4
_BYTES_COPIED_PER_CYCLE = 16
_READ_MEMORY = frozenset(["dynamic-slice", "gather", "fusion", "call"])
_PASSED = "%passed"  # An outlined function's table of the pointers that only its caller knows.


@dataclasses.dataclass
class Activation:
  """A computation, and the memory and values that one call of it has.

  Attributes:
    arena: Where in the program's arena its own starts.
    parameters: A leaf for each leaf of its parameters.
    results: Where each large leaf of its result goes.
    runs: About how many times it runs.
  """

  computation: Computation
  plan: buffer_plan.Plan
  arena: int
  parameters: Sequence[Array]
  results: Sequence[Address | None]
  runs: float


def emit_function(symbols: Symbols, b: ll.Builder, activation: Activation) -> None:
  """The body of a function that leaves all of its results in memory, and returns a status."""
  frame = Frame(b, symbols.spills)
  results = _Emitter(symbols, frame, activation).run()
  small = [pair for pair in zip(results, activation.results, strict=True) if _is_value(pair[0])]
  for array, _ in small:
    if array.lanes is None and array.address and array.address.indirect:
      frame.lanes(array)  # A parameter, which another result may be about to overwrite.
  for array, address in small:
    assert address
    frame.write(array, address)
  b.statement("ret i32 0")


def _is_value(array: Array) -> bool:
  """Whether an array is small, and so is passed in registers rather than planned."""
  return array.has_data and roles.is_small(array.shape)


class _Emitter:
  def __init__(self, symbols: Symbols, frame: Frame, activation: Activation) -> None:
    self._symbols, self._frame, self._b = symbols, frame, frame.builder
    self._activation, self._plan, self._prober = activation, activation.plan, symbols.prober
    self._arrays: dict[Instruction, list[Array]] = {}

  def run(self) -> list[Array]:
    computation, given = self._activation.computation, iter(self._activation.parameters)
    for parameter in computation.parameters:
      self._arrays[parameter] = [dataclasses.replace(next(given)) for _ in parameter.shape.leaves()]
    for instruction in computation.instructions:
      if instruction.opcode != "parameter":
        self._copy(instruction)
        operands = [array for operand in instruction.operands for array in self._arrays[operand]]
        self._arrays[instruction] = self._emit(instruction, operands)
    self._copy(None)
    return self._arrays[computation.root]

  def _address(self, slot: buffer_plan.Slot) -> Address:
    activation = self._activation
    if slot.constant:
      return self._symbols.constant(slot.constant)
    if slot.place is Place.ARENA:
      return Address(ARENA, activation.arena + slot.position)
    is_result = slot.place is Place.RESULT
    address = (
      activation.results[slot.position]
      if is_result
      else activation.parameters[slot.position].address
    )
    assert address
    return address

  def _copy(self, before: Instruction | None) -> None:
    b, start, size = self._b, len(self._b.lines), 0
    for target, source in self._plan.copies.get(before, ()):
      memory.copy(
        b, self._address(target).pointer(b), self._address(source).pointer(b), source.size
      )
      size += source.size
    if size:
      op = before or self._activation.computation.root
      self._step(op, start, size / _BYTES_COPIED_PER_CYCLE, copied_bytes=size)

  def _step(
    self,
    op: Instruction,
    start: int,
    cycles: float,
    stages: Sequence[float] = (),
    copied_bytes: int = 0,
  ) -> None:
    """Accounts for the code from line `start` on."""
    self._symbols.cycles += self._activation.runs * cycles
    self._prober.step(self._b, op, start, cycles, stages, copied_bytes)

  def _planned(self, instruction: Instruction) -> list[Array]:
    """The instruction's leaves. Only the large ones have memory yet."""
    leaves = zip(instruction.shape.leaves(), self._plan.slots[instruction], strict=True)
    return [Array(shape, self._address(slot) if slot else None) for shape, slot in leaves]

  def _emit(self, op: Instruction, operands: list[Array]) -> list[Array]:
    match op.opcode:
      case "tuple":
        return operands
      case "get-tuple-element":
        return [operands[op.attrs["index"]]]
      case "constant":
        return [self._constant(op)]
      case "reshape" | "bitcast":
        return [self._reinterpret(op, operands[0])]
      case "while":
        with self._prober.control_flow(self._b, op):
          return self._while(op, operands)
      case "conditional":
        with self._prober.control_flow(self._b, op):
          return self._conditional(op, operands)
      case "call":
        return self._outlined(op, operands)
    if op.opcode == "fusion" or dispatch.is_library_call(op):
      return self._call(op, operands)
    if dispatch.has_no_code(op):
      return self._in_memory(op, operands)
    start, results = len(self._b.lines), self._on_registers(op, operands)
    self._step(op, start, _REGISTER_OP_CYCLES)
    return results

  def _on_registers(self, op: Instruction, operands: list[Array]) -> list[Array]:
    if not buffer_plan.is_planned(op.shape):
      return register_ops.emit(self._frame, op, operands)
    (target,) = self._planned(op)
    register_ops.update_slice(self._frame, target, operands[1], operands[2:])
    return [target]

  def _constant(self, op: Instruction) -> Array:
    if roles.role(op) is roles.Role.VIEW:
      value = ll.constant(op.shape.type, combiner.scalar_number(op))
      return Array(op.shape, lanes=self._frame.registers.array([value], op.shape.dims))
    return Array(op.shape, self._symbols.constant(op))

  def _reinterpret(self, op: Instruction, source: Array) -> Array:
    (result,) = self._planned(op)
    if not result.has_data or (result.address and not _is_value(source)):
      return result
    if result.address:
      self._frame.write(source, result.address)
      return result
    if op.opcode == "reshape" and source.lanes is not None:
      return Array(op.shape, source.address, source.lanes.reshape(op.shape.dims))
    # A large array's memory may be reused as soon as this step is over.
    return Array(
      op.shape, self._frame.address(source if _is_value(source) else self._frame.copy(source))
    )

  def _in_memory(self, op: Instruction, operands: Sequence[Array]) -> list[Array]:
    """The instruction's leaves, with memory for the small ones too."""
    results = self._planned(op)
    updated = dict(self._symbols.needs(op).in_place)
    for number, result in enumerate(results):
      if _is_value(result):
        frame = self._frame
        results[number] = (
          frame.copy(operands[updated[number]])
          if number in updated
          else frame.allocate(result.shape)
        )
    return results

  def _call(self, op: Instruction, operands: list[Array]) -> list[Array]:
    b, symbols, start = self._b, self._symbols, len(self._b.lines)
    results = self._in_memory(op, operands)
    for result, operand in symbols.needs(op).in_place:
      operands[operand] = results[result]
    pointers = [self._frame.pointer(array) for array in (*operands, *results)]
    if dispatch.is_library_call(op):
      call = symbols.library_call(op)
      table = abi.pointer_table(b, [*pointers, Address(ARENA, self._scratch(op)).pointer(b)])
      status = abi.call_library(b, call, CONTEXT, table, symbols.predicate(call.predicate))
      control.return_unless_zero(b, status, status)
      self._step(op, start, _CALL_CYCLES + dispatch.cycles(op))
      return results
    kernel = symbols.kernel(op, self._activation.runs)
    closure = abi.pointer_table(b, [*pointers, CONTEXT])
    if kernel.parallel and kernel.cycles > _INTERRUPTIBLE_CYCLES:
      status = abi.long_parallel_for(b, CONTEXT, kernel.symbol, closure, kernel.tiles)
      control.return_unless_zero(b, status, status)
    elif kernel.parallel:
      abi.parallel_for(b, CONTEXT, kernel.symbol, closure, kernel.tiles)
    else:
      b.statement(f"call void @{kernel.symbol}(ptr {closure}, i64 0, i64 {kernel.tiles})")
    self._step(op, start, _CALL_CYCLES + kernel.cycles, kernel.stage_cycles)
    return results

  def _scratch(self, op: Instruction) -> int:
    slot = self._plan.scratch.get(op)
    return self._activation.arena + slot.position if slot else 0

  def _activate(
    self,
    op: Instruction,
    callee: int,
    parameters: Sequence[Array],
    results: Sequence[Address | None],
  ) -> Activation:
    runs = nesting.callee_runs(op, self._activation.runs)
    plan = self._plan.callees[op][callee]
    return Activation(op.callees()[callee], plan, self._scratch(op), parameters, results, runs)

  def _outlined(self, op: Instruction, operands: list[Array]) -> list[Array]:
    """Emits a call and its callee, which has no other caller and so can know most addresses."""
    b, results, passed = self._b, self._in_memory(op, operands), list[str]()

    def seen_by_callee(array: Array) -> Address:
      address = self._frame.address(array)
      if address.is_everywhere:
        return address
      passed.append(address.pointer(b))
      return Address(_PASSED, len(passed) - 1, indirect=True)

    parameters = [Array(array.shape, seen_by_callee(array)) for array in operands]
    activation = self._activate(op, 0, parameters, list(map(seen_by_callee, results)))
    callee, name = ll.Builder(b.module), self._symbols.new_name("part")
    emit_function(self._symbols, callee, activation)
    shared = [f"ptr {pointer}" for pointer in (CONTEXT, BUFFERS, ARENA)]
    attributes = self._prober.lines.attributes(callee, name)
    callee.define(name, "i32", [*shared, f"ptr {_PASSED}"], attributes=attributes)
    start = len(b.lines)
    table = abi.pointer_table(b, passed) if passed else "null"
    status = b.assign(f"call i32 @{name}({', '.join(shared)}, ptr {table})")
    control.return_unless_zero(b, status, status)
    self._prober.called(b, start, callee)
    return results

  def _inline(self, activation: Activation) -> tuple[Frame, list[Array]]:
    frame = self._frame.nested()
    return frame, _Emitter(self._symbols, frame, activation).run()

  def _prepare_invariant(self, loop: Instruction, number: int, array: Array) -> None:
    """Puts a small array, before the loop, where the loop's ops will want it."""
    frame = self._frame
    for user in self._symbols.users_of_carried(loop, number):
      if user.opcode in _READ_MEMORY or dispatch.is_library_call(user):
        frame.address(array)
      elif array.lanes is None:
        array.lanes = frame.registers.array(
          frame.registers.vectors(frame.lanes(array)), array.shape.dims
        )

  def _while(self, op: Instruction, initial: list[Array]) -> list[Array]:
    b, frame = self._b, self._frame
    state, unchanged = self._planned(op), buffer_plan.unchanged_leaves(op.attrs["body"])
    phis = control.Phis(b)
    for number, array in enumerate(initial):
      if number in unchanged:
        state[number] = array
        if _is_value(array):
          self._prepare_invariant(op, number, array)
    in_registers = [n for n, array in enumerate(initial) if _is_value(array) and n not in unchanged]
    for number in in_registers:
      values = list(map(phis.add, frame.registers.vectors(frame.lanes(initial[number]))))
      state[number].lanes = frame.registers.array(values, state[number].shape.dims)
    current, following = list(state), [array.address for array in state]
    swaps: list[str] = []
    for number, spare in self._plan.spares[op].items():
      one = phis.add_pointer(frame.pointer(state[number]))
      other = phis.add_pointer(self._address(spare).pointer(b))
      current[number], following[number] = Array(state[number].shape, Address(one)), Address(other)
      swaps += [other, one]
    trips, counter = loops.trip_count(op), None
    if trips is None:
      self._symbols.bounded = False
      counter, turn = self._prober.new_counter(), phis.add(ll.constant(et.S64, 0))
    with phis.loop() as leave_unless:
      self._prober.repeat((trips or 0) + 1, counter)
      inner, (goes_on,) = self._inline(self._activate(op, 1, current, [None]))
      leave_unless(register_ops.scalar(inner, goes_on))
      control.return_unless_zero(b, abi.cancel_flag(b, CONTEXT), str(abi.CANCELLED))
      self._prober.repeat(trips or 0, counter)
      inner, results = self._inline(self._activate(op, 0, current, following))
      carried = [
        v.ref for n in in_registers for v in inner.registers.vectors(inner.lanes(results[n]))
      ]
      next_turn = [] if counter is None else [b.assign(f"add {turn}, 1")]
      phis.set_next(carried + swaps + next_turn)
    if counter is not None:
      self._prober.add_to_counter(b, counter, turn.ref)
    for number in self._plan.spares[op]:
      home, last = frame.pointer(state[number]), frame.pointer(current[number])
      with control.only_if(b, b.value(et.PRED, 1, f"icmp ne ptr {home}, {last}")):
        memory.copy(b, home, last, state[number].shape.bytes)
    return state

  def _conditional(self, op: Instruction, operands: list[Array]) -> list[Array]:
    b, results = self._b, self._planned(op)
    selector, labels, after = (
      register_ops.scalar(self._frame, operands[0]),
      [b.fresh() for _ in op.callees()],
      b.fresh(),
    )
    if selector.type is et.PRED:
      b.statement(f"br {selector}, label %{labels[0]}, label %{labels[1]}")
    else:
      cases = " ".join(f"i32 {number}, label %{label}" for number, label in enumerate(labels[:-1]))
      b.statement(f"switch {selector}, label %{labels[-1]} [{cases}]")
    small = [number for number, array in enumerate(results) if _is_value(array)]
    given, arrivals = iter(operands[1:]), []
    for branch, label in enumerate(labels):
      b.statement(f"{label}:")
      parameters = [next(given) for _ in op.operands[branch + 1].shape.leaves()]
      with self._prober.branch(b):
        inner, own = self._inline(
          self._activate(op, branch, parameters, [r.address for r in results])
        )
      values = [inner.registers.vectors(inner.lanes(own[number])) for number in small]
      arrivals.append((control.start_block(b), values))
      b.statement(f"br label %{after}")
    b.statement(f"{after}:")
    for place, number in enumerate(small):
      choices = zip(*(values[place] for _, values in arrivals), strict=True)
      merged = [control.merge(b, [label for label, _ in arrivals], choice) for choice in choices]
      results[number].lanes = self._frame.registers.array(merged, results[number].shape.dims)
    return results
