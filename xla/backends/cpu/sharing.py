"""Decides how many threads some work pays for, and keeps fusion from leaving too few tasks.

tiling.py cuts a kernel into the tasks themselves. docs/threads.md has the whole story.
"""

from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import product_tiles
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import tile_fusion

INTERRUPTIBLE_CYCLES = 100_000_000  # Ctrl-C need not wait for the end of a longer kernel.
_MOST_THREADS = 1024  # As in xla/kernels/threads.cc.


def threads_for_kernel(cycles: float, machine: Machine) -> int:
  return _threads(cycles / machine.tuning.cpu.sharing.thread_cycles)


def threads_for_copy(size: int, machine: Machine) -> int:
  return _threads(size / machine.tuning.cpu.sharing.copied_bytes)


def _threads(worth: float) -> int:
  return int(max(1, min(worth, _MOST_THREADS)))


def should_fuse(machine: Machine, first: grouping.Group, second: grouping.Group, rows: int) -> bool:
  """A `grouping.Accept` for tiles that suit both the caches and the threads."""
  if rows < 2 or not tile_fusion.suits_caches(machine, first, second, rows):
    return False
  tuning = machine.tuning.cpu.sharing
  if rows >= tuning.enough_rows:
    return True
  stages = [unit.members[0] for unit in first.units + second.units]
  if rows >= tuning.enough_whole_rows and not any(map(product_tiles.is_dot, stages)):
    return True
  return sum(_cycles(stage, machine) for stage in stages) <= rows * tuning.light_row_cycles


def _cycles(stage: Instruction, machine: Machine) -> float:
  if dispatch.is_library_call(stage):
    return dispatch.cycles(stage)
  moved = sum(value.shape.bytes for value in (stage, *stage.operands))
  return moved / machine.tuning.cpu.sharing.bytes_per_cycle
