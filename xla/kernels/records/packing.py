"""Packs records: the settings that the compiler passes to a library function, as 64-bit integers.

A record is a `NamedTuple` of this folder, and header.py makes its C++ struct. Its fields are
packed in order, and may have these types:

  int, bool, an IntEnum              One integer.
  Another record                     Its fields.
  tuple[T, T]                        That many items. So is `Annotated[tuple[T, ...], 2]`.
  list[T]                            Its length, and then its items. `bytes` is a list of integers.
  Annotated[tuple[T, ...], "name"]   Its items. The earlier field of that name has its length.

The reader must know by other means what a last field of these types holds:

  tuple[T, ...]                      Its items.
  A | B | None                       One of these records, or nothing.

In C++, the leading fields of a fixed size are members, and the others are member functions. A
module's integer constants are in its header too.
"""

from collections.abc import Iterable, Iterator
import functools
import typing
from typing import Annotated, Any, TypeVar

_Record = TypeVar("_Record")


def pack(*values: object) -> tuple[int, ...]:
  words: list[int] = []
  _extend(words, values)
  return tuple(words)


def _extend(words: list[int], values: Iterable[Any]) -> None:
  for value in values:
    if type(value) is int:
      words.append(value)
    elif isinstance(value, tuple):
      _extend(words, value)
    elif isinstance(value, list | bytes):
      words.append(len(value))
      _extend(words, value)
    elif value is not None:
      words.append(value + 0)  # An enum becomes its number, and a symbolic size stays.


def unpack(record: type[_Record], words: Iterator[int]) -> _Record:
  """Reads a record of integers, records, lists and tuples whose length a field gives."""
  fields: dict[str, Any] = {}
  for name, (kind, length) in _fields(typing.cast(Any, record)).items():
    if length is None:
      fields[name] = _item(kind, words)
    elif length:
      fields[name] = tuple([_item(kind, words) for _ in range(fields[length])])
    else:
      fields[name] = [_item(kind, words) for _ in range(next(words))]
  return record(**fields)


def _item(kind: Any, words: Iterator[int]) -> Any:
  return kind(next(words)) if issubclass(kind, int) else unpack(kind, words)


@functools.cache
def _fields(record: Any) -> dict[str, tuple[Any, str | None]]:
  """The type of each field's items, and which field has their number: "" for a list."""
  found: dict[str, tuple[Any, str | None]] = {}
  for name, kind in record.__annotations__.items():
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
      found[name] = (typing.get_args(arguments[0])[0], arguments[1])
    else:
      found[name] = (arguments[0], "") if origin is list else (kind, None)
  return found
