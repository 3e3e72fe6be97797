"""Plans the ops that reach outside a run: collectives, feeds, custom calls and entropy.

xla/pjrt/cpu/collectives.cc and host_calls.cc run them, and xla/kernels/entropy.cc.
"""

from collections.abc import Callable, Sequence
import math

from hlox.xla.backends.common.library import flat_calls
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records import collectives as records
from hlox.xla.kernels.records import host_calls
from hlox.xla.kernels.records.collectives import Scope
from hlox.xla.kernels.records.packing import pack
from hlox.xla.passes.analysis import scalars
from hlox.xla.pjrt.common import custom_call_targets

CUSTOM_CALL = "hlox_custom_call"

_API_VERSIONS = {
  "API_VERSION_UNSPECIFIED": 1,
  "API_VERSION_ORIGINAL": 1,
  "API_VERSION_STATUS_RETURNING": 2,
  "API_VERSION_STATUS_RETURNING_UNIFIED": 3,
}


def plan(instruction: ir.Instruction) -> LibraryCall:
  return _PLANNERS[instruction.opcode](instruction)


def gather_from_all_devices(size: int, devices: int) -> LibraryCall:
  """An all-gather of `size` bytes, over every replica and partition."""
  details = records.Rows([1], [size], [size * devices])
  return _collective("all_gather", Scope.DEVICES, (), details)


def infeed(value: Shape) -> LibraryCall:
  return _feed("hlox_infeed", value, first_buffer=1)  # The token that it takes comes first.


def outfeed(value: Shape) -> LibraryCall:
  return _feed("hlox_outfeed", value, first_buffer=0)


def api_version(call: ir.Instruction) -> int:
  """Of a custom call that is not typed."""
  return _API_VERSIONS[call.attrs["api_version"]]


def _collective(
  function: str, scope: Scope, groups: Sequence[Sequence[int]], details: records.Details
) -> LibraryCall:
  grouping = records.Grouping(scope, [records.Group(list(group)) for group in groups])
  record = records.Collective(len(pack(grouping)), grouping, len(pack(details)), details)
  return LibraryCall(f"hlox_{function}", pack(record), blocks=True)


def _among(instruction: ir.Instruction, function: str, details: records.Details) -> LibraryCall:
  attrs = instruction.attrs
  if not attrs["channel_id"]:
    scope = Scope.REPLICAS
  elif "use_global_device_ids" not in attrs:
    scope = Scope.PARTITIONS
  else:
    scope = Scope.DEVICES if attrs["use_global_device_ids"] else Scope.REPLICAS_WITH_ALL_PARTITIONS
  groups = attrs["replica_groups" if "replica_groups" in attrs else "source_target_pairs"]
  return _collective(function, scope, groups, details)


def _reducer(instruction: ir.Instruction) -> records.Reducer:
  opcode = scalars.binary_opcode(instruction.attrs["to_apply"])
  reduction = records.Reduction[str(opcode).upper()]
  return records.Reducer(reduction, instruction.operands[0].shape.type.number)


def _rows(
  pieces: Sequence[Shape], wholes: Sequence[Shape], axis: int, *, in_bytes: bool
) -> records.Rows:
  def lengths(arrays: Sequence[Shape]) -> list[int]:
    return [math.prod(x.dims[axis:]) * (x.type.bytes if in_bytes else 1) for x in arrays]

  return records.Rows([math.prod(x.dims[:axis]) for x in pieces], lengths(pieces), lengths(wholes))


def _all_reduce(instruction: ir.Instruction) -> LibraryCall:
  sizes = [operand.shape.size for operand in instruction.operands]
  return _among(instruction, "all_reduce", records.AllReduce(_reducer(instruction), sizes))


def _reduce_scatter(instruction: ir.Instruction) -> LibraryCall:
  wholes, (axis,) = [x.shape for x in instruction.operands], instruction.attrs["dimensions"]
  rows = _rows(instruction.shape.leaves(), wholes, axis, in_bytes=False)
  return _among(instruction, "reduce_scatter", records.ReduceScatter(_reducer(instruction), rows))


def _all_gather(instruction: ir.Instruction) -> LibraryCall:
  pieces, (axis,) = [x.shape for x in instruction.operands], instruction.attrs["dimensions"]
  rows = _rows(pieces, instruction.shape.leaves(), axis, in_bytes=True)
  return _among(instruction, "all_gather", rows)


def _all_to_all(instruction: ir.Instruction) -> LibraryCall:
  shape = instruction.operands[0].shape
  if not instruction.attrs["dimensions"]:
    operands = records.AllToAllOperands(len(instruction.operands), shape.bytes)
    return _among(instruction, "all_to_all_operands", operands)
  (axis,) = instruction.attrs["dimensions"]
  row_bytes = math.prod(shape.dims[axis:]) * shape.type.bytes
  details = records.AllToAll(math.prod(shape.dims[:axis]), shape.dims[axis], row_bytes)
  return _among(instruction, "all_to_all", details)


def _send_operands(instruction: ir.Instruction) -> LibraryCall:
  sizes = records.Forward([operand.shape.bytes for operand in instruction.operands])
  return _among(instruction, instruction.opcode.replace("-", "_"), sizes)


def _feed(symbol: str, value: Shape, first_buffer: int) -> LibraryCall:
  arrays = [(k, leaf) for k, leaf in enumerate(value.leaves(), first_buffer) if leaf.is_array]
  leaves = [
    host_calls.FeedLeaf(k, host_calls.Array(x.type.number, list(x.dims))) for k, x in arrays
  ]
  return LibraryCall(symbol, pack(host_calls.Feed(leaves)), blocks=True)


def _custom_call(instruction: ir.Instruction) -> LibraryCall:
  if instruction.attrs["custom_call_target"] == flat_calls.INFEED:
    return infeed(instruction.shape)
  call = flat_calls.describe(instruction)
  if not custom_call_targets.is_registered(call.target):
    raise HloError(
      f"{instruction.name}: unknown custom-call target {call.target!r}: "
      "register it with register_custom_call_target"
    )
  symbol, version = custom_call_targets.symbol(call.target).encode(), api_version(instruction)
  opaque = call.opaque.encode(errors="surrogateescape") if version == 3 else None
  settings = pack(host_calls.CpuCustomCall(symbol, list(call.arities), version, opaque))
  blocks = instruction.attrs["custom_call_has_side_effect"]
  return LibraryCall(CUSTOM_CALL, settings, in_place=tuple(call.in_place), blocks=blocks)


_PLANNERS: dict[str, Callable[[ir.Instruction], LibraryCall]] = {
  "all-reduce": _all_reduce,
  "reduce-scatter": _reduce_scatter,
  "all-gather": _all_gather,
  "all-to-all": _all_to_all,
  "collective-permute": _send_operands,
  "collective-broadcast": _send_operands,
  "replica-id": lambda _: LibraryCall("hlox_replica_id"),
  "partition-id": lambda _: LibraryCall("hlox_partition_id"),
  "infeed": lambda i: infeed(i.shape.elements[0]),
  "outfeed": lambda i: outfeed(i.operands[0].shape),
  "custom-call": _custom_call,
  "rng-get-and-update-state": lambda _: LibraryCall("hlox_rng_state"),
}
