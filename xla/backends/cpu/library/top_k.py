"""Plans a top-k. Floats are in their total order, and ties go to the lower index."""

from hlox.xla.backends.common.library import sort_keys
from hlox.xla.backends.common.library.call import IfEmpty
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.cpu.library import sort_blocks
from hlox.xla.backends.cpu.library.sort_blocks import WORD_BYTES
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.kernels.records.packing import pack
from hlox.xla.kernels.records.sort import Blocking
from hlox.xla.kernels.records.sort import FILTER_GROUP
from hlox.xla.kernels.records.sort import GROUPS_AT_ONCE
from hlox.xla.kernels.records.sort import Key
from hlox.xla.kernels.records.sort import TopKPlan

_SYMBOL = "hlox_top_k"
_LEAST_SEGMENT = 1 << 15


def plan(instruction: ir.Instruction) -> LibraryCall:
  shape, k = instruction.operands[0].shape, instruction.attrs["k"]
  key = sort_keys.Key(0, shape.type, descending=instruction.attrs["largest"]).record()
  nothing = pack(TopKPlan(sort_blocks.NOTHING_TO_DO, 0, 0, 0, 0, key))
  if not shape.size or not k:
    return LibraryCall(_SYMBOL, nothing)
  length = shape.dims[-1]
  rows = shape.size // length
  groups = sizes.maximum(-(-2 * k // GROUPS_AT_ONCE), 1) * GROUPS_AT_ONCE
  # With symbolic sizes this is 0 or 1 by the run, and so picks one plan or the other.
  filters = sizes.minimum(length // (4 * groups), 1)
  sorting, filtering = (
    _by_sorting(rows, length, k, key),
    _by_filtering(rows, length, k, groups, key),
  )
  *settings, scratch_bytes = (
    a + filters * (b - a) for a, b in zip(sorting, filtering, strict=True)
  )
  results = instruction.shape.elements[0]
  if_empty = IfEmpty(results.size, nothing) if results.is_symbolic else None
  return LibraryCall(_SYMBOL, tuple(settings), scratch_bytes, if_empty=if_empty)


def _by_sorting(rows: int, length: int, k: int, key: Key) -> tuple[int, ...]:
  """The settings, and then the bytes of scratch memory."""
  block_rows = sort_blocks.block_rows(rows, length)
  slot_bytes = sort_blocks.aligned(2 * block_rows * length * WORD_BYTES)
  blocking = sort_blocks.blocking(rows, length, block_rows, slot_bytes)
  return pack(TopKPlan(blocking, k, 0, 0, 0, key), blocking.scratch_bytes)


def _by_filtering(rows: int, length: int, k: int, groups: int, key: Key) -> tuple[int, ...]:
  candidates = groups + groups // 2
  slot_bytes = sort_blocks.aligned(2 * (candidates + FILTER_GROUP) * WORD_BYTES)
  shortest = sizes.maximum(_LEAST_SEGMENT, 16 * groups)
  segments = sort_blocks.slot_count(length // shortest, slot_bytes)
  slots = sizes.maximum(segments, sort_blocks.slot_count(rows, slot_bytes))
  blocking = Blocking(rows, length, 1, slots, slot_bytes)
  scratch_bytes = blocking.scratch_bytes + 2 * segments * k * WORD_BYTES
  return pack(TopKPlan(blocking, k, candidates, groups, segments, key), scratch_bytes)
