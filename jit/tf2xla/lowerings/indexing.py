"""Gathers and scatters. Under XLA's rules, a gather clamps a bad index and a scatter skips it."""

import math
from typing import Any

import numpy as np

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape

# How each scatter joins an update to what is there, by the end of its name. "" replaces it, and
# a comparison does if it holds, so that a NaN never does.
COMBINERS = {
  "Update": "",
  "Add": "add",
  "Sub": "subtract",
  "Max": "GT",
  "Min": "LT",
}


def gather(c: Context, x: Array, indices: Array, axis: int, batch_dims: int) -> Array:
  common.require(axis < x.shape.rank, f"{x.shape} has no axis {axis}")
  if 0 not in common.replaced(x.shape.dims, axis):  # TensorFlow checks only what it copies.
    common.require_indices(c, indices, x.shape.dims[axis])
  return take(c, x, indices, axis, batch_dims)


def take(c: Context, x: Array, indices: Array, axis: int, batch_dims: int) -> Array:
  """A gather at indices that a lowering has made itself. It clamps them, and checks nothing."""
  dims, rank = x.shape.dims, indices.shape.rank
  common.require(
    0 <= batch_dims <= min(axis, rank) and dims[:batch_dims] == indices.shape.dims[:batch_dims],
    f"{x.shape} and {indices.shape} can't share {batch_dims} batch dimensions before axis {axis}",
  )
  result = common.replaced(dims, axis, *indices.shape.dims[batch_dims:])
  if not x.shape.size:
    return c.full(x.shape.with_dims(result), 0)
  record = Gather(
    offset_dims=(*range(batch_dims, axis), *range(axis + rank - batch_dims, len(result))),
    collapsed_slice_dims=(axis,),
    start_index_map=(axis,),
    operand_batching_dims=tuple(range(batch_dims)),
    start_indices_batching_dims=tuple(range(batch_dims)),
    index_vector_dim=rank,
    slice_sizes=tuple(1 if i < batch_dims or i == axis else size for i, size in enumerate(dims)),
  )
  return c.apply(record, x, indices)


@op(
  "GatherV2", "params:Tparams, indices:Tindices, const axis:Taxis -> output:Tparams", batch_dims=0
)
def gather_v2(c: Context, x: Array, indices: Array, axis: Any) -> Array:
  batch_dims = c.attrs["batch_dims"]
  batch_dims += indices.shape.rank if batch_dims < 0 else 0
  return gather(c, x, indices, common.axis_of(axis, x.shape.rank), batch_dims)


@op("Gather", "params:Tparams, indices:Tindices -> output:Tparams")
def gather_rows(c: Context, x: Array, indices: Array) -> Array:
  return gather(c, x, indices, 0, 0)


def _index_depth(c: Context, x: Array, indices: Array) -> int:
  """How many axes of `x` the vectors in `indices` address."""
  depth = indices.shape.dims[-1]
  common.require(depth <= x.shape.rank, f"indices of {depth} numbers are too long for {x.shape}")
  if c.attrs.get("bad_indices_policy") != "IGNORE":
    common.require_places(c, indices, x.shape.dims[:depth])
  return depth


@op("GatherNd", "params:Tparams, indices:Tindices -> output:Tparams", bad_indices_policy="")
def gather_nd(c: Context, x: Array, indices: Array) -> Array:
  depth, batch = _index_depth(c, x, indices), indices.shape.dims[:-1]
  dims = batch + x.shape.dims[depth:]
  common.require(x.shape.size or 0 in batch, f"there is nothing to gather from {x.shape}")
  if not depth:
    return common.broadcast_to(c, x, dims)
  if not x.shape.size:
    return c.full(x.shape.with_dims(dims), 0)
  record = Gather(
    offset_dims=tuple(range(len(batch), len(dims))),
    collapsed_slice_dims=tuple(range(depth)),
    start_index_map=tuple(range(depth)),
    index_vector_dim=len(batch),
    slice_sizes=(1,) * depth + x.shape.dims[depth:],
  )
  result = c.apply(record, x, indices)
  if c.attrs["bad_indices_policy"] != "IGNORE":
    return result
  limits = c.constant(x.shape.dims[:depth], indices.shape.type)
  inside = c.and_(c.ge(indices, 0), c.lt(indices, common.broadcast_to(c, limits, (*batch, depth))))
  is_valid = c.reduce(inside, True, "and", [len(batch)])
  return c.select(c.broadcast(is_valid, dims, range(len(batch))), result, 0)


def scatter(c: Context, x: Array, indices: Array, updates: Array, opcode: str) -> Array:
  """The last axis of `indices` addresses the first axes of `x`."""
  depth, batch = indices.shape.dims[-1], indices.shape.dims[:-1]
  dims = batch + x.shape.dims[depth:]
  if updates.shape.dims != dims:
    common.require(False, f"the updates must have the shape {list(dims)}, but are {updates.shape}")
  if not x.shape.size or not updates.shape.size:
    return x
  if opcode == "add" and x.shape.type is et.PRED:
    opcode = "or"
  e = emitter.Emitter("combine")
  old, new = e.parameter(Shape(x.shape.type)), e.parameter(Shape(x.shape.type))
  record = Scatter(
    update_window_dims=tuple(range(len(batch), len(dims))),
    inserted_window_dims=tuple(range(depth)),
    scatter_dims_to_operand_dims=tuple(range(depth)),
    index_vector_dim=len(batch),
    to_apply=e.finish(_combined(e, opcode, old, new)),
  )
  return c.apply(record, x, indices, updates)


