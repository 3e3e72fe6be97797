"""Moves broadcasts as late as they go, so that the ops before them work on small arrays.

A simplified broadcast has a source without dimensions of size 1 that is no broadcast or iota.
"""

import math

from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()


@RULES.on("broadcast")
def _broadcast_of_broadcast(broadcast: Instruction) -> Instruction | None:
  (x,), axes = broadcast.operands, broadcast.attrs["dimensions"]
  if x.opcode == "iota":
    return make.iota(broadcast.shape.type, broadcast.shape.dims, axes[x.attrs["iota_dimension"]])
  if x.opcode != "broadcast":
    return None
  return make.broadcast(
    x.operands[0], broadcast.shape.dims, [axes[a] for a in x.attrs["dimensions"]]
  )


@RULES.on("broadcast")
def _broadcast_that_repeats_nothing(broadcast: Instruction) -> Instruction | None:
  (x,) = broadcast.operands
  if x.shape == broadcast.shape:
    return x
  if x.shape.size != broadcast.shape.size or patterns.uniform_value(broadcast) is not None:
    return None
  return make.reshape(x, broadcast.shape.dims)


@RULES.on("broadcast")
def _drop_unit_dimensions(broadcast: Instruction) -> Instruction | None:
  (x,), axes = broadcast.operands, broadcast.attrs["dimensions"]
  if 1 not in x.shape.dims:
    return None
  kept = [axis for axis, size in zip(axes, x.shape.dims) if size != 1]
  source = make.reshape(x, patterns.without_units(x.shape.dims))
  return make.broadcast(source, broadcast.shape.dims, kept)


@RULES.on(*op_table.ELEMENTWISE)
def _elementwise_of_broadcasts(instruction: Instruction) -> Instruction | None:
  for operand in instruction.operands:
    if operand.opcode != "broadcast" and operand.opcode != "iota":
      return None
  sources = [patterns.as_broadcast(o) or (o, (0,)) for o in instruction.operands]
  dims = instruction.shape.dims
  varying = sorted({axis for _, axes in sources for axis in axes})
  if len(varying) == len(dims):
    return None
  small = tuple(dims[axis] for axis in varying)
  operands = [make.broadcast(x, small, map(varying.index, axes)) for x, axes in sources]
  result = instruction.clone(operands, Shape(instruction.shape.type, small))
  return make.broadcast(result, dims, varying)


@RULES.on("transpose")
def _transpose_of_broadcast(transpose: Instruction) -> Instruction | None:
  if (broadcast := patterns.as_broadcast(transpose.operands[0])) is None:
    return None
  x, axes = broadcast
  order = transpose.attrs["dimensions"]
  return make.spread(x, transpose.shape.dims, [order.index(axis) for axis in axes])


@RULES.on("reverse")
def _reverse_of_broadcast(reverse: Instruction) -> Instruction | None:
  if (broadcast := patterns.as_broadcast(reverse.operands[0])) is None:
    return None
  x, axes = broadcast
  reversed_axes = [k for k, axis in enumerate(axes) if axis in reverse.attrs["dimensions"]]
  return make.broadcast(make.reverse(x, reversed_axes), reverse.shape.dims, axes)


@RULES.on("slice")
def _slice_of_broadcast(instruction: Instruction) -> Instruction | None:
  if (broadcast := patterns.as_broadcast(instruction.operands[0])) is None:
    return None
  x, axes = broadcast
  ranges, dims = [instruction.attrs["slice"][axis] for axis in axes], instruction.shape.dims
  sizes = [dims[axis] for axis in axes]
  part = make.strided(x, [r.start for r in ranges], sizes, [r.stride for r in ranges])
  return make.broadcast(part, dims, axes)


@RULES.on("dynamic-slice")
def _dynamic_slice_of_broadcast(instruction: Instruction) -> Instruction | None:
  if (broadcast := patterns.as_broadcast(instruction.operands[0])) is None:
    return None
  x, axes = broadcast
  starts, dims = instruction.operands[1:], instruction.shape.dims
  if axes:
    sizes = tuple(dims[axis] for axis in axes)
    x = make.op("dynamic-slice", x, *(starts[axis] for axis in axes), dynamic_slice_sizes=sizes)
  return make.broadcast(x, dims, axes)


@RULES.on("reshape")
def _reshape_of_broadcast(reshape: Instruction) -> Instruction | None:
  """Applies unless a new dimension would span both repeated and varying elements."""
  (operand,) = reshape.operands
  if operand.opcode == "iota" and operand.shape.rank == 1:
    if not patterns.is_unit_reshape(reshape) or reshape.shape.size == 1:
      return None
    return make.iota(
      reshape.shape.type, reshape.shape.dims, reshape.shape.dims.index(reshape.shape.size)
    )
  if (broadcast := patterns.as_broadcast(operand)) is None:
    return None
  x, axes = broadcast
  dims = reshape.shape.dims
  new_axes, position = [], 0
  for length, varies in _runs(operand.shape.dims, axes):
    covered = 1
    while covered != length and length % covered == 0 and position < len(dims):
      covered *= dims[position]
      if varies and dims[position] != 1:
        new_axes.append(position)
      position += 1
    if covered != length:
      return None
  if x.opcode == "iota" and len(new_axes) > 1:
    return None
  return make.broadcast(make.reshape(x, [dims[axis] for axis in new_axes]), dims, new_axes)


def _runs(dims: tuple[int, ...], axes: tuple[int, ...]) -> list[tuple[int, bool]]:
  """Joins neighbouring dimensions that are all in `axes` or all outside, as (size, is inside)."""
  runs: list[tuple[list[int], bool]] = []
  for axis, size in enumerate(dims):
    if size != 1:
      if not runs or runs[-1][1] != (axis in axes):
        runs.append(([], axis in axes))
      runs[-1][0].append(size)
  return [(math.prod(sizes), varies) for sizes, varies in runs]
