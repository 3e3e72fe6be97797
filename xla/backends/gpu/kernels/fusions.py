"""Writes the kernel for a fusion. It takes the operands, the results, and any scratch memory."""

import math

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.kernels import nests
from hlox.xla.backends.gpu.kernels import rows
from hlox.xla.backends.gpu.kernels import scatters
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels import transposes
from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo.ir import Instruction

_MAX_BLOCKS = 1 << 30  # Beyond this, each thread takes several turns.


def lower(fusion: Instruction) -> Kernel:
  kernel = kernels.from_fusion(fusion)
  if fusion.attrs["calls"].root.attrs.get("unique_indices"):
    assert isinstance(kernel.stages[0], Nest)
    kernel.stages = [scatters.with_unique_indices(kernel.stages[0])]
  return kernel


def only_nest(kernel: Kernel) -> Nest | None:
  first, *others = kernel.stages
  return first if isinstance(first, Nest) and not others else None


def write(module: ll.Module, kernel: Kernel) -> Function:
  nest = only_nest(kernel)
  if nest is None:
    return rows.write(module, kernel)

  def start(blocks: int, threads: int) -> Thread:
    function = Function(module, min(blocks, _MAX_BLOCKS), threads)
    given = enumerate([*kernel.operands, *kernel.results])
    return Thread(function, {b: Binding(function.argument(n), b.size) for n, b in given})

  def grid_of(count: int) -> Team:
    threads = min(-(-count // target.WARP) * target.WARP, target.BLOCK)
    return Team.of_block(start(-(-count // threads), threads)).in_every_block()

  if tiling := transposes.choose(nest):
    thread = start(tiling.blocks, tiling.threads)
    transposes.run(thread, nest, tiling)
    return thread.function
  if nest.kind is Kind.MAP:
    is_large = nest.rows >= schedule.MIN_VECTORISED
    width = schedule.vector_width(nest, nest.loops[-1]) if is_large else 1
    team = grid_of(nest.rows // width)
    nests.run_map(team, nests.Rows.of(nest), width)
  elif nest.kind is Kind.SCATTER:
    team = grid_of(math.prod(var.extent for var in scatters.parallel_variables(nest)))
    scatters.run(team, nest)
  else:
    folding, threads = schedule.for_grid(nest)
    each = threads // folding.threads * (1 if folding.along_steps else folding.width)
    team = Team.of_block(start(-(-nest.rows // each), threads))
    nests.run_folding(team, nests.Rows.of(nest), folding, in_every_block=True)
  return team.thread.function
