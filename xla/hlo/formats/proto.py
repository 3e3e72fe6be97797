"""Modules to and from serialized HloModuleProtos, the binary format that XLA reads and writes."""

from typing import Any

from google.protobuf import message as protobuf_message

from hlox.xla import hlo_pb2
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import proto_literals
from hlox.xla.hlo.formats import proto_reader
from hlox.xla.hlo.formats import proto_writer
from hlox.xla.hlo.formats import value_proto

_MAX_BYTES = (1 << 31) - 1


def to_proto_bytes(module: ir.Module) -> bytes:
  """The same module always gives the same bytes."""
  pieces = proto_literals.put_in(*_without_large_literals(module))
  if sum(map(len, pieces)) > _MAX_BYTES:
    raise _too_large(module)
  return b"".join(pieces)


def to_parts(module: ir.Module) -> tuple[bytes, proto_literals.Literals]:
  """The proto without its large literals, and those."""
  rest, constants = _without_large_literals(module)
  return rest, {place: constant.attrs["literal"] for place, constant in constants.items()}


def from_parts(rest: bytes, literals: proto_literals.Literals) -> ir.Module:
  """The reverse of `to_parts`. A literal may also be given as an array of its row-major bytes."""
  message = hlo_pb2.HloModuleProto.FromString(rest)
  typed: dict[tuple[int, ...], Any] = {}
  for (computation, instruction), literal in literals.items():
    shape = value_proto.shape_from_proto(
      message.computations[computation].instructions[instruction].shape
    )
    typed[computation, instruction] = literal.view(shape.type.dtype).reshape(shape.dims)
  return proto_reader.read_module(message, typed)


def _without_large_literals(
  module: ir.Module,
) -> tuple[bytes, dict[tuple[int, ...], ir.Instruction]]:
  constants: dict[tuple[int, ...], ir.Instruction] = {}
  message = proto_writer.write_module(module, constants)
  try:
    return message.SerializeToString(deterministic=True), constants
  except protobuf_message.EncodeError:
    raise _too_large(module) from None


def _too_large(module: ir.Module) -> HloError:
  return HloError(f"module {module.name} is too large for a proto, which holds 2 GiB")


def wrap(module_proto: bytes) -> bytes:
  """The HloProto, with no buffer assignment, of a serialized HloModuleProto."""
  module = hlo_pb2.HloModuleProto.FromString(module_proto)
  return hlo_pb2.HloProto(hlo_module=module).SerializeToString(deterministic=True)


def from_proto_bytes(data: bytes | memoryview) -> ir.Module:
  """Reads and verifies an HloModuleProto, or the HloProto that XLA's dumps wrap one in."""
  for wrapped in (False, True):
    rest, literals = (bytes(data), {}) if wrapped else proto_literals.take_out(data)
    try:
      if wrapped:
        message = hlo_pb2.HloProto.FromString(rest).hlo_module
      else:
        message = hlo_pb2.HloModuleProto.FromString(rest)
    except protobuf_message.DecodeError:
      continue
    # An HloProto's buffer assignment can pass for a computation, but not for the entry's signature.
    if message.computations and (message.HasField("host_program_shape") or _has_entry(message)):
      return proto_reader.read_module(message, literals)
  raise HloError("these bytes are not a serialized HloModuleProto with an entry computation")


def _has_entry(message: hlo_pb2.HloModuleProto) -> bool:
  return any(c.id == message.entry_computation_id and c.instructions for c in message.computations)
