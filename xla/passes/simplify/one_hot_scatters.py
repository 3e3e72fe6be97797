"""Turns a scatter of one update into each row of a fill into a select, which fuses with its users.

The gradient of picking a label's logit is such a scatter. As written, an array as large as the
logits would be filled, and then read by each op that needs it.
"""

from collections.abc import Sequence
import functools

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.machine.description import Machine
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import dead_code


def select_instead_of_scattering(module: Module, machine: Machine) -> Module:
  return dead_code.rewrite_and_prune(module, functools.partial(_rule, machine))


def _rule(machine: Machine, op: Instruction) -> Instruction | None:
  if op.opcode != "scatter" or len(op.operands) != 3 or symbolic.has_sizes(op):
    return None
  scatter, (fill, indices, updates), dims = Scatter.of(op), op.operands, op.shape.dims
  is_fill = fill.opcode == "broadcast" and not fill.operands[0].shape.dims
  if not is_fill or op.shape.size < machine.tuning.passes.min_one_hot_elements:
    return None
  if not scalars.is_plain(scatter.to_apply):
    return None
  components = dict(zip(scatter.scatter_dims_to_operand_dims, _components(scatter, indices)))
  places = _places(scatter, dims, updates.shape.dims, components)
  if places is None:
    return None
  vector_axes = patterns.others(updates.shape.rank, scatter.update_window_dims)
  hit = make.full(op.shape.with_type(et.PRED), True)
  for axis in patterns.others(len(dims), list(places.values())):
    position = make.iota(et.S64 if dims[axis] >> 31 else et.S32, dims, axis)
    if axis in components:
      index = _spread(components[axis], [places.get(a) for a in vector_axes], dims)
      hit = make.and_(hit, _equal(position, index))
    else:
      hit = make.and_(hit, make.eq(position, 0))
  before = make.broadcast(fill.operands[0], updates.shape.dims)
  (after,) = scalars.lift(scatter.to_apply, [before, updates])
  return make.select(
    hit, _spread(after, list(map(places.get, range(after.shape.rank))), dims), fill
  )


def _components(scatter: Scatter, indices: Instruction) -> list[Instruction]:
  """An array for each component of the index vectors."""
  axis, dims = scatter.index_vector_dim, indices.shape.dims
  count = len(scatter.scatter_dims_to_operand_dims)
  if count == 1:
    parts: Sequence[Instruction] = [indices]
  elif indices.opcode == "concatenate" and indices.attrs["dimensions"] == (axis,):
    parts = indices.operands
  else:
    parts = ()
  if len(parts) != count:
    parts = [make.slice_axis(indices, axis, n, n + 1) for n in range(count)]
  return [make.reshape(part, dims[:axis] + dims[axis + 1 :]) for part in parts]


def _places(
  scatter: Scatter, dims: Sequence[int], sizes: Sequence[int], components: dict[int, Instruction]
) -> dict[int, int] | None:
  """For each long axis of the updates, the axis of the result that it covers, if each has one."""
  vector_axes = patterns.others(len(sizes), scatter.update_window_dims)
  spanned = patterns.others(len(dims), scatter.inserted_window_dims, scatter.input_batching_dims)
  windows = zip(scatter.update_window_dims, spanned, strict=True)
  places = {own: axis for own, axis in windows if axis not in components}
  for theirs, axis in zip(scatter.scatter_indices_batching_dims, scatter.input_batching_dims):
    places[vector_axes[theirs - (theirs > scatter.index_vector_dim)]] = axis
  for axis, component in components.items():
    if (counted := _counted_axis(component)) is not None:
      places.setdefault(vector_axes[counted], axis)
  long = [own for own, size in enumerate(sizes) if size > 1]
  covers = all(own in places and sizes[own] == dims[places[own]] for own in long)
  return {own: places[own] for own in long} if covers else None


def _counted_axis(x: Instruction) -> int | None:
  """The axis along which `x` is 0, 1, 2 and so on, if it is nothing else."""
  axes = list(range(x.shape.rank))  # For each axis of `x`, that of the value that was asked about.
  while x.opcode == "broadcast" or patterns.is_unit_reshape(x):
    dims = x.operands[0].shape.dims
    if x.opcode == "broadcast":
      axes = [axes[axis] for axis in x.attrs["dimensions"]]
    else:
      long = iter(axis for axis, size in zip(axes, x.shape.dims, strict=True) if size > 1)
      axes = [next(long) if size > 1 else -1 for size in dims]
    x = x.operands[0]
  return next((axes[axis] for axis in range(x.shape.rank) if _counts_along(x, axis)), None)


def _counts_along(x: Instruction, axis: int) -> bool:
  size = x.shape.dims[axis]
  if not 1 < size <= x.shape.type.integer_range[1] + 1:
    return False
  if x.opcode == "constant":
    return bool((np.moveaxis(x.attrs["literal"], axis, -1) == np.arange(size)).all())
  return x.opcode == "iota" and x.attrs["iota_dimension"] == axis


def _spread(x: Instruction, axes: Sequence[int | None], dims: Sequence[int]) -> Instruction:
  """A broadcast, in which axes of size one go nowhere."""
  long = make.reshape(x, patterns.without_units(x.shape.dims))
  return make.spread(long, dims, [axis for axis in axes if axis is not None])


def _equal(position: Instruction, index: Instruction) -> Instruction:
  """An unsigned index that turns negative here is out of range either way."""
  kind = et.S64 if index.shape.type.bits > 32 else position.shape.type
  return make.eq(make.convert(position, kind), make.convert(index, kind))
