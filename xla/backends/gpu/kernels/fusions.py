"""Writes the kernel for a fusion. It takes the operands, the results, and any scratch memory."""

from collections.abc import Callable
import functools
import math
from typing import NamedTuple

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import nests
from hlox.xla.backends.gpu.kernels import rows
from hlox.xla.backends.gpu.kernels import scatters
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels import transposes
from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.machine.description import Machine

_MAX_BLOCKS = 1 << 30  # Beyond this, each thread takes several turns.


class Grid(NamedTuple):
  """The blocks that a nest takes, and what writes the code of their threads."""

  blocks: int
  threads: int
  run: Callable[[Thread], None]


def lower(fusion: Instruction) -> Kernel:
  kernel = kernels.from_fusion(fusion)
  if (root := Fusion.of(fusion).calls.root).opcode == "scatter" and Scatter.of(root).unique_indices:
    assert isinstance(kernel.stages[0], Nest)
    kernel.stages = [scatters.with_unique_indices(kernel.stages[0])]
  return kernel


def only_nest(kernel: Kernel) -> Nest | None:
  first, *others = kernel.stages
  return first if isinstance(first, Nest) and not others else None


def as_fusion(task: tasks.Fusion | program.Copy) -> tasks.Fusion:
  if isinstance(task, tasks.Fusion):
    return task
  nest = copying(task.source.size)
  kernel = Kernel([nest.values[0].data], [nest.targets[0].data], [nest], nest.rows)
  return tasks.Fusion(task.name, kernel, (task.source,), (task.target,))


def copying(size: int) -> Nest:
  """A nest that copies so many bytes."""
  unit = et.integer(8 * math.gcd(size, 8), signed=False)
  graph, var = ex.Graph(), ix.Var(size // unit.bytes)
  new, old = (graph.load(ex.Buffer(unit, var.extent), ix.of(var)) for _ in range(2))
  return Nest(graph, Kind.MAP, (var,), (new,), (old,))


def write(module: ll.Module, kernel: Kernel) -> Function:
  nest = only_nest(kernel)
  if nest is None:
    return rows.write(module, kernel)
  grid = grid_for(nest, module)
  function = Function(module, min(grid.blocks, _MAX_BLOCKS), grid.threads)
  given = enumerate([*kernel.operands, *kernel.results])
  grid.run(Thread(function, {b: Binding(function.argument(n), b.size) for n, b in given}))
  return function


def fits_blocks_of(nest: Nest, machine: Machine, threads: int) -> bool:
  """Whether `grid_for` can be asked for blocks of that size."""
  if nest.kind in (Kind.MAP, Kind.SCATTER):
    return not transposes.choose(nest, machine)
  totals = schedule.for_grid(nest, machine)[0].width * sum(
    value.type.bytes for value in nest.values
  )
  return threads * totals <= machine.shared_array_bytes


def grid_for(nest: Nest, module: ll.Module, threads: int | None = None) -> Grid:
  machine = module.machine
  tuning = machine.tuning.gpu.kernels

  def dealing(count: int, run: Callable[[Team], None]) -> Grid:
    size = threads or min(-(-count // target.WARP) * target.WARP, tuning.block)
    return Grid(-(-count // size), size, lambda thread: run(Team.of_block(thread).in_every_block()))

  everything = nests.Rows.of(nest)
  if tiling := transposes.choose(nest, machine):
    return Grid(tiling.blocks, tiling.threads, lambda thread: transposes.run(thread, nest, tiling))
  if nest.kind is Kind.MAP:
    is_large = nest.rows >= tuning.min_vectorised
    width = schedule.vector_width(nest, nest.loops[-1], machine) if is_large else 1
    # Stores pass no cache on their way, so single elements must go to neighbouring threads.
    joined = width if nests.stores_vectors(everything, width) else 1
    run = functools.partial(nests.run_map, rows=everything, width=joined, unroll=width // joined)
    return dealing(nest.rows // width, run)
  if nest.kind is Kind.SCATTER:
    if (length := scatters.run_length(nest, machine)) > 1:
      return dealing(nest.iterations // length, lambda t: scatters.combine_runs(t, nest, length))
    if (width := scatters.vector_width(nest, module)) > 1:
      return dealing(nest.iterations // width, lambda team: scatters.add_vectors(team, nest, width))
    count = math.prod(var.extent for var in scatters.parallel_variables(nest))
    return dealing(count, lambda team: scatters.run(team, nest))
  folding, best = schedule.for_grid(nest, machine)
  size = threads or best
  folding = folding._replace(threads=min(folding.threads, size))
  each = size // folding.threads * (1 if folding.along_steps else folding.width)

  def fold(thread: Thread) -> None:
    nests.run_folding(Team.of_block(thread), everything, folding, in_every_block=True)

  return Grid(-(-nest.rows // each), size, fold)
