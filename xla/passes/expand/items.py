"""Reads and writes an array along one of its axes."""

from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather


def spread(e: Emitter, x: Instruction, like: Instruction) -> Instruction:
  """Repeats `x` along the trailing dimensions of `like` that it lacks."""
  return e.broadcast(x, like.shape.dims, range(x.shape.rank))


def slice_at(e: Emitter, x: Instruction, axis: int, start: Operand, size: int) -> Instruction:
  sizes = list(x.shape.dims)
  sizes[axis] = size
  return e.dynamic_slice(x, _starts(x, axis, start), sizes)


def item(e: Emitter, x: Instruction, axis: int, index: Operand) -> Instruction:
  """What has that index along an axis, without the axis."""
  dims = list(x.shape.dims)
  del dims[axis]
  return e.reshape(slice_at(e, x, axis, index, 1), dims)


def with_item(
  e: Emitter, x: Instruction, axis: int, index: Operand, value: Instruction
) -> Instruction:
  dims = list(x.shape.dims)
  dims[axis] = 1
  return e.dynamic_update_slice(x, e.reshape(value, dims), _starts(x, axis, index))


def take(e: Emitter, x: Instruction, indices: Instruction) -> Instruction:
  """x[indices], for a list of indices, which are clamped."""
  return e.apply(Gather.of_slices(x.shape.dims, 0), x, indices)


def pad_end(e: Emitter, x: Instruction, axis: int, size: int, value: Operand = 0) -> Instruction:
  """Lengthens an axis to `size`."""
  padding = [(0, 0)] * x.shape.rank
  padding[axis] = (0, size - x.shape.dims[axis])
  return e.pad(x, value, padding)


def _starts(x: Instruction, axis: int, start: Operand) -> list[Operand]:
  starts: list[Operand] = [0] * x.shape.rank
  starts[axis] = start
  return starts
