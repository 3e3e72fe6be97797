"""Reads tensors from a checkpoint: PREFIX.index, which says where each is, and its data files."""

from collections.abc import Iterator, Sequence
import contextlib
import math
import os
from typing import Any

from google.protobuf import message
import google_crc32c
import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.importer import attr_protos
from hlox.framework.importer import saved_model_pb2
from hlox.framework.importer import sorted_table
from hlox.framework.importer.stored_files import blaming
from hlox.framework.importer.stored_files import opening
from hlox.framework.importer.stored_files import read_file
from hlox.xla.hlo.formats import wire

Array = np.ndarray[Any, Any]
Extents = Sequence[tuple[int, int]]  # A start and a length for each axis.

_WHOLE = -1  # The length of an extent that covers its axis.
_ALIGNMENT = 64  # With it, a session and compiled code use an array where it is.


class Checkpoint:
  """Each method raises errors.OpError, which names the file at fault."""

  def __init__(self, prefix: str) -> None:
    self._prefix = prefix
    self.index = f"{prefix}.index"
    self._whole: dict[str, Array] = {}
    with self._blaming_index():
      self._entries = sorted_table.read(read_file(self.index))
      header = saved_model_pb2.BundleHeaderProto.FromString(self._entries.get(b"", b""))
      if header.num_shards < 1:
        raise ValueError("it has no header")
      if header.endianness:
        raise ValueError("it was written on a big-endian machine")
    self._shards = header.num_shards

  def __contains__(self, name: str) -> bool:
    return name.encode() in self._entries

  def read(self, name: str, data_type: DataType, part: str = "") -> Array:
    """A read-only array. `part` is as in "10 4 0,5:-": a shape, and then the extents to take."""
    with self._blaming_index():
      if name not in self._whole:
        self._whole[name] = self._read_whole(name)
      whole = self._whole[name]
      if whole.dtype != op_defs.numpy_dtype(data_type):
        raise ValueError(f"'{name}' is {whole.dtype}, but the graph takes {data_type.name.lower()}")
      if not part:
        return whole
      *dims, spans = part.split(" ")
      if tuple(map(int, dims)) != whole.shape:
        raise ValueError(f"'{name}' has the shape {list(whole.shape)}, which '{part}' doesn't fit")
      return whole[_slices(list(map(_parse_extent, spans.split(":"))), whole.shape)]

  @contextlib.contextmanager
  def _blaming_index(self) -> Iterator[None]:
    with blaming(self.index):
      try:
        yield
      except message.DecodeError:
        raise ValueError("it is corrupt") from None

  def _entry(self, key: bytes, name: str) -> saved_model_pb2.BundleEntryProto:
    if not key or key not in self._entries:
      raise ValueError(f"it has no tensor '{name}': is it another model's?")
    return saved_model_pb2.BundleEntryProto.FromString(self._entries[key])

  def _read_whole(self, name: str) -> Array:
    entry = self._entry(name.encode(), name)
    if not entry.slices:
      return self._read_entry(name, entry)
    dtype, dims = _layout(entry)
    pieces = []
    for stored in entry.slices:
      extents = [(x.start, x.length if x.HasField("length") else _WHOLE) for x in stored.extent]
      piece = self._read_entry(name, self._entry(slice_key(name, extents), name))
      pieces.append((_slices(extents, dims), piece))
    misfit = ValueError(f"the slices of '{name}' don't make up its shape, {list(dims)}")
    if sum(piece.size for _, piece in pieces) != math.prod(dims):
      raise misfit
    whole, is_set = _allocate(dtype, dims), np.zeros(dims, bool)
    for place, piece in pieces:
      if (piece.dtype, piece.shape) != (dtype, is_set[place].shape) or is_set[place].any():
        raise misfit
      whole[place], is_set[place] = piece, True
    return _frozen(whole)

  def _read_entry(self, name: str, entry: saved_model_pb2.BundleEntryProto) -> Array:
    dtype, dims = _layout(entry)
    count, is_text = math.prod(dims), DataType(entry.dtype) is DataType.STRING
    fits = entry.size >= count if is_text else entry.size == count * dtype.itemsize
    if not fits or entry.offset < 0 or not 0 <= entry.shard_id < self._shards:
      raise ValueError(f"the entry of '{name}' is corrupt")
    path = f"{self._prefix}.data-{entry.shard_id:05}-of-{self._shards:05}"
    with opening(path) as file:
      end, length = entry.offset + entry.size, os.fstat(file.fileno()).st_size
      if end > length:
        raise ValueError(f"it is truncated: it has {length:,} bytes, and '{name}' ends at {end:,}")
      data = _allocate(np.dtype(np.uint8), (entry.size,))
      file.seek(entry.offset)
      file.readinto(data.data)  # type: ignore[attr-defined]
      _frozen(data)
      if is_text:
        values, checksum = _split_strings(data.tobytes(), count)
      else:
        values = data != 0 if dtype == np.bool_ else data.view(dtype)
        checksum = google_crc32c.value(data)
      if sorted_table.masked(checksum) != entry.crc32c or values.size != count:
        raise ValueError(f"it is corrupt: the checksum of '{name}' is wrong")
    return _frozen(values.reshape(dims))


