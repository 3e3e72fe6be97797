"""The command runs programs on one device, so it refuses those that need more."""

from hlox.cli.errors import UserError
from hlox.cli.program import Program
from hlox.xla.hlo import op_table

_IDS = ("replica-id", "partition-id")


def require_one(program: Program) -> None:
  request = program.request
  count = max(request.num_replicas * request.num_partitions, _needed_by_ops(program))
  if count > 1:
    raise UserError(
      f"{program.name}: it needs {count:,} devices, and this command has one; use it from Python"
    )


def _needed_by_ops(program: Program) -> int:
  """Without ops that involve other devices, one can do the whole of a program meant for many."""
  module = program.module
  ops = [
    instruction
    for computation in module.computations()
    for instruction in computation.instructions
    if instruction.opcode in op_table.COLLECTIVES or instruction.opcode in _IDS
  ]
  if not ops:
    return 1
  groups = [
    group
    for op in ops
    for group in op.attrs.get("replica_groups") or op.attrs.get("source_target_pairs") or ()
  ]
  header = module.annotations
  declared: int = header.get("replica_count", 1) * header.get("num_partitions", 1)
  return max([declared, *(max(group) + 1 for group in groups)])
