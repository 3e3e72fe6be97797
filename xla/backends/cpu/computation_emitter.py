"""Emits a computation: its small ops inline, calls for the rest, and its loops and branches."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.backends.common import plan_walker
from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import epilogues
from hlox.xla.backends.cpu import register_ops
from hlox.xla.backends.cpu import sharing
from hlox.xla.backends.cpu import small_kernels
from hlox.xla.backends.cpu.frame import Address
from hlox.xla.backends.cpu.frame import ARENA
from hlox.xla.backends.cpu.frame import Array
from hlox.xla.backends.cpu.frame import BUFFERS
from hlox.xla.backends.cpu.frame import CONTEXT
from hlox.xla.backends.cpu.frame import Frame
from hlox.xla.backends.cpu.kernel_emitter import EmittedKernel
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import sliced
from hlox.xla.backends.cpu.symbols import Symbols
from hlox.xla.codegen import buffer_plan
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.fusion import combiner
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import roles

_READ_MEMORY = frozenset(["dynamic-slice", "gather", "fusion", "call"])
_PASSED = "%passed"  # An outlined function's table of the pointers that only its caller knows.


def emit_function(
  symbols: Symbols, b: ll.Builder, activation: plan_walker.Activation[Address], runs: float
) -> None:
  """The body of a function whose parameters and results are all in memory. It returns a status."""
  frame = Frame(b, symbols.spills)
  abi.find_sizes(b, CONTEXT)
  cycles_before = symbols.cycles
  shapes = [leaf for p in activation.computation.parameters for leaf in p.shape.leaves()]
  parameters = list(map(Array, shapes, activation.parameters))
  results = _Emitter(symbols, frame, activation, runs).run(parameters)
  small = [pair for pair in zip(results, activation.results, strict=True) if _is_value(pair[0])]
  for array, _ in small:
    if array.lanes is None and array.address and array.address.indirect:
      frame.lanes(array)  # A parameter, which another result may be about to overwrite.
  for array, address in small:
    assert address
    frame.write(array, address)
  b.statement("ret i32 0")
  symbols.choose_effort(b, activation.computation, (symbols.cycles - cycles_before) / runs)


def _is_value(array: Array) -> bool:
  """Whether an array is small, and so is passed in registers rather than planned."""
  return array.has_data and roles.is_small(array.shape)


class _Emitter(plan_walker.Walker[Address]):
  """Emits a computation that runs about `runs` times."""

  def __init__(
    self, symbols: Symbols, frame: Frame, activation: plan_walker.Activation[Address], runs: float
  ) -> None:
    super().__init__(activation)
    self._symbols = symbols
    self._prober = symbols.prober
    self._frame = frame
    self._b = frame.builder
    self._costs = frame.builder.machine.tuning.cpu.costs
    self._runs = runs
    self._arrays: dict[Instruction, list[Array]] = {}
    self._waiting: list[small_kernels.Call] = []  # Small kernels of one step of the plan.

  def run(self, parameters: Sequence[Array]) -> list[Array]:
    computation, given = self.activation.computation, iter(parameters)
    for parameter in computation.parameters:
      self._arrays[parameter] = [dataclasses.replace(next(given)) for _ in parameter.shape.leaves()]
    self.walk()
    self._run_waiting()
    return self._arrays[computation.root]

  def visit(self, op: Instruction) -> None:
    steps, works = self.plan.steps, op.opcode not in buffer_plan.NO_WORK
    if self._waiting and works and steps[op] != steps[self._waiting[0].op]:
      self._run_waiting()
    operands = [array for operand in op.operands for array in self._arrays[operand]]
    self._arrays[op] = self._emit(op, operands)

  def in_arena(self, offset: int, size: int) -> Address:
    return Address(ARENA, offset)

  def in_constants(self, constant: Instruction) -> Address:
    return self._symbols.constant(constant)

  def copy(self, op: Instruction, copies: Sequence[buffer_plan.Copy]) -> None:
    self._run_waiting()
    b, start = self._b, len(self._b.lines)
    for target, source in copies:
      self._copy(self.locate(target).pointer(b), self.locate(source).pointer(b), source.size)
    if size := sum(source.size for _, source in copies):
      cycles = sizes.divided(size, self._costs.bytes_copied_per_cycle)
      self._step(op, start, cycles, copied_bytes=sizes.typical(size))

  def _copy(self, target: str, source: str, size: int) -> None:
    if (threads := sharing.threads_for_copy(size, self._b.machine)) != 1:
      abi.share_copy(self._b, CONTEXT, target, source, size, threads)
    else:
      memory.copy(self._b, target, source, size)

  def _step(
    self,
    op: Instruction,
    start: int,
    cycles: float,
    stages: Sequence[float] = (),
    copied_bytes: int = 0,
  ) -> None:
    """Accounts for the code from line `start` on. `cycles` may be a symbolic size."""
    if sizes.is_symbolic(cycles):
      self._symbols.sized_cycles += int(self._runs) * (cycles - sizes.typical(cycles))
      cycles = sizes.typical(cycles)
    self._symbols.cycles += self._runs * cycles
    self._prober.step(self._b, op, start, cycles, stages, copied_bytes)

  def _planned(self, instruction: Instruction) -> list[Array]:
    """The instruction's leaves. Only the large ones have memory yet."""
    leaves = zip(instruction.shape.leaves(), self.plan.slots[instruction], strict=True)
    return [Array(shape, self.locate(slot) if slot else None) for shape, slot in leaves]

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
    if parts := epilogues.parts(op):
      return self._product_with_epilogue(op, parts, operands)
    if op.opcode == "fusion" or dispatch.is_library_call(op):
      return self._call(op, operands)
    if dispatch.has_no_code(op):
      return self._in_memory(op, operands)
    start, results = len(self._b.lines), self._on_registers(op, operands)
    self._step(op, start, self._costs.register_op)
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
    if sharing.may_overlap(op, b.machine) and not (own := symbols.kernel(op, self._runs)).parallel:
      addresses = list(map(self._frame.address, (*operands, *results)))
      self._waiting.append(small_kernels.Call(op, own, addresses))
      return results
    if dispatch.is_product(op):
      pointers = [*self._factors(op, operands), *map(self._frame.pointer, results)]
    else:
      pointers = [self._frame.pointer(array) for array in (*operands, *results)]
    if dispatch.is_library_call(op):
      call = symbols.library_call(op)
      table = abi.pointer_table(b, [*pointers, Address(ARENA, self.scratch_offset(op)).pointer(b)])
      status = abi.call_library(b, call, CONTEXT, table, symbols.predicate(call.predicate))
      control.return_unless_zero(b, status, status)
      self._step(op, start, self._costs.call + dispatch.cycles(op, b.machine))
      return results
    kernel = symbols.kernel(op, self._runs)
    closure = abi.pointer_table(b, [*pointers, CONTEXT])
    if sizes.is_symbolic(kernel.cycles):
      is_long = b.value(
        et.PRED, 1, f"icmp sgt {b.size(kernel.cycles)}, {sharing.INTERRUPTIBLE_CYCLES}"
      )
      with control.only_if(b, is_long):
        self._share_interruptibly(kernel, closure)
      with control.only_if(b, b.value(et.PRED, 1, f"xor {is_long}, true")):
        self._share(kernel, closure)
    elif kernel.parallel and kernel.cycles > sharing.INTERRUPTIBLE_CYCLES:
      self._share_interruptibly(kernel, closure)
    elif kernel.parallel:
      self._share(kernel, closure)
    else:
      abi.run_tasks(b, f"@{kernel.symbol}", closure, kernel.tiles)
    self._step(op, start, self._costs.call + kernel.cycles, kernel.stage_cycles)
    return results

  def _share(self, kernel: EmittedKernel, closure: str) -> None:
    threads = sharing.threads_for_kernel(kernel.cycles, self._b.machine)
    abi.share_tasks(
      self._b, CONTEXT, kernel.symbol, closure, kernel.layout or kernel.tiles, threads
    )

  def _share_interruptibly(self, kernel: EmittedKernel, closure: str) -> None:
    status = abi.long_parallel_for(self._b, CONTEXT, kernel.symbol, closure, kernel.tiles)
    control.return_unless_zero(self._b, status, status)

  def _factors(self, product: Instruction, operands: Sequence[Array]) -> list[str]:
    pointers = list(map(self._frame.pointer, operands[:2]))
    if taken := sliced.slice_of(product):
      stack, starts = operands[taken.operand], operands[2:]
      pointers[taken.operand] = register_ops.slice_pointer(self._frame, stack, starts, taken.sizes)
    return pointers

  def _product_with_epilogue(
    self, op: Instruction, parts: epilogues.Parts, operands: list[Array]
  ) -> list[Array]:
    b, symbols, start = self._b, self._symbols, len(self._b.lines)
    results, call = self._in_memory(op, operands), symbols.library_call(op)
    kernel = symbols.kernel(parts.loop, self._runs, call.epilogue_chunk)
    own = len(parts.product.operands)
    lhs, rhs = self._factors(parts.product, operands[:own])
    taken = list(map(self._frame.pointer, operands[own:]))
    given = list(map(self._frame.pointer, results))
    scratch = self.scratch_offset(op)
    if (result := symbols.product_memory(parts).result) is None:
      sums = Address(ARENA, scratch).pointer(b)
      scratch += epilogues.sums_bytes(parts)
    else:
      sums = given[result]
    taken.insert(parts.operand, sums)
    pointers = [lhs, rhs, sums, Address(ARENA, scratch).pointer(b), f"@{kernel.symbol}"]
    pointers += [*taken, *given, CONTEXT]
    status = abi.call_library(b, call, CONTEXT, abi.pointer_table(b, pointers), "null")
    control.return_unless_zero(b, status, status)
    cycles = dispatch.cycles(parts.product, b.machine) + kernel.cycles
    self._step(op, start, self._costs.call + cycles)
    return results

  def _run_waiting(self) -> None:
    b, calls, self._waiting = self._b, self._waiting, []
    if not calls:
      return
    threads = sharing.threads_side_by_side([call.kernel.cycles for call in calls], b.machine)
    start = len(b.lines)
    for call in small_kernels.emit(b, calls, threads):
      cycles = self._costs.call + call.kernel.cycles
      self._symbols.cycles += self._runs * cycles
      self._prober.step(b, call.op, start, cycles, (), 0, overlaps=threads > 1)
      start = len(b.lines)

  def _outlined(self, op: Instruction, operands: list[Array]) -> list[Array]:
    """Emits a call and its callee, which has no other caller and so can know most addresses."""
    b, results, passed = self._b, self._in_memory(op, operands), list[str]()

    def seen_by_callee(array: Array) -> Address:
      address = self._frame.address(array)
      if address.is_everywhere:
        return address
      passed.append(address.pointer(b))
      return Address(_PASSED, len(passed) - 1, indirect=True)

    activation = self.activate(
      op, 0, list(map(seen_by_callee, operands)), list(map(seen_by_callee, results))
    )
    callee, name = ll.Builder(b.module), self._symbols.new_name("part")
    emit_function(self._symbols, callee, activation, nesting.callee_runs(op, self._runs))
    shared = [f"ptr {pointer}" for pointer in (CONTEXT, BUFFERS, ARENA)]
    attributes = self._prober.lines.attributes(callee, name)
    callee.define(name, "i32", [*shared, f"ptr {_PASSED}"], attributes=attributes)
    start = len(b.lines)
    table = abi.pointer_table(b, passed) if passed else "null"
    status = b.assign(f"call i32 @{name}({', '.join(shared)}, ptr {table})")
    control.return_unless_zero(b, status, status)
    self._prober.called(b, start, callee)
    return results

  def _inline(
    self,
    op: Instruction,
    callee: int,
    parameters: Sequence[Array],
    results: Sequence[Address | None],
  ) -> tuple[Frame, list[Array]]:
    frame, runs = self._frame.nested(), nesting.callee_runs(op, self._runs)
    activation = self.activate(op, callee, [array.address for array in parameters], results)
    return frame, _Emitter(self._symbols, frame, activation, runs).run(parameters)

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
    for number, spare in self.plan.spares[op].items():
      one = phis.add_pointer(frame.pointer(state[number]))
      other = phis.add_pointer(self.locate(spare).pointer(b))
      current[number], following[number] = Array(state[number].shape, Address(one)), Address(other)
      swaps += [other, one]
    trips, counter = loops.trip_count(op), None
    if trips is None:
      self._symbols.bounded = False
      counter, turn = self._prober.new_counter(), phis.add(ll.constant(et.S64, 0))
    with phis.loop() as leave_unless:
      self._prober.repeat((trips or 0) + 1, counter)
      inner, (goes_on,) = self._inline(op, 1, current, [None])
      leave_unless(register_ops.scalar(inner, goes_on))
      control.return_unless_zero(b, abi.cancel_flag(b, CONTEXT), str(abi.CANCELLED))
      self._prober.repeat(trips or 0, counter)
      inner, results = self._inline(op, 0, current, following)
      carried = [
        v.ref for n in in_registers for v in inner.registers.vectors(inner.lanes(results[n]))
      ]
      next_turn = [] if counter is None else [b.assign(f"add {turn}, 1")]
      phis.set_next(carried + swaps + next_turn)
    if counter is not None:
      self._prober.add_to_counter(b, counter, turn.ref)
    for number in self.plan.spares[op]:
      home, last = frame.pointer(state[number]), frame.pointer(current[number])
      with control.only_if(b, b.value(et.PRED, 1, f"icmp ne ptr {home}, {last}")):
        self._copy(home, last, state[number].shape.bytes)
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
    parameters, arrivals = plan_walker.by_branch(op, operands), []
    for branch, label in enumerate(labels):
      b.statement(f"{label}:")
      with self._prober.branch(b):
        inner, own = self._inline(op, branch, parameters[branch], [r.address for r in results])
      values = [inner.registers.vectors(inner.lanes(own[number])) for number in small]
      arrivals.append((control.start_block(b), values))
      b.statement(f"br label %{after}")
    b.statement(f"{after}:")
    for place, number in enumerate(small):
      choices = zip(*(values[place] for _, values in arrivals), strict=True)
      merged = [control.merge(b, [label for label, _ in arrivals], choice) for choice in choices]
      results[number].lanes = self._frame.registers.array(merged, results[number].shape.dims)
    return results
