"""Says how tensors and variables are spread over devices. See docs/sharding.md.

Each function that takes a tensor also takes a variable, and returns what to use from then on. That
is its argument, now annotated, unless `use_sharding_op` asks for a new op. A variable never needs
one: the sharding is its own, and holds for every use of it.
"""

from collections.abc import Sequence
import math
import operator
from typing import Any, Self

import numpy as np

from hlox.framework import variables
from hlox.framework.api import graph
from hlox.framework.api.tensor_shape import TensorShape
from hlox.jit.tf2xla import ops  # noqa: F401
from hlox.jit.tf2xla import shardings
from hlox.xla.xla_data_pb2 import OpSharding

Devices = np.ndarray[Any, Any]
Dims = Sequence[int] | None


class Sharding:
  """An OpSharding, which is checked against a tensor when it is applied."""

  def __init__(self, proto: OpSharding | None = None) -> None:
    self._proto = proto

  @property
  def proto(self) -> OpSharding | None:
    return self._proto

  @classmethod
  def replicate(cls) -> Self:
    """Every device holds the whole tensor."""
    return cls(OpSharding(type=OpSharding.REPLICATED))

  @classmethod
  def manual(cls) -> Self:
    """Every device holds a tensor of its own."""
    return cls(OpSharding(type=OpSharding.MANUAL))

  @classmethod
  def single_device(cls, core: int) -> Self:
    return cls._of(OpSharding.MAXIMAL, np.array([core]))

  assign_device = single_device

  @classmethod
  def tile(cls, tile_assignment: Devices) -> Self:
    """The array has the tensor's rank, and names the device of each tile."""
    return cls._of(OpSharding.OTHER, tile_assignment)

  @classmethod
  def partial_tile(cls, tile_assignment: Devices) -> Self:
    """The array has one more dimension, along which devices hold copies of a tile."""
    return cls._of(OpSharding.OTHER, tile_assignment, replicate_on_last_tile_dim=True)

  @classmethod
  def subgroup_tile(cls, tile_assignment: Devices, subgroup_modes: Sequence[int]) -> Self:
    """The array has one more dimension for each mode: OpSharding.REPLICATED or MANUAL."""
    if not isinstance(subgroup_modes, list | tuple) or any(
      mode not in (OpSharding.REPLICATED, OpSharding.MANUAL) for mode in subgroup_modes
    ):
      raise TypeError(f"subgroup_modes must list REPLICATED and MANUAL, not {subgroup_modes!r:.60}")
    if len(subgroup_modes) > np.ndim(tile_assignment):
      raise TypeError(f"tile_assignment has fewer dimensions than the modes {subgroup_modes}")
    return cls._of(OpSharding.OTHER, tile_assignment, last_tile_dims=subgroup_modes)

  @classmethod
  def split(
    cls, tensor: Any, split_dimension: int, num_devices: int, input_shape: Any = None
  ) -> Self:
    """Cuts one dimension into `num_devices` tiles. `input_shape` stands in for the tensor's."""
    shape = TensorShape(input_shape or _checked(tensor).shape)
    if shape.rank is None:
      raise ValueError(f"the rank of {tensor!r} is unknown: give input_shape")
    if not -shape.rank <= split_dimension < shape.rank:
      raise ValueError(f"dimension {split_dimension} is out of range for the shape {shape}")
    size = shape[split_dimension]
    if num_devices < 1 or (size is not None and size < num_devices):
      raise ValueError(
        f"dimension {split_dimension} of the shape {shape} can't be split {num_devices} ways"
      )
    tiles = [1] * shape.rank
    tiles[split_dimension] = num_devices
    return cls.tile(np.arange(operator.index(num_devices)).reshape(tiles))

  @classmethod
  def _of(cls, kind: Any, devices: Devices, **fields: Any) -> Self:
    if not isinstance(devices, np.ndarray) or devices.dtype.kind not in "iu":
      raise TypeError(f"devices must be integers, in a NumPy array, not {devices!r:.60}")
    return cls(
      OpSharding(
        type=kind,
        tile_assignment_dimensions=devices.shape,
        tile_assignment_devices=devices.ravel().tolist(),
        **fields,
      )
    )

  def apply_to_tensor(
    self,
    tensor: Any,
    assign_tuple_sharding: bool = False,
    use_sharding_op: bool = False,
    unspecified_dims: Dims = None,
  ) -> Any:
    """Raises ValueError, and changes nothing, if the sharding doesn't fit the tensor.

    Args:
      tensor: Or a variable.
      assign_tuple_sharding: Whether to write a tuple of shardings even for an op of one output.
      use_sharding_op: Whether to add an XlaSharding op, and leave the tensor's own op alone.
      unspecified_dims: Dimensions that the partitioner may split further. They need the op.
    """
    serialized = self._serialized()
    _check_fit(serialized, tensor, unspecified_dims)
    is_variable = isinstance(tensor, variables.Variable)
    if unspecified_dims and (assign_tuple_sharding or is_variable or not use_sharding_op):
      raise ValueError("unspecified_dims need a tensor, use_sharding_op, and no tuple sharding")
    if use_sharding_op and not is_variable:
      if assign_tuple_sharding:
        serialized = _in_tuple(serialized, None, 0, 1)
      dims = tuple(unspecified_dims or ())
      tensor = graph.apply("XlaSharding", [tensor], sharding=serialized, unspecified_dims=dims)
    elif assign_tuple_sharding or len(tensor.op.outputs) > 1:
      position = 0 if is_variable else tensor.value_index
      count = len(tensor.op.outputs)
      serialized = _in_tuple(serialized, get_op_sharding(tensor.op), position, count)
    tensor.op.set_attr(shardings.ATTRIBUTE, serialized)
    return tensor

  def apply_to_operation(self, operation: graph.Operation) -> None:
    """A sharding that is no tuple holds for all the outputs."""
    serialized = self._serialized()
    for output in operation.outputs:
      _check_fit(serialized, output)
    operation.set_attr(shardings.ATTRIBUTE, serialized)

  def _serialized(self) -> bytes:
    if self._proto is None:
      raise ValueError("this Sharding is empty: make one with a method such as Sharding.tile")
    return self._proto.SerializeToString()


