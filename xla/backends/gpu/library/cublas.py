"""Plans matrix products and triangular solves, which xla/pjrt/gpu/libraries/cublas.cc runs."""

import dataclasses
import math

from hlox.xla.backends.gpu.library.call import Call
from hlox.xla.backends.gpu.library.call import INT_MAX
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.kernels.records import gpu as records
from hlox.xla.kernels.records.packing import pack
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import dots

_TYPES = (et.F32, et.F64)


def prepare_dot(op: Instruction) -> Instruction | None:
  """Makes a dot a batch of matrix products, in which either matrix may be transposed."""
  if not _suits(op):
    return None
  dot, sizes = Dot.of(op), dots.sizes(op)
  lhs, rhs = (make.convert(x, _operand_type(op)) for x in op.operands)
  # The contracting axes may be taken in any order, so they follow the larger operand.
  pairs = sorted(
    zip(dot.lhs_contracting_dims, dot.rhs_contracting_dims, strict=True),
    key=lambda pair: pair[rhs.shape.size > lhs.shape.size],
  )
  lhs, lhs_axis = _as_matrices(lhs, dot.lhs_batch_dims, [pair[0] for pair in pairs])
  rhs, rhs_axis = _as_matrices(rhs, dot.rhs_batch_dims, [pair[1] for pair in pairs])
  batched = dataclasses.replace(
    dot,
    lhs_batch_dims=(0,),
    lhs_contracting_dims=(lhs_axis,),
    rhs_batch_dims=(0,),
    rhs_contracting_dims=(rhs_axis,),
  )
  product = rewrite.with_record(op, (lhs, rhs), batched)
  product.shape = op.shape.with_dims((sizes.batch, sizes.rows, sizes.columns))
  return make.reshape(product, op.shape.dims)


def _suits(dot: Instruction) -> bool:
  return dot.shape.type in _TYPES and all(0 < size <= INT_MAX for size in dots.sizes(dot))


def _operand_type(dot: Instruction) -> et.ElementType:
  """Products of 16-bit floats are exact in f32, and the tensor cores make them far sooner."""
  types = {x.shape.type for x in dot.operands} - {et.S8, et.U8}  # Either kind holds these.
  is_narrow = dot.shape.type is et.F32 and types in ({et.F16}, {et.BF16})
  return types.pop() if is_narrow else dot.shape.type


def _as_matrices(
  x: Instruction, batch: tuple[int, ...], summed: list[int]
) -> tuple[Instruction, int]:
  """Also gives the axis to sum over, which is 1 only if that saves moving the elements."""
  dims = x.shape.dims
  free = [axis for axis in range(len(dims)) if axis not in (*batch, *summed)]

  def is_in_order(*groups: list[int]) -> bool:
    axes = [axis for group in groups for axis in group if dims[axis] > 1]
    return axes == sorted(axes)

  leads = is_in_order(list(batch), summed, free)
  groups = [list(batch), summed, free] if leads else [list(batch), free, summed]
  if not is_in_order(*groups):
    x = make.transpose(x, [axis for group in groups for axis in group])
  return make.reshape(x, [math.prod(dims[a] for a in group) for group in groups]), 1 if leads else 2


def handles(op: Instruction) -> bool:
  if op.opcode == "triangular-solve":
    return op.shape.type in _TYPES and op.shape.size > 0 and max(op.shape.dims[-2:]) <= INT_MAX
  if op.opcode != "dot" or any(x.shape.rank != 3 for x in (op, *op.operands)):
    return False
  return Dot.of(op).lhs_batch_dims == Dot.of(op).rhs_batch_dims == (0,) and _suits(op)


def plan(op: Instruction) -> Call:
  attrs = op.attrs
  if op.opcode == "dot":
    gemm = records.Gemm(
      operand_type=op.operands[0].shape.type.number,
      result_type=op.shape.type.number,
      **dots.sizes(op)._asdict(),
      transposes_lhs=Dot.of(op).lhs_contracting_dims == (1,),
      transposes_rhs=Dot.of(op).rhs_contracting_dims == (2,),
    )
    return Call("cublas_gemm", pack(gemm))
  *batch, rows, columns = op.shape.dims
  trsm = records.Trsm(
    type=op.shape.type.number,
    batch=math.prod(batch),
    rows=rows,
    columns=columns,
    left=attrs["left_side"],
    lower=attrs["lower"],
    transposed=attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT"),
    unit_diagonal=attrs["unit_diagonal"],
  )
  return Call("cublas_trsm", pack(trsm), in_place=((0, 1),))
