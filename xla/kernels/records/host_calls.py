"""The settings of feeds and custom calls. Each `type` of an array is a PrimitiveType."""

import enum
from typing import NamedTuple

# Numbered as XLA_FFI_AttrType.
AttributeKind = enum.IntEnum("AttributeKind", "ARRAY DICTIONARY SCALAR STRING")


class Array(NamedTuple):
  type: int
  dims: list[int]


class FeedLeaf(NamedTuple):
  buffer: int
  array: Array


class Feed(NamedTuple):
  leaves: list[FeedLeaf]  # Only those that are arrays.


class CpuCustomCall(NamedTuple):
  symbol: bytes
  arities: list[int]  # Of the tuple (operands, result), from the root down. A leaf has -1.
  api_version: int
  opaque: bytes | None  # Only version 3 has it.


class GpuCustomCall(NamedTuple):
  api_version: int
  target: bytes


class OnHost(NamedTuple):
  """A GPU's call of the CPU's library function that the step's `opaque` names."""

  operands: int
  scratch_bytes: int
  is_collective: bool
  settings: tuple[int, ...]  # The function's own.


class Bytes(NamedTuple):
  """Bytes that an FFI handler reads in place."""

  size: int
  words: list[int]  # Eight bytes to each.


class Numbers(NamedTuple):
  """An attribute that is an array or a scalar."""

  type: int
  size: int
  data: Bytes


class Attribute(NamedTuple):
  name: Bytes
  kind: AttributeKind
  value: "Numbers | Dictionary | Bytes"


class Dictionary(NamedTuple):
  attributes: list[Attribute]  # Sorted by name, since handlers search them by halves.


class FfiSite(NamedTuple):
  platform: Bytes
  target: Bytes
  operands: int
  arrays: list[Array]  # The operands, and then the results.
  dictionary: Dictionary


class FfiCall(NamedTuple):
  digest: int  # Calls with the same one share their handler's state.
  site: FfiSite