def replicate(
  tensor: Any, assign_tuple_sharding: bool = False, use_sharding_op: bool = False
) -> Any:
  return Sharding.replicate().apply_to_tensor(tensor, assign_tuple_sharding, use_sharding_op)


def assign_device(
  tensor: Any, device: int, assign_tuple_sharding: bool = False, use_sharding_op: bool = False
) -> Any:
  sharding = Sharding.single_device(device)
  return sharding.apply_to_tensor(tensor, assign_tuple_sharding, use_sharding_op)


single_device = assign_device


def tile(
  tensor: Any,
  tile_assignment: Devices,
  assign_tuple_sharding: bool = False,
  use_sharding_op: bool = False,
  unspecified_dims: Dims = None,
) -> Any:
  sharding = Sharding.tile(tile_assignment)
  return sharding.apply_to_tensor(tensor, assign_tuple_sharding, use_sharding_op, unspecified_dims)


def split(
  tensor: Any,
  split_dimension: int,
  num_devices: int,
  assign_tuple_sharding: bool = False,
  use_sharding_op: bool = False,
  input_shape: Any = None,
) -> Any:
  sharding = Sharding.split(tensor, split_dimension, num_devices, input_shape)
  return sharding.apply_to_tensor(tensor, assign_tuple_sharding, use_sharding_op)


def partial_tile(
  tensor: Any,
  tile_assignment: Devices,
  use_sharding_op: bool = False,
  unspecified_dims: Dims = None,
) -> Any:
  sharding = Sharding.partial_tile(tile_assignment)
  return sharding.apply_to_tensor(tensor, False, use_sharding_op, unspecified_dims)


def mesh_split_sharding(
  device_mesh: Devices, tensor_split_dims_mapping: Sequence[int], manual_mesh_dims: Dims = None
) -> Sharding:
  """Splits each dimension of a tensor along an axis of a mesh.

  Args:
    device_mesh: The devices.
    tensor_split_dims_mapping: For each dimension of the tensor, an axis, or -1 to leave it whole.
    manual_mesh_dims: The axes along which each device has a tensor of its own. Devices hold copies
      along the axes that neither list has.
  """
  mesh, manual = np.asarray(device_mesh), list(manual_mesh_dims or ())
  used = [axis for axis in tensor_split_dims_mapping if axis >= 0] + manual
  for axis in used:
    if not 0 <= axis < mesh.ndim:
      raise ValueError(f"mesh axis {axis} is out of range for a mesh of rank {mesh.ndim}")
    if used.count(axis) > 1:
      raise ValueError(f"mesh axis {axis} is used twice")
  spare = [axis for axis in range(mesh.ndim) if axis not in used]
  tiles = [mesh.shape[axis] if axis >= 0 else 1 for axis in [*tensor_split_dims_mapping, *manual]]
  modes = [OpSharding.MANUAL] * len(manual)
  if spare:
    tiles.append(math.prod(mesh.shape[axis] for axis in spare))
    modes.append(OpSharding.REPLICATED)
  devices = mesh.transpose(used + spare).reshape(tiles)
  if manual:
    return Sharding.subgroup_tile(devices, modes)
  return Sharding.partial_tile(devices) if spare else Sharding.tile(devices)


