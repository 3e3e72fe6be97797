"""Shapes: an array's type, dimensions and layout, or a tuple of shapes, or a token."""

from collections.abc import Iterable, Sequence
import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes


class Shape(NamedTuple):
  """An immutable shape. Make one with `array` or `tuple_of`.

  Attributes:
    type: The element type, or `TUPLE` or `TOKEN`.
    dims: An array's dimensions, any of which may be a `sizes.Size`.
    layout: The dimensions from minor to major, or None for row-major. Row-major is never spelt
      out, so equal shapes compare equal.
    elements: A tuple's shapes.
  """

  type: et.ElementType
  dims: tuple[int, ...] = ()
  layout: tuple[int, ...] | None = None
  elements: tuple["Shape", ...] = ()

  @property
  def is_tuple(self) -> bool:
    return self.type is et.TUPLE

  @property
  def is_array(self) -> bool:
    return self.type.kind is not et.Kind.OTHER

  @property
  def is_symbolic(self) -> bool:
    if self.elements:
      return any(element.is_symbolic for element in self.elements)
    return sizes.any_symbolic(self.dims)

  @property
  def rank(self) -> int:
    return len(self.dims)

  @property
  def size(self) -> int:
    """An array's number of elements."""
    return math.prod(self.dims)

  @property
  def bytes(self) -> int:
    if self.is_tuple:
      return sum(element.bytes for element in self.elements)
    return self.size * self.type.bytes

  @property
  def minor_to_major(self) -> tuple[int, ...]:
    return row_major(self.rank) if self.layout is None else self.layout

  def leaves(self) -> list["Shape"]:
    """The shapes that are not tuples, depth first."""
    if not self.is_tuple:
      return [self]
    return [leaf for element in self.elements for leaf in element.leaves()]

  def with_type(self, element_type: et.ElementType) -> "Shape":
    return Shape(element_type, self.dims, self.layout)

  def with_dims(self, dims: Iterable[int]) -> "Shape":
    return Shape(self.type, tuple(dims))

  def without_layout(self) -> "Shape":
    if self.is_tuple:
      return tuple_of(element.without_layout() for element in self.elements)
    return self if self.layout is None else Shape(self.type, self.dims)

  def to_text(self, *, layout: bool = True) -> str:
    if self.is_tuple:
      return f"({', '.join(element.to_text(layout=layout) for element in self.elements)})"
    text = f"{self.type.name}[{','.join(map(str, self.dims))}]"
    if layout and self.dims:
      text += f"{{{','.join(map(str, self.minor_to_major))}}}"
    return text

  def __repr__(self) -> str:
    """The short form for messages: a layout shows only where it isn't row-major."""
    if self.is_tuple:
      return f"({', '.join(map(repr, self.elements))})"
    return self.to_text(layout=self.layout is not None)


TOKEN = Shape(et.TOKEN)


def row_major(rank: int) -> tuple[int, ...]:
  return tuple(range(rank - 1, -1, -1))


def array(
  element_type: et.ElementType, dims: Iterable[int] = (), layout: Sequence[int] | None = None
) -> Shape:
  dims = tuple(dims)
  if layout is None or tuple(layout) == row_major(len(dims)):
    return Shape(element_type, dims)
  return Shape(element_type, dims, tuple(layout))


def tuple_of(elements: Iterable[Shape]) -> Shape:
  return Shape(et.TUPLE, elements=tuple(elements))


def strides(dims: Sequence[int]) -> tuple[int, ...]:
  """Row-major strides, in elements."""
  result = [1] * len(dims)
  for axis in range(len(dims) - 1, 0, -1):
    result[axis - 1] = result[axis] * dims[axis]
  return tuple(result)
