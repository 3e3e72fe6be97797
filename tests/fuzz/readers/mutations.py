"""Damages files: blindly, and by their words and fields, which gets further into a reader."""

from collections.abc import Callable, Iterator
import json
import math
import random
import re
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

_INTEGERS = (0, 1, 2, 3, 7, 63, 64, 65, 255, 4096, 2**20, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1)
_FLOATS = (0.0, -0.0, -1.0, 1e-45, 3e38, math.inf, -math.inf, math.nan)
_STRINGS = ("", " ", "^", ":", "a:b:c", "a:-1", "a:99999999999999999999", "\0", "#x=1#", "é\u202e")
_SNIPPETS = (
  *(bytes([character]) for character in b"{}[]()<>,=\"'\\%:-_.x?*\n\0\xff"),
  *(b"/*", b"//", b"...", b"nan", b"-inf", b"1e999", b"ROOT ", b"ENTRY ", b"token[]", b"()"),
  *("²".encode(), "٣".encode(), b"9" * 5000, b"(" * 3000, b"{" * 3000, b"a{" * 3000),
)
_WORD = re.compile(rb"[A-Za-z_][\w.-]*|-?\d+")
_NUMBER = re.compile(rb"(?<![A-Za-z.\d])-?\d+")
_ATTRIBUTE = re.compile(rb", \w+=(?:\{[^{}\n]*\}|[^,\n]*)")


