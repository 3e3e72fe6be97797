"""The settings of decompositions and solves. xla/hlo/linear_algebra.py describes the flags."""

import enum
from typing import NamedTuple

MatrixType = enum.IntEnum("MatrixType", "F32 F64 C64 C128", start=0)

# The most eigenvalues or singular values of a matrix that xla/kernels/lapack/lanes has room for.
MAX_LANE_ORDER = 32


class TriangleFlags(NamedTuple):
  lower: bool


class SolveFlags(NamedTuple):
  left: bool
  lower: bool
  unit_diagonal: bool
  transpose: bool
  conjugate: bool


class SvdFlags(NamedTuple):
  compute_uv: bool
  full_matrices: bool


class EigFlags(NamedTuple):
  left: bool
  right: bool


class SchurFlags(NamedTuple):
  compute_vectors: bool


class HouseholderFlags(NamedTuple):
  reflectors: int


Flags = TriangleFlags | SolveFlags | SvdFlags | EigFlags | SchurFlags | HouseholderFlags | None


class Matrices(NamedTuple):
  type: MatrixType
  batch: int
  m: int
  n: int
  flags: Flags
