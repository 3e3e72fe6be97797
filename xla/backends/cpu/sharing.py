"""Decides how many threads some work pays for, and keeps fusion from leaving too few tasks.

tiling.py cuts a kernel into the tasks themselves. docs/threads.md has the whole story.
"""

from collections.abc import Sequence

from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import product_tiles
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import tile_fusion

INTERRUPTIBLE_CYCLES = 100_000_000  # Ctrl-C need not wait for the end of a longer kernel.
_MOST_THREADS = 1024  # As in xla/kernels/threads.cc.


def threads_for_kernel(cycles: float, machine: Machine) -> int:
  if sizes.is_symbolic(cycles):
    is_worth_it = sizes.minimum(cycles // machine.tuning.cpu.tiles.parallel_cycles, 1)
    return _threads(is_worth_it * (cycles // machine.tuning.cpu.sharing.thread_cycles))
  return _threads(cycles / machine.tuning.cpu.sharing.thread_cycles)


def threads_for_copy(size: int, machine: Machine) -> int:
  tuning = machine.tuning.cpu.sharing
  is_worth_it = sizes.minimum(size // tuning.shared_copy_bytes, 1)
  return _threads(is_worth_it * (size // tuning.copied_bytes))


def _threads(worth: float) -> int:
  if sizes.is_symbolic(worth):
    return sizes.maximum(sizes.minimum(worth, _MOST_THREADS), 1)
  return int(max(1, min(worth, _MOST_THREADS)))


def may_overlap(op: Instruction, machine: Machine) -> bool:
  """Whether it is a small loop, which is worth planning to run beside its neighbours."""
  if op.opcode != "fusion" or (fusion := Fusion.of(op)).kind != loop_fusion.KIND:
    return False
  if symbolic.has_sizes(op):
    return False
  tuning = machine.tuning.cpu.sharing
  is_small = tuning.min_overlapped_bytes <= _bytes_moved(op) <= tuning.overlapped_bytes
  return is_small and not roles.updates_in_place(fusion.calls.root)


def threads_side_by_side(cycles: Sequence[float], machine: Machine) -> int:
  """For independent kernels that each run on one thread."""
  total = sum(cycles)
  pays = total - max(cycles) >= machine.tuning.cpu.sharing.overlapped_cycles
  return threads_for_kernel(total, machine) if pays else 1


def should_fuse(machine: Machine, first: grouping.Group, second: grouping.Group, rows: int) -> bool:
  """A `grouping.Accept` for tiles that suit both the caches and the threads."""
  if rows < 2 or not tile_fusion.suits_caches(machine, first, second, rows):
    return False
  tuning = machine.tuning.cpu.sharing
  if rows >= tuning.enough_rows:
    return True
  stages = [unit.members[0] for unit in first.units + second.units]
  if any(_is_read_once_in_long_rows(stage, rows, machine) for stage in stages):
    return False
  are_dots = [product_tiles.is_dot(stage) for stage in stages if dispatch.is_product(stage)]
  if rows >= tuning.enough_whole_rows and not any(are_dots):
    return True
  # Apart, each stage of a network of convolutions would cut the images in its own way.
  allowances = 1 if all(are_dots) else len(stages)
  cycles = sum(_cycles(stage, machine) for stage in stages)
  return cycles <= allowances * rows * tuning.light_row_cycles


def _is_read_once_in_long_rows(stage: Instruction, rows: int, machine: Machine) -> bool:
  """As in attention for one token: memory sets the pace, and the library can cut each row up."""
  if not product_tiles.is_dot(stage) or not Dot.of(dispatch.product_of(stage)).lhs_batch_dims:
    return False
  if symbolic.has_sizes(stage):
    return False
  tuning = machine.tuning.cpu.sharing
  *others, largest = sorted(value.shape.bytes for value in (stage, *stage.operands[:2]))
  is_long = rows < tuning.enough_whole_rows and largest >= rows * tuning.streamed_row_bytes
  return is_long and largest >= tuning.streamed_ratio * sum(others)


def _cycles(stage: Instruction, machine: Machine) -> float:
  if dispatch.is_library_call(stage):
    return dispatch.cycles(stage, machine)
  return _bytes_moved(stage) / machine.tuning.cpu.sharing.bytes_per_cycle


def _bytes_moved(op: Instruction) -> int:
  return sum([value.shape.bytes for value in (op, *op.operands)])
