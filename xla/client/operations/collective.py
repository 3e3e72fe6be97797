"""Ops between replicas. `replica_groups` lists ReplicaGroups, and none means all replicas."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hlox.xla.client import shape as client_shape
from hlox.xla.client.builder import XlaBuilder
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.computation import XlaComputation
from hlox.xla.client.operations import recording
from hlox.xla.client.shape import Shape
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks


def ReplicaId(builder: XlaBuilder) -> XlaOp:
  return recording.single_in(builder, "replica-id")


def AllReduce(
  operand: XlaOp,
  computation: XlaComputation,
  replica_groups: Iterable[Any] = (),
  channel_id: Any = None,
  shape_with_layout: Shape | None = None,
) -> XlaOp:
  """Takes an array, or a tuple of arrays of one type."""
  reducer = recording.callee(computation)
  return _all_reduce(operand, lambda _: reducer, replica_groups, channel_id, shape_with_layout)


def CrossReplicaSum(operand: XlaOp, replica_groups: Iterable[Any] = ()) -> XlaOp:
  def adder(element_type: et.ElementType) -> ir.Computation:
    return emitter.scalar_computation("or" if element_type is et.PRED else "add", element_type)

  return _all_reduce(operand, adder, replica_groups, None, None)


def _all_reduce(
  operand: XlaOp,
  reducer_for: Callable[[et.ElementType], ir.Computation],
  replica_groups: Iterable[Any],
  channel_id: Any,
  layout: Shape | None,
) -> XlaOp:
  def emit(e: Emitter, x: Instruction) -> Instruction:
    arrays = e.elements(x) if x.shape.is_tuple else [x]
    if not arrays:
      raise HloError("all-reduce: the tuple is empty")
    result = e.op(
      "all-reduce",
      *arrays,
      replica_groups=_groups(replica_groups),
      channel_id=_channel(channel_id),
      to_apply=reducer_for(arrays[0].shape.type),
    )
    result = e.tuple_of([result]) if len(x.shape.elements) == 1 else result
    return _check_layout(result, layout)

  return recording.record(emit, operand)


def AllGather(
  operand: XlaOp,
  all_gather_dimension: int,
  shard_count: int,
  replica_groups: Iterable[Any] = (),
  channel_id: Any = None,
  shape_with_layout: Shape | None = None,
  use_global_device_ids: bool | None = None,
) -> XlaOp:
  def emit(e: Emitter, x: Instruction) -> Instruction:
    dims = list(x.shape.dims)
    dims[checks.single_axis((all_gather_dimension,), x.shape)] *= syntax.integer(shard_count)
    result = e.op(
      "all-gather",
      x,
      shape=x.shape.with_dims(dims),
      dimensions=(all_gather_dimension,),
      replica_groups=_groups(replica_groups),
      channel_id=_channel(channel_id),
      use_global_device_ids=use_global_device_ids,
    )
    return _check_layout(result, shape_with_layout)

  return recording.record(emit, operand)


def AllToAll(
  operand: XlaOp,
  split_dimension: int,
  concat_dimension: int,
  split_count: int,
  replica_groups: Iterable[Any] = (),
  layout: Any = None,
) -> XlaOp:
  """Sends piece i to the group's replica i, and joins those that arrive. `layout` has no effect."""

  def emit(e: Emitter, x: Instruction) -> Instruction:
    total = x.shape.dims[checks.single_axis((split_dimension,), x.shape)]
    if split_count < 1 or total % split_count:
      raise HloError(
        f"all-to-all: dimension {split_dimension} of {x.shape} doesn't split into {split_count}"
      )
    size = total // split_count
    sent = [e.slice_axis(x, split_dimension, i * size, (i + 1) * size) for i in range(split_count)]
    received = e.op("all-to-all", *sent, replica_groups=_groups(replica_groups))
    return e.op("concatenate", *e.elements(received), dimensions=(concat_dimension,))

  return recording.record(emit, operand)


def CollectivePermute(operand: XlaOp, source_target_pairs: Iterable[Sequence[int]]) -> XlaOp:
  """A replica that is nobody's target gets zeros."""
  return recording.single("collective-permute", operand, source_target_pairs=source_target_pairs)


def _groups(replica_groups: Iterable[Any]) -> list[Any]:
  return [getattr(group, "replica_ids", group) for group in replica_groups]


def _channel(channel_id: Any) -> Any:
  return getattr(channel_id, "handle", channel_id)


def _check_layout(result: Instruction, shape_with_layout: Shape | None) -> Instruction:
  """The shape must fit. Its layout is only a hint for the exchange, which hlox doesn't need."""
  if shape_with_layout is not None:
    checks.expect_shape("shape_with_layout", client_shape.unwrap(shape_with_layout), result.shape)
  return result
