"""How to partition each op. The rows are in this folder, by family. Other ops are replicated."""

import functools

from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.spmd import hosted
from hlox.xla.spmd import markers
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops import elementwise
from hlox.xla.spmd.ops import indexing
from hlox.xla.spmd.ops import movement
from hlox.xla.spmd.ops import reduction
from hlox.xla.spmd.ops import windows
from hlox.xla.spmd.ops.site import Row
from hlox.xla.spmd.tiling import Dims

ROWS: dict[str, Row] = {
  **elementwise.ROWS,
  **indexing.ROWS,
  **movement.ROWS,
  **reduction.ROWS,
  **windows.ROWS,
}
_ALIKE = op_table.ELEMENTWISE | {markers.CONSTRAINT}


def rule(op: Instruction) -> Rule:
  operands = [leaf.dims for x in op.operands for leaf in x.shape.leaves()]
  dims = operands + [leaf.dims for leaf in op.shape.leaves()]
  if op.opcode in _ALIKE and len(set(dims)) == 1:
    return identity(dims[0], len(operands))
  result = Rule(dims, len(operands))
  is_border = op.opcode in (markers.ENTER, markers.LEAVE)
  is_plain = not any(0 in each for each in dims) and markers.device_of(op) is None
  if op.attrs.get("custom_call_target") == hosted.CUSTOM:
    hosted.describe(op, result)
  elif op.opcode in ROWS and (is_border or is_plain):
    ROWS[op.opcode].describe(op, result)
  return result


@functools.lru_cache(maxsize=1 << 10)
def identity(dims: Dims, operands: int = 1) -> Rule:
  """Most ops have this rule, so they share it and what it has worked out."""
  result = Rule([dims] * (operands + 1), operands)
  for axis in range(len(dims)):
    result.across(Role.PARALLEL, axis)
  return result
