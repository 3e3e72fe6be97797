"""Shortens chains of conversions where the type in the middle loses nothing."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.simplify import table

RULES = table.Table()


@RULES.on("convert", "bitcast-convert")
def _to_same_type(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  return x if x.shape == instruction.shape else None


@RULES.on("convert")
def _convert_twice(convert: Instruction) -> Instruction | None:
  (middle,) = convert.operands
  if middle.opcode != "convert":
    return None
  (x,) = middle.operands
  harmless = _can_skip(x.shape.type, middle.shape.type, convert.shape.type)
  return make.convert(x, convert.shape.type) if harmless else None


def _can_skip(source: et.ElementType, middle: et.ElementType, target: et.ElementType) -> bool:
  if et.F8E8M0FNU in (source, middle, target):  # It has no zero, and f32 may flush its least value.
    return False
  if source is et.PRED:
    return et.S1 not in (middle, target)  # Which has no 1.
  if source.is_float:
    return middle in (et.F32, et.F64) and source.bits < middle.bits
  if not middle.is_integer:  # From a float, out-of-range values saturate rather than wrap.
    return False
  (least, greatest), (low, high) = source.integer_range, middle.integer_range
  return (low <= least and greatest <= high) or (target.is_integer and target.bits <= middle.bits)


@RULES.on("convert")
def _convert_iota(convert: Instruction) -> Instruction | None:
  (x,) = convert.operands
  if x.opcode != "iota" or not (x.shape.type.is_integer and convert.shape.type.is_integer):
    return None
  axis = x.attrs["iota_dimension"]
  greatest = min(x.shape.type.integer_range[1], convert.shape.type.integer_range[1])
  return (
    make.iota(convert.shape.type, convert.shape.dims, axis)
    if x.shape.dims[axis] - 1 <= greatest
    else None
  )


@RULES.on("bitcast-convert", "bitcast")
def _reinterpret_twice(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  return instruction.clone(x.operands) if x.opcode == instruction.opcode else None


@RULES.on("bitcast")
def _bitcast_within_a_type(bitcast: Instruction) -> Instruction | None:
  (x,) = bitcast.operands
  if x.shape.type is not bitcast.shape.type or x.shape.type.is_complex:
    return x if x.shape == bitcast.shape else None
  return make.reshape(x, bitcast.shape.dims)
