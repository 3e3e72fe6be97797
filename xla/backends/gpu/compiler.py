"""The GPU back end: from an HLO module to PTX, and the steps that launch its kernels."""

from collections.abc import Sequence

from hlox.xla.backends.gpu import assembly
from hlox.xla.backends.gpu import pipeline
from hlox.xla.backends.gpu import planner
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import one_block
from hlox.xla.backends.gpu.kernels import side_by_side
from hlox.xla.backends.gpu.program import Step
from hlox.xla.backends.gpu.symbols import Symbols
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.passes import runner
from hlox.xla.passes.options import Options

# Disabled like a pass, it leaves every fusion a kernel and every loop to the host.
MERGE_SMALL_STEPS = "merge-small-steps"
# And without this one, each library call takes the algorithm that the library proposes first.
TIME_ALGORITHMS = "time-algorithms"


def compile_module(
  module: Module, options: Options, machine: Machine | None = None
) -> tuple[program.Program, Module]:
  """Returns the program, and the optimised module that it runs."""
  machine = _machine_for(options, machine)
  with runner.collector_paused():
    optimized = pipeline.optimize(module, options, machine)
    with runner.traced("lowering", module):
      symbols, plan, steps = _emit(optimized, options, machine)
  with runner.traced("llvm", module):
    ptx = assembly.to_ptx(symbols.module)
  constants = bytes(symbols.constants)
  return program.Program(ptx, steps, constants, plan.temp_bytes, plan.blocks), optimized


def _machine_for(options: Options, machine: Machine | None) -> Machine:
  """Processes must choose algorithms alike, or their copies of a value would drift apart."""
  machine = machine or target.local_machine()
  spans_processes = options.num_replicas * options.num_partitions > target.cards_in_use()
  is_wanted = options.optimization_level > 0 and TIME_ALGORITHMS not in options.disabled_passes
  return machine if is_wanted and not spans_processes else target.without_timing(machine)


def emit_llvm(module: Module, options: Options, machine: Machine | None = None) -> str:
  machine = _machine_for(options, machine)
  return _emit(pipeline.optimize(module, options, machine), options, machine)[0].module.text()


def emit_assembly(module: Module, options: Options, machine: Machine | None = None) -> str:
  return compile_module(module, options, machine)[0].ptx


def _emit(
  module: Module, options: Options, machine: Machine
) -> tuple[Symbols, planner.Planner, tuple[Step, ...]]:
  llvm = ll.Module(machine, flushes=not options.keep_subnormals)
  symbols = Symbols(llvm, constant_buffer=planner.arena_buffer(module) + 1)
  merges = options.optimization_level > 0 and MERGE_SMALL_STEPS not in options.disabled_passes
  plan = planner.Planner(module, symbols)
  return symbols, plan, _steps(symbols, plan.tasks, merges=merges)


def _steps(symbols: Symbols, sequence: Sequence[tasks.Task], *, merges: bool) -> tuple[Step, ...]:
  if not merges:
    return tuple(_step(symbols, task, merges=False) for task in sequence)
  machine = symbols.module.machine
  runs = side_by_side.gather(one_block.runs_of_small(sequence, machine), machine)
  return tuple(_merged(symbols, run) for run in runs)


def _merged(symbols: Symbols, run: list[tasks.Task]) -> Step:
  if isinstance(run, side_by_side.Abreast):
    return symbols.launch_side_by_side(run)
  return symbols.launch_in_one_block(run) if len(run) > 1 else _step(symbols, run[0], merges=True)


def _step(symbols: Symbols, task: tasks.Task, *, merges: bool) -> Step:
  if isinstance(task, tasks.Fusion):
    return symbols.launch_fusion(task)
  if not isinstance(task, tasks.Loop | tasks.Branch):
    return task
  if merges and one_block.takes_whole(task, symbols.module.machine):
    launch = symbols.launch_in_one_block([task])
    if isinstance(task, tasks.Branch) or one_block.is_counted(task):
      return launch
    return program.While(task.name, (launch,), task.predicate, ())
  if isinstance(task, tasks.Branch):
    branches = tuple(_steps(symbols, branch, merges=merges) for branch in task.branches)
    return program.Conditional(task.name, task.selector, branches)
  condition = _steps(symbols, task.condition if task.trip_count is None else (), merges=merges)
  body = _steps(symbols, task.body, merges=merges)
  return program.While(task.name, condition, task.predicate, body, task.trip_count)
