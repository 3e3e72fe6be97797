"""Plans a sort. It is always stable."""

import math

from hlox.xla.backends.common.library import comparators
from hlox.xla.backends.common.library.call import IfEmpty
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.cpu.library import sort_blocks
from hlox.xla.hlo import ir
from hlox.xla.kernels.records import sort as records
from hlox.xla.kernels.records.packing import pack

_SYMBOL = "hlox_sort"


def plan(instruction: ir.Instruction) -> LibraryCall:
  shape, (axis,) = instruction.operands[0].shape, instruction.attrs["dimensions"]
  nothing = pack(records.SortPlan(sort_blocks.NOTHING_TO_DO))
  if not shape.size:
    return LibraryCall(_SYMBOL, nothing)
  length, stride = shape.dims[axis], math.prod(shape.dims[axis + 1 :])
  rows = shape.size // length
  block_rows = sort_blocks.block_rows(rows, length, strided=stride != 1)

  # A slot holds two arrays of words. For strided rows, a copy of each operand and of one result
  # follow them.
  sizes = [operand.shape.type.bytes for operand in instruction.operands]
  offsets = [sort_blocks.aligned(2 * block_rows * length * sort_blocks.WORD_BYTES)]
  for size in [*sizes, max(sizes)]:
    offsets.append(offsets[-1] + sort_blocks.aligned(block_rows * length * size * (stride != 1)))
  blocking = sort_blocks.blocking(rows, length, block_rows, offsets[-1])

  comparator = instruction.attrs["to_apply"]
  keys = comparators.keys_of(comparator)
  operands, ranked = tuple(map(records.Operand, sizes, offsets)), tuple(k.record() for k in keys)
  record = records.SortPlan(blocking, stride, offsets[-2], len(sizes), len(keys), operands, ranked)
  needs_predicate = not keys or any(key.rejects_nan for key in keys)
  predicate = comparator if needs_predicate else None
  if_empty = IfEmpty(shape.size, nothing) if shape.is_symbolic else None
  scratch_bytes = blocking.scratch_bytes
  return LibraryCall(_SYMBOL, pack(record), scratch_bytes, predicate=predicate, if_empty=if_empty)