def slice_key(name: str, extents: Extents) -> bytes:
  """What the index lists a slice under. The numbers are written so that keys sort as they do."""
  escaped = b"".join({0: b"\0\xff", 255: b"\xff\0"}.get(x, bytes([x])) for x in name.encode())
  rank = bytes([1, len(extents) & 255]) if extents else b"\0"
  key = b"\0" + escaped + b"\0\1" + rank
  for number in (number for extent in extents for number in extent):
    size = max(number, ~number).bit_length() // 7 + 1
    marker = ((1 << size) - 1) << 7 * size
    key += (number % (1 << 8 * size) ^ marker).to_bytes(size, "big")
  return key


def _layout(entry: saved_model_pb2.BundleEntryProto) -> tuple[np.dtype[Any], tuple[int, ...]]:
  data_type, dims = attr_protos.read_layout(entry.dtype, entry.shape)
  return op_defs.numpy_dtype(data_type), dims


def _allocate(dtype: np.dtype[Any], dims: tuple[int, ...]) -> Array:
  if dtype.hasobject:
    return np.empty(dims, dtype)
  size = math.prod(dims) * dtype.itemsize
  memory = np.empty(size + _ALIGNMENT, np.uint8)
  start = -memory.ctypes.data % _ALIGNMENT
  return memory[start : start + size].view(dtype).reshape(dims)


def _frozen(array: Array) -> Array:
  array.flags.writeable = False
  if array.base is not None:
    array.base.flags.writeable = False
  return array


def _split_strings(data: bytes, count: int) -> tuple[Array, int]:
  """The lengths come first, then their checksum. The whole one takes each length as four bytes."""
  view, at, lengths = memoryview(data), 0, []
  with contextlib.suppress(wire.MalformedError):
    for _ in range(count):
      length, at = wire.read_varint(view, at)
      lengths.append(length & 0xFFFFFFFF)
  checksum = google_crc32c.value(np.array(lengths, "<u4").tobytes() + data[at:])
  at += 4
  strings = [data[at : (at := at + length)] for length in lengths]
  return np.array(strings if at == len(data) else [], object), checksum


def _parse_extent(text: str) -> tuple[int, int]:
  start, _, length = text.partition(",")
  return (0, _WHOLE) if text == "-" else (int(start), int(length))


def _slices(extents: Extents, dims: Sequence[int]) -> tuple[slice, ...]:
  spans = [(0, size) if x[1] == _WHOLE else (x[0], sum(x)) for x, size in zip(extents, dims)]
  fits = all(0 <= start <= stop <= size for (start, stop), size in zip(spans, dims))
  if len(extents) != len(dims) or not fits:
    raise ValueError(f"the slice {list(extents)} is outside the shape {list(dims)}")
  return tuple(slice(*span) for span in spans)
