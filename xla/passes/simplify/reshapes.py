"""Composes and cancels reshapes, transposes and reverses."""

from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()


@RULES.on("reshape")
def _reshape_of_reshape(reshape: Instruction) -> Instruction | None:
  (x,) = reshape.operands
  if x.opcode == "reshape":
    return make.reshape(x.operands[0], reshape.shape.dims)
  return x if x.shape == reshape.shape else None


@RULES.on(*op_table.ELEMENTWISE)
def _elementwise_without_unit_dimensions(instruction: Instruction) -> Instruction | None:
  """Does the op before `keepdims` adds its dimensions, so that the reshapes meet and cancel."""
  if 1 not in instruction.shape.dims:
    return None
  dims = patterns.without_units(instruction.shape.dims)
  for operand in instruction.operands:
    if operand.opcode != "broadcast" and not (
      operand.opcode == "reshape" and operand.operands[0].shape.dims == dims
    ):
      return None
  operands = [make.reshape(operand, dims) for operand in instruction.operands]
  result = instruction.clone(operands, Shape(instruction.shape.type, dims))
  return make.reshape(result, instruction.shape.dims)


@RULES.on("transpose")
def _transpose_of_unit_dimensions(transpose: Instruction) -> Instruction | None:
  (x,), order = transpose.operands, transpose.attrs["dimensions"]
  moved = [axis for axis in order if x.shape.dims[axis] != 1]
  return make.reshape(x, transpose.shape.dims) if patterns.is_increasing(moved) else None


@RULES.on("transpose")
def _transpose_of_transpose(transpose: Instruction) -> Instruction | None:
  (x,), order = transpose.operands, transpose.attrs["dimensions"]
  if x.opcode != "transpose":
    return None
  return make.transpose(x.operands[0], [x.attrs["dimensions"][axis] for axis in order])


@RULES.on("transpose")
def _transpose_of_stack(transpose: Instruction) -> Instruction | None:
  """Stacks along the new axis at once, where that moves no element within a piece."""
  (x,), order = transpose.operands, transpose.attrs["dimensions"]
  if x.opcode != "concatenate":
    return None
  pieces = []
  for piece in x.operands:
    if not patterns.is_increasing([axis for axis in order if piece.shape.dims[axis] != 1]):
      return None
    pieces.append(make.reshape(piece, tuple(piece.shape.dims[axis] for axis in order)))
  return make.op("concatenate", *pieces, dimensions=(order.index(x.attrs["dimensions"][0]),))


@RULES.on("reverse")
def _reverse_of_reverse(reverse: Instruction) -> Instruction | None:
  (x,), axes = reverse.operands, reverse.attrs["dimensions"]
  if x.opcode != "reverse":
    return None
  return make.reverse(x.operands[0], set(axes) ^ set(x.attrs["dimensions"]))


@RULES.on("reverse")
def _reverse_of_unit_dimensions(reverse: Instruction) -> Instruction | None:
  (x,), axes = reverse.operands, reverse.attrs["dimensions"]
  moved = [axis for axis in axes if x.shape.dims[axis] != 1]
  return make.reverse(x, moved) if len(moved) < len(axes) or not axes else None
