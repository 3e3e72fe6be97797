"""Keeps a product that several ops use from being fused into a multiply-add with one of them.

Fusion may compute such a product again in each loop that needs it. If one loop rounded it and
another didn't, `x * s - max(x * s)` could be huge where it should be zero, and softmax give NaN.
"""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine import op_costs
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles

_OWN_PRECISION = {
  et.F32: {"exponent_bits": 8, "mantissa_bits": 23},
  et.F64: {"exponent_bits": 11, "mantissa_bits": 52},
}
# What the code generator sees through when it looks for a product to fuse.
_TRANSPARENT = roles.VIEWS | {"negate"}


def round_shared_products(computation: ir.Computation) -> ir.Computation:
  users = computation.users()
  shared: set[Instruction] = set()
  for instruction in reversed(computation.instructions):
    own = set(users[instruction])
    if len(own) > 1 or any(user in shared and user.opcode in _TRANSPARENT for user in own):
      shared.add(instruction)
  originals = iter(computation.instructions)

  def rule(op: Instruction) -> Instruction | None:
    is_shared = next(originals) in shared
    return rounded(op) if is_shared and op.opcode == "multiply" and op.shape.dims else None

  return rewrite.rewrite(computation, rule)


def rounded(op: Instruction) -> Instruction | None:
  """The same value, which no multiply-add can see through. None if its type has no such risk."""
  if op.shape.type not in _OWN_PRECISION:
    return None
  new = make.op("reduce-precision", op, shape=op.shape, **_OWN_PRECISION[op.shape.type])
  new.name = op.name  # A fusion is named after its root, and profiles show that name.
  return new


def is_rounding(instruction: Instruction) -> bool:
  """Whether this is a reduce-precision to the operand's own precision, which takes no code."""
  return instruction.attrs == _OWN_PRECISION.get(instruction.shape.type)


def cost(instruction: Instruction) -> int:
  """About how many machine instructions an elementwise op takes. These roundings take none."""
  if is_rounding(instruction):
    return 0
  return op_costs.cost(instruction.opcode, instruction.operands[-1].shape.type)
