"""Calls cuSOLVER's and cuBLAS's functions for a batch of real matrices `[batch, m, n]`.

xla/pjrt/gpu/libraries runs the calls. Each decomposition updates column-major matrices in place,
and its last result says which of them failed.
"""

from collections.abc import Sequence

from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library.matrices import flip
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records import gpu as records

_TRIANGULAR_SOLVE = "cublas_trsm"


def decompose(
  e: Emitter, function: str, operands: Sequence[Instruction], *results: Shape
) -> list[Instruction]:
  """Gives the matrices, the other `results`, and whether each matrix failed."""
  a, *others = operands
  batch, m, n = a.shape.dims
  record = records.Decomposition(a.shape.type.number, batch, m, n)
  a = flip(e, a)
  shapes = [a.shape, *results, Shape(et.S32, (batch,))]
  a, *rest, info = call.emit(e, function, [a, *others], shapes, record)
  return [flip(e, a), *rest, e.ne(info, 0)]


def svd(e: Emitter, a: Instruction, columns: int) -> list[Instruction]:
  """As `jacobi.svd`."""
  batch, m, n = a.shape.dims
  sizes = [(batch, n), (batch, columns, m), (batch, n if columns else 0, n)]
  _, values, u, vh, failed = decompose(e, "cusolver_gesvd", [a], *map(a.shape.with_dims, sizes))
  return [flip(e, u), values, flip(e, vh), failed] if columns else [values, failed]


def triangular_solve(
  e: Emitter, op: Instruction, a: Instruction, b: Instruction, *, is_batched: bool
) -> Instruction:
  batch, rows, columns = b.shape.dims
  left, transposed = op.attrs["left_side"], op.attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT")
  if left and columns == 1:  # As a row, it is the library's column, for which that is tuned.
    rows, columns, left, transposed = 1, rows, False, not transposed
  record = records.Trsm(
    type=b.shape.type.number,
    batch=batch,
    rows=rows,
    columns=columns,
    left=left,
    lower=op.attrs["lower"],
    transposed=transposed,
    unit_diagonal=op.attrs["unit_diagonal"],
    is_batched=is_batched,
  )
  return call.emit(e, _TRIANGULAR_SOLVE, [a, b], [b.shape], record)[0]


def plan(op: Instruction) -> call.Call:
  function = call.emitted_function(op)
  in_place = ((0, int(function == _TRIANGULAR_SOLVE)),)
  blocks = function.startswith("cusolver")
  return call.Call(function, call.emitted_settings(op), in_place=in_place, blocks=blocks)
