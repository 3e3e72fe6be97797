"""What is known of a tensor's shape while its graph is being built."""

from collections.abc import Iterable, Iterator
import math
import operator
from typing import Any

from hlox.framework.core import defs


class TensorShape:
  """A shape whose rank or dimensions may be unknown. None and -1 both stand for unknown.

  Attributes:
    dims: A tuple with None for each unknown dimension, or None if the rank is unknown.
  """

  __slots__ = ("dims",)

  def __init__(self, dims: "Iterable[int | None] | TensorShape | None") -> None:
    if isinstance(dims, TensorShape | defs.StaticShape):
      dims = dims.dims
    self.dims: tuple[int | None, ...] | None = None
    if dims is not None:
      self.dims = tuple(None if d is None or d == -1 else operator.index(d) for d in dims)
      if any(d is not None and d < 0 for d in self.dims):
        raise ValueError(f"the shape {self} has a negative dimension")

  @property
  def rank(self) -> int | None:
    return None if self.dims is None else len(self.dims)

  ndims = rank

  def as_list(self) -> list[int | None]:
    if self.dims is None:
      raise ValueError("the shape's rank is unknown")
    return list(self.dims)

  def as_static_shape(self) -> defs.StaticShape:
    if self.dims is None:
      return defs.StaticShape(None)
    return defs.StaticShape(tuple(-1 if d is None else d for d in self.dims))

  def is_fully_defined(self) -> bool:
    return self.dims is not None and None not in self.dims

  def num_elements(self) -> int | None:
    return math.prod(d or 0 for d in self.as_list()) if self.is_fully_defined() else None

  def is_compatible_with(self, other: Any) -> bool:
    """Whether some array has both shapes."""
    ours, theirs = self.dims, TensorShape(other).dims
    if ours is None or theirs is None:
      return True
    return len(ours) == len(theirs) and all(
      a is None or b is None or a == b for a, b in zip(ours, theirs)
    )

  def merge_with(self, other: Any) -> "TensorShape":
    """Returns what is known of an array that has both shapes."""
    other = TensorShape(other)
    if not self.is_compatible_with(other):
      raise ValueError(f"the shapes {self} and {other} are incompatible")
    if self.dims is None or other.dims is None:
      return TensorShape(other if self.dims is None else self)
    return TensorShape(b if a is None else a for a, b in zip(self.dims, other.dims))

  def most_specific_compatible_shape(self, other: Any) -> "TensorShape":
    """Returns what is known of an array that has either shape."""
    ours, theirs = self.dims, TensorShape(other).dims
    if ours is None or theirs is None or len(ours) != len(theirs):
      return TensorShape(None)
    return TensorShape(a if a == b else None for a, b in zip(ours, theirs))

  def __len__(self) -> int:
    return len(self.as_list())

  def __bool__(self) -> bool:
    return self.dims is not None

  def __iter__(self) -> Iterator[int | None]:
    return iter(self.as_list())

  def __getitem__(self, index: int | slice) -> Any:
    if isinstance(index, slice):
      return TensorShape(None if self.dims is None else self.dims[index])
    return None if self.dims is None else self.dims[index]

  def __eq__(self, other: object) -> bool:
    if not isinstance(other, TensorShape | list | tuple):
      return NotImplemented
    return self.dims == TensorShape(other).dims

  def __hash__(self) -> int:
    return hash(self.dims)

  def __str__(self) -> str:
    return "<unknown>" if self.dims is None else str(list(self.dims))

  def __repr__(self) -> str:
    return f"TensorShape({None if self.dims is None else list(self.dims)})"
