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


class Gemm(NamedTuple):
  operand_type: int
  result_type: int
  batch: int
  rows: int
  depth: int
  columns: int
  transposes_lhs: bool
  transposes_rhs: bool


class Trsm(NamedTuple):
  type: int
  batch: int
  rows: int  # Of the right-hand side, as are the columns.
  columns: int
  left: bool
  lower: bool
  transposed: bool
  unit_diagonal: bool


class Convolution(NamedTuple):
  type: int
  groups: int
  input_dims: list[int]
  kernel_dims: list[int]
  output_dims: list[int]
  padding: list[int]
  strides: list[int]
  dilations: list[int]


class Fourier(NamedTuple):
  type: int  # Of a real or imaginary part.
  is_inverse: bool
  batch: int
  lengths: tuple[int, ...]


class Decomposition(NamedTuple):
  type: int
  batch: int
  rows: int
  columns: int
