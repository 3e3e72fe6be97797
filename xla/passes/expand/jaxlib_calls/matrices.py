"""Small steps on batches of matrices, whose rows and columns are the last two dimensions."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction


def transpose(e: Emitter, x: Instruction) -> Instruction:
  *batch, rows, columns = range(x.shape.rank)
  return e.transpose(x, (*batch, columns, rows))


def adjoint(e: Emitter, x: Instruction) -> Instruction:
  return e.conjugate(transpose(e, x))


def product(e: Emitter, x: Instruction, y: Instruction) -> Instruction:
  *batch, rows, columns = range(x.shape.rank)
  return e.op(
    "dot",
    x,
    y,
    lhs_batch_dims=batch,
    rhs_batch_dims=batch,
    lhs_contracting_dims=(columns,),
    rhs_contracting_dims=(rows,),
    operand_precision=("highest", "highest"),
  )


def row_and_column_numbers(e: Emitter, x: Instruction) -> tuple[Instruction, Instruction]:
  dims = x.shape.dims
  return e.iota(et.S32, dims, len(dims) - 2), e.iota(et.S32, dims, len(dims) - 1)


def spread(e: Emitter, x: Instruction, like: Instruction) -> Instruction:
  """Repeats `x` along the trailing dimensions of `like` that it lacks."""
  return e.broadcast(x, like.shape.dims, range(x.shape.rank))


def slice_at(e: Emitter, x: Instruction, axis: int, start: Operand, size: int) -> Instruction:
  sizes = list(x.shape.dims)
  sizes[axis] = size
  return e.dynamic_slice(x, _starts(x, axis, start), sizes)


def item(e: Emitter, x: Instruction, axis: int, index: Operand) -> Instruction:
  """What has that index along an axis, without the axis."""
  dims = list(x.shape.dims)
  del dims[axis]
  return e.reshape(slice_at(e, x, axis, index, 1), dims)


def with_item(
  e: Emitter, x: Instruction, axis: int, index: Operand, value: Instruction
) -> Instruction:
  dims = list(x.shape.dims)
  dims[axis] = 1
  return e.dynamic_update_slice(x, e.reshape(value, dims), _starts(x, axis, index))


def pad_end(e: Emitter, x: Instruction, axis: int, size: int, value: Operand = 0) -> Instruction:
  """Lengthens an axis to `size`."""
  padding = [(0, 0)] * x.shape.rank
  padding[axis] = (0, size - x.shape.dims[axis])
  return e.pad(x, value, padding)


def _starts(x: Instruction, axis: int, start: Operand) -> list[Operand]:
  starts: list[Operand] = [0] * x.shape.rank
  starts[axis] = start
  return starts
