"""The places that an update changes: a dynamic-update-slice, or a scatter of one array."""

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars


def is_update(value: Instruction) -> bool:
  is_scatter = value.opcode == "scatter" and value.shape.is_array
  return is_scatter or value.opcode == "dynamic-update-slice"


def adds(op: Instruction) -> bool:
  """Whether it is an update that adds its values to those in its places."""
  return op.opcode == "scatter" and scalars.binary_opcode(op.attrs["to_apply"]) == "add"


def overwrites(op: Instruction) -> bool:
  """Whether it is an update that replaces the values in its places."""
  if op.opcode != "scatter":
    return op.opcode == "dynamic-update-slice"
  return is_update(op) and op.attrs["to_apply"].root is op.attrs["to_apply"].parameters[1]


def written(update: Instruction) -> Instruction:
  """What it puts in its places, or combines with them."""
  return update.operands[2 if update.opcode == "scatter" else 1]


def onto(
  update: Instruction, target: Instruction, values: Instruction | None = None
) -> Instruction:
  """The same update of another array, perhaps with other values."""
  values = values or written(update)
  if update.opcode == "scatter":
    return update.clone([target, update.operands[1], values])
  return update.clone([target, values, *update.operands[2:]])


def read(update: Instruction, array: Instruction) -> Instruction:
  """What another array holds in its places, in the shape of `written`."""
  dims, attrs = written(update).shape.dims, update.attrs
  if update.opcode != "scatter":
    return make.op("dynamic-slice", array, *update.operands[2:], dynamic_slice_sizes=dims)
  return make.op(
    "gather",
    array,
    update.operands[1],
    offset_dims=attrs["update_window_dims"],
    collapsed_slice_dims=attrs["inserted_window_dims"],
    start_index_map=attrs["scatter_dims_to_operand_dims"],
    operand_batching_dims=attrs["input_batching_dims"],
    start_indices_batching_dims=attrs["scatter_indices_batching_dims"],
    index_vector_dim=attrs["index_vector_dim"],
    slice_sizes=window_sizes(update),
  )


def overwrite(update: Instruction, target: Instruction, values: Instruction) -> Instruction:
  """`target` with `values` in those places, whatever it held."""
  result = onto(update, target, values)
  if update.opcode != "scatter":
    return result
  last = scalars.last_argument(target.shape.type)
  return rewrite.with_attrs(result, result.operands, to_apply=last)


def window_sizes(scatter: Instruction) -> tuple[int, ...]:
  """How far one of a scatter's windows reaches along each axis of the arrays that it updates."""
  attrs = scatter.attrs
  absent = (*attrs["inserted_window_dims"], *attrs["input_batching_dims"])
  present = (scatter.operands[-1].shape.dims[axis] for axis in attrs["update_window_dims"])
  axes = range(scatter.operands[0].shape.rank)
  return tuple(1 if axis in absent else next(present) for axis in axes)
