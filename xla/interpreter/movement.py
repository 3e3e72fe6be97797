"""Ops that create arrays or move their elements without looking at them."""

from collections.abc import Sequence

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


@RULES.define("constant")
def _constant(_: Context, instruction: ir.Instruction) -> Value:
  return instruction.attrs["literal"]


@RULES.define("iota")
def _iota(context: Context, instruction: ir.Instruction) -> Array:
  dims, axis = instruction.shape.dims, instruction.attrs["iota_dimension"]
  counts = numerics.convert(context, np.arange(dims[axis]), instruction.shape.type)
  return np.broadcast_to(counts.reshape((-1,) + (1,) * (len(dims) - axis - 1)), dims)


@RULES.define("broadcast")
def _broadcast(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  dimensions = instruction.attrs["dimensions"]
  sizes = [1] * instruction.shape.rank
  for axis, size in zip(dimensions, x.shape):
    sizes[axis] = size
  in_order = x.transpose(sorted(range(x.ndim), key=dimensions.__getitem__))
  return np.broadcast_to(in_order.reshape(sizes), instruction.shape.dims)


@RULES.define("reshape")
def _reshape(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  return x.reshape(instruction.shape.dims)


@RULES.define("bitcast")
def _bitcast(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  """The bytes of the operand in its layout, read in the result's layout."""
  shape = instruction.shape
  memory = x.transpose(instruction.operands[0].shape.minor_to_major[::-1]).ravel()
  major_to_minor = shape.minor_to_major[::-1]
  physical = memory.view(shape.type.dtype).reshape([shape.dims[axis] for axis in major_to_minor])
  return physical.transpose([major_to_minor.index(axis) for axis in range(shape.rank)])


@RULES.define("transpose")
def _transpose(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  return x.transpose(instruction.attrs["dimensions"])


@RULES.define("reverse")
def _reverse(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  return np.flip(x, instruction.attrs["dimensions"])


@RULES.define("slice")
def _slice(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  return x[tuple(slice(*dimension) for dimension in instruction.attrs["slice"])]


@RULES.define("concatenate")
def _concatenate(_: Context, instruction: ir.Instruction, *operands: Array) -> Array:
  return np.concatenate(operands, instruction.attrs["dimensions"][0])


@RULES.define("pad")
def _pad(_: Context, instruction: ir.Instruction, x: Array, value: Array) -> Array:
  return pad(x, value, instruction.attrs["padding"])


def pad(x: Array, value: Array, padding: Sequence[attributes.PaddingDimension]) -> Array:
  """Pads around and between the elements. Negative padding cuts."""
  dims, sources, targets = [], [], []
  for size, (low, high, interior) in zip(x.shape, padding):
    step = interior + 1
    padded = max(low + size + max(size - 1, 0) * interior + high, 0)
    # Element i lands at low + i * step. These are the ones that land inside.
    first = max(-(low // step), 0)
    limit = max(min(-((low - padded) // step), size), first)
    dims.append(padded)
    sources.append(slice(first, limit))
    targets.append(slice(low + first * step, low + limit * step, step))
  result = np.full(dims, value, x.dtype)
  result[tuple(targets)] = x[tuple(sources)]
  return result


def _clamped_block(x: Array, starts: Sequence[Array], sizes: Sequence[int]) -> tuple[slice, ...]:
  """The block of `sizes` at `starts`, moved as little as puts it inside `x`."""
  if len(starts) == 1:  # An older form has them all in one vector.
    starts = list(starts[0].reshape(-1))
  firsts = [min(max(int(start), 0), dim - size) for start, dim, size in zip(starts, x.shape, sizes)]
  return tuple(slice(first, first + size) for first, size in zip(firsts, sizes))


@RULES.define("dynamic-slice")
def _dynamic_slice(_: Context, instruction: ir.Instruction, x: Array, *starts: Array) -> Array:
  return x[_clamped_block(x, starts, instruction.shape.dims)]


@RULES.define("dynamic-update-slice")
def _dynamic_update_slice(
  _: Context, __: ir.Instruction, x: Array, update: Array, *starts: Array
) -> Array:
  result = x.copy()
  result[_clamped_block(x, starts, update.shape)] = update
  return result


@RULES.define("size")
def _size(_: Context, instruction: ir.Instruction) -> Array:
  return np.array(instruction.attrs["value"], instruction.shape.type.dtype)


@RULES.define("get-dimension-size")
def _get_dimension_size(_: Context, instruction: ir.Instruction, x: Array) -> Array:
  return np.array(x.shape[instruction.attrs["dimensions"][0]], instruction.shape.type.dtype)
