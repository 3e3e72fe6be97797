"""Sizes work for blocks of threads: splits what is too long for one, and fuses what shares rows."""

import math

from hlox.xla.backends.gpu import target
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.fusion import combiner
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import reduction_trees
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import tile_fusion

_BLOCK_ELEMENTS = 8192  # One block reduces about so many in the time of a launch.
_ENOUGH_BLOCKS = 4 * target.PROCESSORS
_MAX_STAGES = 12
_MAX_RESULTS = 4  # Of a reduction, in one row.
_MIN_ELEMENTS = 4096  # Smaller steps share a kernel anyway, with their neighbours too.
_MAX_ROW = 1 << 18  # The rows that are under way must fit the cache.


def split_reductions(computation: Computation) -> Computation:
  """With few results, a first kernel reduces parts of each, and a second their totals."""
  return reduction_trees.split_reductions(computation, _part_length)


def _columns(reduce: Instruction) -> int:
  """How many of its results have their inputs side by side."""
  dims, axes = reduce.operands[0].shape.dims, reduce.attrs["dimensions"]
  last = max(axis for axis in axes if dims[axis] > 1 or axis == min(axes))
  return math.prod(dims[last + 1 :])


def _part_length(op: Instruction, start: int, end: int) -> int | None:
  dims, axes = op.operands[0].shape.dims, op.attrs["dimensions"]
  columns = min(_columns(op), target.WARP)
  size, steps, length = math.prod(dims), roles.reduction_steps(op), math.prod(dims[start:end])
  later_steps = math.prod(dims[axis] for axis in axes if axis >= end)
  if size // (steps * columns) >= _ENOUGH_BLOCKS or steps * columns <= 4 * _BLOCK_ELEMENTS:
    return None
  each = max(_BLOCK_ELEMENTS, size // (8 * _ENOUGH_BLOCKS))
  wanted = max(each // (columns * later_steps), 1)
  return wanted if length >= 2 * wanted and wanted * later_steps >= 16 else None


def fuse_rows(computation: Computation) -> Computation:
  return tile_fusion.fuse_tiles(computation, lambda _: 0, _accept)


def _accept(first: grouping.Group, second: grouping.Group, rows: int) -> bool:
  """One team does a whole row, which pays if a reduction or a scan has it do that anyway."""
  roots = [unit.members[0].attrs["calls"].root for unit in first.units + second.units]
  folds = [root for root in roots if roles.role(root) is roles.Role.LOOP]
  if rows < 2 or len(roots) > _MAX_STAGES or not folds:
    return False
  iterations = max(map(_iterations, roots))
  longest = _MAX_ROW if rows >= target.PROCESSORS // 2 else 2 * _BLOCK_ELEMENTS
  return (
    iterations >= _MIN_ELEMENTS
    and iterations <= rows * longest
    and all(_suits_teams(root, rows) for root in folds)
  )


def _suits_teams(root: Instruction, rows: int) -> bool:
  """Each must have few results, and all of any columns, or it would read across memory."""
  if root.opcode != "reduce":
    return roles.scan_axis(root) is not None
  reorders = combiner.Combiner(root.attrs["to_apply"]).reorders
  return reorders and _columns(root) <= _results(root) // rows <= _MAX_RESULTS


def _results(root: Instruction) -> int:
  return root.shape.leaves()[0].size


def _iterations(root: Instruction) -> int:
  is_reduction = root.opcode == "reduce" and roles.role(root) is roles.Role.LOOP
  return _results(root) * (roles.reduction_steps(root) if is_reduction else 1)
