"""Writes the steps of a dot or convolution as the records of xla/kernels/records/dense.py."""

from collections.abc import Iterable, Sequence
import math
from typing import NamedTuple

from hlox.xla.backends.common.library import call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import make
from hlox.xla.kernels.records import dense as records
from hlox.xla.kernels.records.dense import Axis
from hlox.xla.kernels.records.dense import Buffer
from hlox.xla.kernels.records.dense import Kind
from hlox.xla.kernels.records.dense import Method
from hlox.xla.kernels.records.packing import pack

# In steps of the depth. A shorter run would take too long to set its totals aside.
_SHORTEST_RUN = 24
_LONGEST_RUN = 192
_OPERAND_TYPES = {et.F32: (et.F32, et.BF16, et.F16), et.F64: (et.F64,)}


class Array(NamedTuple):
  buffer: Buffer
  byte_offset: int
  type: et.ElementType

  def advanced(self, elements: int) -> "Array":
    return Array(self.buffer, self.byte_offset + elements * self.type.bytes, self.type)

  def record(self) -> records.Array:
    return records.Array(self.buffer, self.byte_offset, records.Type[self.type.name.upper()])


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
  if result not in _OPERAND_TYPES:
    return None
  read = _OPERAND_TYPES[result]
  return op.clone(x if x.shape.type in read else make.convert(x, result) for x in op.operands)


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
    self.lhs = Array(Buffer.LHS, 0, instruction.operands[0].shape.type)
    self.rhs = Array(Buffer.RHS, 0, instruction.operands[1].shape.type)
    self.result = Array(Buffer.RESULT, 0, instruction.shape.type)
    self.lanes = 64 // self.result.type.bytes  # Costs are in cycles of a 512-bit processor.
    # Setting totals aside costs a convolution about 1%, but a shallow dot 5%.
    self._sums_in_runs = instruction.opcode == "convolution"
    self._steps: list[tuple[Kind, int, tuple[object, ...]]] = []  # With their cycles and records.
    self._scratch_bytes = 0

  def allocate(self, size: int) -> Array:
    """An array of the result's type in scratch memory."""
    array = Array(Buffer.SCRATCH, self._scratch_bytes, self.result.type)
    self._scratch_bytes += -(-size * array.type.bytes // 64) * 64
    return array

  def zero(self, array: Array, size: int) -> None:
    zero = records.Zero(array.record(), size * array.type.bytes)
    self._steps.append((Kind.ZERO, size // self.lanes, zero))

  def copy(self, source: Array, destination: Array, axes: Iterable[Axis]) -> None:
    """Copies along `axes`, whose strides are `a` in the source and `c` in the destination."""
    repeat = merge(axes, "c")
    cycles = 4 * size_of(repeat) // self.lanes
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
    partials = self.allocate(size * (splits - 1)) if splits > 1 else c
    deepest = min(depth_block, max(size_of(piece.depth) for piece in product.pieces))
    run = _run_length(deepest) if self._sums_in_runs else depth_block
    cycles = 0
    vectors = -(-columns // self.lanes)
    for piece, height in zip(product.pieces, rows, strict=True):
      depth = size_of(piece.depth)
      if product.method is Method.OUTER:
        cycles += (height + 4) * (depth + 8) * vectors // 2
      else:
        cycles += height * (depth // self.lanes + 8) * (columns + 4) // 2
    record = records.Product(
      a=a.record(),
      b=b.record(),
      c=c.record(),
      partials=partials.record(),
      method=product.method,
      depth_block=depth_block,
      depth_run=run,
      splits=splits,
      partial_size=size,
      most_rows=max(rows),
      piece_count=len(rows),
      columns=product.columns,
      batch=_axes(product.batch),
      pieces=tuple(
        records.Piece(records.Offsets(*piece.start), _axes(piece.rows), _axes(piece.depth))
        for piece in product.pieces
      ),
    )
    self._steps.append((Kind.PRODUCT, batch * cycles, record))
    if splits > 1:
      total = records.Sum(record.partials, record.c, splits - 1, size)
      self._steps.append((Kind.SUM, 4 * splits * size // self.lanes, total))

  def finish(self) -> call.LibraryCall:
    is_local = self._scratch_bytes <= records.LOCAL_SCRATCH_BYTES
    settings: list[int] = []
    for kind, cycles, record in self._steps:
      words = pack(*map(_in_local_scratch, record)) if is_local else pack(record)
      settings += pack(records.Step(kind, len(records.Step._fields) + len(words), cycles)) + words
    settings += pack(Kind.END)
    return call.LibraryCall("hlox_dense", tuple(settings), 0 if is_local else self._scratch_bytes)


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