def _combined(e: emitter.Emitter, opcode: str, old: Array, new: Array) -> Array:
  if opcode in ("GT", "LT"):
    return e.select(e.compare(new, old, opcode), new, old)
  return e.op(opcode, old, new) if opcode else new


def scatter_rows(c: Context, x: Array, indices: Array, updates: Array, opcode: str) -> Array:
  return scatter(c, x, c.reshape(indices, (*indices.shape.dims, 1)), updates, opcode)


@op(
  " ".join(f"TensorScatter{name}" for name in COMBINERS),
  "tensor:T, indices:Tindices, updates:T -> output:T",
  bad_indices_policy="",
)
def tensor_scatter(c: Context, x: Array, indices: Array, updates: Array) -> Array:
  if indices.shape.rank == 1:
    indices = c.reshape(indices, (indices.shape.size, 1))
  _index_depth(c, x, indices)
  opcode = COMBINERS.get(c.node.op.removeprefix("TensorScatter"), "add")
  return scatter(c, x, indices, updates, opcode)


@op(
  "ScatterNd",
  "indices:Tindices, updates:T, const shape:Tindices -> output:T",
  **shapes.told_by(2),
  bad_indices_policy="",
)
def scatter_nd(c: Context, indices: Array, updates: Array, dims: Any) -> Array:
  common.require(dims.size, "the result must have a dimension")
  wide = common.widened(c, updates)
  zeros = c.full(wide.shape.with_dims(common.dims_of(dims)), 0)
  return c.convert(tensor_scatter(c, zeros, indices, wide), updates.shape.type)


@op("DynamicStitch ParallelDynamicStitch", "const indices:N*int32, data:N*T -> merged:T")
def dynamic_stitch(c: Context, indices: list[Any], data: list[Array]) -> Array:
  """The last row for an index wins, and rows that no index names are zero."""
  row = data[0].shape.dims[indices[0].ndim :]
  for each, x in zip(indices, data, strict=True):
    common.require(x.shape.dims == each.shape + row, f"{x.shape} doesn't fit its indices")
  rows = [c.reshape(x, (each.size, *row)) for each, x in zip(indices, data, strict=True)]
  targets = np.concatenate([each.ravel() for each in indices])
  common.require((targets >= 0).all(), "an index is negative")
  sources = np.full(targets.max(initial=-1) + 1, targets.size, np.int32)
  sources[targets] = np.arange(targets.size)
  padded = c.concatenate([*rows, c.full(data[0].shape.with_dims((1, *row)), 0)], 0)
  return take(c, padded, c.literal(sources), 0, 0)


@op(
  "DynamicPartition",
  "data:T, const partitions:int32 -> outputs:num_partitions*T",
  num_partitions=REQUIRED,
)
def dynamic_partition(c: Context, x: Array, partitions: Any) -> list[Array]:
  rank, count = partitions.ndim, c.attrs["num_partitions"]
  common.require(x.shape.dims[:rank] == partitions.shape, f"the partitions don't fit {x.shape}")
  common.require_indices(c, c.literal(partitions), count)
  rows = c.reshape(x, (partitions.size, *x.shape.dims[rank:]))
  members = (np.flatnonzero(partitions == number) for number in range(count))
  return [take(c, rows, c.literal(each), 0, 0) for each in members]


@op("UnravelIndex", "indices:Tidx, const dims:Tidx -> output:Tidx")
def unravel_index(c: Context, indices: Array, dims: Any) -> Array:
  sizes = common.dims_of(dims)
  common.require_indices(c, indices, math.prod(sizes))
  row = c.reshape(indices, (1, *indices.shape.dims))
  strides = (math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))
  return c.concatenate([c.remainder(c.divide(row, s), n) for s, n in zip(strides, sizes)], 0)


@op("ReverseSequence", "input:T, seq_lengths:Tlen -> output:T", seq_dim=0, batch_dim=0)
def reverse_sequence(c: Context, x: Array, lengths: Array) -> Array:
  leading = [common.axis_of(c.attrs[name], x.shape.rank) for name in ("batch_dim", "seq_dim")]
  order = leading + common.other_axes(x.shape.rank, leading)
  x = c.transpose(x, order)
  dims = x.shape.dims[:2]
  common.require_indices(c, lengths, dims[1] + 1)
  steps = c.iota(lengths.shape.type, dims, 1)
  mirrored = c.subtract(c.broadcast(c.subtract(lengths, 1), dims, [0]), steps)
  x = take(c, x, c.select(c.ge(mirrored, 0), mirrored, steps), 1, 1)
  return c.transpose(x, common.ints(np.argsort(order)))
