"""Emits the kernel of a loop fusion that has symbolic sizes, as a `TaskFunction`.

No tiles can be cut ahead of the run. So a task is one turn of an outer loop, counted through all
the loops around that one too, and the runtime deals out runs of tasks.
"""

from collections.abc import Sequence
import math

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import kernel_emitter
from hlox.xla.backends.cpu import nest_emitter
from hlox.xla.backends.cpu import schedule as schedules
from hlox.xla.backends.cpu.schedule import Schedule
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes

_BEGIN = Value(et.S64, 1, "%begin")
_END = Value(et.S64, 1, "%end")
# Each turn of the loops around the tasks costs divisions, which so many iterations repay.
_LEAST_ROW = 512
_GENEROSITY = 32  # The code serves sizes far above the typical ones, so it may be longer.
_COST_STEPS = 64  # The cycles of an iteration are kept to one part in so many.


def emit(
  module: ll.Module, symbol: str, kernel: Kernel, runs: float, chunk: int = 0
) -> kernel_emitter.EmittedKernel:
  """An epilogue's tasks must have `chunk` rows each."""
  (nest,) = kernel.stages
  assert isinstance(nest, Nest)
  b, runs = ll.Builder(module), runs * _GENEROSITY
  abi.find_sizes(b, abi.table_entry(b, "%closure", len(kernel.operands) + len(kernel.results)))
  scopes = Scopes(b, kernel_emitter.argument_bindings(b, kernel), {})
  schedule = schedules.choose(nest, module.machine, runs)
  per_iteration = math.ceil(schedule.cycles / nest.usual_iterations * _COST_STEPS)
  cycles = nest.iterations * per_iteration // _COST_STEPS
  if chunk:
    tasks = _emit_in_chunks(scopes, nest, chunk, runs)
  elif nest.loops:
    tasks = _emit_in_tasks(scopes, nest, schedule)
  else:
    tasks = 1
    nest_emitter.emit(scopes, nest, schedule)
  b.statement("ret void")
  b.define(symbol, "void", ["ptr %closure", str(_BEGIN), str(_END)], linkage="hidden")
  return kernel_emitter.EmittedKernel(symbol, tasks, True, cycles, set(), [])


def _emit_in_chunks(scopes: Scopes, nest: Nest, chunk: int, runs: float) -> int:
  task = ix.Var(nest.rows // chunk)
  part = nests.simplify_loops(nest.restrict(ix.of(task) * chunk, chunk))
  with scopes.loop(task, [], (_BEGIN, _END)):
    nest_emitter.emit(
      scopes, part, schedules.choose(part, scopes.builder.machine, runs * task.usual)
    )
  return task.extent


def _shared_loops(nest: Nest, schedule: Schedule, enough: int) -> Sequence[ix.Var]:
  """The outer loops whose turns are tasks. Only the last may do several iterations at once."""
  order, tasks, left = nest_emitter.outer_loops(nest, schedule), 1, nest.usual_iterations
  for count, var in enumerate(order, 1):
    tasks, left = tasks * max(1, sizes.lowest(var.extent)), left // var.usual
    if var in schedule.together or tasks >= enough or left < _LEAST_ROW:
      return order[:count]
  return order


def _emit_in_tasks(scopes: Scopes, nest: Nest, schedule: Schedule) -> int:
  b, enough = scopes.builder, scopes.builder.machine.tuning.cpu.sharing.enough_tasks
  *outer, last = _shared_loops(nest, schedule, enough)
  turns = -(-last.extent // schedule.together.get(last, 1))
  if not outer:
    nest_emitter.emit(scopes, nest, schedule, nest_emitter.Part(0, _BEGIN, _END))
    return turns

  def apply(operation: str, left: Value, right: Value) -> Value:
    if operation in ("smin", "smax"):
      return b.call(f"llvm.{operation}.i64", et.S64, 1, [left, right])
    return b.value(et.S64, 1, f"{operation} {left}, {right.ref}")

  per_row, zero, one = scopes.size(turns), ll.constant(et.S64, 0), ll.constant(et.S64, 1)
  first_row = apply("udiv", _BEGIN, per_row)
  end_row = apply("add", apply("udiv", apply("sub", _END, one), per_row), one)
  with control.counted_loop(b, first_row, end_row) as loop, scopes.nested():
    rest = loop.counter
    for var in reversed(outer[1:]):
      scopes.bind(var, apply("urem", rest, scopes.size(var.extent)))
      rest = apply("udiv", rest, scopes.size(var.extent))
    scopes.bind(outer[0], rest)
    skipped = apply("mul", loop.counter, per_row)
    begin = apply("smax", apply("sub", _BEGIN, skipped), zero)
    end = apply("smin", apply("sub", _END, skipped), per_row)
    nest_emitter.emit(scopes, nest, schedule, nest_emitter.Part(len(outer), begin, end))
  return math.prod(var.extent for var in outer) * turns
