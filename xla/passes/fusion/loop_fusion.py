"""Puts every instruction that needs a loop into a fusion, which becomes one nest of loops."""

from collections.abc import Container
import functools

from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import inlining
from hlox.xla.passes.fusion import roles

KIND = "kLoop"

_MAX_WEIGHT = 1000  # In machine instructions. LLVM slows down on long blocks.


def fuse_loops(
  computation: ir.Computation,
  outside: set[Instruction],
  machine: Machine,
  recomputes: inlining.Policy | None = None,
) -> ir.Computation:
  """Fuses all but the instructions in `outside`.

  Loops of one size, where one reads only the element that the other has just made, become a single
  loop with several outputs.
  """
  inliner = inlining.Inliner(computation, outside, machine, recomputes)
  if not inliner.loops:
    return computation
  units = []
  for instruction in computation.instructions:
    if loop := inliner.loops.get(instruction):
      units.append(_unit(instruction, loop, inliner.early_reads))
    elif instruction in inliner.plain:
      units.append(grouping.plain_unit(instruction, early=is_free(instruction)))

  def fusion_for(group: grouping.Group) -> grouping.Caller | None:
    return Fusion.of_loop if group.units[0].results[0] in inliner.loops else None

  groups = grouping.merge_units(units, functools.partial(_accept, machine), shares=lambda *_: False)
  return rewrite.rewrite(grouping.rebuild(computation, groups, fusion_for), _separate_targets)


def _separate_targets(fusion: Instruction) -> Instruction | None:
  """Passes an array twice if it is both updated and read, so that the update gets a copy."""
  if fusion.opcode != "fusion":
    return None
  fused = Fusion.of(fusion).calls
  targets = fused.root.operands[: roles.updates_in_place(fused.root)]
  if not targets:
    return None
  users = fused.users()
  operands, parameters = list(fusion.operands), list(fused.parameters)
  taken = list(fused.root.operands)
  for place, target in enumerate(targets):
    if len(users[target]) > 1:
      taken[place] = make.parameter(target.shape, number=len(parameters))
      parameters.append(taken[place])
      operands.append(operands[target.attrs["number"]])
  if len(operands) == len(fusion.operands):
    return None
  calls = rewrite.build(fused.name, parameters, fused.root.clone(taken))
  return rewrite.with_record(fusion, operands, Fusion.of_loop(calls))


def is_free(instruction: Instruction) -> bool:
  """Whether an instruction outside kernels has no effect and takes no memory to speak of."""
  if instruction.opcode in ("parameter", "constant", "get-tuple-element", "reshape", "bitcast"):
    return True
  return roles.is_small(instruction.shape) and roles.role(instruction) is not roles.Role.OTHER


def _unit(root: Instruction, loop: inlining.Loop, early: Container[Instruction]) -> grouping.Unit:
  stays_apart = roles.role(root) is roles.Role.LOOP or any(m in early for m in loop.members)
  rows = 0 if stays_apart else root.shape.size
  inputs = {value: (rows or 1) if same else 1 for value, same in loop.inputs.items()}
  return grouping.Unit(loop.members, [root], inputs, rows, loop.weight + 1)


def _accept(machine: Machine, first: grouping.Group, second: grouping.Group, rows: int) -> bool:
  if not rows == first.rows == second.rows or first.weight + second.weight > _MAX_WEIGHT:
    return False
  return sum(map(_is_stream, first.inputs | second.inputs)) <= machine.tuning.passes.max_loop_inputs


def _is_stream(group: grouping.Group) -> bool:
  return not roles.is_small(group.units[0].results[0].shape)
