"""Drops optimisation barriers once they have done their work, so that they cost no copy.

No pass looks through a barrier, and fusion puts what it takes and what uses it in separate loops.
"""

from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import shared_products


def round_before_barriers(computation: Computation) -> Computation:
  """Runs before fusion. A small array stays in registers, where LLVM could fuse a multiply-add."""
  return rewrite.rewrite(computation, _rounded) if _has_barrier(computation) else computation


def remove_barriers(computation: Computation) -> Computation:
  """Runs after fusion."""
  return rewrite.rewrite(computation, _removed) if _has_barrier(computation) else computation


def _has_barrier(computation: Computation) -> bool:
  return any(instruction.opcode == "opt-barrier" for instruction in computation.instructions)


def _rounded(instruction: Instruction) -> Instruction | None:
  if instruction.opcode != "opt-barrier" or not roles.is_small(instruction.shape):
    return None
  (x,) = instruction.operands
  is_computed_here = x.opcode == "dot" or roles.role(x) is not roles.Role.OTHER
  rounded = shared_products.rounded(x) if is_computed_here else None
  return rounded and instruction.clone([rounded])


def _removed(instruction: Instruction) -> Instruction | None:
  return instruction.operands[0] if instruction.opcode == "opt-barrier" else None
