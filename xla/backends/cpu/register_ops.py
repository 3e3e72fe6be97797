"""Emits ops on small arrays as straight-line vector code."""

from collections.abc import Callable, Sequence
import math

import numpy as np

from hlox.xla.backends.cpu.frame import Array
from hlox.xla.backends.cpu.frame import Frame
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.registers import Lanes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.passes.fusion import combiner as combiners


def emit(frame: Frame, op: Instruction, operands: Sequence[Array]) -> list[Array]:
  """Any op that `straight_line` may choose, but for constants and updates of large arrays."""
  if op.opcode == "reduce":
    results = _reduce(frame, op, operands)
    return [
      Array(shape, lanes=lanes) for shape, lanes in zip(op.shape.leaves(), results, strict=True)
    ]
  if op.opcode == "dynamic-update-slice":
    return [_dynamic_update_slice(frame, op, operands)]
  if op.opcode == "power" and op.shape.size == 1 and op.shape.type in (et.F32, et.F64):
    # The C library's tables give one result sooner than the polynomials, which are built for many.
    name = "pow" if op.shape.type is et.F64 else "powf"
    value = frame.builder.call(name, op.shape.type, 1, [scalar(frame, x) for x in operands])
    lanes = frame.registers.array([value], op.shape.dims)
  elif op.opcode in _READERS:
    lanes = _READERS[op.opcode](frame, op, operands)
  elif op.opcode in op_table.ELEMENTWISE:
    lanes = _apply(frame, op.opcode, op.shape.type, list(map(frame.lanes, operands)), op.attrs)
  else:
    lanes = _OTHERS[op.opcode](frame, op, *map(frame.lanes, operands))
  return [Array(op.shape, lanes=np.asarray(lanes))]


def scalar(frame: Frame, array: Array) -> Value:
  return frame.registers.vectors(frame.lanes(array))[0]


def _apply(
  frame: Frame,
  opcode: str,
  kind: et.ElementType,
  arrays: Sequence[Lanes],
  attrs: dict[str, object] | None = None,
) -> Lanes:
  def emit_one(values: Sequence[Value]) -> list[Value]:
    return [elementwise.emit(frame.builder, opcode, values, kind, attrs or {})]

  return frame.registers.map(emit_one, arrays)[0]


def _iota(frame: Frame, op: Instruction) -> Lanes:
  counts = np.indices(op.shape.dims)[op.attrs["iota_dimension"]]
  counted = frame.registers.generate(counts, lambda numbers: ll.constant_vector(et.S32, numbers))
  return counted if op.shape.type is et.S32 else _apply(frame, "convert", op.shape.type, [counted])


def _size(frame: Frame, op: Instruction) -> Lanes:
  value = elementwise.emit(
    frame.builder, "convert", [frame.builder.size(op.attrs["value"])], op.shape.type, {}
  )
  return frame.registers.array([value], ())


def _broadcast(_frame: Frame, op: Instruction, x: Lanes) -> Lanes:
  axes, dims = op.attrs["dimensions"], op.shape.dims
  stretched = [extent if axis in axes else 1 for axis, extent in enumerate(dims)]
  return (
    np.broadcast_to(x.transpose(np.argsort(axes)).reshape(stretched), dims)
    if axes
    else np.full(dims, x)
  )


def _pad(_frame: Frame, op: Instruction, x: Lanes, value: Lanes) -> Lanes:
  result = np.full(op.shape.dims, value)
  sources, targets = [], []
  for edge, old, new in zip(op.attrs["padding"], x.shape, op.shape.dims, strict=True):
    places = {n: edge.low + n * (edge.interior + 1) for n in range(old)}
    sources.append([n for n, place in places.items() if 0 <= place < new])
    targets.append([places[n] for n in sources[-1]])
  result[np.ix_(*targets)] = x[np.ix_(*sources)]
  return result


def _dot(frame: Frame, op: Instruction, lhs: Lanes, rhs: Lanes) -> Lanes:
  kind = op.shape.type
  lhs, rhs = _as_matrices(lhs, op, 0), _as_matrices(rhs, op, 1).swapaxes(1, 2)
  (batch, rows, depth), columns = lhs.shape, rhs.shape[2]
  full = (batch, rows, depth, columns)
  left, right = np.broadcast_to(lhs[..., None], full), np.broadcast_to(rhs[:, None], full)
  add = combiners.Combiner(emitter.scalar_computation("add", kind))
  matrix = lhs if columns == 1 else rhs.swapaxes(1, 2)
  if depth > 1 and 1 in (rows, columns) and (matrix[..., 1] - matrix[..., 0] == 1).all():
    # The lanes of the only matrix run along the depth, so its rows are summed across lanes.
    operands = [side.swapaxes(2, 3).reshape(-1, depth) for side in (left, right)]
    return _fold(frame, add, [_apply(frame, "multiply", kind, operands)], 1)[0].reshape(
      op.shape.dims
    )
  chains: list[Lanes] = []
  count = 2 if depth >= 4 else 1  # Two chains halve the wait for multiply-adds.
  for step in range(depth):
    terms = [side[:, :, step].reshape(op.shape.dims) for side in (left, right)]
    product = _apply(frame, "multiply", kind, terms)
    chains.append(
      _apply(frame, "add", kind, [chains.pop(0), product]) if step >= count else product
    )
  return chains[0] if count == 1 else _apply(frame, "add", kind, chains)


