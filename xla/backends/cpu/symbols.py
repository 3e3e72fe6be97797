"""The functions and data that a program's control flow refers to, each made once."""

import functools
import itertools
from typing import Any

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.common.lowered import Lowered
from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import epilogues
from hlox.xla.backends.cpu import frame
from hlox.xla.backends.cpu import kernel_emitter
from hlox.xla.backends.cpu import probes
from hlox.xla.backends.cpu import scatter_emitter
from hlox.xla.backends.cpu import sized_kernels
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.codegen import buffer_plan
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import memory
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.fusion import combiner

_MAX_EMBEDDED_BYTES = 2048  # Larger constants are linked in rather than written out as text.


class Symbols:
  """Adds to an LLVM module, and keeps what `Program` has to say about it.

  Attributes:
    cycles: About how long the code emitted so far takes, at typical sizes.
    sized_cycles: What to add to that for the sizes of a run.
    bounded: Whether the length of every loop is known.
    has_inner_functions: Whether there is a kernel or a predicate, which run many times over.
  """

  def __init__(self, module: ll.Module) -> None:
    self.module = module
    self.spills = frame.SpillArea(0)
    self.prober = probes.Prober(module, self.spills)
    self.constants: dict[str, Any] = {}
    self.imports = set(abi.RUNTIME_SYMBOLS)
    self.blocks = False
    self.cycles = 0.0
    self.sized_cycles = 0
    self.bounded = True
    self.has_inner_functions = False
    self._numbers = itertools.count()
    self._kernels = Lowered(kernels.from_fusion)
    self._emitted: dict[tuple[int, int], kernel_emitter.EmittedKernel] = {}
    self._by_code: dict[str, str] = {}
    self._calls: dict[Instruction, LibraryCall] = {}
    self._needs: dict[Instruction, buffer_plan.Needs] = {}
    self._literals: dict[int, frame.Address] = {}
    self._users = functools.cache(Computation.users)

  def choose_effort(self, b: ll.Builder, computation: Computation, cycles: float) -> None:
    """Leaves a function unoptimised if it spends nearly all of its `cycles` waiting for calls."""
    is_straight = not any(op.opcode in ("while", "conditional") for op in computation.instructions)
    is_waiting = cycles >= len(b.lines) * b.machine.tuning.cpu.loops.waiting_cycles_per_line
    if is_straight and is_waiting and ll.may_be_unoptimized(b.lines):
      b.attributes += ll.UNOPTIMIZED

  def new_name(self, stem: str) -> str:
    return f"{stem}.{next(self._numbers)}"

  def needs(self, op: Instruction) -> buffer_plan.Needs:
    if op not in self._needs:
      self._needs[op] = self._find_needs(op)
    return self._needs[op]

  def _find_needs(self, op: Instruction) -> buffer_plan.Needs:
    if parts := epilogues.parts(op):
      where = self.product_memory(parts)
      sums = epilogues.sums_bytes(parts) if where.result is None else 0
      scratch_bytes = sums + self._plan(op).scratch_bytes
      return buffer_plan.Needs((), lambda: where.overwritable, scratch_bytes)
    if dispatch.is_library_call(op):
      call = self._plan(op)
      return buffer_plan.Needs(call.in_place, scratch_bytes=call.scratch_bytes)
    if op.opcode == "fusion":
      kernel = self._kernels[op]
      return buffer_plan.Needs(kernel.in_place, kernel.overwritable)
    return buffer_plan.Needs([(0, 0)] if op.opcode == "dynamic-update-slice" else [])

  def _plan(self, op: Instruction) -> LibraryCall:
    if op not in self._calls:
      parts = epilogues.parts(op)
      product = parts.product if parts else op
      self._calls[op] = dispatch.plan(product, self.module.machine, has_epilogue=bool(parts))
    return self._calls[op]

  def product_memory(self, parts: epilogues.Parts) -> epilogues.Memory:
    return epilogues.memory(parts, self._kernels[parts.loop])

  def kernel(
    self, fusion: Instruction, runs: float, chunk: int = 0
  ) -> kernel_emitter.EmittedKernel:
    kernel = self._kernels[fusion]
    if (key := (id(kernel), chunk)) not in self._emitted:
      name = self.new_name("kernel")
      if symbolic.has_sizes(fusion):
        emitted = sized_kernels.emit(self.module, name, kernel, runs, chunk)
      elif scatter_emitter.suits(kernel, self.module.machine):
        emitted = scatter_emitter.emit(self.module, name, kernel, runs)
      else:
        emitted = kernel_emitter.emit(self.module, name, kernel, runs, chunk)
      self._emitted[key] = emitted._replace(symbol=self._first_equal(emitted.symbol))
    emitted = self._emitted[key]
    self.has_inner_functions = True
    self.imports.update(emitted.imports)
    return emitted

  def _first_equal(self, function: str) -> str:
    """Drops a new function if another has its code, as when fusions differ only in shapes."""
    code = self.module.globals[function].partition("(")[2]
    first = self._by_code.setdefault(code, function)
    if first != function:
      del self.module.globals[function]
    return first

  def library_call(self, op: Instruction) -> LibraryCall:
    call = self._plan(op)
    self.imports.add(call.symbol)
    self.blocks |= call.blocks
    self.bounded &= op.opcode != "custom-call"
    return call

  def predicate(self, computation: Computation | None) -> str:
    """A pointer to the `PredicateFunction` that runs a scalar computation, or null."""
    if computation is None:
      return "null"
    self.has_inner_functions = True
    b, name = ll.Builder(self.module), self.new_name("predicate")
    arguments = [
      memory.load(b, parameter.shape.type, abi.table_entry(b, "%parameters", number))
      for number, parameter in enumerate(computation.parameters)
    ]
    (result,) = combiner.evaluate_scalar(
      computation, arguments, combining.operation_on(b), ll.constant
    )
    b.statement(f"ret i32 {b.assign(f'zext {result} to i32')}")
    b.define(name, "i32", ["ptr %parameters"])
    return f"@{name}"

  def constant(self, op: Instruction) -> frame.Address:
    literal = op.attrs["literal"]
    if id(literal) not in self._literals:
      name = self.new_name("constant")
      if literal.nbytes > _MAX_EMBEDDED_BYTES:
        self.constants[name] = literal
        definition = "external constant i8"
      else:
        text = "".join([f"\\{byte:02X}" for byte in literal.tobytes()])
        definition = f'private constant [{literal.nbytes} x i8] c"{text}"'
      self.module.globals[name] = f"@{name} = {definition}, align 64"
      self._literals[id(literal)] = frame.Address(f"@{name}")
    return self._literals[id(literal)]

  def users_of_carried(self, loop: Instruction, number: int) -> list[Instruction]:
    """The instructions in a loop that take one of its carried values."""
    found = []
    for callee in loop.callees():
      users = self._users(callee)
      for element in users[callee.parameters[0]]:
        if element.attrs.get("index") == number:
          found += [
            user for user in users[element] if user is not callee.root or user.opcode != "tuple"
          ]
    return found
