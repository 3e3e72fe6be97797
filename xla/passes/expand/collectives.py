"""Rewrites reductions across devices that the runtime lacks as an all-gather and a fold."""

from collections.abc import Callable
import functools
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.options import Options

# In the order of `Reduction` in xla/pjrt/cpu/reducers.h.
REDUCERS = ("add", "multiply", "maximum", "minimum", "and", "or", "xor")
_TYPES = (et.S8, et.S16, et.S32, et.S64, et.U8, et.U16, et.U32, et.U64, et.F32, et.F64)
_OPCODES = ("all-reduce", "reduce-scatter")

Keeps = Callable[[Instruction], bool]  # Says which reductions a back end runs as they are.


def is_native(instruction: Instruction) -> bool:
  """Whether the CPU's runtime has the reducer."""
  opcode = scalars.binary_opcode(instruction.attrs["to_apply"])
  return opcode in REDUCERS and instruction.operands[0].shape.type in _TYPES


def expand_reducers(module: Module, options: Options, keeps: Keeps = is_native) -> Module:
  """Runs before `expand`, since it writes `map`."""
  if not any(i.opcode in _OPCODES for c in module.computations() for i in c.instructions):
    return module

  def rule(instruction: Instruction) -> Instruction | None:
    if instruction.opcode not in _OPCODES or keeps(instruction):
      return None
    e = Emitter(metadata=instruction.metadata)
    results = [_all_reduce(e, instruction, x, options) for x in instruction.operands]
    if instruction.opcode == "reduce-scatter":
      results = _own_shards(e, instruction, results, group_size(instruction, options))
    return e.tuple_of(results) if instruction.shape.is_tuple else results[0]

  return rewrite.rewrite_module(module, rule)


def _devices_per_id(instruction: Instruction, options: Options) -> int:
  attrs = instruction.attrs
  return options.num_partitions if attrs["channel_id"] and not attrs["use_global_device_ids"] else 1


def group_size(instruction: Instruction, options: Options) -> int:
  groups = instruction.attrs["replica_groups"]
  if instruction.attrs["channel_id"] and "use_global_device_ids" not in instruction.attrs:
    return len(groups[0]) if groups else options.num_partitions
  ids = len(groups[0]) if groups else options.num_replicas
  return ids * _devices_per_id(instruction, options)


def _all_reduce(e: Emitter, old: Instruction, x: Instruction, options: Options) -> Instruction:
  groups, dims = old.attrs["replica_groups"], x.shape.dims

  def gather(groups: object, size: int) -> list[Instruction]:
    stacked = e.op(
      "all-gather",
      e.reshape(x, (1, *dims)),
      shape=x.shape.with_dims((size, *dims)),
      dimensions=(0,),
      replica_groups=groups,
      channel_id=old.attrs["channel_id"],
      use_global_device_ids=old.attrs["use_global_device_ids"],
    )
    return [e.reshape(e.slice_axis(stacked, 0, k, k + 1), dims) for k in range(size)]

  def combine(a: Instruction, b: Instruction) -> Instruction:
    return e.op("map", a, b, dimensions=range(len(dims)), to_apply=old.attrs["to_apply"])

  if len(set(map(len, groups))) <= 1:
    return functools.reduce(combine, gather(groups, group_size(old, options)))

  # An all-gather's groups are all of one size. So gather from everyone, and pick a group's total.
  ids, width = sorted(id_ for group in groups for id_ in group), _devices_per_id(old, options)
  values = gather([ids], len(ids) * width)
  by_id = {id_: values[k * width : (k + 1) * width] for k, id_ in enumerate(ids)}
  own = e.op("replica-id")
  if old.attrs["use_global_device_ids"]:
    own = e.add(e.multiply(own, options.num_partitions), e.op("partition-id"))
  result = x
  for group in groups:
    total = functools.reduce(combine, [value for id_ in group for value in by_id[id_]])
    is_member = functools.reduce(e.or_, [e.eq(own, id_) for id_ in group])
    result = e.select(is_member, total, result)
  return result


def place_in_group(e: Emitter, attrs: dict[str, Any], size: int) -> Instruction:
  """Scattering 0, 1, 2, ... over a reduction's groups tells each device its place in its own."""
  attrs = attrs | {
    "dimensions": (0,),
    "to_apply": emitter.scalar_computation("maximum", et.S64),
  }
  places = e.iota(et.S64, (size,))
  return e.reshape(e.op("reduce-scatter", places, shape=places.shape.with_dims((1,)), **attrs), ())


def _own_shards(
  e: Emitter, old: Instruction, totals: list[Instruction], size: int
) -> list[Instruction]:
  place = place_in_group(e, old.attrs, size)
  (axis,) = old.attrs["dimensions"]
  shards = []
  for total, shape in zip(totals, old.shape.leaves()):
    starts = [e.multiply(place, shape.dims[axis]) if k == axis else 0 for k in range(shape.rank)]
    shards.append(e.dynamic_slice(total, starts, shape.dims))
  return shards
