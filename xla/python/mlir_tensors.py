"""Cuts the data of large tensors out of StableHLO's portable bytecode.

jaxlib's conversion to HLO would hold four copies of each. A tensor that is cut out becomes a splat,
whose one element marks it: no other attribute ends with those bytes.
"""

from collections.abc import Iterator, Sequence
import math
from typing import NamedTuple

LARGE_BYTES = 1 << 20
MAGIC = b"ML\xefR"

_PRODUCER = b"StableHLO_v"
_ENTRIES, _SIZES = 2, 3  # The sections of the attributes and types, and of their sizes.
_ALIGNED = 0x80  # In a section's number: it is padded, and so cannot be moved.
_TENSOR_ATTRIBUTE, _TENSOR_TYPE = 15, 20  # The codes of the VHLO dialect.
_FIRST_MARK = 0x4D3C2B1A  # Its low bytes are ordinary numbers in every type.
_MAX_MARKS = 1 << 16


class Tensor(NamedTuple):
  dims: tuple[int, ...]
  mark: bytes
  data: memoryview


class _UnknownFormatError(Exception):
  pass


class _Reader:
  def __init__(self, data: memoryview) -> None:
    self.rest = data

  def take(self, size: int) -> memoryview:
    if size > len(self.rest):
      raise _UnknownFormatError
    taken, self.rest = self.rest[:size], self.rest[size:]
    return taken

  def number(self) -> int:
    """The lowest set bit of the first byte says how many bytes it has."""
    first = self.take(1)[0]
    if not first:
      return int.from_bytes(self.take(8), "little")
    size = (first & -first).bit_length()
    return (int.from_bytes(self.take(size - 1), "little") << 8 | first) >> size


def _number(value: int) -> bytes:
  size = max(-(-value.bit_length() // 7), 1)
  return ((2 * value + 1) << size - 1).to_bytes(size, "little")


def cut_out(code: memoryview) -> tuple[bytes, list[Tensor]] | None:
  """The rest of the code and the tensors, or None if there are none or the format is another."""
  if len(code) < LARGE_BYTES or code[:4] != MAGIC or _PRODUCER not in bytes(code[:32]):
    return None
  try:
    return _cut_out(code)
  except _UnknownFormatError:
    return None


def _cut_out(code: memoryview) -> tuple[bytes, list[Tensor]] | None:
  reader = _Reader(code[len(MAGIC) :])
  reader.number()  # The version.
  while reader.take(1)[0]:  # The producer's name.
    pass
  header = code[: len(code) - len(reader.rest)]
  sections: dict[int, memoryview] = {}
  while reader.rest:
    number = reader.take(1)[0]
    if number & _ALIGNED or number in sections:
      raise _UnknownFormatError
    sections[number] = reader.take(reader.number())
  if _SIZES not in sections or _ENTRIES not in sections:
    raise _UnknownFormatError
  sizes, entries, tensors = _cut_entries(_Reader(sections[_SIZES]), _Reader(sections[_ENTRIES]))
  contents: dict[int, bytes | memoryview] = {**sections, _SIZES: sizes, _ENTRIES: entries}
  pieces = [x for n, own in contents.items() for x in (bytes([n]), _number(len(own)), own)]
  return (b"".join([header, *pieces]), tensors) if tensors else None


def _cut_entries(sizes: _Reader, data: _Reader) -> tuple[bytes, bytes, list[Tensor]]:
  """`sizes` has two counts, and then groups: a dialect, a count, and each size with a flag."""
  numbers = [sizes.number(), sizes.number()]
  entries: list[memoryview] = []
  places = []  # Of each entry's size among `numbers`.
  while sizes.rest:
    numbers += [sizes.number(), sizes.number()]
    for _ in range(numbers[-1]):
      places.append(len(numbers))
      numbers.append(sizes.number())
      entries.append(data.take(numbers[-1] >> 1))
  attributes, types = entries[: numbers[0]], entries[numbers[0] :]
  tensors: list[Tensor] = []
  marks: dict[int, Iterator[bytes]] = {}
  for position, entry in enumerate(attributes):
    if len(entry) >= LARGE_BYTES and (found := _tensor(entry, types)):
      head, dims, elements = found
      size = len(elements) // math.prod(dims)
      if mark := next(marks.setdefault(size, _unused_marks(size, attributes)), None):
        tensors.append(Tensor(dims, mark, elements))
        entries[position] = memoryview(head + _number(size) + mark)
        numbers[places[position]] = 2 * len(entries[position]) + numbers[places[position]] % 2
  return b"".join(map(_number, numbers)), b"".join(entries), tensors


def _tensor(
  entry: memoryview, types: Sequence[memoryview]
) -> tuple[bytes, tuple[int, ...], memoryview] | None:
  """For a tensor of whole bytes: its code and type, its dimensions, and its elements."""
  reader = _Reader(entry)
  code, type_number, size = reader.number(), reader.number(), reader.number()
  if code != _TENSOR_ATTRIBUTE or type_number >= len(types) or size != len(reader.rest):
    return None
  of_type = _Reader(types[type_number])
  if of_type.number() != _TENSOR_TYPE:
    return None
  dims = tuple(of_type.number() >> 1 for _ in range(of_type.number()))  # The low bit is the sign.
  if size not in (math.prod(dims) * each for each in (1, 2, 4, 8, 16)):
    return None
  return _number(code) + _number(type_number), dims, reader.rest


def _unused_marks(size: int, attributes: Sequence[memoryview]) -> Iterator[bytes]:
  used = {bytes(entry[-size:]) for entry in attributes}
  for number in range(_FIRST_MARK, _FIRST_MARK + min(_MAX_MARKS, 1 << 8 * size)):
    if (mark := number.to_bytes(16, "little")[:size]) not in used:
      yield mark
