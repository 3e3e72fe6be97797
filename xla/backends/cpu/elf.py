"""Reads the little that is needed of the relocatable ELF objects that LLVM writes."""

from collections.abc import Iterator, Mapping
import struct
from typing import NamedTuple

_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_SECTION = struct.Struct("<I20xQQ24x")  # Name, offset, size.
_SYMBOL = struct.Struct("<IBxHQ8x")  # Name, binding and type, section, value.


class Symbol(NamedTuple):
  name: str
  is_defined: bool
  offset: int  # Within its section.


def sections(object_code: bytes) -> dict[str, memoryview]:
  if not object_code.startswith(_ELF64_LITTLE_ENDIAN):
    raise RuntimeError("cannot load compiled code: it is not a 64-bit ELF object")
  start, count, of_names = struct.unpack_from("<Q12xHH", object_code, 40)
  whole = memoryview(object_code)
  headers = list(_SECTION.iter_unpack(whole[start : start + count * _SECTION.size]))
  names = headers[of_names][1]
  return {_name(object_code, names + name): whole[at : at + size] for name, at, size in headers}


def global_symbols(found: Mapping[str, memoryview]) -> Iterator[Symbol]:
  """Each name that the object shares with others, given its `sections`."""
  names = bytes(found[".strtab"])
  for name, info, section, offset in _SYMBOL.iter_unpack(found[".symtab"]):
    if info >> 4:
      yield Symbol(_name(names, name), section != 0, offset)


def _name(data: bytes, start: int) -> str:
  return data[start : data.index(0, start)].decode()
