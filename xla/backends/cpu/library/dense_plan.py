"""Writes the steps of a dot or convolution as the records of xla/kernels/records/dense.py."""

from collections.abc import Iterable, Sequence
import math
from typing import NamedTuple

from hlox.xla.backends.common.library import call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.kernels.records import dense as records
from hlox.xla.kernels.records.dense import Axis
from hlox.xla.kernels.records.dense import Buffer
from hlox.xla.kernels.records.dense import Kind
from hlox.xla.kernels.records.dense import Method
from hlox.xla.kernels.records.packing import pack
from hlox.xla.machine.description import Machine

# In steps of the depth. A shorter run would take too long to set its totals aside.
_SHORTEST_RUN = 24
_LONGEST_RUN = 192
_OPERAND_TYPES = {
  et.F32: (et.F32, et.BF16, et.F16, et.S8, et.U8),
  et.F64: (et.F64,),
  et.S32: (et.S8, et.U8),
}


class Array(NamedTuple):
  buffer: Buffer
  byte_offset: int
  type: et.ElementType
  values: et.ElementType  # The type that its values fit, of which it may be a wider copy.

  def advanced(self, elements: int) -> "Array":
    return self._replace(byte_offset=self.byte_offset + elements * self.type.bytes)

  def record(self) -> records.Array:
    return records.Array(self.buffer, self.byte_offset, _code(self.type))


class View(NamedTuple):
  """A convolution's array, as batch (the kernel's input), feature and spatial dimensions."""

  array: Array
  dims: Sequence[int]
  strides: Sequence[int]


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


def with_supported_types(op: ir.Instruction) -> ir.Instruction | None:
  """The product on operands that the kernels read, or None if they can't sum in its type."""
  result = op.shape.type
  read = _OPERAND_TYPES.get(result, ())
  if result is et.S32:
    return op if all(x.shape.type in read for x in op.operands) else None
  if not read:
    return None
  return op.clone(x if x.shape.type in read else make.convert(x, result) for x in op.operands)


def size_of(axes: Iterable[Axis]) -> int:
  return math.prod([axis.size for axis in axes])


def merge(axes: Iterable[Axis], order_by: str | None) -> list[Axis]:
  """Sorts axes by their stride in one array, and joins those that all three step through as one."""
  long = [axis for axis in axes if axis.size != 1]
  if order_by:
    long.sort(key=lambda axis: abs(getattr(axis, order_by)))
  merged: list[Axis] = []
  for axis in long:
    if merged:
      size, a, b, c = merged[-1]
      if axis.a == a * size and axis.b == b * size and axis.c == c * size:
        merged[-1] = Axis(size * axis.size, a, b, c)
        continue
    merged.append(axis)
  return merged


