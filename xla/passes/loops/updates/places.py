"""The places that an update changes: a dynamic-update-slice, or a scatter of one array."""

import dataclasses

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars


def is_update(value: Instruction) -> bool:
  is_scatter = value.opcode == "scatter" and value.shape.is_array
  return is_scatter or value.opcode == "dynamic-update-slice"


def adds(op: Instruction) -> bool:
  """Whether it is an update that adds its values to those in its places."""
  return op.opcode == "scatter" and scalars.binary_opcode(Scatter.of(op).to_apply) == "add"


def overwrites(op: Instruction) -> bool:
  """Whether it is an update that replaces the values in its places."""
  if op.opcode != "scatter":
    return op.opcode == "dynamic-update-slice"
  return is_update(op) and Scatter.of(op).to_apply.root is Scatter.of(op).to_apply.parameters[1]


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
  dims = written(update).shape.dims
  if update.opcode != "scatter":
    return make.op("dynamic-slice", array, *update.operands[2:], dynamic_slice_sizes=dims)
  scatter = Scatter.of(update)
  gather = scatter.as_gather(scatter.window_sizes(array.shape.rank, dims))
  return make.apply(gather, array, update.operands[1])


def overwrite(update: Instruction, target: Instruction, values: Instruction) -> Instruction:
  """`target` with `values` in those places, whatever it held."""
  result = onto(update, target, values)
  if update.opcode != "scatter":
    return result
  last = dataclasses.replace(Scatter.of(update), to_apply=scalars.last_argument(target.shape.type))
  return rewrite.with_record(result, result.operands, last)
