"""Turns a program over global arrays into the one that each partition runs.

The manual regions (JAX's `shard_map` and `pmap`) are what runs in parallel. Outside them, every
partition gathers the whole of each array and repeats the same work, which is right for any sharding
but saves no time. A tile that goes from a parameter to a region to a result is never gathered.
"""

import dataclasses
import math

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.spmd import tiling
from hlox.xla.spmd.tiling import Tiling

_HINTS = ("Sharding", "xla.sdy.FuncResultSharding")
_ENTER, _LEAVE = "xla.sdy.GlobalToLocalShape", "xla.sdy.LocalToGlobalShape"
# They mark what this pass adds, in ways that survive a rewrite's copies.
_GATHER = "gathered_tiles"
_TILING = "tiling"
_MAX_ORIGINS = 8


def partition(module: ir.Module, partitions: int) -> ir.Module:
  """The result's root is a tuple. It and the parameters are annotated with their shardings."""
  results = module.entry.root.shape.leaves()
  wanted = _sharding(module.entry.root)
  shardings = (
    [None] * len(results) if wanted is None else wanted.elements or [wanted] * len(results)
  )
  if any(x.is_tuple for x in (*module.entry.root.shape.elements, *_parameter_shapes(module))):
    raise HloError("a partitioned program must take arrays, and give an array or a flat tuple")

  partitioner = _Partitioner(module, partitions)
  entry = rewrite.rewrite(module.entry, partitioner.take_tile)
  module = rewrite.rewrite_module(dataclasses.replace(module, entry=entry), partitioner.convert)
  module = dataclasses.replace(module, entry=partitioner.give_tiles(module.entry, list(shardings)))
  return _realias(rewrite.map_computations(module, partitioner.drop_unused))


def shardings(module: ir.Module) -> tuple[list[Sharding], Sharding]:
  """Those of the parameters, and that of the result, of what `partition` gave."""
  replicated = Sharding("replicated")
  parameters = [_sharding(parameter) or replicated for parameter in module.entry.parameters]
  return parameters, _sharding(module.entry.root) or replicated


def _sharding(instruction: Instruction) -> Sharding | None:
  sharding: Sharding | None = (instruction.annotations or {}).get("sharding")
  return sharding


def _frontend(annotations: dict[str, object] | None, name: str) -> str:
  pairs = (annotations or {}).get("frontend_attributes", ())
  assert isinstance(pairs, tuple)
  return str(dict(pairs).get(name, ""))


def _parameter_shapes(module: ir.Module) -> list[Shape]:
  return [parameter.shape for parameter in module.entry.parameters]


