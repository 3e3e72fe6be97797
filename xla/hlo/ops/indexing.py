"""Ops that read or write at indices known only at run time."""

from collections.abc import Sequence

from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape

# What errors call the fields that the two have in common.
_GATHER_NAMES = [attribute.name for attribute in Gather.row()]
_SCATTER_NAMES = [attribute.name for attribute in Scatter.row()]


def _expect_starts(starts: Shapes, shape: Shape) -> None:
  if len(starts) != shape.rank:
    raise HloError(f"{shape} needs {shape.rank} start indices, but has {len(starts)}")
  for start in starts:
    if start.dims or not start.type.is_integer:
      raise HloError(f"a start index must be an integer scalar, but is {start}")
    if start.type is not starts[0].type:
      raise HloError(f"start indices differ in type: {starts[0]} and {start}")


def _expect_window_fits(what: str, window: Sequence[int], shape: Shape) -> None:
  checks.expect_one_each(what, window, shape)
  for axis, size in enumerate(window):
    if not sizes.may_ascend(0, size, shape.dims[axis]):
      raise HloError(f"{what} has size {size} at {axis}, which doesn't fit {shape}")


def _dynamic_slice(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  _expect_starts(operands[1:], operands[0])
  _expect_window_fits("the slice", attrs["dynamic_slice_sizes"], operands[0])
  return operands[0].with_dims(attrs["dynamic_slice_sizes"])


def _dynamic_update_slice(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 2)
  shape, update = operands[:2]
  checks.expect_same_type(shape, update)
  _expect_starts(operands[2:], shape)
  _expect_window_fits(f"the update {update}", update.dims, shape)
  return shape


def _check_dimension_numbers(
  shape: Shape, indices: Shape, gather: Gather, names: Sequence[str]
) -> tuple[list[int], list[int]]:
  """Returns the sizes of the indices' batch dimensions, and the operand's window dimensions."""
  window, dropped = gather.offset_dims, gather.collapsed_slice_dims
  batching, index_batching = gather.operand_batching_dims, gather.start_indices_batching_dims
  index_map, vector_axis = gather.start_index_map, gather.index_vector_dim
  if not indices.type.is_integer:
    raise HloError(f"the indices must be integers, but are {indices}")
  if not 0 <= vector_axis <= indices.rank:
    raise HloError(f"index_vector_dim {vector_axis} is out of range for {indices}")
  index_size = (*indices.dims, 1)[vector_axis]
  if len(index_map) != index_size:
    raise HloError(
      f"{names[2]} has {len(index_map)} entries, but each index of {indices} has {index_size}"
    )
  checks.expect_axes(f"{names[1]} and {names[3]}", dropped + batching, shape.rank, shape)
  checks.expect_axes(f"{names[2]} and {names[3]}", index_map + batching, shape.rank, shape)
  checks.expect_axes(names[4], index_batching, indices.rank, indices)
  if vector_axis in index_batching:
    raise HloError(f"{names[4]} holds index_vector_dim, {vector_axis}")
  if [shape.dims[d] for d in batching] != [indices.dims[d] for d in index_batching]:
    raise HloError(f"{names[3]} of {shape} and {names[4]} of {indices} differ in size")
  batch_sizes = [size for axis, size in enumerate(indices.dims) if axis != vector_axis]
  kept = [axis for axis in range(shape.rank) if axis not in dropped and axis not in batching]
  if len(window) != len(kept):
    raise HloError(f"{names[0]} has {len(window)} entries, but windows have rank {len(kept)}")
  rank = len(batch_sizes) + len(kept)
  checks.expect_axes(names[0], window, rank, f"rank {rank}")
  if list(window) != sorted(window):
    raise HloError(f"{names[0]} must be sorted, but is {syntax.print_list(window)}")
  return batch_sizes, kept


def _gather(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape, indices), gather = operands, Gather.of(attrs)
  window = gather.slice_sizes
  dims, kept = _check_dimension_numbers(shape, indices, gather, _GATHER_NAMES)
  _expect_window_fits("slice_sizes", window, shape)
  for position, axis in zip(gather.offset_dims, kept):
    dims.insert(position, window[axis])
  for axis, size in enumerate(window):
    # A slice of size 0 has no element to fill a result with.
    if axis not in kept and size != 1 and (size != 0 or 0 not in dims):
      raise HloError(f"slice_sizes must be 1 at the collapsed dimension {axis}, but is {size}")
  return shape.with_dims(dims)


def _scatter(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  if len(operands) < 3 or len(operands) % 2 == 0:
    raise HloError(f"needs N arrays, indices and N updates, but has {len(operands)} operands")
  count = len(operands) // 2
  arrays, indices, updates = operands[:count], operands[count], operands[count + 1 :]
  checks.expect_same_dims(arrays)
  checks.expect_same_dims(updates)
  for array, update in zip(arrays, updates):
    checks.expect_same_type(array, update)
  scatter = Scatter.of(attrs)
  shape, update, window = arrays[0], updates[0], scatter.update_window_dims
  batch_sizes, kept = _check_dimension_numbers(
    shape, indices, scatter.as_gather(()), _SCATTER_NAMES
  )
  outer_sizes = [size for axis, size in enumerate(update.dims) if axis not in window]
  if update.rank != len(batch_sizes) + len(kept) or outer_sizes != batch_sizes:
    raise HloError(
      f"the updates {update} must hold a window of rank {len(kept)} for each index of {indices}"
    )
  for position, axis in zip(window, kept):
    if not sizes.may_ascend(update.dims[position], shape.dims[axis]):
      raise HloError(
        f"dimension {position} of the updates {update} is larger than dimension {axis} of {shape}"
      )
  checks.expect_reducer("the combiner", scatter.to_apply, arrays)
  return checks.one_or_tuple(arrays)


OPS = (
  Op(
    "dynamic-slice",
    None,
    _dynamic_slice,
    Attribute("dynamic_slice_sizes", syntax.SIZES, "dynamic_slice_sizes"),
  ),
  Op("dynamic-update-slice", None, _dynamic_update_slice),
  Op("gather", 2, _gather, *Gather.row()),
  Op("scatter", None, _scatter, *Scatter.row()),
)
