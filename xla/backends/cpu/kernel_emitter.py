"""Emits a kernel as a `TaskFunction` of xla/kernels/abi.h, whose tasks are runs of rows.

Its closure is an array of pointers: the operands, the results, and the run's context. With a
`layout`, it must be called on one tile of tasks at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
import contextlib
import itertools
import math
from typing import NamedTuple

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import nest_emitter
from hlox.xla.backends.cpu import schedule as schedules
from hlox.xla.backends.cpu import sharing
from hlox.xla.backends.cpu import tiling as tilings
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import product_tiles
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction


class EmittedKernel(NamedTuple):
  """Its `tiles` and `cycles` may be symbolic sizes."""

  symbol: str
  tiles: int
  parallel: bool
  cycles: float
  imports: set[str]
  stage_cycles: list[float]  # Empty if there is one stage.
  layout: abi.TileLayout | None = None  # If several tasks make a tile.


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
  layout = None
  if chunk:
    _TiledEmitter(b, kernel, {}, tilings.Tiling(1, kernel.rows, chunk), None, runs).emit([])
  elif parallel or len(kernel.stages) > 1:
    products = {
      stage.instruction: product_tiles.Cut(stage.instruction, module.machine)
      for stage in kernel.stages
      if isinstance(stage, kernels.LibraryStage)
    }
    cutter = tilings.Cutter(kernel, scheduled, list(products.values()), cycles, module.machine)
    tiling = cutter.tiles()
    code = sum(plan.code for _, plan in scheduled)
    may_split = 3 * code <= 2 * schedules.code_budget(cycles * runs, module.machine)
    cuts = _cuts(kernel, tiling) if may_split and tiling.tiles_per_group > 1 else []
    if parallel and not cuts and cycles <= sharing.INTERRUPTIBLE_CYCLES:
      tiling, layout = cutter.tasks(tiling) or (tiling, None)
    emitter = _TiledEmitter(b, kernel, products, tiling, layout, runs)
    emitter.emit(cuts)
    tiles, imports = tiling.tiles, emitter.imports
  else:
    nest_emitter.emit(Scopes(b, argument_bindings(b, kernel), {}), *scheduled[0])
  b.statement("ret void")
  b.define(symbol, "void", ["ptr %closure", "i64 %begin", "i64 %end"], linkage="hidden")
  stage_cycles = stage_cycles if len(stage_cycles) > 1 else []
  return EmittedKernel(symbol, tiles, parallel, cycles, imports, stage_cycles, layout)


def argument_bindings(b: Builder, kernel: kernels.Kernel) -> dict[ex.Buffer, Binding]:
  arguments = enumerate([*kernel.operands, *kernel.results])
  return {
    buffer: Binding(abi.table_entry(b, "%closure", n), buffer.size) for n, buffer in arguments
  }


def _restricted(kernel: kernels.Kernel, nest: Nest, first: ix.Index, rows: int) -> Nest:
  each = nest.rows // kernel.rows
  return nests.simplify_loops(nest.restrict(first * each, rows * each))


def _cuts(kernel: kernels.Kernel, tiling: tilings.Tiling) -> list[int]:
  """The tiles at which a pad or a concatenate along the rows changes sides."""
  full = tiling.group_rows // tiling.rows
  tile = ix.Var(full)
  first = ix.of(ix.Var(tiling.groups)) * tiling.group_rows + ix.of(tile) * tiling.rows
  with_conditions = [s for s in kernel.stages if isinstance(s, Nest) and s.conditions]
  tiles = [_restricted(kernel, nest, first, tiling.rows) for nest in with_conditions]
  cuts = nests.boundaries([condition for nest in tiles for condition in nest.conditions], tile)
  # A few rows at an edge are dealt with by cutting the outer loop of every tile.
  in_vectors = any({tile, *n.variables[-1:]} <= c.vars for n in tiles for c in n.conditions)
  return cuts if in_vectors or any(1 < cut < full - 1 for cut in cuts) else []


def _buffers(stage: Nest | kernels.LibraryStage) -> set[ex.Buffer]:
  if isinstance(stage, Nest):
    return {node.data for node in (*stage.nodes, *stage.targets) if node.op is ex.LOAD}
  return {*stage.operands, stage.result}


class _Region(NamedTuple):
  """Tasks that have the same code: task number `task` has `rows` rows, from `first`."""

  task: ix.Var
  first: ix.Index
  rows: int
  given: dict[ix.Var, Value]  # The group's number, if `first` needs it.
  tile_sizes: Sequence[int]  # In tasks.


class _TiledEmitter:
  """A product is called once for a tile. The loops between products take it a task at a time."""

  def __init__(
    self,
    b: Builder,
    kernel: kernels.Kernel,
    products: Mapping[Instruction, product_tiles.Cut],
    tiling: tilings.Tiling,
    layout: abi.TileLayout | None,
    runs: float,
  ) -> None:
    self._b, self._kernel, self._tiling, self._runs = b, kernel, tiling, runs
    self._bindings = argument_bindings(b, kernel)
    self._products = products
    self._tile_sizes = layout.sizes if layout else [1]
    by_kind = itertools.groupby(enumerate(kernel.stages, 1), lambda s: isinstance(s[1], Nest))
    self._segments = [(are_nests, dict(stages)) for are_nests, stages in by_kind]
    # The others hold one task's rows at a time.
    self._tile_wide = self._between_segments() if layout else set()
    self._scratch = {
      t: b.alloca(self._task_bytes(t) * (self._tile_sizes[0] if t in self._tile_wide else 1))
      for t in kernel.temporaries
    }
    # Tells the profiler's samples which stage they have met.
    self._stage_slot = abi.stage_slot(b) if len(kernel.stages) > 1 else None
    self.imports = {abi.STAGE_SLOT} if self._stage_slot else set()

  def _between_segments(self) -> set[ex.Buffer]:
    seen, found = set[ex.Buffer](), set[ex.Buffer]()
    for are_nests, stages in self._segments:
      used = {buffer for stage in stages.values() for buffer in _buffers(stage)}
      found |= used & seen if are_nests else used
      seen |= used
    return found

  def _task_bytes(self, temporary: ex.Buffer) -> int:
    return temporary.bytes // self._kernel.rows * self._tiling.rows

  def emit(self, cuts: Sequence[int]) -> None:
    b, begin, end = self._b, Value(et.S64, 1, "%begin"), Value(et.S64, 1, "%end")
    if len(self._tile_sizes) > 1:
      self._in_its_region(begin, b.value(et.S64, 1, f"sub {end}, {begin.ref}"), cuts)
    else:
      with control.counted_loop(b, begin, end) as loop:
        self._in_its_region(loop.counter, ll.constant(et.S64, 1), cuts)
    self._enter_stage(0)

  def _enter_stage(self, number: int) -> None:
    if self._stage_slot:
      abi.store_stage(self._b, self._stage_slot, number)

  def _in_its_region(self, task: Value, count: Value, cuts: Sequence[int]) -> None:
    """Emits the tile of `count` tasks from `task`, once for each region that it may be in."""
    b, tiling, sizes = self._b, self._tiling, self._tile_sizes
    full, rest = divmod(tiling.group_rows, tiling.rows)
    spans = [
      (start, end, tiling.rows, sizes) for start, end in itertools.pairwise([0, *cuts, full])
    ]
    spans += [(full, full + 1, rest, [1])] if rest else []
    if len(spans) == 1:
      var = ix.Var(tiling.tiles)
      self._tile(_Region(var, ix.of(var) * tiling.rows, tiling.rows, {}, sizes), task, count)
      return
    group = ix.Var(tiling.groups)
    given = {group: b.value(et.S64, 1, f"udiv {task}, {tiling.tiles_per_group}")}
    in_group = b.value(et.S64, 1, f"urem {task}, {tiling.tiles_per_group}")
    for start, end, rows, own_sizes in spans:
      counter = b.value(et.S64, 1, f"sub {in_group}, {start}")
      with control.only_if(b, b.value(et.PRED, 1, f"icmp ult {counter}, {end - start}")):
        var = ix.Var(end - start)
        first = ix.of(group) * tiling.group_rows + (ix.of(var) + start) * tiling.rows
        self._tile(_Region(var, first, rows, given, own_sizes), counter, count)

  def _tile(self, region: _Region, task: Value, count: Value) -> None:
    b = self._b
    runs = self._runs * math.prod(var.extent for var in (region.task, *region.given))
    for are_nests, stages in self._segments:
      in_turn = are_nests and len(region.tile_sizes) > 1
      whole = contextlib.nullcontext((task, self._scratch))
      with self._each_task(task, count) if in_turn else whole as (counter, scratch):
        bindings = dict(self._bindings)
        for buffer, pointer in scratch.items():
          each = buffer.size // self._kernel.rows
          bindings[buffer] = Binding(pointer, region.rows * each, region.first * each)
        for number, stage in stages.items():
          self._enter_stage(number)
          scopes = Scopes(b, bindings, {**region.given, region.task: counter})
          if isinstance(stage, Nest):
            nest = _restricted(self._kernel, stage, region.first, region.rows)
            nest_emitter.emit(scopes, nest, schedules.choose(nest, b.machine, runs))
          else:
            self._call_library(scopes, stage, region, count)

  @contextlib.contextmanager
  def _each_task(self, first: Value, count: Value) -> Iterator[tuple[Value, dict[ex.Buffer, str]]]:
    """A loop over a tile's tasks, which gives each one's number and its part of the temporaries."""
    b = self._b
    with control.counted_loop(b, ll.constant(et.S64, 0), count) as loop:
      scratch = dict(self._scratch)
      for buffer in filter(self._tile_wide.__contains__, self._scratch):
        skipped = b.value(et.S64, 1, f"mul {loop.counter}, {self._task_bytes(buffer)}")
        scratch[buffer] = memory.offset(b, scratch[buffer], et.U8, skipped)
      yield b.value(et.S64, 1, f"add {first}, {loop.counter.ref}"), scratch

  def _call_library(
    self, scopes: Scopes, stage: kernels.LibraryStage, region: _Region, count: Value
  ) -> None:
    b, total, cut = self._b, self._kernel.rows, self._products[stage.instruction]
    calls = {size: cut.plan(size * region.rows, total) for size in region.tile_sizes}
    call = calls.pop(1)
    words = abi.settings(b, call.settings)
    for size, other in calls.items():
      is_it = b.value(et.PRED, 1, f"icmp eq {count}, {size}")
      words = b.assign(f"select {is_it}, ptr {abi.settings(b, other.settings)}, ptr {words}")
    self.imports.add(call.symbol)
    extents = [axis.extent for axis in cut.axes]
    position = ix.unflatten(region.first * (math.prod(extents) // total), extents)
    pointers = []
    for place, buffer in enumerate([*stage.operands, stage.result]):
      start = ix.weighted_sum(zip(position, (a.strides[place] for a in cut.axes), strict=True))
      pointers.append(scopes.pointer(buffer, ix.ZERO if buffer in self._scratch else start))
    context = abi.table_entry(b, "%closure", len(self._bindings))
    scratch = b.alloca(call.scratch_bytes) if call.scratch_bytes else "null"
    abi.call_library(b, call, context, abi.pointer_table(b, [*pointers, scratch]), "null", words)
