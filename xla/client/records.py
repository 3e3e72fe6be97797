"""Plain records that configure ops, and helpers that fill them.

Ops take them by duck typing, so any object with the same fields will do, protos included.
"""

from collections.abc import Iterable, Sequence
import dataclasses
import enum
import os
import sys
from typing import Any, ClassVar

from hlox.xla.client.shape import NamedIntEnum
from hlox.xla.hlo import sizes
from hlox.xla.hlo.formats import syntax


class FftType(NamedIntEnum):
  FFT = 0
  IFFT = 1
  RFFT = 2
  IRFFT = 3


class PaddingType(enum.Enum):
  VALID = 1
  SAME = 2


class TriangularSolveOptions_Transpose(NamedIntEnum):
  TRANSPOSE_INVALID = 0
  NO_TRANSPOSE = 1
  TRANSPOSE = 2
  ADJOINT = 3


class PrecisionConfig_Precision(NamedIntEnum):
  DEFAULT = 0
  HIGH = 1
  HIGHEST = 2


class OpSharding_Type(NamedIntEnum):
  REPLICATED = 0
  MAXIMAL = 1
  TUPLE = 2
  OTHER = 3
  MANUAL = 4
  UNKNOWN = 5
  UNREDUCED = 6


@dataclasses.dataclass(slots=True)
class OpMetadata:
  op_type: str | None = ""
  op_name: str | None = ""
  source_file: str = ""
  source_line: int = 0


@dataclasses.dataclass(slots=True)
class PaddingConfigDimension:
  edge_padding_low: int = 0
  edge_padding_high: int = 0
  interior_padding: int = 0


@dataclasses.dataclass(slots=True)
class PaddingConfig:
  dimensions: list[PaddingConfigDimension] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class DotDimensionNumbers:
  lhs_contracting_dimensions: list[int] = dataclasses.field(default_factory=list)
  rhs_contracting_dimensions: list[int] = dataclasses.field(default_factory=list)
  lhs_batch_dimensions: list[int] = dataclasses.field(default_factory=list)
  rhs_batch_dimensions: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class ConvolutionDimensionNumbers:
  input_batch_dimension: int = 0
  input_feature_dimension: int = 0
  input_spatial_dimensions: list[int] = dataclasses.field(default_factory=list)
  kernel_input_feature_dimension: int = 0
  kernel_output_feature_dimension: int = 0
  kernel_spatial_dimensions: list[int] = dataclasses.field(default_factory=list)
  output_batch_dimension: int = 0
  output_feature_dimension: int = 0
  output_spatial_dimensions: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class GatherDimensionNumbers:
  offset_dims: list[int] = dataclasses.field(default_factory=list)
  collapsed_slice_dims: list[int] = dataclasses.field(default_factory=list)
  start_index_map: list[int] = dataclasses.field(default_factory=list)
  index_vector_dim: int = 0
  operand_batching_dims: list[int] = dataclasses.field(default_factory=list)
  start_indices_batching_dims: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class ScatterDimensionNumbers:
  update_window_dims: list[int] = dataclasses.field(default_factory=list)
  inserted_window_dims: list[int] = dataclasses.field(default_factory=list)
  scatter_dims_to_operand_dims: list[int] = dataclasses.field(default_factory=list)
  index_vector_dim: int = 0
  input_batching_dims: list[int] = dataclasses.field(default_factory=list)
  scatter_indices_batching_dims: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class ReplicaGroup:
  replica_ids: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class PrecisionConfig:
  Precision: ClassVar = PrecisionConfig_Precision

  operand_precision: list[PrecisionConfig_Precision] = dataclasses.field(default_factory=list)
  algorithm: int = 0


