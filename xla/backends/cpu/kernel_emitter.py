"""Emits a kernel as a `TaskFunction` of xla/kernels/abi.h, whose tasks are tiles.

Its closure is an array of pointers: the operands, the results, and the run's context.
"""

import itertools
import math
from typing import NamedTuple

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import nest_emitter
from hlox.xla.backends.cpu import schedule as schedules
from hlox.xla.backends.cpu import tiling as tilings
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et


class EmittedKernel(NamedTuple):
  symbol: str
  tiles: int
  parallel: bool
  cycles: float
  imports: set[str]
  stage_cycles: list[float]  # Empty if there is one stage.


def emit(
  module: ll.Module, symbol: str, kernel: kernels.Kernel, runs: float, chunk: int = 0
) -> EmittedKernel:
  """Adds the function to the module.

  `runs` says how often it will be called. An epilogue's tasks must have `chunk` rows each.
  """
  own_nests = [stage for stage in kernel.stages if isinstance(stage, Nest)]
  scheduled = [(nest, schedules.choose(nest, module.machine, runs)) for nest in own_nests]
  plans = (plan for _, plan in scheduled)
  stage_cycles = [
    next(plans).cycles
    if isinstance(stage, Nest)
    else dispatch.cycles(stage.instruction, module.machine)
    for stage in kernel.stages
  ]
  cycles = sum(stage_cycles)
  parallel = cycles >= module.machine.tuning.cpu.tiles.parallel_cycles and kernel.rows > 1
  b, tiles, imports = Builder(module), 1, set[str]()
  if parallel or len(kernel.stages) > 1 or chunk:
    if chunk:
      tiling = tilings.Tiling(1, kernel.rows, chunk)
    else:
      tiling = tilings.choose(kernel, scheduled, cycles, module.machine)
    code = sum(plan.code for _, plan in scheduled)
    emitter = _TiledEmitter(b, kernel, tiling, runs)
    emitter.emit(may_split=3 * code <= 2 * schedules.code_budget(cycles * runs, module.machine))
    tiles, imports = tiling.tiles, emitter.imports
  else:
    nest_emitter.emit(Scopes(b, argument_bindings(b, kernel), {}), *scheduled[0])
  b.statement("ret void")
  b.define(symbol, "void", ["ptr %closure", "i64 %begin", "i64 %end"], linkage="hidden")
  return EmittedKernel(
    symbol, tiles, parallel, cycles, imports, stage_cycles if len(stage_cycles) > 1 else []
  )


def argument_bindings(b: Builder, kernel: kernels.Kernel) -> dict[ex.Buffer, Binding]:
  arguments = enumerate([*kernel.operands, *kernel.results])
  return {
    buffer: Binding(abi.table_entry(b, "%closure", n), buffer.size) for n, buffer in arguments
  }


