"""Decides which dots go to the library, and which become reductions that fuse."""

import functools

from hlox.xla.backends.gpu.library import dispatch
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.simplify import dead_code


def assign(computation: Computation, machine: Machine) -> Computation:
  computation = dead_code.apply(
    computation, functools.partial(_generated, machine, only_if_better=True)
  )
  computation = dispatch.prepare(computation)
  return dead_code.apply(computation, functools.partial(_generated, machine, only_if_better=False))


def _generated(machine: Machine, op: Instruction, *, only_if_better: bool) -> Instruction | None:
  if op.opcode != "dot" or not op.shape.size:
    return None
  wanted = _is_better_generated(op, machine) if only_if_better else not dispatch.is_library_call(op)
  return dots.as_reduction(op) if wanted else None


def _is_better_generated(dot: Instruction, machine: Machine) -> bool:
  tuning = machine.tuning.gpu.ops
  batch, rows, depth, columns = dots.sizes(dot)
  each = rows * depth * columns
  is_bound_by_memory = 1 in (rows, columns) or depth <= tuning.short_depth
  return is_bound_by_memory or each <= tuning.small_matrices or batch * each <= tuning.small_product
