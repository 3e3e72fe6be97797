"""Evaluates the instructions whose values follow from constants and shapes.

A value that depends on symbolic sizes is an object array of ints and sizes, in which a truth is 0
or 1. Arithmetic on those is exact: it doesn't wrap around.
"""

from collections.abc import Callable, Sequence
import contextlib
import dataclasses
import functools
import itertools
import operator
from typing import Any

import numpy as np

from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.interpreter import evaluator

_MOST_ELEMENTS = 256  # A longer array is no shape.
# Both leave room within what HLO text can spell, for the sizes that a lowering derives.
_LONGEST_SIZE = 2000  # Characters.
_DEEPEST_SIZE = 12  # Parentheses.
_INDEX_TYPES = (et.S32, et.S64)


@dataclasses.dataclass(frozen=True)
class _Opaque:
  """A value that follows from these sizes, but in no way that a size can spell."""

  sources: frozenset[int]


def has_sizes(value: Any) -> bool:
  return isinstance(value, np.ndarray) and value.dtype == object


def is_unwieldy(size: int) -> bool:
  """Each maximum can double a size's spelling, so a chain of them must be cut short."""
  text = str(size)
  depths = itertools.accumulate((letter == "(") - (letter == ")") for letter in text)
  return len(text) > _LONGEST_SIZE or max(depths) > _DEEPEST_SIZE


def array_of(elements: Any, element_type: et.ElementType) -> Any:
  """An object array only if an element is symbolic."""
  array = np.asarray(elements, object)
  return array if sizes.any_symbolic(array.flat) else array.astype(element_type.dtype)


class KnownValues:
  """Those of one program, whose computations share them."""

  def __init__(self, *, is_symbolic: bool) -> None:
    self._evaluate = _evaluate if is_symbolic else evaluator.evaluate_instruction
    self._values: dict[Instruction, Any] = {}  # None for what isn't known until the run.
    self._equals: dict[Instruction, Instruction] = {}

  def declare(self, x: Instruction, value: Any) -> None:
    self._values[x] = value

  def equate(self, x: Instruction, source: Instruction) -> None:
    """Records that `x` always holds the value of `source`."""
    self._values.pop(x, None)
    self._equals[x] = source

  def of(self, x: Instruction, *, required: bool) -> Any:
    """The value, or None. If it is `required`, loops are run and sizes are made static for it."""
    known, pending = self._values, [x]
    while pending:
      top = pending[-1]
      sources = (self._equals[top],) if top in self._equals else top.operands
      missing = next((s for s in sources if known.get(s) is None), None)
      if missing is not None and missing not in known:
        pending.append(missing)
        continue
      pending.pop()
      if top in known:
        continue
      if missing is not None or top.opcode == "parameter" or op_table.has_side_effect(top):
        known[top] = None
      elif top.opcode == "while" and not required:
        return None
      elif top in self._equals:
        known[top] = known[sources[0]]
      else:
        known[top] = self._evaluate(top, [known[s] for s in sources])
    if not isinstance(known[x], _Opaque):
      return known[x]
    if required:
      raise MustBeKnownError(known[x].sources)
    return None


def _evaluate(x: Instruction, operands: Sequence[Any]) -> Any:
  if x.opcode == "size":
    return array_of(x.attrs["value"], x.shape.type)
  opaque = [size for y in operands if isinstance(y, _Opaque) for size in y.sources]
  opaque += _sizes_in(x)
  given = [size for y in operands if has_sizes(y) for size in y.flat if sizes.is_symbolic(size)]
  if not (opaque or given):
    return evaluator.evaluate_instruction(x, operands)
  if not opaque and x.shape.is_array and x.shape.size <= _MOST_ELEMENTS:
    with contextlib.suppress(HloError):
      value = array_of(_with_sizes(x, operands), x.shape.type)
      if not any(map(is_unwieldy, value.flat)):
        return value
  return _Opaque(frozenset(opaque + given))


def _sizes_in(x: Instruction) -> list[sizes.Size]:
  called = [each for callee in x.callees() for each in ir.Module("", callee).computations()]
  every = [x, *(y for each in called for y in each.instructions)]
  return symbolic.sizes_in(tuple((y.shape, *y.attrs.values()) for y in every))


