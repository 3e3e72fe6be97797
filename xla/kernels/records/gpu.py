"""The settings of a GPU program's steps, and of NVIDIA's libraries. Types are PrimitiveTypes."""

import enum
from typing import NamedTuple

# Only the runtime makes the last: a run of steps that a CUDA graph can record.
StepKind = enum.IntEnum(
  "StepKind", "LAUNCH COPY FILL LIBRARY_CALL WHILE CONDITIONAL GRAPH", start=0
)


class Launch(NamedTuple):
  grid: tuple[int, int, int]
  block: tuple[int, int, int]


class Fill(NamedTuple):
  byte: int


class CountedLoop(NamedTuple):
  """Any other loop has no settings."""

  trips: int


Activation = enum.IntEnum("Activation", "NONE RELU GELU", start=0)


class Gemm(NamedTuple):
  """activation(lhs @ rhs * scale + bias + addend). Its buffers are those it has, in that order."""

  lhs_type: int
  rhs_type: int
  result_type: int
  batch: int
  rows: int
  depth: int
  columns: int
  transposes_lhs: bool
  transposes_rhs: bool
  allows_tf32: bool
  has_scale: bool  # An f32 for each column.
  has_bias: bool  # For each column, and like the addend, of the result's type.
  has_addend: bool
  activation: Activation


class Trsm(NamedTuple):
  type: int
  batch: int
  rows: int  # Of the right-hand side, as are the columns.
  columns: int
  left: bool
  lower: bool
  transposed: bool
  unit_diagonal: bool
  is_batched: bool


FourierKind = enum.IntEnum("FourierKind", "FFT IFFT RFFT IRFFT", start=0)


class Fourier(NamedTuple):
  type: int  # Of a real or imaginary part.
  kind: FourierKind
  batch: int
  lengths: tuple[int, ...]


class Decomposition(NamedTuple):
  type: int
  batch: int
  rows: int
  columns: int
