"""Prepares scatters for threads.

Many updates of a small array would have threads fight over its elements. So parts of the updates
go to arrays of their own, which are then reduced. The parts depend on shapes alone, so the result
doesn't depend on the number of threads.
"""

import dataclasses
import math

from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Scatter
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
  window = math.prod(updates.shape.dims[axis] for axis in scatter.update_window_dims)
  if scatter.indices_are_sorted and window == 1:
    return None  # Runs of one place are combined in vectors.
  index_axes = [a for a in range(indices.shape.rank) if a != scatter.index_vector_dim]
  update_axes = [a for a in range(updates.shape.rank) if a not in scatter.update_window_dims]
  axes = list(zip(index_axes, update_axes, strict=True))
  shortest = max(_SHORTEST_PART, _UPDATES_PER_ELEMENT * target.shape.size)
  wanted = min(_MOST_PARTS, updates.shape.size // shortest)
  fewest = _FEWEST_PARTS if window < _LONG_WINDOW else _FEWEST_PARTS_OF_LONG_WINDOWS
  if wanted < fewest or updates.shape.size < _FEWEST_UPDATES or not axes:
    return None
  parts = 1 << (wanted.bit_length() - 1)
  index_axis, update_axis = max(axes, key=lambda pair: indices.shape.dims[pair[0]])
  length = indices.shape.dims[index_axis]
  taken = length - length % parts
  if length - taken > taken // 8:
    return None

  def dealt(x: Instruction, axis: int) -> Instruction:
    dims = x.shape.dims
    shared = make.slice_axis(x, axis, 0, taken)
    shared = make.reshape(shared, (*dims[:axis], parts, taken // parts, *dims[axis + 1 :]))
    return make.transpose(shared, [axis, *range(axis), *range(axis + 1, len(dims) + 1)])

  def after_parts(old: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(axis + 1 for axis in old)

  batched = dataclasses.replace(
    scatter,
    update_window_dims=after_parts(scatter.update_window_dims),
    inserted_window_dims=after_parts(scatter.inserted_window_dims),
    scatter_dims_to_operand_dims=after_parts(scatter.scatter_dims_to_operand_dims),
    input_batching_dims=(0,),
    scatter_indices_batching_dims=(0,),
    index_vector_dim=scatter.index_vector_dim + 1,
  )
  identity = make.constant(identities[0], target.shape.type)
  empty = make.broadcast(identity, (parts, *target.shape.dims))
  partial = make.apply(batched, empty, dealt(indices, index_axis), dealt(updates, update_axis))
  total = make.reduce(partial, identity, scatter.to_apply, [0])
  result = make.op(scatter.to_apply.root.opcode, target, total)
  if taken == length:
    return result
  rest = [
    make.slice_axis(indices, index_axis, taken, length),
    make.slice_axis(updates, update_axis, taken, length),
  ]
  return op.clone([result, *rest])