def _as_matrices(x: Lanes, dot: Instruction, side: int) -> Lanes:
  """An operand as [batch, free, contracting]."""
  axes = Dot.of(dot)
  groups = [axes.batch(side), axes.free(side, x.ndim), axes.contracting(side)]
  extents = [math.prod(x.shape[axis] for axis in group) for group in groups]
  return x.transpose([axis for group in groups for axis in group]).reshape(extents)


def _reduce(frame: Frame, op: Instruction, operands: Sequence[Array]) -> list[Lanes]:
  combiner = combiners.Combiner(op.attrs["to_apply"])
  arrays = list(map(frame.lanes, operands[: combiner.arity]))
  reduced, dims = sorted(op.attrs["dimensions"]), op.shape.leaves()[0].dims
  # The reduced axes become one, where the last of them was, which leaves most lanes in place.
  kept = [axis for axis in range(arrays[0].ndim) if axis not in reduced]
  before = sum(axis < reduced[-1] for axis in kept) if reduced else 0
  order = [*kept[:before], *reduced, *kept[before:]]
  arrays = [x.transpose(order).reshape(*dims[:before], -1, *dims[before:]) for x in arrays]
  inits = operands[combiner.arity :]
  totals = [np.full(dims, frame.lanes(init)) for init in inits]
  if not combiner.reorders:
    for step in range(arrays[0].shape[before]):
      totals = _combine(frame, combiner, totals, [np.asarray(x.take(step, before)) for x in arrays])
    return totals
  folded = _fold(frame, combiner, arrays, before)
  if repr([scalar(frame, init).known for init in inits]) == repr(combiner.identities):
    return folded
  return _combine(frame, combiner, totals, folded)


def _combine(
  frame: Frame, combiner: combiners.Combiner, totals: list[Lanes], inputs: list[Lanes]
) -> list[Lanes]:
  def emit_one(values: Sequence[Value]) -> list[Value]:
    return combining.combine(
      frame.builder, [combiner], values[: len(totals)], values[len(totals) :]
    )

  # LLVM would pack and unpack each mask of a vector that takes several registers.
  return frame.registers.map(emit_one, totals + inputs, by_register=combiner.picks_index)


def _fold(
  frame: Frame, combiner: combiners.Combiner, arrays: list[Lanes], axis: int
) -> list[Lanes]:
  """Combines along an axis as a tree: by halves, or by neighbours where the order matters."""
  while (count := arrays[0].shape[axis]) > 1:
    if combiner.identities:
      half = 1 << ((count - 1).bit_length() - 1)
      first, second, rest = range(count - half), range(half, count), range(count - half, half)
    else:
      first, second, rest = range(0, count - 1, 2), range(1, count, 2), range(count & ~1, count)
    paired = _combine(
      frame, combiner, *([x.take(part, axis) for x in arrays] for part in (first, second))
    )
    arrays = [
      np.concatenate([new, x.take(list(rest), axis)], axis) if rest else new
      for new, x in zip(paired, arrays, strict=True)
    ]
  return [x.squeeze(axis) for x in arrays]


def _clamped(frame: Frame, start: Value, last: int) -> Value:
  """A start index as an s64 in [0, last]."""
  if start.known is not None or last == 0:
    return ll.constant(et.S64, min(max(int(start.known or 0), 0), last))
  b, wide = frame.builder, et.S64 if start.type.is_signed else et.U64
  value = elementwise.emit(b, "convert", [start], wide, {})
  bounds = [ll.constant(wide, 0), value, ll.constant(wide, last)]
  return elementwise.emit(b, "clamp", bounds, wide, {})._replace(type=et.S64)


def _window(
  frame: Frame, array: Array, starts: dict[int, Value], sizes: Sequence[int]
) -> tuple[str, Lanes]:
  """A pointer to the corner of a window of an array, and the offsets of the window's elements."""
  offsets = _offsets([range(size) for size in sizes], shapes.strides(array.shape.dims))
  return _corner(frame, array, starts, sizes), offsets


def slice_pointer(frame: Frame, array: Array, starts: Sequence[Array], sizes: Sequence[int]) -> str:
  """Where a dynamic slice of an array begins."""
  return _corner(frame, array, _starts(frame, starts), sizes)


def _corner(frame: Frame, array: Array, starts: dict[int, Value], sizes: Sequence[int]) -> str:
  b, dims, pointer = frame.builder, array.shape.dims, frame.pointer(array)
  strides = shapes.strides(dims)
  for axis, start in starts.items():
    index = _clamped(frame, start, dims[axis] - sizes[axis])
    distance: int | Value
    if index.known is None:
      distance = b.value(et.S64, 1, f"mul {index}, {strides[axis]}")
    else:
      distance = int(index.known) * strides[axis]
    pointer = memory.offset(b, pointer, array.shape.type, distance)
  return pointer


