"""Fuses loops that share rows into one kernel, which does all of them for a few rows at a time.

Softmax, for one, is four loops. Run in turn on each tile of rows, they read the input from memory
once, keep what lies between them in the cache, and start the threads once.
"""

from collections.abc import Callable
import functools
import math

from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import locality
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import overwrites

KIND = "kCustom"
MAX_TILE_BYTES = 640 << 10  # What a thread's stack has room for.


def max_tile_bytes(machine: Machine) -> int:
  """What one tile may keep between its stages."""
  return min(int(machine.l2_bytes * machine.tuning.passes.tile_share_of_l2), MAX_TILE_BYTES)


def fuse_tiles(
  computation: ir.Computation,
  library_rows: Callable[[Instruction], int],
  accept: grouping.Accept,
  machine: Machine,
) -> ir.Computation:
  """Groups loop fusions, and the library calls for which `library_rows` isn't 0."""
  if not any(instruction.opcode == "fusion" for instruction in computation.instructions):
    return computation
  users = computation.users()
  rows = {
    i: locality.loop_rows(Fusion.of(i).calls)
    if i.opcode == "fusion" and Fusion.of(i).kind == loop_fusion.KIND
    else library_rows(i)
    for i in computation.instructions
  }
  rows |= dict.fromkeys(overwrites.early_reads(computation), 0)
  units = []
  for instruction in computation.instructions:
    if rows[instruction]:
      units.append(_stage(instruction, rows[instruction], users[instruction]))
    elif instruction.opcode != "get-tuple-element" or not rows[instruction.operands[0]]:
      only_stages = users[instruction] and all(rows[user] for user in users[instruction])
      if not (instruction.opcode == "reshape" and only_stages):
        units.append(grouping.plain_unit(instruction, early=loop_fusion.is_free(instruction)))

  def fusion_for(group: grouping.Group) -> grouping.Caller | None:
    return functools.partial(Fusion.of_tiles, rows=group.rows) if len(group.units) > 1 else None

  groups = grouping.merge_units(units, accept, functools.partial(_shares, machine))
  return grouping.rebuild(computation, groups, fusion_for)


def _stage(instruction: Instruction, rows: int, users: list[Instruction]) -> grouping.Unit:
  localities = locality.parameter_localities(Fusion.of(instruction).calls)
  results = users if instruction.shape.is_tuple else [instruction]
  members = [instruction, *results]
  inputs: dict[Instruction, int] = {}
  for operand, local in zip(instruction.operands, localities, strict=True):
    source = operand
    while source.opcode == "reshape":
      members.append(source)
      source = source.operands[0]
    inputs[source] = math.gcd(local, inputs.get(source, 0))
  return grouping.Unit(members, results, inputs, rows, instruction.shape.bytes)


def _shares(machine: Machine, unit: grouping.Unit, value: Instruction) -> bool:
  """A stage with a large result gains more by waiting to join its users than an earlier reader."""
  return value.shape.bytes >= max(machine.l1_bytes, 4 * unit.weight)


def suits_caches(
  machine: Machine, first: grouping.Group, second: grouping.Group, rows: int
) -> bool:
  """Accepts tiles that fit the second-level cache, of arrays that don't fit the first."""
  units, tuning = first.units + second.units, machine.tuning.passes
  if rows < tuning.min_tile_rows and rows not in tuning.even_tile_rows:
    return False
  weight = first.weight + second.weight
  if len(units) > tuning.max_tile_stages or weight > max_tile_bytes(machine) * rows:
    return False
  values = (value for unit in units for value in (*unit.results, *unit.inputs))
  return any(value.shape.bytes >= machine.l1_bytes for value in values)
