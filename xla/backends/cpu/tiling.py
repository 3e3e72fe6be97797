"""Cuts a kernel's rows into tiles: the unit of work for a thread, and of reuse in the cache.

The cut depends on the kernel alone, never on the number of threads.
"""

from collections.abc import Sequence
import math
from typing import NamedTuple

from hlox.xla.backends.cpu.schedule import Schedule
from hlox.xla.codegen import kernel as kernels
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


def choose(
  kernel: kernels.Kernel,
  scheduled: Sequence[tuple[Nest, Schedule]],
  cycles: float,
  machine: Machine,
) -> Tiling:
  total = kernel.rows
  kept = sum(buffer.bytes for buffer in kernel.temporaries)
  most = max(1, min(total // 2, tile_fusion.max_tile_bytes(machine) * total // max(kept, 1)))
  # The loops of a few values for each row are not worth making the tiles bigger.
  granules = [_granule(nest, plan, total) for nest, plan in scheduled if plan.cycles > cycles / 8]
  granule = min(max(granules, default=1), most)
  wanted = min(max(_wanted_rows(kernel, cycles, machine), granule), most)
  # A tile is a box in every nest if it is made of whole inner loops and lies within an outer one.
  edges = sorted({edge for nest, _ in scheduled for edge in _loop_edges(nest, total)})
  unit = 1
  for edge in edges:
    unit = edge if edge <= wanted and edge % unit == 0 else unit
  group = next((edge for edge in edges if edge > wanted and edge % unit == 0), total)
  if math.lcm(unit, granule) <= min(2 * wanted, most, group):
    unit = math.lcm(unit, granule)
  return Tiling(total // group, group, _tile_rows(group, wanted, unit, most))


def _wanted_rows(kernel: kernels.Kernel, cycles: float, machine: Machine) -> float:
  tiles = machine.tuning.cpu.tiles
  if len(kernel.stages) == 1:
    return kernel.rows * min(
      max(tiles.cycles / cycles, 1 / tiles.most), _LONGEST_TILE_CYCLES / cycles
    )
  inputs = [buffer for buffer in kernel.operands if buffer.size % kernel.rows == 0]
  largest = max(b.bytes for b in (*kernel.temporaries, *kernel.results, *inputs))
  shares = [machine.l1_bytes / tiles.arrays_in_l1 / largest]
  for stage in kernel.stages:
    if isinstance(stage, kernels.LibraryStage):
      shares.append(tiles.library_rows * stage.instruction.shape.dims[-1] / stage.result.size)
  return kernel.rows * max(shares)


def _loop_edges(nest: Nest, rows: int) -> list[int]:
  """How many rows one iteration of each of the nest's loops covers, where that is whole."""
  edges, count = [], 1
  for var in nest.loops:
    count *= var.extent
    if rows % count == 0:
      edges.append(rows // count)
  return edges


def _granule(nest: Nest, schedule: Schedule, rows: int) -> int:
  """How many rows the schedule does at once."""
  count = 1
  for var in nest.loops:
    if var in schedule.together:
      return max(1, -(-rows * schedule.together[var] // (count * var.extent)))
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
