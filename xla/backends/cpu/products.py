"""Decides how each dot and convolution runs: in registers, in a generated loop, or by the library.

A library product becomes a fusion of kind `dispatch.PRODUCT_KIND`, which also takes in the converts
before it and the transpose after it. A dot for a generated loop becomes a reduction of products.
"""

import collections
from collections.abc import Sequence

from hlox.xla.backends.cpu.library import convolution
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import dot
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import straight_line
from hlox.xla.passes.simplify import dead_code

# In multiply-adds: below these, a generated loop beats a call.
_SMALL_MATRICES = 16**3
_SMALL_VECTOR_PRODUCT = 1 << 15
_SHORT_DEPTH = 4  # Such a product is bound by memory, so it is better fused with its users.
_WORTH_COMPILING = 50_000  # Cycles in all. For less, a call is good enough and costs no code.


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
      return _assign_convolution(op, runs)
    return None if straight_line.fits(op, machine, runs) else _assign_dot(op, runs)

  return dead_code.apply(computation, rule)


def _assign_convolution(op: Instruction, runs: float) -> Instruction | None:
  lhs, rhs = op.operands
  attrs, labels = op.attrs, op.attrs["dim_labels"]
  groups = attrs["feature_group_count"] * attrs["batch_group_count"]
  inputs = rhs.shape.dims[labels.kernel_input_feature]
  # With one channel on either side of each group, there is no matrix to multiply by.
  depthwise = groups > 1 and 1 in (inputs, op.shape.dims[labels.output_feature] // groups)
  if depthwise or not convolution.supports(op):
    return _padded_first(op)
  last = op.shape.rank - 1
  pointwise = groups == 1 and all(
    w[:4] == (1, 1, 0, 0) and w.base_dilation == 1 for w in attrs["window"]
  )
  same_order = (labels.input_batch, labels.input_spatial) == (
    labels.output_batch,
    labels.output_spatial,
  )
  if not (pointwise and same_order and labels.input_feature == last):
    return _library_product(op)
  e, swapped = emitter.Emitter(), labels.kernel_input_feature > labels.kernel_output_feature
  outputs = op.shape.dims[last]
  matrix = e.reshape(rhs, (outputs, inputs) if swapped else (inputs, outputs))
  product = e.op(
    "dot", lhs, matrix, lhs_contracting_dims=(last,), rhs_contracting_dims=(int(swapped),)
  )
  product.name = op.name
  return _assign_dot(product, runs)


def _padded_first(op: Instruction) -> Instruction | None:
  """For a window that stays a loop, padding the input once is cheaper than a test at each tap."""
  (lhs, rhs), window = op.operands, op.attrs["window"]
  is_padded = any(w.padding_low or w.padding_high for w in window)
  if (
    not is_padded
    or roles.role(op) is not roles.Role.LOOP
    or any(w.base_dilation > 1 for w in window)
  ):
    return None
  edges = dict(zip(op.attrs["dim_labels"].input_spatial, window, strict=True))
  padding = [edges[a][2:4] if a in edges else (0, 0) for a in range(lhs.shape.rank)]
  bare = tuple(w._replace(padding_low=0, padding_high=0) for w in window)
  return rewrite.with_attrs(op, [emitter.Emitter().pad(lhs, 0, padding), rhs], window=bare)


def _assign_dot(op: Instruction, runs: float) -> Instruction:
  batch, rows, depth, columns = dots.sizes(op)
  each = rows * depth * columns
  if min(rows, columns) == 1:
    inline = each <= _SMALL_VECTOR_PRODUCT or rows == columns or batch > 1
  else:
    inline = each <= _SMALL_MATRICES or depth <= _SHORT_DEPTH
  if not dot.supports(op) or (inline and runs * batch * (each / 8 + 100) >= _WORTH_COMPILING):
    return dots.as_reduction(op)
  return _library_product(op)


def _library_product(op: Instruction) -> Instruction:
  e = emitter.Emitter()
  if op.opcode == "convolution":
    return _fused(op, op.operands)
  lhs, rhs = map(_unwidened, op.operands)
  depth = op.attrs["lhs_contracting_dims"]
  if op.attrs["lhs_batch_dims"] or depth != (lhs.shape.rank - 1,) or lhs.shape.rank <= 2:
    return _fused(op, [lhs, rhs])
  # As one axis, the rows can be cut anywhere into tiles.
  matrix = e.reshape(lhs, (lhs.shape.size // lhs.shape.dims[-1], lhs.shape.dims[-1]))
  shape = op.shape.with_dims((matrix.shape.dims[0], *op.shape.dims[lhs.shape.rank - 1 :]))
  flat = op.clone([matrix, rhs], shape)
  flat.attrs = {**op.attrs, "lhs_contracting_dims": (1,)}
  return e.reshape(_fused(flat, flat.operands), op.shape.dims)


def _unwidened(operand: Instruction) -> Instruction:
  """The library converts 16-bit floats as it packs them."""
  widens = operand.opcode == "convert" and operand.operands[0].shape.type in (et.BF16, et.F16)
  return operand.operands[0] if widens and operand.shape.type is et.F32 else operand


def _fused(
  op: Instruction, operands: Sequence[Instruction], permutation: tuple[int, ...] = ()
) -> Instruction:
  e = emitter.Emitter(op.name)
  root = e.append(op.clone([e.parameter(operand.shape) for operand in operands]))
  root = e.transpose(root, permutation) if permutation else root
  attrs = {"kind": dispatch.PRODUCT_KIND, "calls": e.finish(root), "backend_config": ""}
  return Instruction("fusion", root.shape, operands, attrs, op.name, op.metadata)


def _with_transpose(op: Instruction) -> Instruction | None:
  source, permutation = op.operands[0], op.attrs["dimensions"]
  if source.opcode != "fusion" or (product := source.attrs["calls"].root).opcode != "dot":
    return None
  if permutation[-1] < len(product.attrs["lhs_batch_dims"]):
    return None  # The library would have to scatter single elements.
  return _fused(product, source.operands, permutation)
