"""Element types and shapes, as XLA's Python client presents them."""

from collections.abc import Iterable, Sequence
import enum
import functools
import operator
from typing import Any

import numpy as np

from hlox.xla.client import lazy
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as hlo_shape
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import shape_text


class NamedIntEnum(enum.IntEnum):
  """An integer that prints as `Class.NAME`, like the enums of XLA's client."""

  def __str__(self) -> str:
    return f"{type(self).__name__}.{self.name}"


class PrimitiveType(NamedIntEnum):
  """The element types, by their numbers in the protos."""

  PRIMITIVE_TYPE_INVALID = 0
  PRED = et.PRED.number
  S1 = et.S1.number
  S2 = et.S2.number
  S4 = et.S4.number
  S8 = et.S8.number
  S16 = et.S16.number
  S32 = et.S32.number
  S64 = et.S64.number
  U1 = et.U1.number
  U2 = et.U2.number
  U4 = et.U4.number
  U8 = et.U8.number
  U16 = et.U16.number
  U32 = et.U32.number
  U64 = et.U64.number
  F4E2M1FN = et.F4E2M1FN.number
  F6E2M3FN = et.F6E2M3FN.number
  F6E3M2FN = et.F6E3M2FN.number
  F8E3M4 = et.F8E3M4.number
  F8E4M3 = et.F8E4M3.number
  F8E4M3FN = et.F8E4M3FN.number
  F8E4M3FNUZ = et.F8E4M3FNUZ.number
  F8E4M3B11FNUZ = et.F8E4M3B11FNUZ.number
  F8E5M2 = et.F8E5M2.number
  F8E5M2FNUZ = et.F8E5M2FNUZ.number
  F8E5M3FNU = et.F8E5M3FNU.number
  F8E8M0FNU = et.F8E8M0FNU.number
  F16 = et.F16.number
  BF16 = et.BF16.number
  F32 = et.F32.number
  F64 = et.F64.number
  C64 = et.C64.number
  C128 = et.C128.number
  TUPLE = et.TUPLE.number
  OPAQUE_TYPE = et.OPAQUE.number
  TOKEN = et.TOKEN.number


DTYPE_TO_XLA_ELEMENT_TYPE = {
  **{name: PrimitiveType(t.number) for name, t in et.BY_DTYPE_NAME.items()},
  "object": PrimitiveType.TOKEN,
}


@functools.cache
def xla_element_type_to_dtype() -> dict[PrimitiveType, np.dtype[Any]]:
  """XLA_ELEMENT_TYPE_TO_DTYPE. It is made on demand, since it loads ml_dtypes."""
  return {PrimitiveType(t.number): t.dtype for t in (*et.ARRAY_TYPES, et.TUPLE, et.TOKEN)}


def _dtype(value: Any) -> np.dtype[Any]:
  """NumPy knows a name such as "bfloat16" only once ml_dtypes has loaded."""
  named = et.BY_DTYPE_NAME.get(value) if isinstance(value, str) else None
  return np.dtype(value) if named is None else named.dtype


def dtype_to_etype(dtype: Any) -> PrimitiveType:
  return DTYPE_TO_XLA_ELEMENT_TYPE[str(_dtype(dtype))]


def array_element_type(value: Any) -> et.ElementType:
  """The element type that a PrimitiveType, or anything that names a dtype, stands for."""
  if value is None:
    raise TypeError("expected a PrimitiveType or a dtype, but got None")
  if isinstance(value, int):
    found = et.BY_NUMBER.get(value)
  else:
    found = et.BY_DTYPE.get(_dtype(value).newbyteorder("="))
  if found is None or found.kind is et.Kind.OTHER:
    raise HloError(f"{value!s} is not a type of array elements")
  return found


