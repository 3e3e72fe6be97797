"""Gather and scatter. Both list the flat position in the operand of each element that moves."""

from collections.abc import Sequence
import itertools

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


def _window_starts(rank: int, indices: Array, gather: Gather) -> Array:
  """Where each window starts on each of the operand's `rank` axes, as [*batch, rank]."""
  indices, vector_axis = numerics.as_index(indices), gather.index_vector_dim
  if vector_axis == indices.ndim:
    indices = indices[..., None]
  indices = np.moveaxis(indices, vector_axis, -1)
  starts = np.zeros((*indices.shape[:-1], rank), np.int64)
  starts[..., list(gather.start_index_map)] = indices
  batch_positions = np.indices(indices.shape[:-1], sparse=True)
  for axis, indices_axis in zip(gather.operand_batching_dims, gather.start_indices_batching_dims):
    starts[..., axis] = batch_positions[indices_axis - (indices_axis > vector_axis)]
  return starts


def _positions(dims: Sequence[int], starts: Array, sizes: Sequence[int]) -> Array:
  """The flat positions of the windows' elements, as [*batch, *sizes]."""
  strides = np.array(shapes.strides(dims), np.int64)
  within = np.zeros((), np.int64)
  for size, stride in zip(sizes, strides):
    within = np.add.outer(within, np.arange(size) * stride)
  return np.asarray(np.add.outer(starts @ strides, within))


@RULES.define("gather")
def _gather(_: Context, instruction: ir.Instruction, x: Array, indices: Array) -> Array:
  gather, dims = Gather.of(instruction), instruction.shape.dims
  if not x.size:
    return np.zeros(dims, x.dtype)
  starts = _window_starts(x.ndim, indices, gather)
  sizes = [max(size, 1) for size in gather.slice_sizes]
  starts = np.clip(starts, 0, np.subtract(x.shape, sizes).astype(np.int64))
  offset_axes = gather.offset_dims
  windows = np.asarray(x.ravel()[_positions(x.shape, starts, sizes)])
  windows = windows.reshape((*starts.shape[:-1], *(dims[axis] for axis in offset_axes)))
  return np.moveaxis(windows, range(starts.ndim - 1, windows.ndim), offset_axes)


@RULES.define("scatter")
def _scatter(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  scatter, count = Scatter.of(instruction), len(operands) // 2
  inputs, indices, updates = operands[:count], operands[count], operands[count + 1 :]
  dims, window_axes = inputs[0].shape, scatter.update_window_dims
  window_sizes = (updates[0].shape[axis] for axis in window_axes)
  absent = (*scatter.inserted_window_dims, *scatter.input_batching_dims)
  sizes = [1 if axis in absent else next(window_sizes) for axis in range(len(dims))]
  starts = _window_starts(len(dims), indices, scatter.as_gather(tuple(sizes)))
  # A window that is even partly outside is dropped whole.
  inside = np.all((starts >= 0) & (starts <= np.subtract(dims, sizes)), axis=-1)
  last_axes = range(-len(window_axes), 0)
  values = [np.moveaxis(update, window_axes, last_axes)[inside].ravel() for update in updates]
  positions = _positions(dims, starts[inside], sizes).ravel()
  return rule.pack(instruction, update_at(context, scatter.to_apply, inputs, positions, values))


def update_at(
  context: Context,
  combiner: ir.Computation,
  inputs: Sequence[Array],
  positions: Array,
  updates: Sequence[Array],
) -> list[Array]:
  """Combines the updates into copies of the inputs at flat positions, as if one by one in order."""
  results = [x.flatten() for x in inputs]
  # Round r applies the r-th update of every position at once.
  by_position = np.argsort(positions, kind="stable")
  in_order = positions[by_position]
  rounds = np.arange(positions.size) - np.searchsorted(in_order, in_order)
  by_round = by_position[np.argsort(rounds, kind="stable")]
  for first, limit in itertools.pairwise([0, *np.cumsum(np.bincount(rounds))]):
    chosen = by_round[first:limit]
    targets = positions[chosen]
    arguments = [x[targets] for x in results] + [update[chosen] for update in updates]
    for result, combined in zip(results, context.map(combiner, arguments)):
      result[targets] = combined
  return [result.reshape(x.shape) for result, x in zip(results, inputs)]
