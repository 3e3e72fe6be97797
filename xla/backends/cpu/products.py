"""Decides how each dot and convolution runs: in registers, in a generated loop, or by the library.

A library product becomes a fusion of kind `dispatch.PRODUCT_KIND`, which also takes in the
transpose after it. A dot for a generated loop becomes a reduction of products.
"""

import collections
from collections.abc import Sequence
import dataclasses
import math

from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import straight_line
from hlox.xla.passes.simplify import dead_code


def assign(computation: ir.Computation, runs: float, machine: Machine) -> ir.Computation:
  if not any(i.opcode in ("dot", "convolution") for i in computation.instructions):
    return computation
  uses = collections.Counter(o for i in computation.instructions for o in i.operands)
  shared = {i.name for i in computation.instructions if i.opcode == "dot" and uses[i] > 1}

  def rule(op: Instruction) -> Instruction | None:
    if op.opcode == "transpose" and op.operands[0].name not in shared:
      return _with_transpose(op)
    if op.opcode not in ("dot", "convolution") or op.shape.size == 0:
      return None
    if op.opcode == "convolution":
      return _assign_convolution(op, runs, machine)
    if straight_line.fits(op, machine, runs):
      return dots.widened(op)
    return _assign_dot(op, runs, machine)

  return dead_code.apply(computation, rule)


def _assign_convolution(op: Instruction, runs: float, machine: Machine) -> Instruction:
  (lhs, rhs), convolution = op.operands, Convolution.of(op)
  labels = convolution.dim_labels
  groups = convolution.feature_group_count * convolution.batch_group_count
  inputs = rhs.shape.dims[labels.kernel_input_feature]
  # With one channel on either side of each group, there is no matrix to multiply by.
  depthwise = groups > 1 and 1 in (inputs, op.shape.dims[labels.output_feature] // groups)
  if depthwise or not (supported := dense_plan.with_supported_types(op)):
    return _padded_first(dots.widened(op))
  # The library reads strides and any order of axes in place, where a dot would need a copy.
  dot = dots.pointwise_as_dot(op) if labels.input_feature == op.shape.rank - 1 else None
  if dot and dot.opcode == "dot" and dot.operands[0] is lhs:
    return _assign_dot(dot, runs, machine)
  if _has_open_borders(op):
    supported = _without_padding(supported)
  return _fused(supported, supported.operands)


def _has_open_borders(op: Instruction) -> bool:
  """Whether a convolution has a symbolic size other than its batch."""
  (lhs, rhs), convolution = op.operands, Convolution.of(op)
  dims = [d for axis, d in enumerate(lhs.shape.dims) if axis != convolution.dim_labels.input_batch]
  return bool(symbolic.sizes_in((*dims, *rhs.shape.dims, convolution.window)))


def _padded_first(op: Instruction) -> Instruction:
  """For a window that stays a loop, padding the input once is cheaper than a test at each tap."""
  has_holes = any(w.base_dilation > 1 for w in Convolution.of(op).window)
  return op if roles.role(op) is not roles.Role.LOOP or has_holes else _without_padding(op)


def _without_padding(op: Instruction) -> Instruction:
  (lhs, rhs), convolution = op.operands, Convolution.of(op)
  padding = [(0, 0, 0)] * lhs.shape.rank
  for axis, w in zip(convolution.dim_labels.input_spatial, convolution.window, strict=True):
    extent = sizes.maximum((lhs.shape.dims[axis] - 1) * w.base_dilation + 1, 0)
    # Padding may take away more than there is, and the result is then empty.
    high = sizes.maximum(w.padding_high, -w.padding_low - extent)
    padding[axis] = (w.padding_low, high, w.base_dilation - 1)
  bare = tuple(
    w._replace(padding_low=0, padding_high=0, base_dilation=1) for w in convolution.window
  )
  record = dataclasses.replace(convolution, window=bare)
  return rewrite.with_record(op, [make.pad(lhs, 0, padding), rhs], record)


def _assign_dot(op: Instruction, runs: float, machine: Machine) -> Instruction:
  tuning = machine.tuning.cpu.products
  batch, rows, depth, columns = dots.sizes(op)
  each = rows * depth * columns
  if min(rows, columns) == 1:
    inline = each <= tuning.small_vector_product or rows == columns or batch > 1
  else:
    inline = each <= tuning.small_matrices or depth <= tuning.short_depth
  cycles = runs * batch * (each / tuning.inline_per_cycle + tuning.inline_start_cycles)
  supported = dense_plan.with_supported_types(op)
  # Integers are multiplied only once they are packed, which one row or column does not repay.
  if not supported or (op.shape.type.is_integer and min(rows, columns) == 1):
    return dots.as_reduction(op)
  if inline and cycles >= tuning.worth_compiling:
    return dots.as_reduction(op)
  return _library_dot(supported)


def _library_dot(op: Instruction) -> Instruction:
  (lhs, rhs), dot = op.operands, Dot.of(op)
  if dot.lhs_batch_dims or dot.lhs_contracting_dims != (lhs.shape.rank - 1,) or lhs.shape.rank <= 2:
    return _fused(op, op.operands)
  # As one axis, the rows can be cut anywhere into tiles.
  matrix = make.reshape(lhs, (math.prod(lhs.shape.dims[:-1]), lhs.shape.dims[-1]))
  flat = rewrite.with_record(op, [matrix, rhs], dataclasses.replace(dot, lhs_contracting_dims=(1,)))
  flat.shape = op.shape.with_dims((matrix.shape.dims[0], *op.shape.dims[lhs.shape.rank - 1 :]))
  return make.reshape(_fused(flat, flat.operands), op.shape.dims)


def _fused(
  op: Instruction, operands: Sequence[Instruction], permutation: tuple[int, ...] = ()
) -> Instruction:
  e = emitter.Emitter(op.name)
  root = e.append(op.clone([e.parameter(operand.shape) for operand in operands]))
  root = e.transpose(root, permutation) if permutation else root
  fusion = Fusion(kind=dispatch.PRODUCT_KIND, calls=e.finish(root))
  return Instruction("fusion", root.shape, operands, vars(fusion), op.name, op.metadata)


def _with_transpose(op: Instruction) -> Instruction | None:
  source, permutation = op.operands[0], op.attrs["dimensions"]
  if source.opcode != "fusion" or (product := Fusion.of(source).calls.root).opcode != "dot":
    return None
  if permutation[-1] < len(Dot.of(product).lhs_batch_dims):
    return None  # The library would have to scatter single elements.
  return _fused(product, source.operands, permutation)