def _offsets(ranges: Sequence[range], strides: Sequence[int]) -> Lanes:
  offsets = np.zeros((), np.int64)
  for indices, stride in zip(ranges, strides, strict=True):
    offsets = np.add.outer(offsets, np.array(indices) * stride)
  return offsets


def _slice(frame: Frame, op: Instruction, operands: Sequence[Array]) -> Lanes:
  (array,) = operands
  if array.lanes is not None:
    return array.lanes[tuple(slice(*cut) for cut in op.attrs["slice"])]
  offsets = _offsets([range(*cut) for cut in op.attrs["slice"]], shapes.strides(array.shape.dims))
  return frame.registers.load(op.shape.type, frame.pointer(array), offsets)


def _starts(frame: Frame, starts: Sequence[Array]) -> dict[int, Value]:
  return {axis: scalar(frame, start) for axis, start in enumerate(starts)}


def _dynamic_slice(frame: Frame, op: Instruction, operands: Sequence[Array]) -> Lanes:
  pointer, offsets = _window(frame, operands[0], _starts(frame, operands[1:]), op.shape.dims)
  return frame.registers.load(op.shape.type, pointer, offsets)


def update_slice(frame: Frame, target: Array, update: Array, starts: Sequence[Array]) -> None:
  """Writes a small array into one in memory."""
  lanes = frame.lanes(update)
  frame.registers.store(lanes, *_window(frame, target, _starts(frame, starts), update.shape.dims))


def _dynamic_update_slice(frame: Frame, op: Instruction, operands: Sequence[Array]) -> Array:
  array, update, *starts = operands
  dims, sizes = op.shape.dims, update.shape.dims
  values = _starts(frame, starts)
  moving = [
    axis for axis, start in values.items() if start.known is None and sizes[axis] < dims[axis]
  ]
  if len(moving) > 1 or any(sizes[axis] > 1 for axis in moving) or (moving and array.lanes is None):
    result = frame.copy(array)
    update_slice(frame, result, update, starts)
    return result
  # Loading a vector just after storing part of it stalls, so the update is blended in instead.
  old = frame.lanes(array)
  new, window = old.copy(), []
  for axis, start in values.items():
    corner = min(max(int(start.known or 0), 0), dims[axis] - sizes[axis])
    window.append(slice(None) if axis in moving else slice(corner, corner + sizes[axis]))
  new[tuple(window)] = frame.lanes(update)
  for axis in moving:
    index = elementwise.emit(
      frame.builder, "convert", [_clamped(frame, values[axis], dims[axis] - 1)], et.S32, {}
    )
    counts = frame.registers.generate(
      np.indices(dims)[axis], lambda n: ll.constant_vector(et.S32, n)
    )
    wanted = np.full(dims, frame.registers.array([index], ()))
    hit = _apply(frame, "compare", et.PRED, [counts, wanted], {"direction": "EQ"})
    new = _apply(frame, "select", op.shape.type, [hit, new, old])
  return Array(op.shape, lanes=new)


def _gather(frame: Frame, op: Instruction, operands: Sequence[Array]) -> Lanes:
  gather, indices = Gather.of(op), frame.lanes(operands[1])
  vector_axis, sizes = gather.index_vector_dim, gather.slice_sizes
  indices = (
    indices[..., None] if vector_axis == indices.ndim else np.moveaxis(indices, vector_axis, -1)
  )
  batching = zip(gather.operand_batching_dims, gather.start_indices_batching_dims, strict=True)
  batch_axes = {own: theirs - (theirs > vector_axis) for own, theirs in batching}
  windows = []
  for batch in np.ndindex(indices.shape[:-1]):
    components = [frame.registers.vectors(np.asarray(lane))[0] for lane in indices[batch]]
    starts = dict(zip(gather.start_index_map, components, strict=True))
    starts |= {own: ll.constant(et.S64, batch[theirs]) for own, theirs in batch_axes.items()}
    windows.append(frame.registers.load(op.shape.type, *_window(frame, operands[0], starts, sizes)))
  window_axes = gather.offset_dims
  stacked = np.stack(windows).reshape(
    [*indices.shape[:-1], *(op.shape.dims[a] for a in window_axes)]
  )
  return np.moveaxis(stacked, range(indices.ndim - 1, stacked.ndim), window_axes)


# These read only part of their first operand, which may be large.
_READERS: dict[str, Callable[[Frame, Instruction, Sequence[Array]], Lanes]] = {
  "slice": _slice,
  "dynamic-slice": _dynamic_slice,
  "gather": _gather,
}
_OTHERS: dict[str, Callable[..., Lanes]] = {
  "iota": _iota,
  "size": _size,
  "broadcast": _broadcast,
  "transpose": lambda _, op, x: x.transpose(op.attrs["dimensions"]),
  "reverse": lambda _, op, x: np.flip(x, op.attrs["dimensions"]),
  "concatenate": lambda _, op, *arrays: np.concatenate(arrays, op.attrs["dimensions"][0]),
  "pad": _pad,
  "dot": _dot,
}
