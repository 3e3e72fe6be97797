"""The values that shape rules compute with, in which what isn't known can't pass for known.

Arithmetic on an unknown size gives an unknown size. Any question about one raises `UnprovedError`,
and the rule then states nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from hlox.framework.core.defs import StaticShape

Size = Any  # An int, or UNKNOWN.
Dims = list[Size]
# Takes the node and an Operand for each input. Gives Dims, or a tuple with those of each output.
Rule = Callable[..., Dims | tuple[Dims, ...]]

RULES: dict[str, Rule] = {}

_Rule = TypeVar("_Rule", bound=Rule)


class UnprovedError(Exception):
  """A rule needs something that only a run can tell."""


class _Unknown:
  def _absorb(self, *_: Any) -> "_Unknown":
    return self

  def _refuse(self, *_: Any) -> NoReturn:
    raise UnprovedError

  __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _absorb
  __floordiv__ = __rfloordiv__ = __neg__ = _absorb
  __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __index__ = _refuse


UNKNOWN: Size = _Unknown()


class Operand:
  """What is known of an input. Each property raises UnprovedError if that isn't enough."""

  def __init__(self, shape: StaticShape, value: Any) -> None:
    self._dims = shape.dims if value is None else value.shape
    self._value = value

  @property
  def dims(self) -> Dims:
    if self._dims is None:
      raise UnprovedError
    return [UNKNOWN if size < 0 else size for size in self._dims]

  @property
  def rank(self) -> int:
    return len(self.dims)

  @property
  def sizes(self) -> Dims:
    """Its elements in order, which are UNKNOWN if only their number is known."""
    if self._value is None:
      return [UNKNOWN] * int(np.prod([int(size) for size in self.dims]))
    return [int(x) for x in self._value.flat]

  @property
  def size(self) -> Size:
    """Its one element."""
    return UNKNOWN if self._value is None else int(self._value.item())


def rule(ops: str) -> Callable[[_Rule], _Rule]:
  """Registers how the named ops' shapes follow from partly known inputs, in any run that works."""

  def register(function: _Rule) -> _Rule:
    RULES.update(dict.fromkeys(ops.split(), function))
    return function

  return register


def as_static_shape(dims: Dims) -> StaticShape:
  if any(size is not UNKNOWN and size < 0 for size in dims):
    raise UnprovedError
  return StaticShape(tuple(-1 if size is UNKNOWN else int(size) for size in dims))


def axis_of(axis: Size, rank: int) -> int:
  return range(rank)[axis]


def replaced(dims: Dims, axis: int, *sizes: Size) -> Dims:
  return [*dims[:axis], *sizes, *dims[axis + 1 :]]


def either(*sizes: Size) -> Size:
  """One of several sizes that the op needs to be equal."""
  return next((size for size in sizes if size is not UNKNOWN), UNKNOWN)


def merged(*shapes: Dims) -> Dims:
  return [either(*sizes) for sizes in zip(*shapes, strict=True)]


def lesser(a: Size, b: Size) -> Size:
  return UNKNOWN if a is UNKNOWN or b is UNKNOWN else min(a, b)


def broadcast(*shapes: Sequence[Size]) -> Dims:
  rank = max(map(len, shapes))
  columns = zip(*([1] * (rank - len(dims)) + list(dims) for dims in shapes), strict=True)
  stretched = ([size for size in column if size is UNKNOWN or size != 1] for column in columns)
  return [either(*sizes) if sizes else 1 for sizes in stretched]
