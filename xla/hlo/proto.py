"""Modules to and from serialized HloModuleProtos, the binary format that XLA reads and writes."""

from google.protobuf import message as protobuf_message

from hlox.xla import hlo_pb2
from hlox.xla.hlo import ir
from hlox.xla.hlo import proto_reader
from hlox.xla.hlo import proto_writer
from hlox.xla.hlo.errors import HloError


def to_proto_bytes(module: ir.Module) -> bytes:
  """The same module always gives the same bytes."""
  try:
    return proto_writer.write_module(module).SerializeToString(deterministic=True)
  except protobuf_message.EncodeError:
    raise HloError(f"module {module.name} is too large for a proto, which holds 2 GiB") from None


def wrap(module_proto: bytes) -> bytes:
  """The HloProto, with no buffer assignment, of a serialized HloModuleProto."""
  module = hlo_pb2.HloModuleProto.FromString(module_proto)
  return hlo_pb2.HloProto(hlo_module=module).SerializeToString(deterministic=True)


def from_proto_bytes(data: bytes) -> ir.Module:
  """Reads and verifies an HloModuleProto, or the HloProto that XLA's dumps wrap one in."""
  for wrapped in (False, True):
    try:
      if wrapped:
        message = hlo_pb2.HloProto.FromString(data).hlo_module
      else:
        message = hlo_pb2.HloModuleProto.FromString(data)
    except protobuf_message.DecodeError:
      continue
    # An HloProto's buffer assignment can pass for a computation, but not for the entry's signature.
    if message.computations and (message.HasField("host_program_shape") or _has_entry(message)):
      return proto_reader.read_module(message)
  raise HloError("these bytes are not a serialized HloModuleProto with an entry computation")


def _has_entry(message: hlo_pb2.HloModuleProto) -> bool:
  return any(c.id == message.entry_computation_id and c.instructions for c in message.computations)
