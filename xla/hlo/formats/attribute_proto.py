"""Attributes, to and from the fields of HloInstructionProto that the op table names."""

from collections.abc import Callable, Iterable, Sequence
import functools
from typing import Any, NamedTuple

from hlox.xla.hlo import attributes
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.formats import value_proto
from hlox.xla.hlo.ops.declaration import Attribute


class _Codec(NamedTuple):
  """Converts between a value and a field that is a message or a list."""

  read: Callable[[Any], Any]
  fill: Callable[[Any, Any], Any]  # Takes the value and the field.


def _rows(row: Callable[..., Any], fields: Sequence[str], inner: str = "") -> _Codec:
  """For a list of messages that is the field itself, or its field `inner`."""

  def read(field: Any) -> tuple[Any, ...]:
    messages = getattr(field, inner) if inner else field
    return tuple(row(*(_plain(getattr(message, name)) for name in fields)) for message in messages)

  def fill(value: Iterable[Any], field: Any) -> None:
    for values in value:
      (getattr(field, inner) if inner else field).add(**dict(zip(fields, values)))

  return _Codec(read, fill)


def _sides(record: Any) -> _Codec:
  """For a message that may have a message for lhs and one for rhs, with the record's fields."""

  def read_side(message: Any) -> Any:
    if getattr(message, "scale_subdimensions", None):
      raise ValueError("scales with subdimensions are not supported")
    return record(*(_plain(getattr(message, name)) for name in record._fields))

  def read(field: Any) -> tuple[Any, ...]:
    return tuple(
      read_side(getattr(field, s)) if field.HasField(s) else None for s in ("lhs", "rhs")
    )

  def fill(value: Iterable[Any], field: Any) -> None:
    for message, each in zip((field.lhs, field.rhs), value):
      if each:
        message.MergeFrom(type(message)(**each._asdict()))

  return _Codec(read, fill)


def _plain(value: Any) -> Any:
  return value if isinstance(value, int) else tuple(value)


_LABEL_FIELDS = (
  *("input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"),
  "kernel_input_feature_dimension",
  *("kernel_output_feature_dimension", "kernel_spatial_dimensions"),
  *("output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"),
)
_WINDOW_FIELDS = (*attributes.WindowDimension._fields[:-1], "window_reversal")
_PADDING_FIELDS = ("edge_padding_low", "edge_padding_high", "interior_padding")
_ALIASING_FIELDS = ("output_shape_index", "operand_index", "operand_shape_index")


def _read_precisions(field: Sequence[int]) -> tuple[str, ...]:
  return tuple(syntax.choice(syntax.PRECISION.choices, n) for n in field) if any(field) else ()


_LIST = _Codec(tuple, lambda value, field: field.extend(value))
_CODECS = {
  syntax.INTEGERS: _LIST,
  syntax.SIZES: _LIST,
  syntax.SLICE: _rows(attributes.SliceDimension, attributes.SliceDimension._fields),
  syntax.PADDING: _rows(attributes.PaddingDimension, _PADDING_FIELDS, "dimensions"),
  syntax.WINDOW: _rows(attributes.WindowDimension, _WINDOW_FIELDS, "dimensions"),
  syntax.PAIRS: _rows(lambda *pair: pair, ("source", "target")),
  syntax.ALIASING: _rows(lambda *triple: triple, _ALIASING_FIELDS),
  syntax.BLOCK_SCALING: _sides(attributes.BlockScaling),
  syntax.SPARSITY: _sides(attributes.Sparsity),
  syntax.DIM_LABELS: _Codec(
    lambda field: syntax.DIM_LABELS.normalize(getattr(field, name) for name in _LABEL_FIELDS),
    lambda value, field: field.MergeFrom(type(field)(**dict(zip(_LABEL_FIELDS, value)))),
  ),
  syntax.REPLICA_GROUPS: _Codec(
    lambda field: tuple(tuple(group.replica_ids) for group in field),
    lambda value, field: [field.add(replica_ids=group) for group in value],
  ),
  syntax.PRECISIONS: _Codec(
    _read_precisions, lambda value, field: field.extend(map(syntax.PRECISION.choices.index, value))
  ),
  syntax.SHAPE: _Codec(
    lambda field: value_proto.shape_from_proto(field) if field.element_type else None,
    value_proto.shape_to_proto,
  ),
  syntax.SHAPES: _Codec(
    lambda field: tuple(map(value_proto.shape_from_proto, field)) or None,
    lambda value, field: field.extend(map(value_proto.shape_to_proto, value)),
  ),
  syntax.LITERAL: _Codec(value_proto.literal_from_proto, value_proto.literal_to_proto),
}


def read(message: Any, attribute: Attribute) -> Any:
  """The value of an attribute that holds no computation. Raises ValueError if it is invalid."""
  kind, field = attribute.syntax, functools.reduce(getattr, attribute.field.split("."), message)
  if kind in _CODECS:
    return _CODECS[kind].read(field)
  if not field and (
    attribute.default is None or (kind.choices and attribute.default in kind.choices)
  ):
    return attribute.default
  if kind.choices:
    return kind.parse(field) if isinstance(field, str) else syntax.choice(kind.choices, field)
  if kind in (syntax.INTEGER, syntax.SIZE) and not isinstance(field, int):  # Iota has a list.
    (field,) = field
  return kind.normalize(field)


def write(message: Any, attribute: Attribute, value: Any) -> None:
  if value is None:
    return
  *path, name = attribute.field.split(".")
  kind, parent = attribute.syntax, functools.reduce(getattr, path, message)
  if path:
    parent.SetInParent()  # XLA wants the message even if all its fields are empty.
  field = getattr(parent, name)
  if kind in _CODECS:
    if hasattr(field, "SetInParent"):
      field.SetInParent()
    _CODECS[kind].fill(value, field)
  elif isinstance(field, bytes):
    setattr(parent, name, syntax.to_bytes(value))
  elif isinstance(field, str):
    setattr(parent, name, text_field(value))
  elif isinstance(field, int | float):
    setattr(parent, name, kind.choices.index(value) if kind.choices else value)
  else:
    field.append(value)


def text_field(value: str) -> str:
  """A string as a proto's string field takes it: valid UTF-8."""
  return value if value.isascii() else syntax.to_bytes(value).decode(errors="replace")


def read_replica_groups(message: Any) -> tuple[tuple[int, ...], ...]:
  """XLA has four fields for these."""
  if message.HasField("iota_collective_device_list"):
    iota = message.iota_collective_device_list
    devices = syntax.iota_order(iota.iota_reshape_dims, iota.iota_transpose_perm)
    return syntax.split_evenly(devices, iota.num_replica_groups, iota.num_devices_per_group)
  if message.HasField("mesh_axes_replica_group_list"):
    groups = message.mesh_axes_replica_group_list
    sizes, devices = [axis.size for axis in groups.mesh.axes], tuple(groups.mesh.device_ids)
    if (iota := groups.mesh.iota_transform).reshape_dims:
      devices = syntax.iota_order(iota.reshape_dims, iota.transpose_perm)
    axes = [
      (
        a.mesh_axis_index,
        a.sub_axis_info.pre_size or 1,
        a.sub_axis_info.size or sizes[a.mesh_axis_index],
      )
      for a in groups.axes
    ]
    return syntax.mesh_groups(sizes, devices, axes)
  listed = message.collective_device_list.replica_groups or message.replica_groups
  return tuple(tuple(group.replica_ids) for group in listed)
