"""Plans the ops that reach outside a run: collectives, feeds, custom calls and entropy.

xla/pjrt/cpu/collectives.cc and host_calls.cc run them, and describe their settings.
"""

from collections.abc import Callable, Iterable, Sequence
import enum
import math

from hlox.xla.backends.common.library import flat_calls
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.expand import collectives
from hlox.xla.pjrt.cpu import custom_call_targets

CUSTOM_CALL = "hlox_custom_call"

_API_VERSIONS = {
  "API_VERSION_UNSPECIFIED": 1,
  "API_VERSION_ORIGINAL": 1,
  "API_VERSION_STATUS_RETURNING": 2,
  "API_VERSION_STATUS_RETURNING_UNIFIED": 3,
}


class _Scope(enum.IntEnum):
  """What the ids in a collective's groups stand for."""

  REPLICAS = 0
  PARTITIONS = 1
  REPLICAS_WITH_ALL_PARTITIONS = 2
  DEVICES = 3


def plan(instruction: ir.Instruction) -> LibraryCall:
  return _PLANNERS[instruction.opcode](instruction)


def gather_from_all_devices(size: int, devices: int) -> LibraryCall:
  """An all-gather of `size` bytes, over every replica and partition."""
  numbers = [*_list([1]), *_list([size]), *_list([size * devices])]
  return _collective("all_gather", _Scope.DEVICES, (), numbers)


def infeed(value: Shape) -> LibraryCall:
  return _feed("hlox_infeed", value, first_buffer=1)  # The token that it takes comes first.


def outfeed(value: Shape) -> LibraryCall:
  return _feed("hlox_outfeed", value, first_buffer=0)


def api_version(call: ir.Instruction) -> int:
  """Of a custom call that is not typed."""
  return _API_VERSIONS[call.attrs["api_version"]]


def _list(values: Iterable[int]) -> tuple[int, ...]:
  values = tuple(values)
  return (len(values), *values)


def _collective(
  function: str, scope: _Scope, groups: Sequence[Sequence[int]], numbers: Iterable[int]
) -> LibraryCall:
  described = [int(scope), len(groups), *(n for group in groups for n in _list(group))]
  return LibraryCall(f"hlox_{function}", _list(described) + _list(numbers), blocks=True)


def _among(instruction: ir.Instruction, function: str, numbers: Iterable[int]) -> LibraryCall:
  attrs = instruction.attrs
  if not attrs["channel_id"]:
    scope = _Scope.REPLICAS
  elif "use_global_device_ids" not in attrs:
    scope = _Scope.PARTITIONS
  else:
    scope = (
      _Scope.DEVICES if attrs["use_global_device_ids"] else _Scope.REPLICAS_WITH_ALL_PARTITIONS
    )
  groups = attrs["replica_groups" if "replica_groups" in attrs else "source_target_pairs"]
  return _collective(function, scope, groups, numbers)


def _reducer(instruction: ir.Instruction) -> tuple[int, int]:
  opcode = scalars.binary_opcode(instruction.attrs["to_apply"])
  return collectives.REDUCERS.index(opcode), instruction.operands[0].shape.type.number


def _rows(
  pieces: Sequence[Shape], wholes: Sequence[Shape], axis: int, *, in_bytes: bool
) -> list[int]:
  """Lists of the number of rows before `axis`, and of the length of a piece's and a whole's."""
  numbers = list(_list(math.prod(piece.dims[:axis]) for piece in pieces))
  for arrays in (pieces, wholes):
    numbers += _list(math.prod(x.dims[axis:]) * (x.type.bytes if in_bytes else 1) for x in arrays)
  return numbers


def _all_reduce(instruction: ir.Instruction) -> LibraryCall:
  sizes = _list(operand.shape.size for operand in instruction.operands)
  return _among(instruction, "all_reduce", _reducer(instruction) + sizes)


def _reduce_scatter(instruction: ir.Instruction) -> LibraryCall:
  wholes, (axis,) = [x.shape for x in instruction.operands], instruction.attrs["dimensions"]
  rows = _rows(instruction.shape.leaves(), wholes, axis, in_bytes=False)
  return _among(instruction, "reduce_scatter", [*_reducer(instruction), *rows])


def _all_gather(instruction: ir.Instruction) -> LibraryCall:
  pieces, (axis,) = [x.shape for x in instruction.operands], instruction.attrs["dimensions"]
  rows = _rows(pieces, instruction.shape.leaves(), axis, in_bytes=True)
  return _among(instruction, "all_gather", rows)


def _all_to_all(instruction: ir.Instruction) -> LibraryCall:
  shape = instruction.operands[0].shape
  if not instruction.attrs["dimensions"]:
    return _among(instruction, "all_to_all_operands", [len(instruction.operands), shape.bytes])
  (axis,) = instruction.attrs["dimensions"]
  row_bytes = math.prod(shape.dims[axis:]) * shape.type.bytes
  return _among(
    instruction, "all_to_all", [math.prod(shape.dims[:axis]), shape.dims[axis], row_bytes]
  )


def _send_operands(instruction: ir.Instruction) -> LibraryCall:
  sizes = _list(operand.shape.bytes for operand in instruction.operands)
  return _among(instruction, instruction.opcode.replace("-", "_"), sizes)


def _feed(symbol: str, value: Shape, first_buffer: int) -> LibraryCall:
  arrays = [(k, leaf) for k, leaf in enumerate(value.leaves(), first_buffer) if leaf.is_array]
  numbers = [n for k, leaf in arrays for n in (k, leaf.type.number, *_list(leaf.dims))]
  return LibraryCall(symbol, (len(arrays), *numbers), blocks=True)


def _custom_call(instruction: ir.Instruction) -> LibraryCall:
  if instruction.attrs["custom_call_target"] == flat_calls.INFEED:
    return infeed(instruction.shape)
  call = flat_calls.describe(instruction)
  if not custom_call_targets.is_registered(call.target):
    raise HloError(
      f"{instruction.name}: unknown custom-call target {call.target!r}: "
      "register it with register_custom_call_target"
    )
  settings = _list(custom_call_targets.symbol(call.target).encode()) + _list(call.arities)
  settings += (api_version(instruction),)
  if api_version(instruction) == 3:
    settings += _list(call.opaque.encode(errors="surrogateescape"))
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
