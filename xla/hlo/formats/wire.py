"""Splits and joins a serialized proto's fields in place, where protobuf would copy them all."""

from collections.abc import Iterator
from typing import NamedTuple

MAX_VARINT_BYTES = 10

Piece = bytes | memoryview

_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}  # By wire type.


class Field(NamedTuple):
  number: int
  whole: memoryview
  content: memoryview | None  # If it is delimited by its length.


class MalformedError(Exception):
  pass


def fields(message: memoryview) -> Iterator[Field]:
  end = 0
  while (start := end) < len(message):
    tag, end = read_varint(message, start)
    number, wire_type = divmod(tag, 8)
    content = None
    if wire_type == _VARINT:
      end = read_varint(message, end)[1]
    elif wire_type == _DELIMITED:
      length, first = read_varint(message, end)
      content, end = message[first : first + length], first + length
    elif wire_type in _FIXED_BYTES:
      end += _FIXED_BYTES[wire_type]
    else:
      raise MalformedError
    if end > len(message):
      raise MalformedError
    yield Field(number, message[start:end], content)


def read_varint(message: memoryview, start: int) -> tuple[int, int]:
  """Also returns where it ends."""
  value = 0
  for count, byte in enumerate(message[start : start + MAX_VARINT_BYTES]):
    value |= (byte & 127) << 7 * count
    if byte < 128:
      return value, start + count + 1
  raise MalformedError


def varint(value: int) -> bytes:
  groups = [value >> shift & 127 for shift in range(0, max(value.bit_length(), 1), 7)]
  return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def delimited(number: int, pieces: list[Piece]) -> list[Piece]:
  return [varint(8 * number + _DELIMITED) + varint(sum(map(len, pieces))), *pieces]
