"""Composes and cancels slices, pads and concatenations."""

from collections.abc import Sequence

from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()

# These keep the work linear where there are many slices of one concatenation, or a long chain.
_MAX_SEARCHED_PARTS = 256
_MAX_MERGED_PARTS = 16

_MAX_CHEAPLY_COPIED = 256  # Elements.


def _unpack(instruction: Instruction) -> tuple[list[int], list[int], list[int]]:
  """A slice's starts, sizes and strides."""
  ranges = instruction.attrs["slice"]
  sizes = list(instruction.shape.dims)
  strides = [r.stride if size != 1 else 1 for r, size in zip(ranges, sizes)]
  return [r.start for r in ranges], sizes, strides


@RULES.on("slice")
def _slice_of_everything(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  return x if x.shape == instruction.shape else None


@RULES.on("slice")
def _slice_of_slice(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  if x.opcode != "slice":
    return None
  (starts, sizes, strides), inner = _unpack(instruction), x.attrs["slice"]
  starts = [r.start + start * r.stride for r, start in zip(inner, starts)]
  return make.strided(x.operands[0], starts, sizes, [r.stride * s for r, s in zip(inner, strides)])


@RULES.on("slice")
def _slice_of_unit_reshape(instruction: Instruction) -> Instruction | None:
  """Lets `x[i][j]` become one slice, where there is something to compose it with."""
  (x,) = instruction.operands
  if not patterns.is_unit_reshape(x) or x.operands[0].opcode not in ("slice", "concatenate", "pad"):
    return None
  (source,) = x.operands
  ranges = (r for r, length in zip(zip(*_unpack(instruction)), x.shape.dims) if length != 1)
  starts, sizes, strides = zip(*((0, 1, 1) if n == 1 else next(ranges) for n in source.shape.dims))
  return make.reshape(make.strided(source, starts, sizes, strides), instruction.shape.dims)


@RULES.on("slice")
def _slice_of_reversed_pad(instruction: Instruction) -> Instruction | None:
  """Slices first, so that the slice can see the pad."""
  (x,) = instruction.operands
  if x.opcode != "reverse" or x.operands[0].opcode != "pad":
    return None
  starts, sizes, strides = _unpack(instruction)
  for axis in x.attrs["dimensions"]:
    starts[axis] = x.shape.dims[axis] - 1 - starts[axis] - (sizes[axis] - 1) * strides[axis]
  return make.reverse(make.strided(x.operands[0], starts, sizes, strides), x.attrs["dimensions"])


@RULES.on("slice")
def _slice_of_iota(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  if x.opcode != "iota" or x.shape.rank != 1:
    return None
  (start,), _, (stride,) = _unpack(instruction)
  return (
    make.iota(instruction.shape.type, instruction.shape.dims, 0)
    if (start, stride) == (0, 1)
    else None
  )


@RULES.on("slice")
def _slice_of_concatenate(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  if x.opcode != "concatenate" or len(x.operands) > _MAX_SEARCHED_PARTS:
    return None
  (axis,) = x.attrs["dimensions"]
  starts, sizes, strides = _unpack(instruction)
  position, left, stride = starts[axis], sizes[axis], strides[axis]
  pieces = []
  for part in x.operands:
    length = part.shape.dims[axis]
    if position < length:
      starts[axis], sizes[axis] = position, min(left, -((position - length) // stride))
      pieces.append(make.strided(part, starts, sizes, strides))
      position, left = position + sizes[axis] * stride, left - sizes[axis]
      if not left:
        break
    position -= length
  # With a piece of every part, it would only be a second concatenation beside the first.
  return make.concatenate(pieces, axis) if len(pieces) < len(x.operands) else None


@RULES.on("slice")
def _slice_of_pad(instruction: Instruction) -> Instruction | None:
  """Applies where the slice takes only padding, or none."""
  (x,) = instruction.operands
  if x.opcode != "pad":
    return None
  source, value = x.operands
  starts, sizes, strides = _unpack(instruction)
  only_source = True
  for axis, (low, _, interior) in enumerate(x.attrs["padding"]):
    step = interior + 1
    first = starts[axis] - low
    last, end = first + (sizes[axis] - 1) * strides[axis], (source.shape.dims[axis] - 1) * step
    in_step = sizes[axis] == 1 or strides[axis] % step == 0
    if last < 0 or first > end or (in_step and first % step > 0):
      return make.broadcast(value, sizes)
    only_source &= in_step and first >= 0 and last <= end
    starts[axis], strides[axis] = first // step, strides[axis] // step
  return make.strided(source, starts, sizes, strides) if only_source else None


@RULES.on("slice")
def _slice_of_update(instruction: Instruction) -> Instruction | None:
  """Reads from the update or from the old array, if the slice lies wholly in one."""
  (x,) = instruction.operands
  if x.opcode != "dynamic-update-slice":
    return None
  old, update = x.operands[:2]
  if (corner := patterns.known_starts(x.operands[2:], x.shape.dims, update.shape.dims)) is None:
    return None
  starts, sizes, strides = _unpack(instruction)
  firsts = [start - offset for start, offset in zip(starts, corner)]
  lasts = [first + (size - 1) * stride for first, size, stride in zip(firsts, sizes, strides)]
  spans = list(zip(firsts, lasts, update.shape.dims))
  if any(last < 0 or first >= length for first, last, length in spans):
    # Reading a large array after its update would stop the update from being done in place.
    return instruction.clone([old]) if old.shape.size <= _MAX_CHEAPLY_COPIED else None
  if all(first >= 0 and last < length for first, last, length in spans):
    return make.strided(update, firsts, sizes, strides)
  return None


@RULES.on("pad")
def _pad_without_new_values(pad: Instruction) -> Instruction | None:
  """A pad that only crops is a slice, and padding a broadcast with its own value is a broadcast."""
  (x, value), padding = pad.operands, pad.attrs["padding"]
  if x.opcode == "broadcast" and x.operands[0] is value:
    return make.broadcast(value, pad.shape.dims)
  if all(low <= 0 and high <= 0 and not interior for low, high, interior in padding):
    return make.window(x, [-dimension.low for dimension in padding], pad.shape.dims)
  return None


@RULES.on("pad")
def _pad_of_pad(pad: Instruction) -> Instruction | None:
  x, value = pad.operands
  if x.opcode != "pad" or x.operands[1] is not value:
    return None
  pairs = list(zip(x.attrs["padding"], pad.attrs["padding"]))
  if any(inner.low < 0 or inner.high < 0 or outer.interior for inner, outer in pairs):
    return None
  padding = [PaddingDimension(a.low + b.low, a.high + b.high, a.interior) for a, b in pairs]
  return make.pad(x.operands[0], value, padding)


@RULES.on("concatenate")
def _concatenate_of_concatenates(instruction: Instruction) -> Instruction | None:
  (axis,) = instruction.attrs["dimensions"]
  parts: list[Instruction] = []
  for part in instruction.operands:
    same_axis = part.opcode == "concatenate" and part.attrs["dimensions"] == (axis,)
    parts.extend(part.operands if same_axis else [part])
  if len(instruction.operands) < len(parts) <= _MAX_MERGED_PARTS:
    return make.concatenate(parts, axis)
  return None


@RULES.on("concatenate")
def _concatenate_of_neighbours(instruction: Instruction) -> Instruction | None:
  (axis,) = instruction.attrs["dimensions"]
  parts = [instruction.operands[0]]
  for part in instruction.operands[1:]:
    if joined := _join(parts[-1], part, axis):
      parts[-1] = joined
    else:
      parts.append(part)
  if len(parts) == len(instruction.operands) > 1:
    return None
  return make.concatenate(parts, axis)


def _join(a: Instruction, b: Instruction, axis: int) -> Instruction | None:
  """One op for two broadcasts of the same thing, or for two slices that touch."""
  if a.opcode != b.opcode or a.opcode not in ("broadcast", "slice") or a.operands != b.operands:
    return None
  dims = _replaced(a.shape.dims, axis, a.shape.dims[axis] + b.shape.dims[axis])
  if a.opcode == "broadcast":
    axes = a.attrs["dimensions"]
    same = axes == b.attrs["dimensions"] and axis not in axes
    return make.broadcast(a.operands[0], dims, axes) if same else None
  (starts, sizes, strides), (next_starts, _, next_strides) = _unpack(a), _unpack(b)
  expected = _replaced(starts, axis, starts[axis] + sizes[axis] * strides[axis])
  if next_starts != expected or next_strides != strides:
    return None
  return make.strided(a.operands[0], starts, dims, strides)


def _replaced(values: Sequence[int], axis: int, value: int) -> list[int]:
  return [*values[:axis], value, *values[axis + 1 :]]
