"""Gives matrix products to cuBLASLt. xla/pjrt/gpu/libraries/cublas_lt.cc runs them."""

from collections.abc import Iterator
import math
from typing import NamedTuple

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library import algorithms
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import precision
from hlox.xla.backends.gpu.library.epilogues import Epilogue
from hlox.xla.backends.gpu.library.epilogues import Replacement
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records import gpu as records
from hlox.xla.kernels.records.gpu import Activation
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import dots

_Types = tuple[et.ElementType, et.ElementType]


class _Matrices(NamedTuple):
  """An operand as [batch, free, summed], or if `sum_leads`, as [batch, summed, free]."""

  array: Instruction
  sum_leads: bool


def first_column_axis(op: Instruction) -> int:
  return op.operands[0].shape.rank - len(Dot.of(op).lhs_contracting_dims)


def replace(epilogue: Epilogue, machine: Machine) -> Replacement | None:
  op = epilogue.ops[0]
  if not all(0 < size <= call.INT_MAX // 2 for size in dots.sizes(op)):
    return None
  for types in _operand_types(op):
    if (result := _emit(epilogue, types, machine)) is not None:
      return result
  return None


def narrow_type(op: Instruction) -> et.ElementType | None:
  """A float of 16 bits that holds both operands. Products of those are exact in f32."""
  types = {x.shape.type for x in op.operands}
  wide = {each for each in types if each.bits > 8}
  if op.shape.type is not et.F32 or not wide <= {et.F16, et.BF16} or len(wide) > 1:
    return None
  if et.F16 in wide:
    return et.F16 if all(each.is_integer for each in types - wide) else None
  return et.BF16


def _operand_types(op: Instruction) -> Iterator[_Types]:
  """The ways to do it, the quickest first."""
  lhs, rhs = (x.shape.type for x in op.operands)
  if op.shape.type is et.S32 and lhs is rhs is et.S8:
    yield lhs, rhs
  # The tensor cores sum these in fewer bits than f32 has, for a few terms at a time.
  is_f8 = {lhs, rhs} <= {et.F8E4M3FN, et.F8E5M2} and op.shape.type is et.F32
  if is_f8 and et.F8E4M3FN in (lhs, rhs) and not precision.is_highest(op):
    yield lhs, rhs
  if op.shape.type in (et.F32, et.F64):
    kind = narrow_type(op) or op.shape.type
    yield kind, kind


def _emit(epilogue: Epilogue, types: _Types, machine: Machine) -> Replacement | None:
  op, sizes = epilogue.ops[0], dots.sizes(epilogue.ops[0])
  is_tiny = types[0].bits == 8
  in_tf32 = types[0] is et.F32 and precision.allows_tf32(op, math.prod(sizes), machine)
  if epilogue.type not in (op.shape.type, types[0]) and not is_tiny:
    return None
  if epilogue.type is et.F64 and not epilogue.only_rounds:
    return None
  # The library's tanh is good to about 11 bits.
  if epilogue.activation is Activation.GELU and epilogue.type is et.F32 and not in_tf32:
    return None
  # It takes operands of one byte only with their summed axes last.
  lhs, rhs = _arranged(op, types, sum_may_lead=not is_tiny)
  is_large = min(sizes[1:]) >= machine.tuning.gpu.libraries.min_padded_side
  aligns = is_tiny or (is_large and (in_tf32 or types[0].bits == 16))
  unit = target.VECTOR_BYTES // types[0].bytes if aligns else 1
  rows = sizes.rows + -sizes.rows % unit * lhs.sum_leads
  depth = sizes.depth + -sizes.depth % unit * (not (lhs.sum_leads and rhs.sum_leads))
  columns = sizes.columns + -sizes.columns % unit
  if (rows, columns) != (sizes.rows, sizes.columns) and not epilogue.only_rounds:
    return None
  record = records.Gemm(
    lhs_type=types[0].number,
    rhs_type=types[1].number,
    result_type=epilogue.type.number,
    batch=sizes.batch,
    rows=rows,
    depth=depth,
    columns=columns,
    transposes_lhs=lhs.sum_leads,
    transposes_rhs=not rhs.sum_leads,
    allows_tf32=in_tf32,
    has_scale=bool(epilogue.scale),
    has_bias=bool(epilogue.bias),
    has_addend=bool(epilogue.addend),
    activation=epilogue.activation,
  )
  scale = epilogue.scale and make.convert(epilogue.scale, et.F32)
  extras = filter(None, (scale, epilogue.bias, epilogue.addend))
  (result,) = call.emit(
    make,
    algorithms.PRODUCT,
    [_padded(lhs, rows, depth), _padded(rhs, columns, depth), *extras],
    [Shape(epilogue.type, (sizes.batch, rows, columns))],
    record,
    category="dot",
    flops=2 * math.prod(sizes),
    activation=epilogue.activation_note,
  )
  result.operands[0].name = op.name
  if (choice := algorithms.choose(result, machine)) is None:
    return None
  wanted = make.window(result, (0, 0, 0), (sizes.batch, sizes.rows, sizes.columns))
  return Replacement(wanted, choice.seconds)


def _arranged(op: Instruction, types: _Types, *, sum_may_lead: bool) -> list[_Matrices]:
  dot, (lhs, rhs) = Dot.of(op), op.operands
  # The contracting axes may be taken in any order, so they follow the larger operand.
  pairs = sorted(
    zip(dot.lhs_contracting_dims, dot.rhs_contracting_dims, strict=True),
    key=lambda pair: pair[rhs.shape.size > lhs.shape.size],
  )
  return [
    _as_matrices(make.convert(x, kind), dot.batch(side), [p[side] for p in pairs], sum_may_lead)
    for side, (x, kind) in enumerate(zip(op.operands, types, strict=True))
  ]


def _as_matrices(
  x: Instruction, batch: tuple[int, ...], summed: list[int], sum_may_lead: bool
) -> _Matrices:
  """The summed axis leads only if that saves moving the elements."""
  dims = x.shape.dims
  free = [axis for axis in range(len(dims)) if axis not in (*batch, *summed)]

  def is_in_order(*groups: list[int]) -> bool:
    axes = [axis for group in groups for axis in group if dims[axis] > 1]
    return axes == sorted(axes)

  leads = sum_may_lead and is_in_order(list(batch), summed, free)
  groups = [list(batch), summed, free] if leads else [list(batch), free, summed]
  if not is_in_order(*groups):
    x = make.transpose(x, [axis for group in groups for axis in group])
  return _Matrices(make.reshape(x, [math.prod(dims[a] for a in group) for group in groups]), leads)


def _padded(x: _Matrices, free: int, summed: int) -> Instruction:
  dims = (summed, free) if x.sum_leads else (free, summed)
  extra = [(0, new - old) for new, old in zip(dims, x.array.shape.dims[1:], strict=True)]
  return make.pad(x.array, 0, [(0, 0), *extra])
