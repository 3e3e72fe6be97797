"""Decides which dots go to the library, and which become reductions that fuse."""

import functools

from hlox.xla.backends.gpu.library import dispatch
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.simplify import dead_code

# In multiply-adds.
_SMALL = 1 << 16  # This takes less time than a launch, and may be part of a loop's one kernel.
_SMALL_MATRICES = 16**3  # The library's tiles would be mostly empty.
_SHORT_DEPTH = 4


def assign(computation: Computation) -> Computation:
  computation = dead_code.apply(computation, functools.partial(_generated, only_if_better=True))
  computation = dispatch.prepare(computation)
  return dead_code.apply(computation, functools.partial(_generated, only_if_better=False))


def _generated(op: Instruction, *, only_if_better: bool) -> Instruction | None:
  if op.opcode != "dot" or not op.shape.size:
    return None
  wanted = _is_better_generated(op) if only_if_better else not dispatch.is_library_call(op)
  return dots.as_reduction(op) if wanted else None


def _is_better_generated(dot: Instruction) -> bool:
  batch, rows, depth, columns = dots.sizes(dot)
  each = rows * depth * columns
  is_bound_by_memory = 1 in (rows, columns) or depth <= _SHORT_DEPTH
  return is_bound_by_memory or each <= _SMALL_MATRICES or batch * each <= _SMALL