def _is_positive(size: int) -> int:
  return sizes.minimum(sizes.maximum(size, 0), 1)


def _quotient(a: int, b: int) -> int:
  if not (sizes.at_most(0, a) and sizes.at_most(1, b)):
    raise sizes.UndecidedError(f"{a} or {b} may be negative")
  return a // b


_ARITHMETIC: dict[str, Callable[..., int]] = {
  "add": operator.add,
  "subtract": operator.sub,
  "multiply": operator.mul,
  "negate": operator.neg,
  "abs": abs,
  "maximum": sizes.maximum,
  "minimum": sizes.minimum,
  "divide": _quotient,
  "remainder": lambda a, b: a - _quotient(a, b) * b,
  "select": lambda truth, a, b: b + truth * (a - b),
}
_LOGIC: dict[str, Callable[..., int]] = {
  "and": sizes.minimum,
  "or": sizes.maximum,
  "not": lambda a: 1 - a,
}
_COMPARISONS: dict[str, Callable[..., int]] = {
  "LT": lambda a, b: _is_positive(b - a),
  "LE": lambda a, b: _is_positive(b - a + 1),
  "GT": lambda a, b: _is_positive(a - b),
  "GE": lambda a, b: _is_positive(a - b + 1),
  "EQ": lambda a, b: 1 - _is_positive(abs(a - b)),
  "NE": lambda a, b: _is_positive(abs(a - b)),
}
_MOVES = ("broadcast", "concatenate", "pad", "reshape", "reverse", "slice", "transpose")
_INDEXED_MOVES = ("dynamic-slice", "gather")


def _with_sizes(x: Instruction, operands: Sequence[Any]) -> Any:
  element_type, source_type = x.shape.type, x.operands[0].shape.type
  if x.opcode == "convert":
    return _converted(operands[0], source_type, element_type)
  if all(y.shape.type in (*_INDEX_TYPES, et.PRED) for y in (x, *x.operands)):
    rules = _LOGIC if element_type is et.PRED else _ARITHMETIC
    rule = _COMPARISONS[x.attrs["direction"]] if x.opcode == "compare" else rules.get(x.opcode)
    if rule:
      return np.frompyfunc(rule, len(operands), 1)(*operands)
    if x.opcode == "reduce":
      return _reduced(x, rules, *operands)
    if x.opcode in _MOVES:
      return _moved(x, operands, [])
    if x.opcode in _INDEXED_MOVES and not any(map(has_sizes, operands[1:])):
      return _moved(x, operands[:1], operands[1:])
  raise sizes.UndecidedError(f"no size is the result of {x.opcode}")


def _converted(value: Any, old: et.ElementType, new: et.ElementType) -> Any:
  if new in _INDEX_TYPES or new is old:
    return value
  if new in (et.F32, et.F64) and not value.ndim:  # A limit of Range, which such a float holds.
    exact = 1 << new.finfo.nmant + 1
    if sizes.may_ascend(-exact, value.item(), exact):
      return value
  raise sizes.UndecidedError(f"no size is of the type {new}")


def _reduced(x: Instruction, rules: dict[str, Callable[..., int]], value: Any, initial: Any) -> Any:
  reducer, axes = x.attrs["to_apply"], x.attrs["dimensions"]
  if reducer.root.opcode not in rules or list(reducer.root.operands) != list(reducer.parameters):
    raise sizes.UndecidedError(f"no size is the result of {reducer.name}")
  rows = np.moveaxis(value, axes, range(-len(axes), 0)).reshape(x.shape.size, -1).tolist()
  totals = [functools.reduce(rules[reducer.root.opcode], row, initial.item()) for row in rows]
  return np.array(totals, object).reshape(x.shape.dims)


def _moved(x: Instruction, moved: Sequence[Any], indices: Sequence[Any]) -> Any:
  """The interpreter moves the elements' numbers."""
  elements: list[Any] = []
  numbers = []
  for value in moved:
    numbers.append(np.arange(value.size, dtype=np.int32).reshape(value.shape) + len(elements))
    elements += value.ravel().tolist()
  numbering = x.clone(x.operands, x.shape.with_type(et.S32))
  return np.array(elements, object)[evaluator.evaluate_instruction(numbering, [*numbers, *indices])]
