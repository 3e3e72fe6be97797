"""Cuts a long computation into calls, since LLVM's time grows faster than a function's length."""

from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import straight_line

# In machine instructions.
_MAX_WHOLE = 3000
_PART = 1000
_CALL = 2
_ARGUMENT = 3


def outline_parts(computation: ir.Computation, machine: Machine) -> ir.Computation:
  """The computation must be in the order that `ordering.order` gives."""
  weights = {instruction: _weight(instruction, machine) for instruction in computation.instructions}
  if sum(weights.values()) <= _MAX_WHOLE:
    return computation
  kept: dict[Instruction, None] = {}
  parts: list[list[Instruction]] = [[]]
  filled = 0
  for instruction in computation.instructions:
    if _stays(instruction, computation):
      kept[instruction] = None
      continue
    if (
      filled > _PART
      and instruction.opcode != "get-tuple-element"
      and parts[-1][-1].opcode != "tuple"
    ):
      parts.append([])
      filled = 0
    parts[-1].append(instruction)
    filled += weights[instruction]
  root = computation.root
  new = {instruction: instruction for instruction in kept}
  instructions = [instruction for instruction in kept if instruction.opcode != "tuple"]
  users = computation.users()
  for part in parts:
    inside = set(part)
    outputs = [i for i in part if i is root or any(user not in inside for user in users[i])]
    constants = {o: None for i in part for o in i.operands if o.opcode == "constant"}
    instructions += grouping.outline([*constants, *part], outputs, new)
  if root.opcode == "tuple":
    new[root] = root.clone([new[operand] for operand in root.operands])
    instructions.append(new[root])
  return ir.Computation(computation.name, computation.parameters, instructions, new[root])


def _stays(instruction: Instruction, computation: ir.Computation) -> bool:
  if instruction.opcode == "get-tuple-element":
    return instruction.operands[0].opcode == "parameter"
  if instruction.opcode == "tuple":
    return instruction is computation.root
  return instruction.opcode in ("parameter", "constant")


def _weight(instruction: Instruction, machine: Machine) -> int:
  opcode = instruction.opcode
  if opcode in ("while", "conditional"):
    return sum(_weight(i, machine) for callee in instruction.callees() for i in callee.instructions)
  if opcode in ("parameter", "tuple", "get-tuple-element"):
    return 0
  size = straight_line.measure(instruction, machine)
  return size.work if size else _CALL + _ARGUMENT * len(instruction.operands)
