"""Lets a scatter that overwrites run in parallel, though the last of equal indices must win.

A scatter of maxima first finds the last index vector for each place. All others are then moved out
of range, which leaves the indices unique.
"""

import dataclasses
import functools

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles


def drop_overwritten_updates(computation: Computation, machine: Machine) -> Computation:
  return rewrite.rewrite(computation, functools.partial(_with_unique_indices, machine))


def _overwrites(combiner: Computation) -> bool:
  results = combiner.root.operands if combiner.root.opcode == "tuple" else (combiner.root,)
  return list(results) == combiner.parameters[len(results) :]


def _with_unique_indices(machine: Machine, op: Instruction) -> Instruction | None:
  scatter = Scatter.of(op)
  if op.opcode != "scatter" or scatter.unique_indices or not _overwrites(scatter.to_apply):
    return None
  count, vectors = len(op.operands) // 2, roles.index_vectors(op)
  dims, indices = op.operands[0].shape.dims, op.operands[count]
  indexed, batching = scatter.scatter_dims_to_operand_dims, scatter.input_batching_dims
  window = (op.operands[-1].shape.dims[axis] for axis in scatter.update_window_dims)
  absent = scatter.inserted_window_dims + batching
  sizes = [1 if axis in absent else next(window) for axis in range(len(dims))]
  may_overlap_in_part = any(1 < sizes[axis] < dims[axis] for axis in indexed)
  few = machine.tuning.gpu.ops.max_serial_updates
  if not indexed or not few < vectors < 1 << 31 or may_overlap_in_part:
    return None
  e, vector_axis = emitter.make, scatter.index_vector_dim
  outer = [axis for axis in range(indices.shape.rank) if axis != vector_axis]
  numbers = e.reshape(e.iota(et.S32, [vectors]), [indices.shape.dims[axis] for axis in outer])
  corners = [
    extent - size + 1 if axis in (*indexed, *batching) else 1
    for axis, (extent, size) in enumerate(zip(dims, sizes, strict=True))
  ]
  dropped = tuple(axis for axis in range(len(dims)) if axis not in batching)
  of_maxima = dataclasses.replace(
    scatter,
    update_window_dims=(),
    inserted_window_dims=dropped,
    to_apply=emitter.scalar_computation("maximum", et.S32),
  )
  last = e.apply(of_maxima, e.full(shapes.array(et.S32, corners), -1), indices, numbers)
  same_places = Gather(
    collapsed_slice_dims=dropped,
    start_index_map=indexed,
    operand_batching_dims=batching,
    start_indices_batching_dims=scatter.scatter_indices_batching_dims,
    index_vector_dim=vector_axis,
    slice_sizes=(1,) * len(dims),
  )
  winners = e.apply(same_places, last, indices)
  wins = e.broadcast(e.eq(winners, numbers), indices.shape.dims, outer)
  signed = indices if indices.shape.type.is_signed else e.convert(indices, et.S64)
  operands = [*op.operands[:count], e.select(wins, signed, -1), *op.operands[count + 1 :]]
  unique = dataclasses.replace(scatter, unique_indices=True, indices_are_sorted=False)
  return rewrite.with_attrs(op, operands, **vars(unique))
