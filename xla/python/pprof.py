"""Writes pprof's format, profile.proto."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from hlox.xla.python.traceback import Frame


class Sample(NamedTuple):
  frames: Sequence[Frame]  # The innermost first.
  values: Sequence[int]
  labels: Mapping[str, str]


def encode(kinds: Sequence[tuple[str, str]], samples: Iterable[Sample]) -> bytes:
  """`kinds` has the name and unit of each of a sample's values."""
  strings, functions, locations = _Numbering(0), _Numbering(1), _Numbering(1)
  strings.number("")
  parts = [
    _message(1, _integer(1, strings.number(name)), _integer(2, strings.number(unit)))
    for name, unit in kinds
  ]

  def locate(frame: Frame) -> int:
    function = (frame.file_name, frame.function_name, frame.function_start_line)
    if function not in functions:
      name, file = strings.number(frame.function_name), strings.number(frame.file_name)
      fields = {1: functions.number(function), 2: name, 4: file, 5: frame.function_start_line}
      parts.append(_message(5, *(_integer(*field) for field in fields.items())))
    if frame not in locations:
      line = _message(4, _integer(1, functions.number(function)), _integer(2, frame.line_num))
      parts.append(_message(4, _integer(1, locations.number(frame)), line))
    return locations.number(frame)

  for frames, values, labels in samples:
    sample = [_integer(1, locate(frame)) for frame in frames]
    sample += [_integer(2, value) for value in values]
    sample += [
      _message(3, _integer(1, strings.number(key)), _integer(2, strings.number(text)))
      for key, text in labels.items()
    ]
    parts.append(_message(2, *sample))
  parts += (_message(6, str(text).encode(errors="replace")) for text in strings)
  return b"".join(parts)


class _Numbering(dict[Hashable, int]):
  def __init__(self, first: int) -> None:
    self._first = first

  def number(self, key: Hashable) -> int:
    return self.setdefault(key, self._first + len(self))


def _varint(value: int) -> bytes:
  value &= 2**64 - 1
  digits = bytearray()
  while value >= 0x80:
    digits.append(value & 0x7F | 0x80)
    value >>= 7
  return bytes([*digits, value])


def _integer(field: int, value: int) -> bytes:
  return _varint(field << 3) + _varint(value)


def _message(field: int, *parts: bytes) -> bytes:
  body = b"".join(parts)
  return _varint(field << 3 | 2) + _varint(len(body)) + body
