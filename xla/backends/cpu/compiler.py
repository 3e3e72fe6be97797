"""The CPU back end: from an HLO module to native code."""

import functools

from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.common import plan_walker
from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import computation_emitter
from hlox.xla.backends.cpu import frame
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import measure
from hlox.xla.backends.cpu import pipeline
from hlox.xla.backends.cpu import program
from hlox.xla.backends.cpu import sharing
from hlox.xla.backends.cpu.symbols import Symbols
from hlox.xla.codegen import arena
from hlox.xla.codegen import buffer_plan
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import pieces
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.passes import runner
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.options import Options


def compile_module(
  module: Module, options: Options, machine: Machine | None = None
) -> tuple[program.Program, Module]:
  """Returns the program, and the optimised module that it runs. The default machine is the host."""
  machine = machine or host.host_machine()
  with runner.collector_paused():
    optimized = pipeline.optimize(module, options, machine)
    with runner.traced("lowering", module):
      symbols, sizes = _emit(module, optimized, machine)
  level = 0 if _is_a_few_steps(optimized, symbols) else options.optimization_level
  with runner.traced("llvm", module):
    texts = pieces.split(symbols.module, [program.ENTRY_SYMBOL, program.MEASURE_SYMBOL])
    object_code, *kernel_objects = llvm_driver.compile_objects(texts, machine, level)
  probes, pack_sites = symbols.prober.finish(optimized, object_code)
  result = program.Program(
    object_code=object_code,
    kernel_objects=tuple(kernel_objects),
    constants=symbols.constants,
    imports=tuple(sorted(symbols.imports)),
    temp_bytes=0 if sizes else symbols.spills.end,
    blocks=symbols.blocks,
    cost=int(min(symbols.cycles, 1 << 62)) if symbols.bounded else None,
    probes=probes,
    pack_sites=pack_sites,
    sizes=sizes,
  )
  return result, optimized


def emit_llvm(module: Module, options: Options, machine: Machine | None = None) -> str:
  machine = machine or host.host_machine()
  return _emit(module, pipeline.optimize(module, options, machine), machine)[0].module.text()


def emit_assembly(module: Module, options: Options, machine: Machine | None = None) -> str:
  machine = machine or host.host_machine()
  return llvm_driver.assembly(
    emit_llvm(module, options, machine), machine, options.optimization_level
  )


def plan_buffers(optimized: Module) -> buffer_plan.Plan:
  """The plan that the module's code follows. It is made again, since few programs are profiled."""
  return _plan(optimized, Symbols(ll.Module(host.host_machine())))


def _plan(module: Module, symbols: Symbols) -> buffer_plan.Plan:
  may_overlap = functools.partial(sharing.may_overlap, machine=symbols.module.machine)
  rules = buffer_plan.Rules(symbols.needs, may_overlap=may_overlap)
  return buffer_plan.plan(module.entry, plan_walker.donations(module), rules)


def _is_a_few_steps(module: Module, symbols: Symbols) -> bool:
  """A few instructions that each run once gain nothing from the slower code generator."""
  instructions = module.entry.instructions
  has_loops = any(instruction.opcode in nesting.CONTROL_FLOW for instruction in instructions)
  few = symbols.module.machine.tuning.cpu.loops.few_steps
  return len(instructions) <= few and not has_loops and not symbols.has_inner_functions


def _emit(
  original: Module, module: Module, machine: Machine
) -> tuple[Symbols, program.Sizes | None]:
  symbols = Symbols(ll.Module(machine))
  plan = _plan(module, symbols)
  if not symbolic.symbols(original):
    symbols.spills.end = plan.arena_bytes
    _emit_entry(symbols, module, plan, 0)
    return symbols, None
  measure.begin_table(symbols.module.size_table, original)
  _emit_entry(symbols, module, plan, measure.ARENA_START)
  start = -(-symbols.spills.end // arena.ALIGNMENT) * arena.ALIGNMENT
  return symbols, measure.emit(
    symbols.module,
    original,
    arena_start=start,
    arena_bytes=start + plan.arena_bytes,
    cost=int(min(symbols.cycles, 1 << 62)) + symbols.sized_cycles if symbols.bounded else 0,
  )


def _emit_entry(symbols: Symbols, module: Module, plan: buffer_plan.Plan, start: int) -> None:
  b = ll.Builder(symbols.module)
  taken = len(module.entry.parameters)
  count = taken + len(module.entry.root.shape.leaves())
  addresses = [frame.Address(frame.BUFFERS, number, indirect=True) for number in range(count)]
  b.statement(f"{frame.BUFFERS} = {abi.load_entry(b, frame.CONTEXT, abi.BUFFERS_FIELD)}")
  b.statement(f"{frame.ARENA} = {abi.load_entry(b, frame.BUFFERS, count)}")
  activation = plan_walker.Activation(
    module.entry, plan, start, addresses[:taken], addresses[taken:]
  )
  computation_emitter.emit_function(symbols, b, activation, runs=1)
  name, lines = program.ENTRY_SYMBOL, symbols.prober.lines
  attributes = lines.attributes(b, name)
  b.define(name, "i32", [f"ptr {frame.CONTEXT}"], linkage="external", attributes=attributes)
  lines.finish()