class _TiledEmitter:
  def __init__(
    self, b: Builder, kernel: kernels.Kernel, tiling: tilings.Tiling, runs: float
  ) -> None:
    self._b, self._kernel, self._tiling, self._runs = b, kernel, tiling, runs
    self._bindings = argument_bindings(b, kernel)
    self._scratch = {t: b.alloca(t.bytes // kernel.rows * tiling.rows) for t in kernel.temporaries}
    self._group = ix.Var(tiling.groups)
    # Tells the profiler's samples which stage they have met.
    self._stage_slot = abi.stage_slot(b) if len(kernel.stages) > 1 else None
    self.imports = {abi.STAGE_SLOT} if self._stage_slot else set()

  def emit(self, *, may_split: bool) -> None:
    self._tiles(may_split)
    self._enter_stage(0)

  def _enter_stage(self, number: int) -> None:
    if self._stage_slot:
      abi.store_stage(self._b, self._stage_slot, number)

  def _tiles(self, may_split: bool) -> None:
    b, tiling = self._b, self._tiling
    full, rest = divmod(tiling.group_rows, tiling.rows)
    cuts = self._cuts(full) if may_split and tiling.tiles_per_group > 1 else []
    regions = [(start, end, tiling.rows) for start, end in itertools.pairwise([0, *cuts, full])]
    regions += [(full, full + 1, rest)] if rest else []
    with control.counted_loop(b, Value(et.S64, 1, "%begin"), Value(et.S64, 1, "%end")) as loop:
      if len(regions) == 1:
        self._tile(ix.Var(tiling.tiles), loop.counter, ix.ZERO, {}, tiling.rows)
        return
      group = b.value(et.S64, 1, f"udiv {loop.counter}, {tiling.tiles_per_group}")
      tile = b.value(et.S64, 1, f"urem {loop.counter}, {tiling.tiles_per_group}")
      for start, end, rows in regions:
        counter = b.value(et.S64, 1, f"sub {tile}, {start}")
        with control.only_if(b, b.value(et.PRED, 1, f"icmp ult {counter}, {end - start}")):
          first = ix.of(self._group) * tiling.group_rows + start * tiling.rows
          self._tile(ix.Var(end - start), counter, first, {self._group: group}, rows)

  def _cuts(self, full: int) -> list[int]:
    """The tiles at which a pad or a concatenate along the rows changes sides."""
    tile = ix.Var(full)
    first = ix.of(self._group) * self._tiling.group_rows + ix.of(tile) * self._tiling.rows
    with_conditions = [s for s in self._kernel.stages if isinstance(s, Nest) and s.conditions]
    tiles = [self._restricted(nest, first, self._tiling.rows) for nest in with_conditions]
    cuts = nests.boundaries([condition for nest in tiles for condition in nest.conditions], tile)
    # A few rows at an edge are dealt with by cutting the outer loop of every tile.
    in_vectors = any({tile, *n.variables[-1:]} <= c.vars for n in tiles for c in n.conditions)
    return cuts if in_vectors or any(1 < cut < full - 1 for cut in cuts) else []

  def _restricted(self, nest: Nest, first: ix.Index, rows: int) -> Nest:
    each = nest.rows // self._kernel.rows
    return nests.simplify_loops(nest.restrict(first * each, rows * each))

  def _tile(
    self, tile: ix.Var, counter: Value, base: ix.Index, given: dict[ix.Var, Value], rows: int
  ) -> None:
    first = base + ix.of(tile) * self._tiling.rows
    bindings = dict(self._bindings)
    for buffer, pointer in self._scratch.items():
      each = buffer.size // self._kernel.rows
      bindings[buffer] = Binding(pointer, rows * each, first * each)
    runs = self._runs * math.prod(var.extent for var in (tile, *given))
    for number, stage in enumerate(self._kernel.stages, 1):
      self._enter_stage(number)
      scopes = Scopes(self._b, bindings, {**given, tile: counter})
      if isinstance(stage, Nest):
        nest = self._restricted(stage, first, rows)
        nest_emitter.emit(scopes, nest, schedules.choose(nest, self._b.machine, runs))
      else:
        self._call_library(scopes, stage, first, rows)

  def _call_library(
    self, scopes: Scopes, stage: kernels.LibraryStage, first: ix.Index, rows: int
  ) -> None:
    total = self._kernel.rows
    call, tiled = dispatch.plan_tile(stage.instruction, rows, total, self._b.machine)
    self.imports.add(call.symbol)
    pointers = []
    for buffer, moves in zip([*stage.operands, stage.result], [*tiled, True], strict=True):
      start = first * (buffer.size // total) if moves else ix.ZERO
      pointers.append(scopes.pointer(buffer, start - scopes.bindings[buffer].origin))
    context = abi.table_entry(self._b, "%closure", len(self._bindings))
    scratch = self._b.alloca(call.scratch_bytes) if call.scratch_bytes else "null"
    table = abi.pointer_table(self._b, [*pointers, scratch])
    abi.call_library(self._b, call, context, table, "null")
