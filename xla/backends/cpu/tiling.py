"""Cuts a kernel's rows into tiles, for the caches, and those into tasks, for the threads.

Both cuts depend on the kernel alone, never on the number of threads.
"""

from collections.abc import Sequence
import itertools
import math
import operator
from typing import NamedTuple

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu.library import product_tiles
from hlox.xla.backends.cpu.schedule import Schedule
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import tile_fusion

_LONGEST_TILE_CYCLES = 30_000_000  # Ctrl-C is noticed between tiles.


class Tiling(NamedTuple):
  """The rows come in `groups` runs of `group_rows`, each cut into tiles of `rows` and a rest."""

  groups: int
  group_rows: int
  rows: int

  @property
  def tiles_per_group(self) -> int:
    return -(-self.group_rows // self.rows)

  @property
  def tiles(self) -> int:
    return self.groups * self.tiles_per_group


class Cutter:
  """Chooses the tiles and the tasks of one kernel."""

  def __init__(
    self,
    kernel: kernels.Kernel,
    scheduled: Sequence[tuple[Nest, Schedule]],
    products: Sequence[product_tiles.Cut],
    cycles: float,
    machine: Machine,
  ) -> None:
    self._kernel = kernel
    self._products = products
    self._cycles = cycles
    self._machine = machine
    total = kernel.rows
    kept = sum(buffer.bytes for buffer in kernel.temporaries)
    fitting = tile_fusion.max_tile_bytes(machine) * total // max(kept, 1)
    self._most = max(1, min(total // 2, fitting))
    largest = total // machine.tuning.cpu.sharing.enough_rows if kept else total
    self._granules = [(_granule(*pair, total, largest), pair[1].cycles) for pair in scheduled]
    # The loops of a few values for each row are not worth making the tiles bigger.
    heavy = [granule for granule, own in self._granules if own > cycles / 8]
    self._granule = min(max(heavy, default=1), self._most)
    self._product_edges = _edges([[axis.extent for axis in cut.axes] for cut in products], total)
    loops = [[var.extent for var in nest.loops] for nest, _ in scheduled]
    self._edges = sorted(_edges(loops, total) | self._product_edges)

  def tiles(self) -> Tiling:
    return self._cut(_wanted_rows(self._kernel, self._cycles, self._machine))

  def tasks(self, tiles: Tiling) -> tuple[Tiling, abi.TileLayout] | None:
    """A finer cut, and how its tasks make up tiles. None if each tile should be one task.

    Only a product makes a tile larger than a task need be, since each call reads all of a matrix.
    """
    if not self._products or not all(cut.has_any_size for cut in self._products):
      return None
    total, tuning = self._kernel.rows, self._machine.tuning.cpu
    product_row = _product_row(self._kernel)
    largest = min(max(tiles.rows, tuning.sharing.tile_rows * product_row), self._most)
    wanted = max(
      tuning.sharing.task_rows * product_row,
      total / tuning.sharing.enough_tasks,
      total * tuning.sharing.task_cycles / self._cycles,
    )
    while self._idle_cycles(wanted) > tuning.sharing.idle_lanes_share * self._cycles:
      wanted *= 2
    while 2 * wanted <= largest:
      tasks = self._cut(wanted)
      rest = tasks.group_rows % tasks.rows
      run = tasks.group_rows if rest else self._product_group(total, tasks.rows)
      whole = run // tasks.rows
      together = _tile_rows(whole, largest / tasks.rows, 1, self._most // tasks.rows)
      # A short task ends a tile, and needs code of its own.
      if together > 1 and (not rest or tasks.group_rows >= tiles.group_rows):
        return tasks, abi.TileLayout(total // run, whole, int(rest > 0), together)
      wanted *= 2
    return None

  def _idle_cycles(self, rows: float) -> float:
    """What is lost by loops that would do more rows at once than a task has."""
    return sum(cycles * max(granule / rows - 1, 0) for granule, cycles in self._granules)

  def _cut(self, rows: float) -> Tiling:
    total, most = self._kernel.rows, self._most
    wanted = min(max(rows, self._granule), most)
    # A tile is a box in every nest if it is made of whole inner loops and lies within an outer one.
    unit = 1
    for edge in self._edges:
      unit = edge if edge <= wanted and edge % unit == 0 else unit
    group = next((edge for edge in self._edges if edge > wanted and edge % unit == 0), total)
    # In a product it has to be one.
    unit = unit if self._product_group(group, unit) % unit == 0 else 1
    group = self._product_group(group, unit)
    if math.lcm(unit, self._granule) <= min(2 * wanted, most, group):
      unit = math.lcm(unit, self._granule)
    return Tiling(total // group, group, _tile_rows(group, wanted, unit, most))

  def _product_group(self, group: int, unit: int) -> int:
    """The longest part of a group within which multiples of `unit` rows are boxes in products."""
    return math.gcd(group, *(edge for edge in self._product_edges if unit % edge))


def _wanted_rows(kernel: kernels.Kernel, cycles: float, machine: Machine) -> float:
  tiles = machine.tuning.cpu.tiles
  if len(kernel.stages) == 1:
    return kernel.rows * min(
      max(tiles.cycles / cycles, 1 / tiles.most), _LONGEST_TILE_CYCLES / cycles
    )
  inputs = [buffer for buffer in kernel.operands if buffer.size % kernel.rows == 0]
  largest = max(b.bytes for b in (*kernel.temporaries, *kernel.results, *inputs))
  fitting = kernel.rows * machine.l1_bytes / tiles.arrays_in_l1 / largest
  return max(fitting, tiles.library_rows * _product_row(kernel))


def _product_row(kernel: kernels.Kernel) -> float:
  """How many of the kernel's rows make one row of each product."""
  stages = [stage for stage in kernel.stages if isinstance(stage, kernels.LibraryStage)]
  return max(
    (kernel.rows * s.instruction.shape.dims[-1] / s.result.size for s in stages), default=0
  )


def _edges(nests: Sequence[Sequence[int]], rows: int) -> set[int]:
  """How many rows one iteration of each loop covers, where that is whole."""
  counts = (count for extents in nests for count in itertools.accumulate(extents, operator.mul))
  return {rows // count for count in counts if rows % count == 0}


def _granule(nest: Nest, schedule: Schedule, rows: int, largest: int) -> int:
  """How many rows the schedule does at once. A reduction's register tile isn't worth `largest`."""
  count = 1
  for var in nest.loops:
    if var in schedule.together:
      granule = max(1, -(-rows * schedule.together[var] // (count * var.extent)))
      is_optional = nest.kind is Kind.REDUCE and var is not schedule.vector
      if not is_optional or granule <= max(largest, schedule.together[var]):
        return granule
    count *= var.extent
  return 1


def _tile_rows(group: int, wanted: float, unit: int, most: int) -> int:
  """A multiple of `unit` near `wanted`. One that divides the group saves compiling for a rest."""
  near = max(1, round(wanted / unit))
  if group % unit == 0:
    candidates = range(-(-near // 2), max(1, min(2 * near, most // unit)) + 1)
    dividing = [n for n in candidates[:4096] if group // unit % n == 0]
    if dividing:
      return unit * min(dividing, key=lambda n: abs(math.log(n / near)))
  return min(unit * max(1, min(near, most // unit)), group)
