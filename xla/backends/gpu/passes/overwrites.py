"""Lets a scatter that overwrites run in parallel, though the last of equal indices must win.

A scatter of maxima first finds the last index vector for each place. All others are then moved out
of range, which leaves the indices unique.
"""

from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles

_MAX_SERIAL = 16  # So few are done sooner one after another.


def drop_overwritten_updates(computation: Computation) -> Computation:
  return rewrite.rewrite(computation, _with_unique_indices)


def _overwrites(combiner: Computation) -> bool:
  results = combiner.root.operands if combiner.root.opcode == "tuple" else (combiner.root,)
  return list(results) == combiner.parameters[len(results) :]


def _with_unique_indices(op: Instruction) -> Instruction | None:
  attrs = op.attrs
  if op.opcode != "scatter" or attrs["unique_indices"] or not _overwrites(attrs["to_apply"]):
    return None
  count, vectors = len(op.operands) // 2, roles.index_vectors(op)
  dims, indices = op.operands[0].shape.dims, op.operands[count]
  indexed, batching = attrs["scatter_dims_to_operand_dims"], attrs["input_batching_dims"]
  window = (op.operands[-1].shape.dims[axis] for axis in attrs["update_window_dims"])
  absent = attrs["inserted_window_dims"] + batching
  sizes = [1 if axis in absent else next(window) for axis in range(len(dims))]
  may_overlap_in_part = any(1 < sizes[axis] < dims[axis] for axis in indexed)
  if not indexed or not _MAX_SERIAL < vectors < 1 << 31 or may_overlap_in_part:
    return None
  e, vector_axis = emitter.Emitter(), attrs["index_vector_dim"]
  outer = [axis for axis in range(indices.shape.rank) if axis != vector_axis]
  numbers = e.reshape(e.iota(et.S32, [vectors]), [indices.shape.dims[axis] for axis in outer])
  corners = [
    extent - size + 1 if axis in (*indexed, *batching) else 1
    for axis, (extent, size) in enumerate(zip(dims, sizes, strict=True))
  ]
  dropped = [axis for axis in range(len(dims)) if axis not in batching]
  of_maxima: dict[str, Any] = attrs | {
    "update_window_dims": (),
    "inserted_window_dims": dropped,
    "to_apply": emitter.scalar_computation("maximum", et.S32),
  }
  last = e.op("scatter", e.full(shapes.array(et.S32, corners), -1), indices, numbers, **of_maxima)
  winners = e.op(
    "gather",
    last,
    indices,
    collapsed_slice_dims=dropped,
    start_index_map=indexed,
    operand_batching_dims=batching,
    start_indices_batching_dims=attrs["scatter_indices_batching_dims"],
    index_vector_dim=vector_axis,
    slice_sizes=[1] * len(dims),
  )
  wins = e.broadcast(e.eq(winners, numbers), indices.shape.dims, outer)
  signed = indices if indices.shape.type.is_signed else e.convert(indices, et.S64)
  operands = [*op.operands[:count], e.select(wins, signed, -1), *op.operands[count + 1 :]]
  return rewrite.with_attrs(op, operands, unique_indices=True, indices_are_sorted=False)
