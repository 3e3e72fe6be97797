"""Works out the small integer arrays from which a program computes its shapes, as symbolic sizes.

The arithmetic is exact, as that on shapes is meant to be: it never wraps around. A truth is a size
that is 0 or 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction

Values = np.ndarray[Any, Any]  # Of objects.

MAX_ELEMENTS = 2 * limits.MAX_RANK  # The padding of a window.
_MAX_DEPTH = 150


class _UnknownError(Exception):
  pass


def _at_least(a: int, b: int) -> int:
  return sizes.maximum(a - b + 1, 0) - sizes.maximum(a - b, 0)


def _equal(a: int, b: int) -> int:
  return _at_least(a, b) - _at_least(a, b + 1)


def _sign(a: int) -> int:
  return _at_least(a, 1) - _at_least(0, a + 1)


def _truncated(a: int, b: int) -> int:
  if sizes.at_most(b, -1):
    return -_truncated(a, -b)
  if not sizes.at_most(1, b):
    raise _UnknownError
  return sizes.maximum(a, 0) // b - sizes.maximum(-a, 0) // b


def _remainder(a: int, b: int) -> int:
  return a - _truncated(a, b) * b


_COMPARISONS: dict[str, Callable[[int, int], int]] = {
  "GE": _at_least,
  "GT": lambda a, b: _at_least(a, b + 1),
  "LE": lambda a, b: _at_least(b, a),
  "LT": lambda a, b: _at_least(b, a + 1),
  "EQ": _equal,
  "NE": lambda a, b: 1 - _equal(a, b),
}
_ON_INTEGERS: dict[str, Callable[..., int]] = {
  "add": lambda a, b: a + b,
  "subtract": lambda a, b: a - b,
  "multiply": lambda a, b: a * b,
  "divide": _truncated,
  "remainder": _remainder,
  "negate": lambda a: -a,
  "abs": abs,
  "sign": _sign,
  "maximum": sizes.maximum,
  "minimum": sizes.minimum,
  "clamp": lambda low, a, high: sizes.minimum(sizes.maximum(a, low), high),
}
_ON_TRUTHS: dict[str, Callable[..., int]] = {
  "and": lambda a, b: a * b,
  "or": lambda a, b: a + b - a * b,
  "not": lambda a: 1 - a,
}


def _selected(truth: int, chosen: int, otherwise: int, division: tuple[int, ...] = ()) -> int:
  """`otherwise` may come of a `division`, which the choice may correct to one that rounds down."""
  if division and sizes.is_symbolic(truth):
    a, b = division
    is_inexact = 1 - _equal(_remainder(a, b), 0)
    if (chosen, otherwise) == (_truncated(a, b) - 1, _truncated(a, b)):
      if truth == (1 - _equal(_sign(a), _sign(b))) * is_inexact:
        return a // b
    elif (chosen, otherwise) == (_remainder(a, b) + b, _remainder(a, b)):
      signs = (_COMPARISONS["LT"](x, 0) for x in (otherwise, b))
      if truth == (1 - _equal(*signs)) * is_inexact:
        return a % b
  return otherwise + truth * (chosen - otherwise)


def _fits(value: int, kind: et.ElementType) -> bool:
  if kind is et.PRED:
    return True
  if sizes.is_symbolic(value):
    return kind.bits >= 32 and (kind.is_signed or sizes.at_most(0, value))
  return kind.integer_range[0] <= value <= kind.integer_range[1]


def _each(function: Callable[..., int], *operands: Values) -> Values:
  return np.array(np.frompyfunc(function, len(operands), 1)(*operands), object)


class SizeValues:
  """Remembers what it has worked out."""

  def __init__(self, *, symbolic: bool = True) -> None:
    """Unless `symbolic`, it knows only what follows from constants."""
    self._symbolic = symbolic
    self._known: dict[Instruction, Values | None] = {}
    self._originals: dict[Instruction, Instruction] = {}

  def copy(self, original: Instruction, other: Instruction) -> None:
    """Notes that two values are always equal, such as one and its copy within a loop."""
    self._originals[other] = self._originals.get(original, original)

  def of(self, x: Instruction) -> Values | None:
    """None if it depends on data."""
    try:
      return self._of(x, 0)
    except _UnknownError:
      return None

  def list_of(self, x: Instruction, what: str) -> list[int]:
    if (values := self.of(x)) is None:
      raise HloError(f"{what} must follow from the sizes of arrays, and not from their contents")
    return list(values.flat)

  def requirements(self, truth: Instruction, what: str) -> list[int]:
    """The sizes that are not negative if a scalar is true."""
    if truth.opcode == "compare" and (direction := truth.attrs["direction"]) in ("GE", "LE", "EQ"):
      (a,), (b,) = (self.list_of(x, what) for x in truth.operands)
      return [a - b] * (direction != "LE") + [b - a] * (direction != "GE")
    return [value - 1 for value in self.list_of(truth, what)]

  def _of(self, x: Instruction, depth: int) -> Values:
    x = self._originals.get(x, x)
    if x not in self._known:
      shape, self._known[x] = x.shape, None
      is_whole = shape.type.is_integer or shape.type is et.PRED
      if is_whole and not shape.is_symbolic and shape.size <= MAX_ELEMENTS and depth < _MAX_DEPTH:
        values = self._evaluate(x, lambda operand: self._of(operand, depth + 1))
        if all(_fits(value, shape.type) for value in values.flat):
          self._known[x] = values
    if (known := self._known[x]) is None:
      raise _UnknownError
    return known

  def _evaluate(self, x: Instruction, of: Callable[[Instruction], Values]) -> Values:
    opcode, attrs, dims = x.opcode, x.attrs, x.shape.dims
    rules = _ON_TRUTHS if x.shape.type is et.PRED else _ON_INTEGERS
    match opcode, x.operands:
      case "constant", _:
        return _each(int, attrs["literal"].astype(object))
      case "size", _ if self._symbolic:
        return np.array(attrs["value"], object)
      case "convert", [a] if x.shape.type is not et.PRED:
        return of(a)
      case (("reshape" | "copy"), [a]):
        return of(a).reshape(dims)
      case "broadcast", [a] if not a.shape.dims or a.shape.rank == len(dims) == 1:
        return np.broadcast_to(of(a), dims)
      case "concatenate", parts:
        return np.concatenate(list(map(of, parts)), attrs["dimensions"][0])
      case "slice", [a] if not any(map(sizes.any_symbolic, attrs["slice"])):
        return of(a)[tuple(slice(*bounds) for bounds in attrs["slice"])]
      case "compare", [a, b]:
        return _each(_COMPARISONS[attrs["direction"]], of(a), of(b))
      case "select", [truth, a, b]:
        division = b.operands if b.opcode in ("divide", "remainder") else ()
        operands = map(of, (truth, a, b, *division))
        return _each(lambda p, y, n, *pair: _selected(p, y, n, pair), *operands)
      case _ if opcode in rules:
        return _each(rules[opcode], *map(of, x.operands))
    raise _UnknownError
