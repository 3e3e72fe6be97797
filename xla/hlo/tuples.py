"""Takes nested tuples apart into their leaves, depth first, and puts them together again."""

from collections.abc import Callable, Iterator
from typing import Any, overload, TypeVar

from hlox.xla.hlo.shape import Shape

_T = TypeVar("_T")


def leaves(value: Any) -> list[Any]:
  """The values in nested Python tuples. Anything else is its own only leaf."""
  if isinstance(value, tuple):
    return [leaf for element in value for leaf in leaves(element)]
  return [value]


@overload
def nest(shape: Shape, values: Iterator[_T]) -> _T | tuple[Any, ...]: ...
@overload
def nest(shape: Shape, values: Iterator[_T], join: Callable[[list[_T]], _T]) -> _T: ...
def nest(shape: Shape, values: Iterator[Any], join: Callable[[list[Any]], Any] = tuple) -> Any:
  """Takes a value for each leaf of `shape`. `join` makes each tuple from its elements."""
  if shape.is_tuple:
    return join([nest(element, values, join) for element in shape.elements])
  return next(values)
