"""Collectives. Every device sees what all the others brought, and computes its own result."""

from collections.abc import Sequence

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.interpreter import environment as environments
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Environment
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


def _own_device(environment: Environment) -> int:
  return environment.replica_id * environment.partition_count + environment.partition_id


def _devices_by_id(environment: Environment, instruction: ir.Instruction) -> list[list[int]]:
  """The devices that each id in the instruction's groups or pairs stands for."""
  devices = np.arange(environment.replica_count * environment.partition_count)
  grid = devices.reshape(environment.replica_count, environment.partition_count)
  if not instruction.attrs["channel_id"]:  # Ids are replicas, within a partition.
    named = grid[:, environment.partition_id, None]
  elif "use_global_device_ids" not in instruction.attrs:  # Partitions, within a replica.
    named = grid[environment.replica_id, :, None]
  elif instruction.attrs["use_global_device_ids"]:
    named = devices[:, None]
  else:  # Replicas, each with all its partitions.
    named = grid
  return list(named.tolist())


def _meet(
  context: Context, instruction: ir.Instruction, operands: Sequence[Array]
) -> tuple[list[tuple[Array, ...]], int]:
  """For each operand, its values across this device's group; and this device's place in it."""
  environment = context.environment
  brought = environment.exchange(instruction, tuple(operands))
  by_id, own = _devices_by_id(environment, instruction), _own_device(environment)
  for ids in instruction.attrs["replica_groups"] or [range(len(by_id))]:
    _check_ids(instruction, ids, len(by_id))
    group = [device for id_ in ids for device in by_id[id_]]
    if own in group:
      return list(zip(*(brought[device] for device in group))), group.index(own)
  raise environments.EvaluationError(f"{instruction.name}: device {own} is in no replica group")


def _check_ids(instruction: ir.Instruction, ids: Sequence[int], count: int) -> None:
  if not all(0 <= id_ < count for id_ in ids):
    raise environments.EvaluationError(
      f"{instruction.name}: ids {list(ids)} do not fit a run on {count} devices"
    )


def _reduce(context: Context, instruction: ir.Instruction, values: Sequence[Array]) -> Array:
  total = values[0]
  for value in values[1:]:
    (total,) = context.map(instruction.attrs["to_apply"], [total, value])
  return total


def _finish(instruction: ir.Instruction, results: Sequence[Array], group_size: int) -> Value:
  if [x.shape for x in results] != [shape.dims for shape in instruction.shape.leaves()]:
    raise environments.EvaluationError(
      f"{instruction.name}: a group of {group_size} devices cannot give {instruction.shape}"
    )
  return rule.pack(instruction, results)


@RULES.define("replica-id")
def _replica_id(context: Context, instruction: ir.Instruction) -> Array:
  return np.array(context.environment.replica_id, instruction.shape.type.dtype)


@RULES.define("partition-id")
def _partition_id(context: Context, instruction: ir.Instruction) -> Array:
  return np.array(context.environment.partition_id, instruction.shape.type.dtype)


@RULES.define("all-reduce")
def _all_reduce(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  gathered, _ = _meet(context, instruction, operands)
  return rule.pack(instruction, [_reduce(context, instruction, values) for values in gathered])


@RULES.define("reduce-scatter")
def _reduce_scatter(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  gathered, place = _meet(context, instruction, operands)
  (axis,), size = instruction.attrs["dimensions"], len(gathered[0])
  totals = [_reduce(context, instruction, values) for values in gathered]
  return _finish(instruction, [np.array_split(x, size, axis)[place] for x in totals], size)


@RULES.define("all-gather")
def _all_gather(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  gathered, _ = _meet(context, instruction, operands)
  (axis,), size = instruction.attrs["dimensions"], len(gathered[0])
  return _finish(instruction, [np.concatenate(values, axis) for values in gathered], size)


@RULES.define("all-to-all")
def _all_to_all(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  """The pieces that are sent are slices along a dimension, or else the operands."""
  gathered, place = _meet(context, instruction, operands)
  size = len(gathered[0])
  if not instruction.attrs["dimensions"]:
    return _finish(instruction, gathered[place] if size == len(operands) else [], size)
  (axis,) = instruction.attrs["dimensions"]
  pieces = [np.array_split(x, size, axis)[place] for x in gathered[0]]
  return _finish(instruction, [np.concatenate(pieces, axis)], size)


@RULES.define("collective-permute")
def _collective_permute(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  """A device that nothing is sent to gets zeros."""
  environment = context.environment
  brought = environment.exchange(instruction, operands)
  by_id = _devices_by_id(environment, instruction)
  for source, target in instruction.attrs["source_target_pairs"]:
    _check_ids(instruction, (source, target), len(by_id))
    if by_id[target] == [_own_device(environment)]:
      return rule.pack(instruction, brought[by_id[source][0]])
  return rule.pack(instruction, [np.zeros_like(x) for x in operands])


@RULES.define("ragged-all-to-all")
def _ragged_all_to_all(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  (inputs, _, *lists), place = _meet(context, instruction, operands)
  output = operands[1].copy()
  for x, *own_lists in zip(inputs, *lists[:3]):
    messages = (np.array_split(each, len(inputs))[place].tolist() for each in own_lists)
    for source, count, start in zip(*messages):
      rows = np.arange(max(start, 0), min(start + count, len(output)))
      if x.size:
        output[rows] = x[np.clip(rows - start + source, 0, len(x) - 1)]
  return output


def _roots(instruction: ir.Instruction, operands: Sequence[Array], size: int) -> list[int]:
  """For each value, its root's place in a group of that size."""
  if not instruction.attrs["has_dynamic_root"]:
    return [0] * len(operands)
  return list(np.clip(operands[-1], 0, size - 1).tolist())


@RULES.define("collective-reduce")
def _collective_reduce(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  """Devices other than the root get zeros."""
  gathered, place = _meet(context, instruction, operands)
  results = [
    _reduce(context, instruction, values) if root == place else np.zeros_like(values[0])
    for values, root in zip(gathered, _roots(instruction, operands, len(gathered[0])))
  ]
  return rule.pack(instruction, results)


@RULES.define("collective-broadcast")
def _collective_broadcast(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  """The first of each group sends to the rest. A device in no group gets zeros."""
  if instruction.attrs["has_dynamic_root"]:
    gathered, _ = _meet(context, instruction, operands)
    roots = _roots(instruction, operands, len(gathered[0]))
    return rule.pack(instruction, [values[root] for values, root in zip(gathered, roots)])
  environment = context.environment
  brought = environment.exchange(instruction, operands)
  by_id = _devices_by_id(environment, instruction)
  for ids in instruction.attrs["replica_groups"] or [range(len(by_id))]:
    _check_ids(instruction, ids, len(by_id))
    if any(by_id[id_] == [_own_device(environment)] for id_ in ids):
      return rule.pack(instruction, brought[by_id[ids[0]][0]])
  return rule.pack(instruction, [np.zeros_like(x) for x in operands])