class Shape:
  """An array's element type, dimensions and optional layout, or a tuple of shapes, or a token.

  Attributes:
    hlo: The compiler's form of the shape, in which an absent layout is row-major.
  """

  __slots__ = ("_elements", "_has_layout", "hlo")

  def __init__(self, text: str | hlo_shape.Shape) -> None:
    if not isinstance(text, str | hlo_shape.Shape):
      raise TypeError(f"Shape takes text such as 'f32[2,3]', but got {type(text).__name__}")
    self.hlo = shape_text.parse_shape(text) if isinstance(text, str) else text
    self._has_layout = True
    self._elements = tuple(map(Shape, self.hlo.elements))

  @staticmethod
  def array_shape(type: Any, dims: Iterable[int], layout: Sequence[int] | None = None) -> "Shape":
    """`type` is a dtype or a PrimitiveType. `layout` lists the dimensions from minor to major.

    A dimension may be a symbolic size, from another shape's `dimensions()`.
    """
    dims = [dim if sizes.is_symbolic(dim) else operator.index(dim) for dim in dims]
    order = None if layout is None else tuple(map(operator.index, layout))
    shape = Shape(hlo_shape.array(array_element_type(type), dims, order))
    limits.check_shape(shape.hlo)
    shape._has_layout = layout is not None or not shape.hlo.dims
    return shape

  @staticmethod
  def scalar_shape(type: Any) -> "Shape":
    return Shape.array_shape(type, ())

  @staticmethod
  def tuple_shape(shapes: Iterable["Shape"]) -> "Shape":
    elements = tuple(shapes)
    shape = Shape(hlo_shape.TOKEN)
    shape.hlo, shape._elements = hlo_shape.tuple_of(map(unwrap, elements)), elements
    limits.check_shape(shape.hlo)
    return shape

  @staticmethod
  def token_shape() -> "Shape":
    return Shape(hlo_shape.TOKEN)

  @staticmethod
  def from_pyval(pyval: Any) -> "Shape":
    """The shape of an array or number, or of nested tuples of them."""
    if isinstance(pyval, tuple):
      limits.check_nesting(pyval)
      return Shape.tuple_shape(map(Shape.from_pyval, pyval))
    array = pyval if hasattr(pyval, "dtype") else np.asarray(pyval)
    return Shape.array_shape(array.dtype, array.shape)

  def dimensions(self) -> tuple[int, ...]:
    return self.hlo.dims

  def rank(self) -> int:
    return self.hlo.rank

  def element_type(self) -> np.dtype[Any]:
    if not self.hlo.is_array:
      raise HloError(f"{self} is not an array, so it has no element type")
    return self.hlo.type.dtype

  def numpy_dtype(self) -> np.dtype[Any]:
    return self.hlo.type.dtype

  def xla_element_type(self) -> PrimitiveType:
    return PrimitiveType(self.hlo.type.number)

  def is_tuple(self) -> bool:
    return self.hlo.is_tuple

  def is_array(self) -> bool:
    return self.hlo.is_array

  def is_token(self) -> bool:
    return self.hlo.type is et.TOKEN

  def tuple_shapes(self) -> list["Shape"]:
    return list(self._elements)

  def leaf_count(self) -> int:
    return len(self.hlo.leaves())

  def with_major_to_minor_layout_if_absent(self) -> "Shape":
    return Shape(self.hlo)

  def to_serialized_proto(self) -> bytes:
    """A serialized ShapeProto."""
    message = lazy.value_proto().shape_to_proto(self.hlo)
    pending = [(self, message)]
    while pending:
      shape, part = pending.pop()
      pending += zip(shape._elements, part.tuple_shapes)
      if not shape._has_layout:
        part.ClearField("layout")
    return bytes(message.SerializeToString())

  def __eq__(self, other: object) -> bool:
    """As in XLA, a shape without a layout differs from one with the default layout."""
    if not isinstance(other, Shape):
      return NotImplemented
    same_layouts = self._has_layout == other._has_layout and self._elements == other._elements
    return same_layouts and self.hlo == other.hlo

  def __hash__(self) -> int:
    return hash(self.hlo)

  def __repr__(self) -> str:
    if self.hlo.is_tuple:
      return f"({', '.join(map(repr, self._elements))})"
    return self.hlo.to_text(layout=self._has_layout)


def unwrap(shape: Shape) -> hlo_shape.Shape:
  """The compiler's form of an argument that must be a Shape."""
  if not isinstance(shape, Shape):
    raise TypeError(f"expected a Shape, but got {type(shape).__name__}")
  return shape.hlo


def shape_from_pyval(pyval: Any) -> Shape:
  return Shape.from_pyval(pyval)


class ProgramShape:
  """The shapes that a computation takes and returns."""

  def __init__(
    self,
    parameter_shapes: Iterable[Shape],
    result_shape: Shape,
    parameter_names: Iterable[str] = (),
  ) -> None:
    self._parameters, self._result = tuple(parameter_shapes), result_shape
    for shape in (*self._parameters, result_shape):
      unwrap(shape)
    self._names = tuple(parameter_names) or ("(unknown)",) * len(self._parameters)

  def parameter_shapes(self) -> list[Shape]:
    return list(self._parameters)

  def result_shape(self) -> Shape:
    return self._result

  def __eq__(self, other: object) -> bool:
    if not isinstance(other, ProgramShape):
      return NotImplemented
    return (self._parameters, self._result) == (other._parameters, other._result)

  def __hash__(self) -> int:
    return hash((self._parameters, self._result))

  def __repr__(self) -> str:
    parameters = ", ".join(
      f"{name}: {shape.hlo.to_text(layout=False)}"
      for name, shape in zip(self._names, self._parameters)
    )
    return f"({parameters}) -> {self._result.hlo.to_text(layout=False)}"
