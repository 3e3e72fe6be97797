"""Shapes and literals, to and from the messages of xla_data.proto.

Writers fill the message that they are given, or a new one, and return it.
"""

import itertools
from typing import Any

import numpy as np

from hlox.xla import xla_data_pb2
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ops import structure
from hlox.xla.hlo.shape import Shape

_UNBOUNDED = -(1 << 63)  # What XLA stores for the `?` of `f32[?]`.
_PACKED_FLOATS = (et.F32, et.F64, et.C64, et.C128)
_LISTED = (et.PRED, et.S32, et.S64, et.U32, et.U64)  # The other types are stored as bytes.


def shape_to_proto(shape: Shape, message: Any = None) -> Any:
  message = xla_data_pb2.ShapeProto() if message is None else message
  message.element_type = shape.type.number
  if shape.is_array:
    message.dimensions.extend([_UNBOUNDED if sizes.is_symbolic(d) else d for d in shape.dims])
    message.is_dynamic_dimension.extend(map(sizes.is_symbolic, shape.dims))
    message.layout.SetInParent()
    message.layout.minor_to_major.extend(shape.minor_to_major)
  for element in shape.elements:
    shape_to_proto(element, message.tuple_shapes.add())
  return message


def shape_from_proto(message: Any) -> Shape:
  """Recursion is safe here: protobuf's own parser limits how deeply messages nest."""
  if message.element_type == xla_data_pb2.BUFFER and len(message.tuple_shapes) == 1:
    return shape_from_proto(message.tuple_shapes[0])
  element_type = et.BY_NUMBER.get(message.element_type)
  if element_type is None:
    known = message.element_type in xla_data_pb2.PrimitiveType.values()
    name = xla_data_pb2.PrimitiveType.Name(message.element_type) if known else message.element_type
    raise HloError(f"unknown or unsupported element type {name}")
  if element_type is et.TUPLE:
    shape = shapes.tuple_of(map(shape_from_proto, message.tuple_shapes))
  else:
    dims = list(message.dimensions)
    for axis in itertools.compress(range(len(dims)), message.is_dynamic_dimension):
      dims[axis] = marks.OPEN if dims[axis] == _UNBOUNDED else marks.bounded(dims[axis])
    shape = shapes.array(element_type, dims, message.layout.minor_to_major or None)
  limits.check_shape(shape)
  return shape


def literal_to_proto(literal: Any, message: Any = None, shape: Shape | None = None) -> Any:
  """Stores the elements in the layout of `shape`, or row-major."""
  message = xla_data_pb2.LiteralProto() if message is None else message
  shape = structure.shape_of_literal(literal) if shape is None else shape
  shape_to_proto(shape, message.shape)
  if shape.is_tuple:
    for element, element_shape in zip(literal, shape.elements):
      literal_to_proto(element, message.tuple_literals.add(), element_shape)
    return message
  flat, field = in_layout(literal, shape), field_name(shape)
  if shape.type in _LISTED:
    getattr(message, field).extend(flat.tolist())
  elif shape.type in _PACKED_FLOATS:
    packed = xla_data_pb2.PackedFloats(**{field: flat.tobytes()})
    message.MergeFromString(packed.SerializeToString())
  else:
    setattr(message, field, flat.tobytes())
  return message


def literal_from_proto(message: Any) -> Any:
  shape = shape_from_proto(message.shape)
  if shape.is_tuple:
    return tuple(map(literal_from_proto, message.tuple_literals))
  if not shape.is_array or shape.is_symbolic:
    raise HloError(f"a literal cannot be a {shape if shape.dims else shape.type}")
  if shape.type in _PACKED_FLOATS:
    message = xla_data_pb2.PackedFloats.FromString(message.SerializeToString())
  stored = getattr(message, field_name(shape))
  if len(stored) != (shape.size if shape.type in _LISTED else shape.bytes):
    raise HloError(f"a literal of {shape} has the wrong number of elements")
  if shape.type in _LISTED:
    flat = np.array(stored[:], shape.type.dtype)
  else:
    flat = np.frombuffer(stored, shape.type.dtype)
  return from_layout(flat, shape)


def field_name(shape: Shape) -> str:
  """The field of a LiteralProto that holds such an array's elements."""
  return f"{shape.type.name}s"


def is_listed(shape: Shape) -> bool:
  """Whether that field holds varints, rather than the elements' bytes."""
  return shape.type in _LISTED


def in_layout(literal: Any, shape: Shape) -> Any:
  """The elements, in the order in which the layout stores them."""
  return literal.transpose(shape.minor_to_major[::-1]).ravel()


def from_layout(flat: Any, shape: Shape) -> Any:
  """The literal of stored elements."""
  if shape.type.bits < 8 and not is_listed(shape):  # XLA leaves anything in the high bits.
    flat = (flat.view(np.uint8) & shape.type.mask).view(shape.type.dtype)
  if shape.layout is not None:
    order = shape.layout[::-1]
    flat = flat.reshape([shape.dims[axis] for axis in order]).transpose(np.argsort(order)).ravel()
  flat.flags.writeable = False
  return flat.reshape(shape.dims)
