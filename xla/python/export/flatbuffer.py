"""Reads the fields of `Exported.serialize()` that say what to compute.

JAX's own reader refuses a file whose pytrees' classes aren't registered, and must trust its input.
"""

import struct
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo.errors import HloError
from hlox.xla.python import mlir_tensors

# The numbers of fields: of an Exported, and of an abstract value.
_NAME, _ARGUMENTS, _PLATFORMS, _CODE, _KEPT, _USES_CONSTANTS = 1, 3, 9, 13, 15, 16
_DISTINCT_VALUES, _ARGUMENT_NUMBERS = 19, 22
_DIMENSIONS, _DTYPE = 1, 2

# By their numbers. A tangent of an integer is a pred, and a random key is some u32s.
_TYPES = [
  "pred",
  "s8",
  "s16",
  "s32",
  "s64",
  "u8",
  "u16",
  "u32",
  "u64",
  "f16",
  "f32",
  "f64",
  "c64",
  "c128",
  "bf16",
  "s4",
  "u4",
  "f8e4m3b11fnuz",
  "f8e4m3fn",
  "f8e4m3fnuz",
  "f8e5m2",
  "f8e5m2fnuz",
  "pred",
  "f8e4m3",
  "f8e3m4",
  "f8e8m0fnu",
  "f4e2m1fn",
  "u32[2]",
  "u32[4]",
  "u32[4]",
]


class Argument(NamedTuple):
  type: et.ElementType
  dims: tuple[str, ...]  # Such as "2*batch".


class Exported(NamedTuple):
  """An exported function.

  Attributes:
    kept: The numbers of the arguments that the StableHLO takes.
    uses_constants: Whether the StableHLO must be told sizes or the platform.
  """

  name: str
  arguments: list[Argument]
  platforms: list[str]
  code: memoryview
  kept: list[int]
  uses_constants: bool


class _Table:
  """Raises struct.error for whatever is outside the data."""

  def __init__(self, data: memoryview, reference: int) -> None:
    self._data = data
    self._start = self._follow(reference)
    self._fields = self._start - self._number("<i", self._start)

  def _number(self, form: str, position: int) -> int:
    return int(struct.unpack_from(form, self._data, position if position >= 0 else 1 << 62)[0])

  def _follow(self, reference: int) -> int:
    return reference + self._number("<I", reference)

  def _position(self, field: int) -> int | None:
    entry = 4 + 2 * field
    offset = entry < self._number("<H", self._fields) and self._number("<H", self._fields + entry)
    return self._start + offset if offset else None

  def _vector(self, reference: int | None, item_bytes: int) -> range:
    if reference is None:
      return range(0)
    start = self._follow(reference) + 4
    return range(start, start + item_bytes * self._number("<I", start - 4), item_bytes)

  def _bytes(self, reference: int | None) -> memoryview:
    places = self._vector(reference, 1)
    return self._data[places.start : places.stop]

  def byte(self, field: int) -> int:
    position = self._position(field)
    return 0 if position is None else self._number("B", position)

  def data(self, field: int) -> memoryview:
    return self._bytes(self._position(field))

  def numbers(self, field: int, form: str) -> list[int]:
    places = self._vector(self._position(field), struct.calcsize(form))
    return [self._number(form, place) for place in places]

  def texts(self, field: int, most: int) -> list[str]:
    places = self._vector(self._position(field), 4)[: most + 1]
    return [str(self._bytes(place)[: 1 << 12], "utf-8") for place in places]

  def tables(self, field: int) -> list["_Table"]:
    return [_Table(self._data, place) for place in self._vector(self._position(field), 4)]


def is_exported(data: bytes) -> bool:
  """The format has no signature, but its code does."""
  try:
    return _Table(memoryview(data), 0).data(_CODE)[:4] == mlir_tensors.MAGIC
  except struct.error:
    return False


def read(data: bytes) -> Exported:
  if not is_exported(data):
    raise HloError("these bytes are not those of jax.export's `Exported.serialize()`")
  try:
    table = _Table(memoryview(data), 0)
    distinct = list(map(_argument, table.tables(_DISTINCT_VALUES)))
    arguments = [distinct[number] for number in table.numbers(_ARGUMENT_NUMBERS, "<I")]
    return Exported(
      str(table.data(_NAME), "utf-8"),
      arguments or list(map(_argument, table.tables(_ARGUMENTS))),  # Older files have only these.
      table.texts(_PLATFORMS, 64),
      table.data(_CODE),
      table.numbers(_KEPT, "<H"),
      bool(table.byte(_USES_CONSTANTS)),
    )
  except (struct.error, IndexError, UnicodeDecodeError):
    raise HloError("this file of jax.export is truncated or damaged") from None


def _argument(table: _Table) -> Argument:
  name, *key = _TYPES[table.byte(_DTYPE)].rstrip("]").split("[")
  return Argument(et.BY_NAME[name], (*table.texts(_DIMENSIONS, limits.MAX_RANK), *key))
