"""The parameters and results of the entry: how they are placed, and their shards' shapes."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import ir
from hlox.xla.hlo.attributes import Alias
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.spmd import markers
from hlox.xla.spmd import shardy
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.graph import Slot
from hlox.xla.spmd.tiling import Placement


def placements(op: Instruction, reader: markers.Reader, for_jax: bool) -> list[Placement]:
  """What a parameter or the root asks for. With no annotation, it is replicated or to be chosen."""
  found = reader.placements(op) or [
    tilings.undecided(leaf.rank) if for_jax else Placement(tilings.whole(leaf.rank))
    for leaf in op.shape.leaves()
  ]
  if for_jax:
    return [where._replace(open=where.open | markers.unspecified(op)) for where in found]
  if any(where.terms.parts > 1 for where in found):
    raise HloError(f"{op.name}: a parameter or result can be unreduced only in JAX")
  return found


def jax_results(module: ir.Module, reader: markers.Reader) -> tuple[ir.Module, list[Placement]]:
  """The module without a sharding on a root tuple, and what JAX asks of each result.

  That sharding says "replicated" also for a result that is left open. One that must be replicated
  has a constraint under Shardy, and otherwise an unused reshape with the sharding.
  """
  entry, root = module.entry, module.entry.root
  asked = placements(root, reader, for_jax=True)
  if root.opcode != "tuple" or len(root.operands) != len(asked):
    return module, asked
  reshapes = [op for op in entry.instructions if op.opcode == "reshape"]
  pinned = {op.operands[0] for op in reshapes if reader.placements(op)}
  free = {op.operands[0] for op in reshapes} - pinned
  for k, x in enumerate(root.operands):
    if asked[k] == Placement(tilings.whole(x.shape.rank)) and (reader.meshes or x in free):
      asked[k] = tilings.undecided(x.shape.rank)
  entry = rewrite.rewrite(entry, lambda _: None, {root: markers.remove})
  return dataclasses.replace(module, entry=entry), asked


def settle(slot: Slot, asked: Placement, meshes: shardy.Meshes, even: bool) -> Placement:
  """Fixes what propagation chose for a parameter or result. JAX takes only whole axes, evenly."""
  tiling = list(slot.tiling)
  for axis in slot.open if even else ():
    size, least = slot.dims[axis], asked.tiling[axis]

    def fits(split: splits.Split, size: int = size) -> bool:
      return size % split.parts == 0 and (not meshes or meshes.whole_axes(split) == split)

    tiling[axis] = splits.extend(least, tiling[axis], fits)
  slot.tiling = tuple(tiling)
  return asked._replace(tiling=slot.tiling)


def annotate(op: Instruction, shardings: Sequence[Sharding]) -> None:
  sharding = Sharding("tuple", elements=tuple(shardings)) if op.shape.is_tuple else shardings[0]
  op.annotations = {"sharding": sharding}


def with_donations(module: ir.Module, original: ir.Module) -> ir.Module:
  """A parameter whose shards no longer fit its result's may still serve for another."""

  def fits(alias: Alias) -> bool:
    parameter: Shape = module.entry.parameters[alias.parameter].shape
    output = checks.element_at(module.entry.root.shape, alias.output_index)
    return checks.element_at(parameter, alias.parameter_index) == output

  freed = [(a.parameter, a.parameter_index) for a in original.aliases if not fits(a)]
  aliases = tuple(filter(fits, original.aliases))
  return dataclasses.replace(module, aliases=aliases, donors=(*original.donors, *freed))
