"""Reads LevelDB's table format, in which a checkpoint keeps its index.

A table is blocks of sorted keys and values, a block that says where those are, and a footer.
"""

from collections.abc import Iterator

import google_crc32c

from hlox.xla.hlo.formats import wire

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
FOOTER_BYTES = 48
_TRAILER_BYTES = 5  # After each block: how it is compressed, and a checksum.
_MOST_KEY_BYTES = 1 << 30  # Keys share their starts, so a small file can stand for many of them.


def masked(checksum: int) -> int:
  """A CRC32C as it is stored, which differs so that a checksum of checksums stays a good one."""
  return ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF


def read(data: bytes) -> dict[bytes, bytes]:
  """Raises ValueError if the table is damaged."""
  if len(data) < FOOTER_BYTES or not data.endswith(MAGIC):
    raise ValueError("it is truncated, or is not the index of a checkpoint")
  view, table, key_bytes, end = memoryview(data), {}, 0, 0
  try:
    _, index_place = _place(view, len(data) - FOOTER_BYTES)
    for _, place in _entries(_block(view, _place(view, index_place)[0])):
      span = _place(memoryview(place), 0)[0]
      if span.start < end:
        raise wire.MalformedError
      end = span.stop
      for key, value in _entries(_block(view, span)):
        if (key_bytes := key_bytes + len(key)) > _MOST_KEY_BYTES:
          raise wire.MalformedError
        table[key] = value
  except wire.MalformedError:
    raise ValueError("it is corrupt") from None
  return table


def _place(view: memoryview, at: int) -> tuple[range, int]:
  """Where a block is, and where the numbers that say so end."""
  offset, at = wire.read_varint(view, at)
  size, at = wire.read_varint(view, at)
  return range(offset, offset + size), at


def _block(view: memoryview, span: range) -> memoryview:
  if span.stop + _TRAILER_BYTES > len(view):
    raise wire.MalformedError
  stored = int.from_bytes(view[span.stop + 1 : span.stop + _TRAILER_BYTES], "little")
  if masked(google_crc32c.value(bytes(view[span.start : span.stop + 1]))) != stored:
    raise ValueError("it is corrupt: a checksum is wrong")
  if view[span.stop]:
    raise ValueError("it is compressed: load and save the model again with TensorFlow")
  return view[span.start : span.stop]


def _entries(block: memoryview) -> Iterator[tuple[bytes, bytes]]:
  """A block ends with places to start a search at, and their count, which a scan doesn't need."""
  end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
  at, key = 0, b""
  while at < end:
    shared, at = wire.read_varint(block, at)
    own, at = wire.read_varint(block, at)
    size, at = wire.read_varint(block, at)
    if shared > len(key):
      raise wire.MalformedError
    key = key[:shared] + block[at : at + own]
    at += own + size
    yield key, bytes(block[at - size : at])
  if at != end:
    raise wire.MalformedError
