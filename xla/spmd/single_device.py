"""Ops that run on one device for all: those with a maximal sharding, and calls with effects."""

from collections.abc import Sequence

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.spmd import markers
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.splits import Groups
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.values import Led
from hlox.xla.spmd.values import Value

# The other devices skip these. They repeat anything else on whatever they hold, so that it fuses.
_SKIPPED = frozenset(
  ("custom-call", "infeed", "outfeed", "dot", "convolution", "fft", "sort", "topk", "scatter")
  + ("cholesky", "triangular-solve", "reduce-window", "select-and-scatter", "map", "rng")
)


def led_by(device: int, partitions: int) -> Groups:
  return ((device, *(other for other in range(partitions) if other != device)),)


def copies(partitions: int, *used: Split) -> Groups:
  """The sets of devices that hold the same shard."""
  spare = splits.spare(partitions, *used)
  return splits.groups(spare, *used) if spare.parts > 1 else tuple((d,) for d in range(partitions))


def leaders(op: Instruction, manual: Split, partitions: int) -> Groups | None:
  """The groups whose first devices run the op, or None if all devices do."""
  if manual.parts == partitions or op.opcode == "constant" or "channel_id" in op.attrs:
    return None
  if manual.parts == 1 and (device := markers.device_of(op)) is not None:
    return led_by(device, partitions)
  return copies(partitions, manual) if op.attrs.get("custom_call_has_side_effect") else None


def run(e: DeviceEmitter, op: Instruction, values: Sequence[Value], groups: Groups) -> Instruction:
  shards = iter([own_copy(e, value, groups) for value in values])
  operands = [tuples.nest(x.shape, shards, e.tuple_of) for x in op.operands]
  if op.opcode not in _SKIPPED:
    return e.append(op.clone(operands))
  given = e.tuple_of(operands)
  lead, rest = Emitter("lead", metadata=e.metadata), Emitter("follow", metadata=e.metadata)
  result = lead.append(op.clone(lead.elements(lead.parameter(given.shape))))
  rest.parameter(given.shape)
  blanks = (
    rest.op("after-all") if s == shapes.TOKEN else rest.full(s, 0) for s in op.shape.leaves()
  )
  branches = lead.finish(result), rest.finish(tuples.nest(op.shape, blanks, rest.tuple_of))
  firsts = {group[0] for group in groups}
  leads = e.eq(e.per_device(int(device in firsts) for device in range(e.partitions)), 1)
  return e.op("conditional", leads, given, given, branch_computations=branches)


def own_copy(e: DeviceEmitter, value: Value, groups: Groups) -> Instruction:
  """The whole array, right at least on the first device of each group."""
  whole = tilings.whole(value.shape.rank)
  if isinstance(value, Led) and value.groups == groups and value.tiling == whole:
    return value.own
  return value.shard(e, whole)