def _integer(source: random.Random, old: int) -> int:
  if source.random() < 0.5:
    return source.choice((old - 1, old + 1, old * 2, old // 2, -old, source.randint(-2, 9)))
  return source.choice(_INTEGERS) * source.choice((1, 1, -1))


def damage_bytes(source: random.Random, data: bytes, other: bytes) -> bytes:
  """`other` is another file of the kind, to take parts from."""
  start = source.randint(0, len(data))
  end = start + source.choice((0, 1, 1, 1, 2, 4, 8, 50, len(data)))
  borrowed = other[(at := source.randint(0, len(other))) : at + source.choice((1, 4, 30, 500))]
  old, count = data[start:end], source.choice((1, 1, 2, 9))
  flipped = bytes(byte ^ 1 << source.randrange(8) for byte in old[:8])
  new = source.choice((b"", old * 2, flipped, source.randbytes(count), b"\xff" * count, borrowed))
  return data[:start] + new + data[end:]


def damage_text(source: random.Random, data: bytes, other: bytes) -> bytes:
  def replace(pattern: re.Pattern[bytes], new: Callable[[bytes], bytes]) -> bytes:
    if not (matches := list(pattern.finditer(data))):
      return damage_bytes(source, data, other)
    found = source.choice(matches)
    if source.random() < 0.3:  # Everywhere, so that shapes go on agreeing.
      replacement = new(found[0])
      return pattern.sub(lambda m: replacement if m[0] == found[0] else m[0], data)
    return data[: found.start()] + new(found[0]) + data[found.end() :]

  def some(pattern: re.Pattern[bytes]) -> bytes:
    return source.choice(pattern.findall(source.choice((data, other))) or [b""])

  def alike(word: bytes) -> bytes:
    return max(
      (some(_WORD) for _ in range(6)), key=lambda x: x[-1:].isdigit() == word[-1:].isdigit()
    )

  match source.randrange(9):
    case 0 | 1 | 2:
      return replace(_NUMBER, lambda old: b"%d" % _integer(source, int(old[:20])))
    case 3 | 4:
      return replace(_WORD, alike)
    case 5:
      return replace(_ATTRIBUTE, lambda old: source.choice((b"", old)) + some(_ATTRIBUTE))
    case 6:
      return replace(_WORD, lambda old: source.choice((b"", old)) + source.choice(_SNIPPETS))
    case 7:
      lines = data.split(b"\n")
      at, line = source.randrange(len(lines)), source.choice([*lines, *other.split(b"\n")])
      lines[at : at + 1] = source.choice(([], [line], [line, lines[at]]))
      return b"\n".join(lines)
  return damage_bytes(source, data, other)


def damage_message(source: random.Random, root: Message, other: Message) -> None:
  """Changes one field, at any depth. New values mostly come from the same field elsewhere."""
  places = [(message, field) for message in _walk(root) for field, _ in message.ListFields()]
  if not places or source.random() < 0.25:
    messages = [message for message in _walk(root) if message.DESCRIPTOR.fields]
    places = [(message := source.choice(messages), source.choice(message.DESCRIPTOR.fields))]
  # Each kind of field gets an equal chance, or ids and names would get nearly all.
  field = source.choice(list(dict.fromkeys(field for _, field in places)))
  message = source.choice([message for message, own in places if own is field])
  kin = [m for top in (root, other) for m in _walk(top) if m.DESCRIPTOR is message.DESCRIPTOR]
  borrowed = getattr(source.choice(kin), field.name)
  value = getattr(message, field.name)

  if source.random() < 0.15:
    message.ClearField(field.name)
  elif _is_map(field):
    _damage_map(source, value, borrowed, field.message_type)
  elif field.is_repeated:
    _damage_list(source, value, list(borrowed), field)
  elif field.message_type:
    value.ParseFromString(borrowed.SerializeToString())
  else:
    setattr(message, field.name, source.choice((borrowed, _scalar(source, field, value))))


def _is_map(field: Any) -> bool:
  return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _walk(root: Message) -> Iterator[Any]:
  waiting: list[Any] = [root]
  while waiting:
    yield (message := waiting.pop())
    for field, value in message.ListFields():
      if _is_map(field):
        if field.message_type.fields_by_name["value"].message_type:
          waiting += [value[key] for key in sorted(value)]
      elif field.message_type:
        waiting += value if field.is_repeated else [value]


def _damage_map(source: random.Random, entries: Any, borrowed: Any, entry: Any) -> None:
  keys, values = entry.fields_by_name["key"], entry.fields_by_name["value"]
  key = source.choice(
    [*sorted(entries), *sorted(borrowed), _scalar(source, keys, keys.default_value)]
  )
  if key in entries and source.random() < 0.5:
    del entries[key]
  elif not values.message_type:
    entries[key] = _scalar(source, values, entries[key])
  elif borrowed:
    data = borrowed[source.choice(sorted(borrowed))].SerializeToString()
    entries[key].ParseFromString(data)


def _damage_list(source: random.Random, items: Any, borrowed: list[Any], field: Any) -> None:
  at = source.randrange(len(items) or 1)
  if field.message_type:
    data = source.choice(borrowed).SerializeToString() if borrowed else b""
    new = type(items.add()).FromString(data)
    del items[-1]
  else:
    old = items[at] if items else None
    new = source.choice([*borrowed[:1], *borrowed[-1:], _scalar(source, field, old)])
  action = source.randrange(4) if items else 0
  if action >= 2:
    del items[at]
  if action <= 2:
    items.insert(at, new)


def _scalar(source: random.Random, field: Any, old: Any) -> Any:
  match field.cpp_type:
    case FieldDescriptor.CPPTYPE_BOOL:
      return not old
    case FieldDescriptor.CPPTYPE_FLOAT | FieldDescriptor.CPPTYPE_DOUBLE:
      return source.choice(_FLOATS)
    case FieldDescriptor.CPPTYPE_ENUM:
      return source.choice([*field.enum_type.values_by_number, -1, 999])
    case FieldDescriptor.CPPTYPE_STRING if field.type == FieldDescriptor.TYPE_BYTES:
      return source.choice((damage_bytes, damage_text))(source, old or b"", old or b"")
    case FieldDescriptor.CPPTYPE_STRING:
      return source.choice((old or "", "")) + source.choice(_STRINGS)
  wide = field.cpp_type in (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)
  signed = field.cpp_type in (FieldDescriptor.CPPTYPE_INT32, FieldDescriptor.CPPTYPE_INT64)
  span = 1 << (64 if wide else 32)
  least = -span // 2 * signed
  return (_integer(source, old or 0) - least) % span + least


def damage_json(source: random.Random, text: bytes) -> bytes:
  """Replaces or removes one value."""
  root = json.loads(text)
  places, waiting = [], [root]
  while waiting:
    if isinstance(parent := waiting.pop(), dict | list):
      keys = list(parent if isinstance(parent, dict) else range(len(parent)))
      places += [(parent, key) for key in keys]
      waiting += [parent[key] for key in keys]
  parent, key = source.choice(places)
  if source.random() < 0.2:
    del parent[key]
  else:
    old = parent[key] if isinstance(parent[key], int) else 1
    numbers = [_integer(source, old) for _ in range(4)]
    parent[key] = source.choice((*numbers, None, True, "", "cpu", 0.5, [], {}, [[]], numbers))
  return json.dumps(root).encode()
