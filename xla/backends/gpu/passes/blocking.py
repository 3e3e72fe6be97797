"""Sizes work for blocks of threads: splits what is too long for one, and fuses what shares rows."""

from collections.abc import Callable
import functools
import math

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import combiner
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import reduction_trees
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import scan_blocks
from hlox.xla.passes.fusion import tile_fusion


def split_reductions(computation: Computation, machine: Machine) -> Computation:
  """With few results, a first kernel reduces parts of each, and a second their totals."""
  return reduction_trees.split_reductions(computation, functools.partial(_part_length, machine))


def _part_length(machine: Machine, op: Instruction, start: int, end: int) -> int | None:
  tuning = machine.tuning.gpu.rows
  enough_blocks = machine.tuning.gpu.kernels.busy_blocks * machine.multiprocessors
  dims, axes = op.operands[0].shape.dims, op.attrs["dimensions"]
  last = max(axis for axis in axes if dims[axis] > 1 or axis == min(axes))
  columns = min(math.prod(dims[last + 1 :]), target.WARP)
  size, steps, length = math.prod(dims), roles.reduction_steps(op), math.prod(dims[start:end])
  later_steps = math.prod(dims[axis] for axis in axes if axis >= end)
  if size // (steps * columns) >= enough_blocks or steps * columns <= 4 * tuning.block_elements:
    return None
  each = max(tuning.block_elements, size // (8 * enough_blocks))
  wanted = max(each // (columns * later_steps), 1)
  return wanted if length >= 2 * wanted and wanted * later_steps >= 16 else None


def split_scans(computation: Computation, machine: Machine) -> Computation:
  return scan_blocks.split_scans(computation, functools.partial(_scan_block, machine))


def _scan_block(machine: Machine, rows: int, length: int, inner: int) -> int | None:
  """Few threads share a column, so a few long columns would leave most of the card idle."""
  tuning = machine.tuning.gpu
  wanted = max(rows * length * inner // tuning.kernels.busy_threads, tuning.rows.min_scan_block)
  is_few = rows * inner * tuning.rows.max_imbalance < tuning.kernels.busy_threads
  is_large = rows * length * inner >= tuning.traffic.min_elements
  if inner > 1 and is_few and is_large and length >= 8 * wanted:
    return wanted
  return scan_blocks.block_for_accuracy(rows, length, inner)


def fuse_rows(computation: Computation, machine: Machine) -> Computation:
  accept = functools.partial(_accept, machine, columns_of=functools.cache(_columns))
  return tile_fusion.fuse_tiles(computation, lambda _: (), accept, machine)


def _accept(
  machine: Machine,
  first: grouping.Group,
  second: grouping.Group,
  rows: int,
  columns_of: Callable[[Instruction], int],
) -> bool:
  """One team does a whole row, which pays if a reduction or a scan has it do that anyway."""
  tuning = machine.tuning.gpu.rows
  stages = [unit.members[0] for unit in first.units + second.units]
  folds = [stage for stage in stages if roles.role(_root(stage)) is roles.Role.LOOP]
  if rows < 2 or len(stages) > tuning.max_stages or not folds:
    return False
  sides = [_most_iterations(group) for group in (first, second)]
  iterations = max(sides)
  larger = first if sides[0] == iterations else second
  lengthens_rows = rows < larger.rows and iterations > rows * tuning.block_elements
  if lengthens_rows and min(sides) * tuning.max_imbalance < iterations:
    return False  # For the sake of a few totals, long rows would go through memory.
  longest = tuning.max_row if rows >= machine.multiprocessors // 2 else 2 * tuning.block_elements
  return tuning.min_elements <= iterations <= rows * longest and all(
    _suits_teams(_root(fold), rows, columns_of(fold), tuning.max_results) for fold in folds
  )


def _most_iterations(group: grouping.Group) -> int:
  return max(_iterations(_root(unit.members[0])) for unit in group.units)


def _root(fusion: Instruction) -> Instruction:
  return Fusion.of(fusion).calls.root


def _columns(fusion: Instruction) -> int:
  """How many results of a reduction or a scan have their inputs side by side in memory."""
  (nest,) = kernels.from_fusion(fusion).stages
  assert isinstance(nest, Nest)
  return nest.loops[-1].extent if nest.loops and not schedule.reads_along_steps(nest) else 1


def _suits_teams(root: Instruction, rows: int, columns: int, max_results: int) -> bool:
  """A team must not read across memory, nor have most of its threads idle."""
  if root.opcode != "reduce":
    return roles.scan_axis(root) is not None and not 1 < columns < target.WARP
  reorders = combiner.Combiner(root.attrs["to_apply"]).reorders
  return reorders and columns <= _results(root) // rows <= max_results


def _results(root: Instruction) -> int:
  return root.shape.leaves()[0].size


def _iterations(root: Instruction) -> int:
  is_reduction = root.opcode == "reduce" and roles.role(root) is roles.Role.LOOP
  return _results(root) * (roles.reduction_steps(root) if is_reduction else 1)
