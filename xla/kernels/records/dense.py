"""The settings of a dot or convolution: steps, and then `Kind.END`.

The main step is a product C = A * B whose batch, rows and depth may each span several strided
axes. That covers every dot, and a convolution too: its rows are pixels and its depth is the window,
in one piece for each set of pixels that see the same part of the window.
"""

import enum
from typing import Annotated, NamedTuple

# A plan that needs no more scratch memory than this borrows it from the calling thread.
LOCAL_SCRATCH_BYTES = 256 << 10
MAX_DEPTH_BLOCK = 1024
MAX_STREAM_ROWS = 4
DEPTH_GRAIN = 16  # The shares of a depth are multiples of this, or of half of it in a stream.
COLUMN_GRAIN_BYTES = 256  # Tasks get multiples of this. Every packed panel's width divides it.

Type = enum.IntEnum("Type", "F32 F64 BF16 F16 S8 U8 S32", start=0)
# A call has EPILOGUE, a `TaskFunction`, only if a product has an `epilogue_chunk`. Its closure is
# the rest of the table, from CLOSURE on.
Buffer = enum.IntEnum("Buffer", "LHS RHS RESULT SCRATCH EPILOGUE CLOSURE LOCAL_SCRATCH", start=0)
Kind = enum.IntEnum("Kind", "END PRODUCT COPY ZERO SUM WINOGRAD", start=0)


class Method(enum.IntEnum):
  OUTER = 0  # Vectors run along the columns, which are contiguous in C.
  INNER = 1  # Vectors run along the innermost axis of the depth, contiguous in A and B.
  STREAM = 2  # For a few rows: B is read once and in order. Its columns are contiguous, as are C's.


class Step(NamedTuple):
  """The record that `kind` names follows it."""

  kind: Kind
  words: int  # From this step to the next.
  cycles: int  # A rough cost, which decides how many threads it gets.


class Array(NamedTuple):
  buffer: Buffer
  byte_offset: int
  type: Type


class Offsets(NamedTuple):
  """Positions in A, B and C, in elements."""

  a: int
  b: int
  c: int


class Axis(NamedTuple):
  """A loop, and its strides in elements through A, B and C."""

  size: int
  a: int = 0
  b: int = 0
  c: int = 0


class Axes(NamedTuple):
  """Axes that are counted through as one."""

  size: int
  each: list[Axis]  # There is at least one, and the innermost is first.


class Piece(NamedTuple):
  """Some rows of C, which no other piece writes, and the depth that they sum over."""

  start: Offsets
  rows: Axes
  depth: Axes


class Weights(NamedTuple):
  """All of B that any piece reads, if a packed form of it may be kept from run to run."""

  depth: int  # Zero if it may not.
  step: int  # Each step of that depth is so many elements further on.


class Product(NamedTuple):
  a: Array
  b: Array
  c: Array
  partials: Array
  method: Method
  # The depth is summed in blocks of this size, and in `splits` independent shares. The first share
  # goes to C and the others to `partials`. Nothing else affects the order of additions.
  depth_block: int
  depth_run: int  # An outer product of floats sums so many steps of a block on their own.
  splits: int
  partial_size: int
  most_rows: int  # Of any piece.
  piece_count: int
  columns: Axis
  # The types that the operands' values fit, which a wide copy of them does not change. Outer
  # products multiply two of bf16, or two of 8 bits, by the processor's dot instructions.
  a_values: Type
  b_values: Type
  weights: Weights
  # If it isn't zero, each finished part of C is passed to the epilogue, in chunks of this size.
  epilogue_chunk: int
  batch: Axes
  pieces: Annotated[tuple[Piece, ...], "piece_count"]


class Side(NamedTuple):
  """A spatial dimension of a convolution, and its strides through A, B and C."""

  inputs: int
  outputs: int
  padding: int  # Before the first input.
  a: int
  b: int
  c: int


class Winograd(NamedTuple):
  """A 3x3 convolution in f32, in patches of 2x2 outputs. Its features are contiguous."""

  a: Array
  b: Array
  c: Array
  terms: Array  # Takes the transformed weights, unless they are kept.
  images: Axis
  down: Side
  across: Side
  inputs: Axis  # At most MAX_DEPTH_BLOCK features.
  outputs: int
  depth_run: int  # As in a Product.
  epilogue_chunk: int


class Copy(NamedTuple):
  """Copies A to C, converting its type."""

  a: Array
  c: Array
  rows: Axis
  columns: Axis  # Contiguous in C.
  repeat: Axes


class Zero(NamedTuple):
  c: Array
  bytes: int


class Sum(NamedTuple):
  """Adds consecutive arrays of `size` elements to C, in order."""

  a: Array
  c: Array
  arrays: int
  size: int