def _tile_shape(shape: Shape, cut: Tiling) -> Shape:
  if len(cut.counts) != shape.rank or any(size % n for size, n in zip(shape.dims, cut.counts)):
    raise HloError(f"{shape} cannot be cut into {list(cut.counts)} equal tiles")
  return shape.with_dims(tuple(size // n for size, n in zip(shape.dims, cut.counts)))


def _realias(module: ir.Module) -> ir.Module:
  """Gives each donated parameter to a result of its shape, now that the shapes are known."""
  donated = [alias.parameter for alias in module.aliases] + [number for number, _ in module.donors]
  free: dict[Shape, list[int]] = {}
  for number in sorted(donated, reverse=True):
    free.setdefault(module.entry.parameters[number].shape, []).append(number)
  aliases = [
    attributes.Alias((index,), free[shape].pop(), (), False)
    for index, shape in enumerate(module.entry.root.shape.elements)
    if free.get(shape)
  ]
  return dataclasses.replace(module, aliases=tuple(aliases), donors=())


class _Partitioner:
  def __init__(self, module: ir.Module, partitions: int) -> None:
    self._partitions = partitions
    self._meshes = tiling.named_meshes(_frontend(module.annotations, "xla.sdy.meshes"))
    self._e = Emitter()  # A rewrite finds new instructions by their uses.

  def take_tile(self, old: Instruction) -> Instruction | None:
    if old.opcode != "parameter" or not old.shape.is_array:
      return None
    cut = tiling.from_sharding(
      _sharding(old) or Sharding("unknown"), old.shape.rank, self._partitions
    )
    tile = old.clone((), _tile_shape(old.shape, cut))
    tile.annotations = {"sharding": cut.to_sharding()}
    return self._gather(tile, cut)

  def convert(self, old: Instruction) -> Instruction | None:
    if old.opcode == "get-tuple-element" and old.operands[0].opcode == "tuple":
      return old.operands[0].operands[old.attrs["index"]]  # type: ignore[no-any-return]
    if old.opcode != "custom-call":
      return None
    target = old.attrs["custom_call_target"]
    if target in _HINTS and len(old.operands) == 1 and old.shape == old.operands[0].shape:
      return old.operands[0]
    if target in (_ENTER, _LEAVE):
      name = "xla.sdy.in_shardings" if target == _ENTER else "xla.sdy.out_shardings"
      manual = _frontend(old.annotations, "xla.sdy.manual_axes")
      cuts = tiling.from_shardy(_frontend(old.annotations, name), manual, self._meshes)
      if len(cuts) != len(old.operands):
        raise HloError(f"{old.name}: {target} needs a sharding for each operand")
      values = list(map(self._slice if target == _ENTER else self._gather, old.operands, cuts))
      return self._e.tuple_of(values) if old.shape.is_tuple else values[0]
    sharding = _sharding(old)
    if old.attrs["custom_call_has_side_effect"] and sharding and sharding.kind == "maximal":
      return self._run_once(old, sharding.devices[0])
    return None

  def give_tiles(self, entry: ir.Computation, shardings: list[Sharding | None]) -> ir.Computation:
    root = entry.root
    values = list(root.operands) if root.opcode == "tuple" else self._leaves(root)
    likely = _likely_tilings([*entry.instructions, *values])
    cuts = []
    for value, sharding in zip(values, shardings, strict=True):
      if sharding is not None and sharding.kind != "unknown" and value.shape.is_array:
        cuts.append(tiling.from_sharding(sharding, value.shape.rank, self._partitions))
      else:
        cuts.append(likely.get(value) or tiling.whole(value.shape.rank, self._partitions))
    root = self._e.tuple_of(map(self._slice, values, cuts))
    elements = tuple(cut.to_sharding() for cut in cuts)
    root.annotations = {"sharding": Sharding("tuple", elements=elements)}
    sequencer = rewrite.Sequencer()
    sequencer.placed = dict.fromkeys(entry.instructions)
    return sequencer.finish(entry.name, root)

  def drop_unused(self, computation: ir.Computation) -> ir.Computation:
    """Later passes must keep every collective, since they can't tell that all partitions agree."""
    live = {computation.root, *computation.parameters}
    for instruction in reversed(computation.instructions):
      ours = instruction.opcode == "all-gather" and instruction.name == _GATHER
      if instruction in live or (not ours and op_table.has_side_effect(instruction)):
        live.update((instruction, *instruction.operands))
    kept = [instruction for instruction in computation.instructions if instruction in live]
    for instruction in kept:
      if _source(instruction):
        instruction.annotations = None
    return dataclasses.replace(computation, instructions=kept)

  def _leaves(self, value: Instruction) -> list[Instruction]:
    return self._e.elements(value) if value.shape.is_tuple else [value]

  def _gather(self, tile: Instruction, cut: Tiling) -> Instruction:
    if cut.is_whole:
      return tile
    e, dims, rank = self._e, tile.shape.dims, tile.shape.rank
    stacked = e.op(
      "all-gather",
      e.op("reshape", tile, shape=tile.shape.with_dims((1, *dims))),
      shape=tile.shape.with_dims((math.prod(cut.counts), *dims)),
      dimensions=(0,),
      replica_groups=cut.groups,
      channel_id=1,
      use_global_device_ids=True,
    )
    stacked.name = _GATHER
    order = [axis + half for axis in range(rank) for half in (0, rank)]
    blocks = e.transpose(e.reshape(stacked, cut.counts + dims), order)
    shape = tile.shape.with_dims(tuple(n * size for n, size in zip(cut.counts, dims)))
    whole = e.op("reshape", blocks, shape=shape)
    whole.annotations = {_TILING: cut}
    return whole

  def _slice(self, value: Instruction, cut: Tiling) -> Instruction:
    if cut.is_whole:
      return value
    if (source := _source(value)) and source[1].places_like(cut):
      return source[0]
    e, sizes = self._e, _tile_shape(value.shape, cut).dims
    partition = e.op("partition-id", shape=Shape(et.U32, ()))
    places = np.unravel_index(cut.tile_of_each_partition(), cut.counts)
    starts = [
      e.reshape(e.dynamic_slice(e.constant(place * size, et.S64), [partition], (1,)), ())
      for place, size in zip(places, sizes)
    ]
    return e.dynamic_slice(value, starts, sizes)

  def _run_once(self, call: Instruction, device: int) -> Instruction:
    """Runs a call on one partition, which gives the others its results."""
    e, operands = self._e, shapes.tuple_of(operand.shape for operand in call.operands)
    run, skip = Emitter("run"), Emitter("skip")
    result = run.append(call.clone(run.elements(run.parameter(operands))))
    result.annotations = None
    skip.parameter(operands)
    blanks = [skip.full(s, 0) if s.is_array else skip.op("after-all") for s in call.shape.leaves()]
    branches = (
      run.finish(result),
      skip.finish(skip.tuple_of(blanks) if call.shape.is_tuple else blanks[0]),
    )
    chosen = e.compare(e.op("partition-id", shape=Shape(et.U32, ())), device, "EQ")
    given = e.tuple_of(call.operands)
    local = e.op("conditional", chosen, given, given, branch_computations=branches)
    group = (device, *(other for other in range(self._partitions) if other != device))
    shared = [
      e.op("collective-broadcast", x, replica_groups=(group,), channel_id=1)
      if x.shape.is_array
      else x
      for x in self._leaves(local)
    ]
    return e.tuple_of(shared) if call.shape.is_tuple and shared else (shared or [local])[0]


def _likely_tilings(instructions: list[Instruction]) -> dict[Instruction, Tiling]:
  """How to cut a result that has no sharding of its own: like an operand, where that fits.

  JAX expects `x * 2` to be sharded as `x` is, and refuses to pass anything else to a `pmap`.
  """
  origins: dict[Instruction, tuple[tuple[Shape, Tiling], ...]] = {}  # Several only for a tuple.
  likely = {}
  for instruction in instructions:
    shape = instruction.shape
    offered = [origin for operand in instruction.operands for origin in origins.get(operand, ())]
    if source := _source(instruction):
      offered = [(shape, source[1])]
    if not shape.is_array:
      origins[instruction] = tuple(dict.fromkeys(offered))[:_MAX_ORIGINS]
    elif cut := next(filter(None, (_refit(*origin, shape) for origin in offered)), None):
      origins[instruction], likely[instruction] = ((shape, cut),), cut
  return likely


def _refit(old: Shape, cut: Tiling, new: Shape) -> Tiling | None:
  """The same cuts for another shape, if each dimension that is cut is still in its place."""
  if any(n > 1 and new.dims[k : k + 1] != (old.dims[k],) for k, n in enumerate(cut.counts)):
    return None
  return cut._replace(counts=(cut.counts + (1,) * new.rank)[: new.rank])


def _source(value: Instruction) -> tuple[Instruction, Tiling] | None:
  """The tile that a value was gathered from."""
  cut = (value.annotations or {}).get(_TILING)
  if cut is None:
    return None
  while value.opcode != "all-gather":
    value = value.operands[0]
  return value.operands[0].operands[0], cut