class Plan:
  """The steps that compute one instruction, and the scratch memory that they use.

  Attributes:
    lanes: How many of the result's elements fill a vector.
    wide: The type to which operands are widened. It holds integers of 8 bits exactly.
    word: How many elements a dot instruction would take at once in each lane.
  """

  def __init__(
    self, instruction: ir.Instruction, machine: Machine, *, has_epilogue: bool = False
  ) -> None:
    lhs, rhs = (operand.shape.type for operand in instruction.operands)
    result = instruction.shape.type
    self.lhs = Array(Buffer.LHS, 0, lhs, lhs)
    self.rhs = Array(Buffer.RHS, 0, rhs, rhs)
    self.result = Array(Buffer.RESULT, 0, result, result)
    self.machine = machine
    self.tuning = machine.tuning.cpu.dense
    self.lanes = machine.lanes(result)
    self.wide = et.F64 if result is et.F64 else et.F32
    # The instruction for bf16 does not round as a fused multiply-add does.
    precision = Dot.of(instruction).operand_precision
    has_pairs = lhs is rhs is et.BF16 and "highest" not in precision
    self.word = 4 if result is et.S32 else 2 if has_pairs else 1
    self.epilogue_chunk = 0
    self._may_lack_operand = any(
      sizes.is_symbolic(dim) and instruction.shape.size % dim != 0
      for operand in instruction.operands
      for dim in operand.shape.dims
    )
    self._sizes = dict(zip((Buffer.LHS, Buffer.RHS), (x.shape.size for x in instruction.operands)))
    self._result_size = instruction.shape.size
    self._has_epilogue = has_epilogue
    # Setting totals aside costs a convolution about 1%, but a shallow dot 5%.
    self._sums_in_runs = instruction.opcode == "convolution"
    self._steps: list[tuple[Kind, int, tuple[object, ...]]] = []  # With their cycles and records.
    self._scratch_bytes = 0

  def allocate(self, size: int, like: Array, element_type: et.ElementType | None = None) -> Array:
    """An array in scratch memory for the values of `like`, perhaps in a wider type."""
    array = Array(Buffer.SCRATCH, self._scratch_bytes, element_type or like.type, like.values)
    self._scratch_bytes += -(-size * array.type.bytes // 64) * 64
    return array

  def append(self, kind: Kind, cycles: int, record: tuple[object, ...]) -> None:
    self._steps.append((kind, cycles, record))

  def take_epilogue(self, columns: int) -> int:
    """For a step that finishes the result: the chunk of its epilogue, or 0 if it has none."""
    # The settings for an empty operand call no epilogue, so the result must be empty then too.
    if self._has_epilogue and not self._may_lack_operand:
      self.epilogue_chunk = _chunk(columns, self.result.type)
    return self.epilogue_chunk

  def zero(self, array: Array, size: int) -> None:
    zero = records.Zero(array.record(), size * array.type.bytes)
    self._steps.append((Kind.ZERO, size // self.lanes, zero))

  def copy(self, source: Array, destination: Array, axes: Iterable[Axis]) -> None:
    """Copies along `axes`, whose strides are `a` in the source and `c` in the destination."""
    repeat = merge(axes, "c")
    if (count := self.wide.bytes // destination.type.bytes) > 1:  # Narrow elements move as words.
      source, destination = (x._replace(type=self.wide) for x in (source, destination))
      inner, *outer = repeat
      repeat = [Axis(inner.size // count, a=1, c=1)]
      repeat += [Axis(axis.size, a=axis.a // count, c=axis.c // count) for axis in outer]
    cycles = self.tuning.copy * size_of(repeat) // self.lanes
    columns = repeat.pop(0) if repeat and repeat[0].c == 1 else Axis(1, 1)
    contiguous = next((i for i, axis in enumerate(repeat) if axis.a == 1), 0)
    rows = repeat.pop(contiguous) if repeat else Axis(1)
    copy = records.Copy(source.record(), destination.record(), rows, columns, _axes(repeat))
    self._steps.append((Kind.COPY, cycles, copy))

  def multiply(
    self, a: Array, b: Array, c: Array, product: Product, *, depth_block: int, splits: int
  ) -> None:
    """Adds a product that writes all of `c`, summing its depth in `splits` independent shares."""
    batch, columns = size_of(product.batch), product.columns.size
    rows = [size_of(piece.rows) for piece in product.pieces]
    size = batch * sum(rows) * columns
    partials = self.allocate(size * (splits - 1), c) if splits > 1 else c
    deepest = min(depth_block, max(sizes.typical(size_of(p.depth)) for p in product.pieces))
    run = _run_length(deepest) if self._sums_in_runs else depth_block
    in_words = self.word == 4 or (self.word == 2 and max(rows) >= self.tuning.min_word_rows)
    is_last = product.method is Method.OUTER and splits == 1 and c is self.result
    is_fixed = not sizes.any_symbolic([columns, *(size_of(p.depth) for p in product.pieces)])
    shares = _nonempty_shares(product, splits)
    record = records.Product(
      a=a.record(),
      b=b.record(),
      c=c.record(),
      partials=partials.record(),
      method=product.method,
      depth_block=depth_block,
      depth_run=run,
      splits=shares,
      partial_size=size,
      most_rows=max(rows),
      piece_count=len(rows),
      columns=product.columns,
      a_values=_code(a.values if in_words else self.wide),
      b_values=_code(b.values if in_words else self.wide),
      weights=self._weights(b, product, self.word if in_words else 1),
      epilogue_chunk=self.take_epilogue(columns) if is_last and is_fixed else 0,
      batch=_axes(product.batch),
      pieces=tuple(
        records.Piece(records.Offsets(*piece.start), _axes(piece.rows), _axes(piece.depth))
        for piece in product.pieces
      ),
    )
    cycles = sum(self._cycles(a, b, product, piece) for piece in product.pieces)
    self._steps.append((Kind.PRODUCT, batch * cycles, record))
    if splits > 1:
      total = records.Sum(record.partials, record.c, shares - 1, size)
      self._steps.append((Kind.SUM, self.tuning.copy * splits * size // self.lanes, total))

  def _cycles(self, a: Array, b: Array, product: Product, piece: Piece) -> int:
    """A rough cost, which only decides how many threads a product gets."""
    height, depth, columns = size_of(piece.rows), size_of(piece.depth), product.columns.size
    pace = self.tuning.stream_bytes_per_cycle
    if product.method is Method.INNER:
      multiplying = height * (depth // self.lanes + 8) * (columns + 4) // 2
      return max(multiplying, height * depth * a.type.bytes // pace)
    if product.method is Method.STREAM:
      return max(depth * columns * height // self.lanes, depth * columns * b.type.bytes // pace)
    return (height + 4) * (depth // self.word + 8) * -(-columns // self.lanes) // 2

  def _weights(self, b: Array, product: Product, word: int) -> records.Weights:
    """A kept form has B's depth in the order of memory, and words must be the same ones there."""
    nothing = records.Weights(0, 0)
    pieces = [piece for piece in product.pieces if size_of(piece.depth)]
    if product.method is not Method.OUTER or b.buffer is Buffer.SCRATCH or not pieces:
      return nothing
    offsets = [x for piece in pieces for x in (piece.start[1], *(axis.b for axis in piece.depth))]
    extents = [axis.size for piece in pieces for axis in (*piece.depth, product.columns)]
    if sizes.any_symbolic([*offsets, *extents, product.columns.b, self._sizes[b.buffer]]):
      return nothing
    step = math.gcd(*offsets) or 1
    ends = (p.start[1] + sum(max(0, x.b * (x.size - 1)) for x in p.depth) for p in pieces)
    depth = max(ends) // step + 1
    size = size_of(product.batch) * depth * product.columns.size
    is_widened = word == 1 and b.type is not self.wide
    height = sum(size_of(piece.rows) for piece in pieces)
    if size > self._sizes[b.buffer] or (is_widened and height < self.tuning.min_widened_rows):
      return nothing
    is_fast_in_place = b.type is self.wide and product.columns.b == 1
    is_one_pass = height <= self.tuning.one_pass_rows
    least = self.tuning.min_kept_bytes_in_one_pass if is_one_pass else self.tuning.min_kept_bytes
    if is_fast_in_place and size * b.type.bytes < least:
      return nothing
    for piece in pieces if word > 1 else ():
      inner, *outer = merge([axis._replace(a=0) for axis in piece.depth], None) or [Axis(1)]
      starts = [piece.start[1], *(axis.b for axis in outer)]
      is_whole = inner.size % word == 0 or inner.size == depth
      if inner.b != step or not is_whole or any(start % (word * step) for start in starts):
        return nothing
    return records.Weights(depth, step)

  def finish(self) -> call.LibraryCall:
    is_local = sizes.at_most(self._scratch_bytes, records.LOCAL_SCRATCH_BYTES)
    settings, if_empty = self._take_settings(is_local=is_local), None
    if sizes.any_symbolic(counts := [*self._sizes.values(), self._result_size]):
      self.zero(self.result, self._result_size)
      all_have_elements = math.prod(sizes.minimum(count, 1) for count in counts)
      if_empty = call.IfEmpty(all_have_elements, self._take_settings(is_local=False))
    scratch_bytes = 0 if is_local else self._scratch_bytes
    return call.LibraryCall(
      "hlox_dense", settings, scratch_bytes, epilogue_chunk=self.epilogue_chunk, if_empty=if_empty
    )

  def _take_settings(self, *, is_local: bool) -> tuple[int, ...]:
    settings: list[int] = []
    for kind, cycles, record in self._steps:
      words = pack(*map(_in_local_scratch, record)) if is_local else pack(record)
      settings += pack(records.Step(kind, len(records.Step._fields) + len(words), cycles)) + words
    self._steps = []
    return (*settings, *pack(Kind.END))


def _code(element_type: et.ElementType) -> records.Type:
  return records.Type[element_type.name.upper()]


def _nonempty_shares(product: Product, splits: int) -> int:
  """A run's depth may be too short for all the shares, and an empty one would write no total."""
  depths = [size_of(piece.depth) for piece in product.pieces]
  for depth in filter(sizes.is_symbolic, depths):
    splits = sizes.maximum(sizes.minimum(splits, depth // records.DEPTH_GRAIN), 1)
  return splits


def _chunk(columns: int, element_type: et.ElementType) -> int:
  """Tasks are cut at multiples of this many columns. Zero if vectors would be half empty."""
  grain = records.COLUMN_GRAIN_BYTES // element_type.bytes
  chunk = columns if columns <= grain else math.gcd(columns, grain)
  return chunk if chunk >= grain // 4 else 0


def _in_local_scratch(field: object) -> object:
  if isinstance(field, records.Array) and field.buffer is Buffer.SCRATCH:
    return field._replace(buffer=Buffer.LOCAL_SCRATCH)
  return field


def _run_length(depth: int) -> int:
  """Rounding errors grow with the steps of one total, so there are at least two equal runs."""
  runs = 1 if depth < 2 * _SHORTEST_RUN else max(2, -(-depth // _LONGEST_RUN))
  return max(-(-depth // runs), 1)


def _axes(axes: Sequence[Axis]) -> records.Axes:
  return records.Axes(size_of(axes), list(axes) or [Axis(1)])
