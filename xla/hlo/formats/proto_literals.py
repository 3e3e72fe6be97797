"""Takes large literals out of a serialized HloModuleProto, and puts them in.

Protobuf would copy each several times over, so it only sees the rest of the module.
"""

from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf import message as protobuf_message
import numpy as np

from hlox.xla import xla_data_pb2
from hlox.xla.hlo import aligned
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import value_proto
from hlox.xla.hlo.formats import wire
from hlox.xla.hlo.ir import Instruction

LARGE_BYTES = 1 << 16

# By the positions in the proto of the computation, and of the instruction within that.
Literals = Mapping[tuple[int, ...], Any]

_COMPUTATIONS, _INSTRUCTIONS, _LITERAL = 3, 2, 8  # Field numbers of hlo.proto.
_CHUNK = 1 << 16  # How many integers are converted at a time.


def take_out(data: bytes | memoryview) -> tuple[bytes, Literals]:
  """Whatever is unusual is left in, for protobuf to read or refuse."""
  literals: dict[tuple[int, ...], Any] = {}

  def without_literal(place: tuple[int, ...], instruction: memoryview) -> list[wire.Piece]:
    fields = list(wire.fields(instruction))
    match [field.content for field in fields if field.number == _LITERAL]:
      case [memoryview() as content] if (literal := _decode(content)) is not None:
        literals[place] = literal
        return [field.whole for field in fields if field.number != _LITERAL]
    return [instruction]

  if len(data) < LARGE_BYTES:
    return bytes(data), {}
  try:
    pieces = _edit(memoryview(data), lambda _, size: size >= LARGE_BYTES, without_literal)
  except (wire.MalformedError, HloError, protobuf_message.DecodeError):
    return bytes(data), {}
  return (b"".join(pieces) if literals else bytes(data)), literals


def put_in(rest: bytes, constants: Mapping[tuple[int, ...], Instruction]) -> list[wire.Piece]:
  """The pieces of the whole proto, given the constants whose literals `rest` lacks."""
  wanted = {place[:length] for place in constants for length in (1, 2)}

  def with_literal(place: tuple[int, ...], instruction: memoryview) -> list[wire.Piece]:
    fields = list(wire.fields(instruction))
    before = [field.whole for field in fields if field.number < _LITERAL]
    after = [field.whole for field in fields if field.number > _LITERAL]
    return [*before, *wire.delimited(_LITERAL, _encode(constants[place])), *after]

  return (
    _edit(memoryview(rest), lambda place, _: place in wanted, with_literal) if wanted else [rest]
  )


def _edit(
  message: memoryview,
  enters: Callable[[tuple[int, ...], int], bool],
  change: Callable[[tuple[int, ...], memoryview], list[wire.Piece]],
  place: tuple[int, ...] = (),
) -> list[wire.Piece]:
  """Changes the instructions that it `enters`, in the computations that it `enters`."""
  if len(place) == 2:
    return change(place, message)
  number = _INSTRUCTIONS if place else _COMPUTATIONS
  pieces: list[wire.Piece] = []
  count = 0
  for field in wire.fields(message):
    if field.number == number and field.content is not None:
      inner, count = (*place, count), count + 1
      if enters(inner, len(field.content)):
        pieces += wire.delimited(number, _edit(field.content, enters, change, inner))
        continue
    pieces.append(field.whole)
  return pieces


def _encode(constant: Instruction) -> list[wire.Piece]:
  literal, shape = constant.attrs["literal"], constant.shape
  header = xla_data_pb2.LiteralProto(shape=value_proto.shape_to_proto(shape))
  flat, name = value_proto.in_layout(literal, shape), value_proto.field_name(shape)
  pieces: list[wire.Piece] = [flat.view(np.uint8).data]
  if value_proto.is_listed(shape):
    lists = (flat[start : start + _CHUNK].tolist() for start in range(0, flat.size, _CHUNK))
    chunks = (xla_data_pb2.LiteralProto(**{name: x}).SerializeToString() for x in lists)
    pieces = [next(wire.fields(memoryview(chunk))).content or b"" for chunk in chunks]
  return [header.SerializeToString(), *wire.delimited(_number_of(name), pieces)]


def _decode(message: memoryview) -> Any:
  """A LiteralProto that is a shape and one large run of elements, or None for any other."""
  match list(wire.fields(message)):
    case [header, wire.Field(number, _, memoryview() as content)] if len(content) >= LARGE_BYTES:
      shape = value_proto.shape_from_proto(
        xla_data_pb2.LiteralProto.FromString(bytes(header.whole)).shape
      )
    case _:
      return None
  if not shape.is_array or number != _number_of(value_proto.field_name(shape)):
    return None
  is_listed = value_proto.is_listed(shape)
  if shape.size > len(content) or (not is_listed and shape.bytes != len(content)):
    return None
  flat = aligned.empty_bytes(shape.bytes).view(shape.type.dtype)
  if not is_listed:
    flat.view(np.uint8)[:] = np.frombuffer(content, np.uint8)
  elif not _decode_list(content, value_proto.field_name(shape), flat):
    return None
  return value_proto.from_layout(flat, shape)


def _decode_list(content: memoryview, name: str, flat: Any) -> bool:
  """Fills `flat` with packed varints, and says whether there were just enough."""
  start = filled = 0
  while start < len(content):
    end = min(start + _CHUNK, len(content))
    while (
      end < len(content) and end - start < _CHUNK + wire.MAX_VARINT_BYTES and content[end - 1] > 127
    ):
      end += 1
    chunk = b"".join(wire.delimited(_number_of(name), [content[start:end]]))
    values = getattr(xla_data_pb2.LiteralProto.FromString(chunk), name)[:]
    if filled + len(values) > flat.size:
      return False
    flat[filled : filled + len(values)] = values
    start, filled = end, filled + len(values)
  return bool(filled == flat.size)


def _number_of(name: str) -> int:
  number: int = xla_data_pb2.LiteralProto.DESCRIPTOR.fields_by_name[name].number
  return number
