"""Small steps on batches of matrices, whose rows and columns are the last two dimensions."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot


def transpose(e: Emitter, x: Instruction) -> Instruction:
  *batch, rows, columns = range(x.shape.rank)
  return e.transpose(x, (*batch, columns, rows))


def adjoint(e: Emitter, x: Instruction) -> Instruction:
  return e.conjugate(transpose(e, x))


def product(e: Emitter, x: Instruction, y: Instruction) -> Instruction:
  *batch, rows, columns = range(x.shape.rank)
  dot = Dot(
    lhs_batch_dims=tuple(batch),
    rhs_batch_dims=tuple(batch),
    lhs_contracting_dims=(columns,),
    rhs_contracting_dims=(rows,),
    operand_precision=("highest", "highest"),
  )
  return e.apply(dot, x, y)


def row_and_column_numbers(e: Emitter, x: Instruction) -> tuple[Instruction, Instruction]:
  dims = x.shape.dims
  return e.iota(et.S32, dims, len(dims) - 2), e.iota(et.S32, dims, len(dims) - 1)
