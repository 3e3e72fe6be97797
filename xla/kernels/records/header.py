"""Prints the C++ header for a module of records: `header.py FILE NAMESPACE`. See packing.py."""

from collections.abc import Iterator
import enum
import pathlib
import runpy
import sys
import types
import typing
from typing import Any


def header(path: pathlib.Path, namespace: str) -> Iterator[str]:
  yield f"// Generated from {path}, which describes each field."
  yield '#pragma once\n#include "xla/kernels/records/reading.h"'
  yield f"namespace {namespace} {{\nusing ::xla::records::End;"
  for name, value in runpy.run_path(str(path)).items():
    if isinstance(value, int):
      yield f"inline constexpr int64_t {_constant(name)} = {value};"
    elif isinstance(value, enum.EnumType):
      members = (f"{_constant(key)} = {getattr(value, key)}" for key in value.__members__)
      yield f"enum class {name} : int64_t {{ {', '.join(members)} }};"
    elif hasattr(value, "_fields"):
      yield from _struct(value)
  yield "}"


def _constant(name: str) -> str:
  return "k" + "".join(x.title() if x.isalpha() else x for x in name.split("_"))


def _name(kind: Any) -> str:
  return "int64_t" if kind in (int, bool) else str(kind.__name__)


def _items(kind: Any) -> tuple[Any, int | str | None]:
  """The type of a tuple's items, and their number or the field that has it."""
  if typing.get_origin(kind) is typing.Annotated:
    return kind.__origin__.__args__[0], kind.__metadata__[0]
  return kind.__args__[0], None if ... in kind.__args__ else len(kind.__args__)


def _is_tuple(kind: Any) -> bool:
  return typing.get_origin(kind) in (tuple, typing.Annotated)


def _is_fixed(kind: Any) -> bool:
  if _is_tuple(kind):
    item, length = _items(kind)
    return isinstance(length, int) and _is_fixed(item)
  if hasattr(kind, "_fields"):
    return all(map(_is_fixed, kind.__annotations__.values()))
  return kind in (int, bool) or isinstance(kind, enum.EnumType)


def _struct(record: Any) -> Iterator[str]:
  name, fields = record.__name__, dict(record.__annotations__)
  yield f"struct {name} {{"
  start: str | None = "::xla::records::Words(this)"  # Of the next field, where that is known.
  for field, kind in record.__annotations__.items():
    if not _is_fixed(kind):
      break
    item, length = _items(kind) if _is_tuple(kind) else (kind, None)
    yield f"  {_name(item)} {field}{f'[{length}]' if length else ''};"
    start = "::xla::records::Words(this + 1)"
    del fields[field]
  if not fields:
    yield "};"
    return
  yield f"  {name}(const {name}&) = delete;  // The rest is stored after it."
  for field, kind in fields.items():
    if start is None:
      raise TypeError(f"{name}.{field} follows a field whose size is not known")
    function, has_end = _accessor(field, kind, start)
    yield f"  {function}"
    start = f"End({field}())" if has_end else None
  yield "};"
  if start is None:
    yield f"const int64_t* End(const {name}&);  // For a reader to define, if it needs this."
  else:
    yield f"inline const int64_t* End(const {name}& x) {{ return End(x.{field}()); }}"


def _accessor(field: str, kind: Any, start: str) -> tuple[str, bool]:
  """The member function for a field at `start`, and whether the record says where it ends."""

  def function(result: str, value: str) -> str:
    return f"{result} {field}() const {{ return {value}; }}"

  if kind in (bytes, bytes | None) or typing.get_origin(kind) is list:
    item = kind.__args__[0] if typing.get_origin(kind) is list else int
    result = f"::xla::records::List<{_name(item)}>"
    return function(result, f"{result}({start})"), kind != bytes | None
  if isinstance(kind, types.UnionType | typing.ForwardRef):
    return function("template <typename T> const T&", f"::xla::records::As<T>({start})"), False
  if not _is_tuple(kind):
    return function(f"const {_name(kind)}&", f"::xla::records::As<{_name(kind)}>({start})"), True
  item, length = _items(kind)
  if length is None:
    return function(f"const {_name(item)}*", f"&::xla::records::As<{_name(item)}>({start})"), False
  return function(f"::xla::records::List<{_name(item)}>", f"{{{start}, {length}}}"), True


if __name__ == "__main__":
  print(*header(pathlib.Path(sys.argv[1]), sys.argv[2]), sep="\n")
