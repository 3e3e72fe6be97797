"""Prepares scatters for threads.

Many updates of a small array would have threads fight over its elements. So parts of the updates
go to arrays of their own, which are then reduced. The parts depend on shapes alone, so the result
doesn't depend on the number of threads.
"""

from collections.abc import Sequence
import dataclasses
import math

from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import any_symbolic
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion.combiner import Combiner
from hlox.xla.passes.simplify import dead_code

_MOST_PARTS = 64
_FEWEST_PARTS = 4
_LONG_WINDOW = 16  # Threads share such windows well as they are, unless there are very few places.
_FEWEST_PARTS_OF_LONG_WINDOWS = 32
_FEWEST_UPDATES = 1 << 15
_SHORTEST_PART = 2048  # In elements of the updates.
_UPDATES_PER_ELEMENT = 8  # In each part, so that filling and reducing its array costs little.
_TINY_BYTES = 4096  # Much of a smaller array would share cache lines with its neighbours.
_GAP_BYTES = 128


def split_scatters(computation: ir.Computation) -> ir.Computation:
  if not any(instruction.opcode == "scatter" for instruction in computation.instructions):
    return computation
  return dead_code.apply(computation, _rule)


def _rule(op: Instruction) -> Instruction | None:
  return (_in_parts(op) or _with_own_targets(op)) if op.opcode == "scatter" else None


def _with_own_targets(op: Instruction) -> Instruction | None:
  """Filling an array again is quicker than copying one that several scatters start from."""
  count = roles.updates_in_place(op)
  targets = [x.clone(x.operands) if _is_large_fill(x) else x for x in op.operands[:count]]
  changed = targets != list(op.operands[:count])
  return op.clone([*targets, *op.operands[count:]]) if changed else None


def _is_large_fill(value: Instruction) -> bool:
  is_fill = value.opcode == "broadcast" and value.operands[0].shape.size == 1
  return is_fill and not roles.is_small(value.shape)


def _in_parts(op: Instruction) -> Instruction | None:
  scatter = Scatter.of(op)
  identities = Combiner(scatter.to_apply).identities
  if len(op.operands) > 3 or not identities or scatter.input_batching_dims:
    return None
  target, indices, updates = op.operands
  index_axes = [a for a in range(indices.shape.rank) if a != scatter.index_vector_dim]
  update_axes = [a for a in range(updates.shape.rank) if a not in scatter.update_window_dims]
  parts = _count_parts(scatter, target.shape.size, updates.shape.dims)
  if not parts or not index_axes:
    return None
  axes = zip(index_axes, update_axes, strict=True)
  index_axis, update_axis = max(axes, key=lambda pair: indices.shape.dims[pair[0]])
  length = indices.shape.dims[index_axis]
  taken = length - length % parts
  if length - taken > taken // 8:
    return None
  cut = ((indices, index_axis), (updates, update_axis))
  dealt = [_dealt(make.slice_axis(x, axis, 0, taken), axis, parts) for x, axis in cut]
  identity = make.constant(identities[0], target.shape.type)
  partial = _scatter_each(scatter, identity, target.shape, *dealt)
  total = make.reduce(partial, identity, scatter.to_apply, [0])
  result = make.op(scatter.to_apply.root.opcode, target, total)
  if taken == length:
    return result
  return op.clone([result, *(make.slice_axis(x, axis, taken, length) for x, axis in cut)])


def _count_parts(scatter: Scatter, size: int, update_dims: Sequence[int]) -> int | None:
  if any_symbolic((size, *update_dims)):
    return None
  window = math.prod(update_dims[axis] for axis in scatter.update_window_dims)
  if scatter.indices_are_sorted and window == 1:
    return None  # Runs of one place are combined in vectors.
  updates = math.prod(update_dims)
  wanted = min(_MOST_PARTS, updates // max(_SHORTEST_PART, _UPDATES_PER_ELEMENT * size))
  fewest = _FEWEST_PARTS if window < _LONG_WINDOW else _FEWEST_PARTS_OF_LONG_WINDOWS
  return 1 << (wanted.bit_length() - 1) if wanted >= fewest and updates >= _FEWEST_UPDATES else None


def _dealt(x: Instruction, axis: int, parts: int) -> Instruction:
  """Cuts an axis into equal parts, which lie along a new first axis."""
  dims = x.shape.dims
  cut = make.reshape(x, (*dims[:axis], parts, dims[axis] // parts, *dims[axis + 1 :]))
  return make.transpose(cut, [axis, *range(axis), *range(axis + 1, len(dims) + 1)])


def _scatter_each(
  scatter: Scatter, identity: Instruction, shape: Shape, indices: Instruction, updates: Instruction
) -> Instruction:
  """Scatters each part into an array of `shape`. Tiny ones have unused ones between them."""

  def moved(axes: tuple[int, ...], distance: int) -> tuple[int, ...]:
    return tuple(axis + distance for axis in axes)

  batched = dataclasses.replace(
    scatter,
    update_window_dims=moved(scatter.update_window_dims, 1),
    inserted_window_dims=(1, *moved(scatter.inserted_window_dims, 2)),
    scatter_dims_to_operand_dims=moved(scatter.scatter_dims_to_operand_dims, 2),
    input_batching_dims=(0,),
    scatter_indices_batching_dims=(0,),
    index_vector_dim=scatter.index_vector_dim + 1,
  )
  parts = updates.shape.dims[0]
  unused = -(-_GAP_BYTES // shape.bytes) if shape.bytes < _TINY_BYTES else 0
  empty = make.broadcast(identity, (parts, 1 + unused, *shape.dims))
  used = make.slice_axis(make.apply(batched, empty, indices, updates), 1, 0, 1)
  return make.reshape(used, (parts, *shape.dims))
