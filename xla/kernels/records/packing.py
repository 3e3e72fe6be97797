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

from collections.abc import Iterable
from typing import Any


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
      words.append(int(value))
