"""Elementwise ops, and other small ones, in the forms that back ends leave out."""

import functools

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where
from hlox.xla.passes.expand import formula


def _broadcast_scalars(e: Emitter, instruction: Instruction) -> Instruction | None:
  dims = instruction.shape.dims
  if not dims or all(x.shape.dims for x in instruction.operands):
    return None
  return instruction.clone(
    [x if x.shape.dims else e.broadcast(x, dims) for x in instruction.operands]
  )


def _broadcast(e: Emitter, instruction: Instruction) -> Instruction | None:
  axes = instruction.attrs["dimensions"]
  if len(axes) < 2 or list(axes) == sorted(axes):
    return None
  in_order = e.transpose(instruction.operands[0], map(axes.index, sorted(axes)))
  return e.broadcast(in_order, instruction.shape.dims, sorted(axes))


def _get_dimension_size(e: Emitter, instruction: Instruction) -> Instruction:
  (axis,) = instruction.attrs["dimensions"]
  return e.constant(instruction.operands[0].shape.dims[axis], et.S32)


def _part_of_real(e: Emitter, instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  if x.shape.type.is_complex:
    return None
  return x if instruction.opcode == "real" else e.like(x, 0)


def _logistic(e: Emitter, instruction: Instruction) -> Instruction | None:
  if instruction.shape.type.is_complex:
    return None
  x = formula.widened(e, instruction.operands[0])
  small = (-abs(x)).apply("exponential")
  return (where(x < 0, small, 1) / (1 + small)).convert(instruction.shape.type).instruction


def _stochastic_convert(e: Emitter, instruction: Instruction) -> Instruction:
  """Rounds away from zero if the random bits, as a fraction, are below the fraction cut off."""
  x, random = formula.widened(e, instruction.operands[0]), Term(e, instruction.operands[1])
  whole = abs(x).apply("floor")
  threshold = ((abs(x) - whole) * 2.0**random.type.bits).convert(random.type)
  rounded = where(random < threshold, whole + 1, whole).with_sign_of(x)
  return rounded.convert(instruction.shape.type).instruction


def _bitcast_convert(e: Emitter, instruction: Instruction) -> Instruction | None:
  (x,), shape = instruction.operands, instruction.shape
  if x.shape.type is shape.type:
    return x
  if x.shape.type.bits == shape.type.bits:
    return None
  if x.shape.type.bits < min(8, shape.type.bits):
    return _pack(e, x, shape)
  if shape.type.bits < 8:
    return _unpack(e, x, shape)
  return e.op("bitcast", x, shape=shape)


def _pack(e: Emitter, x: Instruction, shape: Shape) -> Instruction:
  """In memory, each narrow element has a byte to itself, so they are joined by shifts."""
  width = x.shape.type.bits
  count = min(8, shape.type.bits) // width
  pieces = e.convert(e.bitcast_convert(x, et.integer(width, signed=False)), et.U8)
  pieces = e.reshape(pieces, (x.shape.size // count, count))
  shifted = [e.shift_left(e.slice_axis(pieces, 1, k, k + 1), k * width) for k in range(count)]
  return e.op("bitcast", functools.reduce(e.or_, shifted), shape=shape)


def _unpack(e: Emitter, x: Instruction, shape: Shape) -> Instruction:
  width = shape.type.bits
  whole = e.op("bitcast", x, shape=Shape(et.U8, (x.shape.bytes, 1)))
  starts = range(0, min(8, x.shape.type.bits), width)
  pieces = e.concatenate([e.shift_right_logical(whole, start) for start in starts], 1)
  bits = e.and_(pieces, shape.type.mask)
  return e.op("bitcast", bits, shape=shape)


EXPANSIONS: dict[str, formula.Expansion] = {
  "bitcast-convert": _bitcast_convert,
  "broadcast": _broadcast,
  "clamp": _broadcast_scalars,
  "get-dimension-size": _get_dimension_size,
  "imag": _part_of_real,
  "logistic": _logistic,
  "real": _part_of_real,
  "select": _broadcast_scalars,
  "stochastic-convert": _stochastic_convert,
}