@dataclasses.dataclass(slots=True)
class OpSharding:
  Type: ClassVar = OpSharding_Type

  type: OpSharding_Type = OpSharding_Type.REPLICATED
  tile_shape: Any = None
  tile_assignment_dimensions: list[int] = dataclasses.field(default_factory=list)
  tile_assignment_devices: list[int] = dataclasses.field(default_factory=list)
  tuple_shardings: list["OpSharding"] = dataclasses.field(default_factory=list)
  replicate_on_last_tile_dim: bool = False
  metadata: list[OpMetadata] = dataclasses.field(default_factory=list)
  last_tile_dims: list[OpSharding_Type] = dataclasses.field(default_factory=list)
  iota_reshape_dims: list[int] = dataclasses.field(default_factory=list)
  iota_transpose_perm: list[int] = dataclasses.field(default_factory=list)
  is_shard_group: bool = False
  shard_group_id: int = 0
  shard_group_type: int = 0
  named_sharding: Any = None


def CurrentSourceInfoMetadata(
  op_type: str | None = None, op_name: str | None = None, skip_frames: int = 1
) -> OpMetadata:
  """Metadata that names the caller's file, without its folder, and line."""
  frame = sys._getframe(skip_frames)
  return OpMetadata(op_type, op_name, os.path.basename(frame.f_code.co_filename), frame.f_lineno)


def window_padding_type_to_pad_values(
  padding_type: PaddingType | str,
  lhs_dims: Sequence[int],
  rhs_dims: Sequence[int],
  window_strides: Sequence[int],
) -> list[tuple[int, int]]:
  """The (low, high) padding of each dimension. SAME puts the odd element at the high end."""
  if isinstance(padding_type, str):
    if padding_type.upper() not in PaddingType.__members__:
      raise ValueError(f'padding_type must be "VALID" or "SAME", but is {padding_type!r}')
    padding_type = PaddingType[padding_type.upper()]
  elif not isinstance(padding_type, PaddingType):
    raise TypeError(f"padding_type must be a str or a PaddingType, but is {type(padding_type)}")
  if padding_type is PaddingType.VALID:
    return [(0, 0)] * len(window_strides)
  padding = []
  for size, window, stride in zip(lhs_dims, rhs_dims, window_strides):
    outputs = -(-size // stride)
    total = sizes.maximum(syntax.integer((outputs - 1) * stride + window - size), 0)
    padding.append((total // 2, total - total // 2))
  return padding


def make_padding_config(padding_config: Any) -> Any:
  """From a (low, high, interior) for each dimension."""
  if hasattr(padding_config, "dimensions"):
    return padding_config
  return PaddingConfig([PaddingConfigDimension(lo, hi, gap) for lo, hi, gap in padding_config])


def make_dot_dimension_numbers(dimension_numbers: Any) -> Any:
  """From ((lhs_contracting, rhs_contracting), (lhs_batch, rhs_batch))."""
  if not isinstance(dimension_numbers, list | tuple):
    return dimension_numbers
  (lhs_contracting, rhs_contracting), (lhs_batch, rhs_batch) = dimension_numbers
  return DotDimensionNumbers(*map(list, (lhs_contracting, rhs_contracting, lhs_batch, rhs_batch)))


def make_convolution_dimension_numbers(dimension_numbers: Any, num_spatial_dimensions: int) -> Any:
  """From None, which means NC.., OI.., NC.., or from strings such as ("NHWC", "HWIO", "NHWC")."""
  if dimension_numbers is None:
    axes = range(2, 2 + num_spatial_dimensions)
    return ConvolutionDimensionNumbers(0, 1, list(axes), 1, 0, list(axes), 0, 1, list(axes))
  if not isinstance(dimension_numbers, list | tuple):
    return dimension_numbers
  order = [letter for letter in dimension_numbers[1] if letter not in "IO"]
  fields: list[Any] = []
  for spec, roles in zip(dimension_numbers, ("NC", "IO", "NC"), strict=True):
    if sorted(spec) != sorted((*roles, *set(order))):
      raise ValueError(f"{spec!r} must have each of {roles + ''.join(order)!r} once")
    fields += [spec.index(roles[0]), spec.index(roles[1]), [spec.index(c) for c in order]]
  return ConvolutionDimensionNumbers(*fields)


def make_replica_groups(replica_groups: Iterable[Iterable[int]] | None) -> list[ReplicaGroup]:
  """None gives no groups, which ops take as one group of all replicas."""
  if replica_groups is None:
    return []
  return [ReplicaGroup(list(group)) for group in replica_groups]
