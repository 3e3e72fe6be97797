"""Plans matrix products and triangular solves, which xla/pjrt/gpu/libraries/cublas.cc runs."""

import math

from hlox.xla.backends.gpu.library.call import Call
from hlox.xla.backends.gpu.library.call import INT_MAX
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.kernels.records import gpu as records
from hlox.xla.kernels.records.packing import pack
from hlox.xla.passes.fusion import dots

_TYPES = (et.F32, et.F64)


def pointwise_as_dot(op: Instruction) -> Instruction | None:
  """A convolution whose window is one point is a product, which leaves the features in place."""
  attrs, (x, kernel) = op.attrs, op.operands
  if attrs["feature_group_count"] * attrs["batch_group_count"] > 1 or not x.shape.size:
    return None
  if any(w._replace(stride=1) != WindowDimension() for w in attrs["window"]):
    return None
  e, labels = Emitter(), attrs["dim_labels"]
  for axis, window in zip(labels.input_spatial, attrs["window"], strict=True):
    x = e.slice_axis(x, axis, 0, x.shape.dims[axis], window.stride)
  features = (labels.kernel_input_feature, labels.kernel_output_feature)
  kernel = e.reshape(kernel, [kernel.shape.dims[axis] for axis in sorted(features)])
  product = e.op(
    "dot",
    x,
    kernel,
    lhs_contracting_dims=(labels.input_feature,),
    rhs_contracting_dims=(int(features[0] > features[1]),),
  )
  product.name = op.name
  inputs = (labels.input_batch, *labels.input_spatial)
  outputs = (labels.output_batch, *labels.output_spatial)
  order = [out for _, out in sorted(zip(inputs, outputs, strict=True))] + [labels.output_feature]
  return e.transpose(product, map(order.index, range(len(order))))


def prepare_dot(op: Instruction) -> Instruction | None:
  """Makes a dot a batch of matrix products, in which either matrix may be transposed."""
  if not _suits(op):
    return None
  e, sizes = Emitter(), dots.sizes(op)
  lhs, rhs = _narrowest(op)
  # The contracting axes may be taken in any order, so they follow the larger operand.
  pairs = sorted(
    zip(op.attrs["lhs_contracting_dims"], op.attrs["rhs_contracting_dims"], strict=True),
    key=lambda pair: pair[rhs.shape.size > lhs.shape.size],
  )
  lhs, lhs_axis = _as_matrices(e, lhs, op.attrs["lhs_batch_dims"], [pair[0] for pair in pairs])
  rhs, rhs_axis = _as_matrices(e, rhs, op.attrs["rhs_batch_dims"], [pair[1] for pair in pairs])
  product = op.clone((lhs, rhs), op.shape.with_dims((sizes.batch, sizes.rows, sizes.columns)))
  product.attrs = op.attrs | {"lhs_batch_dims": (0,), "lhs_contracting_dims": (lhs_axis,)}
  product.attrs |= {"rhs_batch_dims": (0,), "rhs_contracting_dims": (rhs_axis,)}
  return e.reshape(product, op.shape.dims)


def _suits(dot: Instruction) -> bool:
  return dot.shape.type in _TYPES and all(0 < size <= INT_MAX for size in dots.sizes(dot))


def _narrowest(dot: Instruction) -> list[Instruction]:
  """Products of 16-bit floats are exact in f32, and the tensor cores make them far sooner."""
  sources = [x.operands[0] if x.opcode == "convert" else x for x in dot.operands]
  types = {x.shape.type for x in sources}
  is_narrow = dot.shape.type is et.F32 and types in ({et.F16}, {et.BF16})
  return sources if is_narrow else list(dot.operands)


def _as_matrices(
  e: Emitter, x: Instruction, batch: tuple[int, ...], summed: list[int]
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
    x = e.transpose(x, [axis for group in groups for axis in group])
  return e.reshape(x, [math.prod(dims[a] for a in group) for group in groups]), 1 if leads else 2


def handles(op: Instruction) -> bool:
  if op.opcode == "triangular-solve":
    return op.shape.type in _TYPES and op.shape.size > 0 and max(op.shape.dims[-2:]) <= INT_MAX
  if op.opcode != "dot" or any(x.shape.rank != 3 for x in (op, *op.operands)):
    return False
  return op.attrs["lhs_batch_dims"] == op.attrs["rhs_batch_dims"] == (0,) and _suits(op)


def plan(op: Instruction) -> Call:
  attrs = op.attrs
  if op.opcode == "dot":
    gemm = records.Gemm(
      operand_type=op.operands[0].shape.type.number,
      result_type=op.shape.type.number,
      **dots.sizes(op)._asdict(),
      transposes_lhs=attrs["lhs_contracting_dims"] == (1,),
      transposes_rhs=attrs["rhs_contracting_dims"] == (2,),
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
