"""Sorts long rows in passes over the bytes of their keys, where the comparator orders by keys."""

from collections.abc import Iterator, Sequence

from hlox.xla.backends.common.library import comparators
from hlox.xla.backends.common.library.sort_keys import Key
from hlox.xla.backends.gpu.kernels import radix
from hlox.xla.backends.gpu.library import call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.shape import Shape
from hlox.xla.machine.description import Machine

_WORD_BITS = 32


def sorted_places(
  matrices: Sequence[Instruction], comparator: Computation, machine: Machine
) -> Instruction | None:
  """Where in its row each element of the sorted rows comes from. None if a network does better."""
  (rows, length), tuning = matrices[0].shape.dims, machine.tuning.gpu.ops
  padded = length + -length % radix.TILE
  is_large = length >= tuning.min_radix_row and rows * length >= tuning.min_radix_elements
  if not is_large or rows * padded >= 1 << 31 or not (keys := comparators.keys_of(comparator)):
    return None
  has_odd_type = any(key.type.bits < (16 if key.type.is_float else 8) for key in keys)
  if has_odd_type or sum(key.type.bits for key in keys) > tuning.max_radix_bits:
    return None
  places = first = make.iota(et.S32, (rows, padded), 1)
  for key in reversed(keys):
    for word, bits in _words(matrices[key.operand], key):
      word = make.pad(word, -1, [(0, 0), (0, padded - length)])  # The padding stays last.
      word = word if places is first else make.apply(Gather.of_elements(2, 1), word, places)
      for shift in range(0, bits, radix.DIGIT_BITS):
        word, places = _one_pass(word, places, make.constant(shift, et.U32))
  return make.slice_axis(places, 1, 0, length)


def _words(x: Instruction, key: Key) -> Iterator[tuple[Instruction, int]]:
  """An unsigned number that is in the key's order, in words from the lowest, with their bits."""
  kind = et.integer(key.type.bits, signed=False)
  bits, top = make.bitcast_convert(x, kind), 1 << key.type.bits - 1
  if key.type.is_float:
    if key.merges_zeros:
      bits = make.select(make.eq(x, 0), 0, bits)
    if key.merges_nans or key.rejects_nan:
      bits = make.select(make.ne(x, x), top - 1, bits)
    bits = make.select(make.ge(bits, top), make.not_(bits), make.or_(bits, top))
  elif key.type.is_signed:
    bits = make.xor(bits, top)
  bits = make.not_(bits) if key.descending else bits
  for shift in range(0, kind.bits, _WORD_BITS):
    part = make.shift_right_logical(bits, shift) if shift else bits
    yield make.convert(part, et.U32), min(kind.bits, _WORD_BITS)


def _one_pass(word: Instruction, places: Instruction, shift: Instruction) -> list[Instruction]:
  rows, length = word.shape.dims
  runs = radix.DIGITS * (length // radix.TILE)
  (counts,) = call.emit(make, radix.COUNT, [word, shift], [Shape(et.S32, (rows, runs))])
  window = [WindowDimension(), WindowDimension(runs, padding_low=runs - 1)]
  starts = make.subtract(make.reduce_window(counts, 0, "add", window), counts)
  return call.emit(make, radix.MOVE, [word, places, starts, shift], [word.shape, places.shape])
