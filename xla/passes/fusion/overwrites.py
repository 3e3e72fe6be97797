"""Finds the reads of a few elements of an array that something else goes on to update in place.

Such a read must be over by then. If it were part of a kernel that also needs the updated array, the
whole array would have to be copied.
"""

from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.fusion import roles

_FEW = 4  # A part that is so many times smaller is cheaper to store than the array is to copy.


def memory_of(value: Instruction) -> Instruction:
  while value.opcode == "reshape":
    value = value.operands[0]
  return value


def updated(op: Instruction) -> list[Instruction]:
  """The large arrays that an instruction would update in place."""
  if op.opcode == "fusion":
    root = Fusion.of(op).calls.root
    targets = root.operands[: roles.updates_in_place(root)]
    arrays = [op.operands[target.attrs["number"]] for target in targets]
  elif op.opcode == "while":
    body = op.attrs["body"]
    reads = regions.inputs(body)
    carries = enumerate(zip(op.operands[0].operands, body.root.operands))
    arrays = [first for index, (first, following) in carries if reads.get(following) != index]
  elif op.opcode == "conditional":
    results = set(op.shape.elements)
    arrays = [x for state in op.operands[1:] for x in state.operands if x.shape in results]
  else:
    is_update = op.opcode == "dynamic-update-slice"
    arrays = list(op.operands[: 1 if is_update else roles.updates_in_place(op)])
  return [memory_of(array) for array in arrays if not roles.is_small(array.shape)]


def early_reads(computation: ir.Computation) -> dict[Instruction, Instruction]:
  """Maps each such read, or loop fusion that holds one, to the first update of its array."""
  updates = {array: op for op in reversed(computation.instructions) for array in updated(op)}
  return {
    op: updates[array]
    for op in (computation.instructions if updates else ())
    for array in map(memory_of, _read_in_part(op))
    if array in updates
  }


def _read_in_part(op: Instruction) -> list[Instruction]:
  if op.opcode == "fusion":
    arrays = [
      memory_of(x) for inner in Fusion.of(op).calls.instructions for x in _read_in_part(inner)
    ]
    return [op.operands[x.attrs["number"]] for x in arrays if x.opcode == "parameter"]
  is_part = op.opcode in roles.READS_PART and op.shape.size * _FEW <= op.operands[0].shape.size
  return [op.operands[0]] if is_part else []
