"""Writes the steps of a dot or convolution in the form that xla/kernels/dense/plan.h reads."""

from collections.abc import Iterable, Sequence
import enum
import math
from typing import NamedTuple

from hlox.xla.backends.common.library import call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir

# These mirror plan.h.
# In steps of the depth. A shorter run would take too long to set its totals aside.
_SHORTEST_RUN = 24
_LONGEST_RUN = 192
MAX_DEPTH_BLOCK = 1024
_LOCAL_SCRATCH_BYTES = 256 << 10
_TYPE_CODES = {et.F32: 0, et.F64: 1, et.BF16: 2, et.F16: 3}
_LHS, _RHS, _RESULT, _SCRATCH, _LOCAL_SCRATCH = range(5)
_END, _PRODUCT, _COPY, _ZERO, _SUM = range(5)


class Method(enum.IntEnum):
  OUTER = 0  # Vectors run along the columns, which are contiguous in C.
  INNER = 1  # Vectors run along the innermost axis of the depth, contiguous in A and B.


class Array(NamedTuple):
  buffer: int
  byte_offset: int
  type: et.ElementType

  def advanced(self, elements: int) -> "Array":
    return Array(self.buffer, self.byte_offset + elements * self.type.bytes, self.type)


class Axis(NamedTuple):
  """A loop, and its strides in elements through the three arrays of C = A * B."""

  size: int
  a: int = 0
  b: int = 0
  c: int = 0


class Piece(NamedTuple):
  """Some rows of a product, and the depth that they sum over. Axes are innermost first."""

  start: tuple[int, int, int]
  rows: Sequence[Axis]
  depth: Sequence[Axis]


class Product(NamedTuple):
  """For each batch and each piece: C[rows, columns] = A[rows, :] * B[:, columns]."""

  method: Method
  batch: Sequence[Axis]
  columns: Axis
  pieces: Sequence[Piece]


def has_supported_types(instruction: ir.Instruction) -> bool:
  result = instruction.shape.type
  allowed = (et.F32, et.BF16, et.F16) if result is et.F32 else (et.F64,) if result is et.F64 else ()
  return all(operand.shape.type in allowed for operand in instruction.operands)


def size_of(axes: Iterable[Axis]) -> int:
  return math.prod([axis.size for axis in axes])


def merge(axes: Iterable[Axis], order_by: str) -> list[Axis]:
  """Sorts axes by their stride in one array, and joins those that all three step through as one."""
  field = Axis._fields.index(order_by)
  merged: list[Axis] = []
  for axis in sorted([axis for axis in axes if axis.size != 1], key=lambda axis: abs(axis[field])):
    if merged:
      size, a, b, c = merged[-1]
      if axis.a == a * size and axis.b == b * size and axis.c == c * size:
        merged[-1] = Axis(size * axis.size, a, b, c)
        continue
    merged.append(axis)
  return merged


class Plan:
  """The steps that compute one instruction, and the scratch memory that they use."""

  def __init__(self, instruction: ir.Instruction) -> None:
    self.lhs = Array(_LHS, 0, instruction.operands[0].shape.type)
    self.rhs = Array(_RHS, 0, instruction.operands[1].shape.type)
    self.result = Array(_RESULT, 0, instruction.shape.type)
    self.lanes = 64 // self.result.type.bytes  # Costs are in cycles of a 512-bit processor.
    # Setting totals aside costs a convolution about 1%, but a shallow dot 5%.
    self._sums_in_runs = instruction.opcode == "convolution"
    self._settings: list[int] = []
    self._scratch_bytes = 0
    self._scratch_words: list[int] = []  # Where the settings name the scratch buffer.

  def allocate(self, size: int) -> Array:
    """An array of the result's type in scratch memory."""
    array = Array(_SCRATCH, self._scratch_bytes, self.result.type)
    self._scratch_bytes += -(-size * array.type.bytes // 64) * 64
    return array

  def zero(self, array: Array, size: int) -> None:
    self._add(_ZERO, size // self.lanes, [array], [size * array.type.bytes])

  def copy(self, source: Array, destination: Array, axes: Iterable[Axis]) -> None:
    """Copies along `axes`, whose strides are `a` in the source and `c` in the destination."""
    repeat = merge(axes, "c")
    cycles = 4 * size_of(repeat) // self.lanes
    columns = repeat.pop(0) if repeat and repeat[0].c == 1 else Axis(1, 1)
    contiguous = next((i for i, axis in enumerate(repeat) if axis.a == 1), 0)
    rows = repeat.pop(contiguous) if repeat else Axis(1)
    self._add(_COPY, cycles, [source, destination], [*rows, *columns, *_words(repeat)])

  def multiply(
    self, a: Array, b: Array, c: Array, product: Product, *, depth_block: int, splits: int
  ) -> None:
    """Adds a product that writes all of `c`, summing its depth in `splits` independent shares."""
    batch, columns = size_of(product.batch), product.columns.size
    rows = [size_of(piece.rows) for piece in product.pieces]
    size = batch * sum(rows) * columns
    partials = self.allocate(size * (splits - 1)) if splits > 1 else c
    deepest = min(depth_block, max(size_of(piece.depth) for piece in product.pieces))
    run = _run_length(deepest) if self._sums_in_runs else depth_block
    words = [int(product.method), depth_block, run, splits, size, max(rows), len(rows)]
    words += (*product.columns, *_words(product.batch))
    cycles = 0
    vectors = -(-columns // self.lanes)
    for piece, height in zip(product.pieces, rows, strict=True):
      words += (*piece.start, *_words(piece.rows), *_words(piece.depth))
      depth = size_of(piece.depth)
      if product.method is Method.OUTER:
        cycles += (height + 4) * (depth + 8) * vectors // 2
      else:
        cycles += height * (depth // self.lanes + 8) * (columns + 4) // 2
    self._add(_PRODUCT, batch * cycles, [a, b, c, partials], words)
    if splits > 1:
      self._add(_SUM, 4 * splits * size // self.lanes, [partials, c], [splits - 1, size])

  def finish(self) -> call.LibraryCall:
    scratch_bytes = self._scratch_bytes
    if scratch_bytes <= _LOCAL_SCRATCH_BYTES:
      scratch_bytes = 0
      for word in self._scratch_words:
        self._settings[word] = _LOCAL_SCRATCH
    return call.LibraryCall("hlox_dense", (*self._settings, _END), scratch_bytes)

  def _add(self, kind: int, cycles: int, arrays: Sequence[Array], words: Sequence[int]) -> None:
    self._settings += (kind, 3 + 3 * len(arrays) + len(words), cycles)
    for array in arrays:
      if array.buffer == _SCRATCH:
        self._scratch_words.append(len(self._settings))
      self._settings += (array.buffer, array.byte_offset, _TYPE_CODES[array.type])
    self._settings += words


def _run_length(depth: int) -> int:
  """Rounding errors grow with the steps of one total, so there are at least two equal runs."""
  runs = 1 if depth < 2 * _SHORTEST_RUN else max(2, -(-depth // _LONGEST_RUN))
  return max(-(-depth // runs), 1)


def _words(axes: Sequence[Axis]) -> list[int]:
  words = [size_of(axes), len(axes) or 1]
  for axis in axes or [Axis(1)]:
    words += axis
  return words
