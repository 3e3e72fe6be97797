"""Runs tasks that don't need each other in one launch, each in blocks of its own.

A loop's counter then costs no launch, and nor do the hundred small updates of an optimiser.
"""

from collections.abc import Sequence
import dataclasses

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import fusions
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.backends.gpu.tasks import Task
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.nest import Kind
from hlox.xla.machine.description import Machine


class Abreast(list[Task]):
  """Fusions and copies, none of which writes what another uses."""


@dataclasses.dataclass
class _Launch:
  run: list[Task]
  room: int  # For the code of more tasks.


def gather(runs: Sequence[list[Task]], machine: Machine) -> list[list[Task]]:
  """Moves each run of a single task into an earlier one, where it can, making that `Abreast`."""
  tuning = machine.tuning.gpu.launches
  launches: list[_Launch] = []
  for run in runs:
    code = _code(run[0], machine) if len(run) == 1 else None
    if code is None:
      launches.append(_Launch(run, 0))
    elif host := _host(launches[-tuning.look_back :], run[0], code):
      host.run, host.room = Abreast(host.run + run), host.room - code
    else:
      launches.append(_Launch(run, tuning.max_abreast_code - code))
  return [launch.run for launch in launches]


def _code(task: Task, machine: Machine) -> int | None:
  """About how many instructions it adds to a kernel, or None if it needs one to itself."""
  if not isinstance(task, tasks.Fusion | program.Copy):
    return None
  fusion = fusions.as_fusion(task)
  nest = fusions.only_nest(fusion.kernel)
  tuning = machine.tuning.gpu.launches
  if not nest:
    return None
  most = tuning.max_abreast_map if nest.kind is Kind.MAP else tuning.max_abreast_other
  if nest.iterations > most or not fusions.fits_blocks_of(nest, machine, tuning.threads):
    return None
  pointers = tuning.pointer_code * len(fusion.read + fusion.written)
  return schedule.instructions(nest) + pointers + tuning.branch_code


def _host(launches: Sequence[_Launch], task: Task, code: int) -> _Launch | None:
  """The earliest that can take it, so that what needs it can start early too."""
  host = None
  for launch in reversed(launches):
    if not all(_are_independent(task, other) for other in launch.run):
      break
    if launch.room >= code:
      host = launch
  return host


def _are_independent(task: Task, other: Task) -> bool:
  if not isinstance(other, tasks.Fusion | program.Copy):
    return False
  (read, written), (their_read, their_written) = tasks.accesses(task), tasks.accesses(other)
  sides = ((written, (*their_read, *their_written)), (read, their_written))
  return not any(tasks.overlap(x, y) for own, theirs in sides for x in own for y in theirs)


def arguments(group: Sequence[tasks.Fusion]) -> dict[Slice, int]:
  """What the kernel takes, each with its number."""
  pieces = dict.fromkeys(piece for task in group for piece in task.read + task.written)
  return {piece: number for number, piece in enumerate(pieces)}


def write(module: ll.Module, group: Sequence[tasks.Fusion]) -> Function:
  pointers = {piece: Function.argument(number) for piece, number in arguments(group).items()}
  nests = [nest for task in group if (nest := fusions.only_nest(task.kernel))]
  threads = module.machine.tuning.gpu.launches.threads
  grids = [fusions.grid_for(nest, module, threads) for nest in nests]
  function, first = Function(module, sum(grid.blocks for grid in grids), threads), 0
  for task, grid in zip(group, grids, strict=True):
    pairs = zip(task.kernel.operands + task.kernel.results, task.read + task.written, strict=True)
    bindings = {buffer: Binding(pointers[piece], buffer.size) for buffer, piece in pairs}
    block = Expr(function.builder, *function.block) - first
    with control.only_if(function.builder, block.compare("ult", grid.blocks).value):
      grid.run(Thread(function, bindings, (block.value, grid.blocks)))
    first += grid.blocks
  return function
