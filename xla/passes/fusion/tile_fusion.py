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
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import locality
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import overwrites

KIND = "kCustom"
MAX_TILE_BYTES = 640 << 10  # What one tile may keep between its stages, on a thread's stack.

_MIN_BYTES = 48 << 10  # Smaller arrays stay in the first-level cache anyway.
_MAX_STAGES = 24
_MIN_ROWS = 16  # Fewer would keep threads waiting, unless they divide evenly.


def rows_of(fusion: Instruction) -> int:
  """Into how many independent rows the stages of a tile fusion can be cut."""
  return Fusion.of(fusion).rows


def fuse_tiles(
  computation: ir.Computation,
  library_rows: Callable[[Instruction], int],
  accept: grouping.Accept | None = None,
) -> ir.Computation:
  """Groups loop fusions, and the library calls for which `library_rows` isn't 0.

  By default, it accepts the groups that suit a CPU's caches.
  """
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

  groups = grouping.merge_units(units, accept or _accept, _shares)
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


def _shares(unit: grouping.Unit, value: Instruction) -> bool:
  """A stage with a large result gains more by waiting to join its users than an earlier reader."""
  return value.shape.bytes >= max(_MIN_BYTES, 4 * unit.weight)


def _accept(first: grouping.Group, second: grouping.Group, rows: int) -> bool:
  units = first.units + second.units
  if len(units) > _MAX_STAGES or (rows < _MIN_ROWS and rows not in (4, 8)):
    return False
  if first.weight + second.weight > MAX_TILE_BYTES * rows:
    return False
  return any(
    value.shape.bytes >= _MIN_BYTES for unit in units for value in (*unit.results, *unit.inputs)
  )