def mesh_split(
  tensor: Any,
  device_mesh: Devices,
  tensor_split_dims_mapping: Sequence[int],
  use_sharding_op: bool = False,
  manual_mesh_dims: Dims = None,
  unspecified_dims: Dims = None,
) -> Any:
  sharding = mesh_split_sharding(device_mesh, tensor_split_dims_mapping, manual_mesh_dims)
  return sharding.apply_to_tensor(tensor, False, use_sharding_op, unspecified_dims)


def copy_sharding(from_tensor: Any, to_tensor: Any, use_sharding_op: bool = False) -> Any:
  """Gives `to_tensor` the sharding of `from_tensor`, if that has one."""
  serialized = get_tensor_sharding(from_tensor)
  if serialized is None:
    return to_tensor
  proto = OpSharding.FromString(serialized)
  is_tuple, count = proto.type == OpSharding.TUPLE, len(proto.tuple_shardings)
  if is_tuple:
    proto = proto.tuple_shardings[getattr(from_tensor, "value_index", 0)]
  return Sharding(proto).apply_to_tensor(to_tensor, is_tuple and count == 1, use_sharding_op)


def get_op_sharding(op: Any) -> bytes | None:
  """The serialized OpSharding, if it has one."""
  attribute = getattr(op, "attrs", {}).get(shardings.ATTRIBUTE)
  return None if attribute is None else shardings.as_bytes(attribute)


def get_tensor_sharding(tensor: Any) -> bytes | None:
  """That of the tensor's op."""
  return get_op_sharding(getattr(tensor, "op", None))


def get_sharding_tile_shape(sharding: bytes | None) -> list[int] | None:
  """The shape of a serialized sharding's array of devices, if it has one."""
  return list(OpSharding.FromString(sharding or b"").tile_assignment_dimensions) or None


def auto_to_manual_spmd_partition(
  tensor: Any, manual_sharding: bytes, single_dim: int = -1, unspecified_dims: Dims = None
) -> graph.Tensor:
  """Enters a region in which each device works on its shard, which this returns.

  Args:
    tensor: The full array.
    manual_sharding: How to cut it, as a serialized OpSharding.
    single_dim: If it isn't -1, the only dimension that the region takes over.
    unspecified_dims: Dimensions that the partitioner may split further.
  """
  attrs = _conversion(manual_sharding, single_dim, unspecified_dims)
  return graph.apply("XlaSpmdFullToShardShape", [tensor], None, **attrs)


def manual_to_auto_spmd_partition(
  tensor: Any,
  manual_sharding: bytes,
  full_shape: Any,
  single_dim: int = -1,
  unspecified_dims: Dims = None,
) -> graph.Tensor:
  """Leaves such a region: the devices' tensors become the shards of one of `full_shape`."""
  attrs = _conversion(manual_sharding, single_dim, unspecified_dims)
  shape = TensorShape(full_shape).as_static_shape()
  return graph.apply("XlaSpmdShardToFullShape", [tensor], None, full_shape=shape, **attrs)


def _conversion(sharding: bytes, single_dim: int, unspecified_dims: Dims) -> dict[str, Any]:
  return {
    "manual_sharding": shardings.as_bytes(sharding),
    "dim": single_dim,
    "unspecified_dims": tuple(unspecified_dims or ()),
  }


def _checked(tensor: Any) -> graph.Tensor | variables.Variable:
  if not isinstance(tensor, graph.Tensor | variables.Variable):
    raise TypeError(f"only a tensor or a variable can be sharded, not {tensor!r:.60}")
  return tensor


def _check_fit(serialized: bytes, tensor: Any, unspecified_dims: Dims = None) -> None:
  shape = _checked(tensor).shape
  with graph.blame("the sharding of", tensor.name):
    sharding = shardings.parse(serialized, shape.rank, getattr(tensor, "value_index", 0))
    for dimension, (size, count) in enumerate(zip(shape.dims or (), sharding.tiles)):
      if size is not None and count > max(size, 1):
        raise ValueError(f"dimension {dimension} of the shape {shape} can't be split {count} ways")
    for dimension in unspecified_dims or ():
      if not 0 <= dimension < (math.inf if shape.rank is None else shape.rank):
        raise ValueError(f"unspecified dimension {dimension} is out of range for the shape {shape}")


def _in_tuple(serialized: bytes, earlier: bytes | None, position: int, count: int) -> bytes:
  """The tuple of `count` shardings with this one at `position`. New ones are replicated."""
  whole = OpSharding.FromString(earlier or b"")
  if whole.type != OpSharding.TUPLE or len(whole.tuple_shardings) != count:
    each = OpSharding() if whole.type == OpSharding.TUPLE else whole
    whole = OpSharding(type=OpSharding.TUPLE, tuple_shardings=[each] * count)
  whole.tuple_shardings[position].ParseFromString(serialized)
  return whole.SerializeToString()
