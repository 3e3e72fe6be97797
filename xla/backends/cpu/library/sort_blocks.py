"""Groups the rows of a sort or top-k into blocks."""

from hlox.xla.hlo import sizes
from hlox.xla.kernels.records.sort import Blocking

WORD_BYTES = 8
_BLOCK_ELEMENTS = 1024  # Its words and its elements stay in the first-level cache.
_STRIDED_BLOCK_ELEMENTS = 1 << 15
_STRIDED_ROWS = 16  # Neighbouring strided rows share cache lines.
_MOST_SLOTS = 64
_SCRATCH_BUDGET = 16 << 20

NOTHING_TO_DO = Blocking(0, 0, 0, 0, 0)


def aligned(size: int) -> int:
  return -(-size // 64) * 64


def block_rows(rows: int, length: int, *, strided: bool = False) -> int:
  least = sizes.minimum(_STRIDED_ROWS, _STRIDED_BLOCK_ELEMENTS // length) if strided else 1
  return sizes.minimum(rows, sizes.maximum(sizes.maximum(1, least), _BLOCK_ELEMENTS // length))


def slot_count(tasks: int, slot_bytes: int) -> int:
  most = sizes.minimum(_MOST_SLOTS, _SCRATCH_BUDGET // slot_bytes)
  return sizes.maximum(1, sizes.minimum(tasks, most))


def blocking(rows: int, length: int, rows_in_block: int, slot_bytes: int) -> Blocking:
  slots = slot_count(-(-rows // rows_in_block), slot_bytes)
  return Blocking(rows, length, rows_in_block, slots, slot_bytes)
