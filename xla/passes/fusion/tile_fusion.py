"""Fuses loops that share rows into one kernel, which does all of them for a few rows at a time.

Softmax, for one, is four loops. Run in turn on each tile of rows, they read the input from memory
once, keep what lies between them in the cache, and start the threads once.
"""

from collections.abc import Callable, Mapping, Sequence
import functools
import math

from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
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
  library_axes: Callable[[Instruction], Sequence[locality.Axis]],
  accept: grouping.Accept,
  machine: Machine,
) -> ir.Computation:
  """Groups loop fusions, and the library calls that have `library_axes` to be cut along."""
  if not any(instruction.opcode == "fusion" for instruction in computation.instructions):
    return computation
  users = computation.users()
  rows = dict.fromkeys(computation.instructions, 0)
  axes: dict[Instruction, Sequence[locality.Axis]] = {}
  for op in computation.instructions:
    if op.opcode == "fusion" and symbolic.has_sizes(op):
      continue
    if op.opcode == "fusion" and Fusion.of(op).kind == loop_fusion.KIND:
      rows[op] = locality.loop_rows(Fusion.of(op).calls)
    elif own := library_axes(op):
      axes[op] = own
      rows[op] = math.prod(axis.extent for axis in own)
  rows |= dict.fromkeys(overwrites.early_reads(computation), 0)
  units = []
  for instruction in computation.instructions:
    if rows[instruction]:
      units.append(_stage(instruction, rows[instruction], users[instruction], axes))
    elif instruction.opcode != "get-tuple-element" or not rows[instruction.operands[0]]:
      only_stages = users[instruction] and all(rows[user] for user in users[instruction])
      if not (instruction.opcode == "reshape" and only_stages):
        units.append(grouping.plain_unit(instruction, early=loop_fusion.is_free(instruction)))

  def fusion_for(group: grouping.Group) -> grouping.Caller | None:
    return functools.partial(Fusion.of_tiles, rows=group.rows) if len(group.units) > 1 else None

  def in_boxes(first: grouping.Group, second: grouping.Group, count: int) -> bool:
    calls = (axes.get(unit.members[0], ()) for unit in first.units + second.units)
    return accept(first, second, count) and all(locality.cuts_boxes(own, count) for own in calls)

  groups = grouping.merge_units(units, in_boxes, functools.partial(_shares, machine))
  return grouping.rebuild(computation, groups, fusion_for)


def _stage(
  instruction: Instruction,
  rows: int,
  users: list[Instruction],
  axes: Mapping[Instruction, Sequence[locality.Axis]],
) -> grouping.Unit:
  if own := axes.get(instruction):
    localities = [locality.along(own, n, x.shape.size) for n, x in enumerate(instruction.operands)]
  else:
    localities = locality.parameter_localities(Fusion.of(instruction).calls)
  results = users if instruction.shape.is_tuple else [instruction]
  members = [instruction, *results]
  inputs: dict[Instruction, int] = {}
  for operand, local in zip(instruction.operands, localities, strict=True):
    source = operand
    while source.opcode == "reshape":
      members.append(source)
      source = source.operands[0]
    # A call's tiles may be scattered through its result.
    written = locality.along(axes[source], -1, source.shape.size) if source in axes else 0
    inputs[source] = math.gcd(local, written, inputs.get(source, 0))
  return grouping.Unit(members, results, inputs, rows, instruction.shape.bytes)


def _shares(machine: Machine, unit: grouping.Unit, value: Instruction) -> bool:
  """A stage with a large result gains more by waiting to join its users than an earlier reader."""
  return value.shape.bytes >= max(machine.l1_bytes, 4 * unit.weight)


def suits_caches(
  machine: Machine, first: grouping.Group, second: grouping.Group, rows: int
) -> bool:
  """Accepts tiles that fit the second-level cache, of arrays that don't fit the first."""
  units, tuning = first.units + second.units, machine.tuning.passes
  weight = first.weight + second.weight
  if len(units) > tuning.max_tile_stages or weight > max_tile_bytes(machine) * rows:
    return False
  values = (value for unit in units for value in (*unit.results, *unit.inputs))
  return any(value.shape.bytes >= machine.l1_bytes for value in values)
