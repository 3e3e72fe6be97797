"""Recognises masks that keep a band of diagonals, such as causal ones and sliding windows."""

import math
from typing import Any, NamedTuple

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.interpreter import evaluator
from hlox.xla.passes.analysis import polynomials
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.analysis.polynomials import number
from hlox.xla.passes.analysis.polynomials import Polynomial
from hlox.xla.passes.analysis.polynomials import unknown
from hlox.xla.passes.attention import scaled
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import Space

_FOLDED = op_table.ELEMENTWISE | striding.VIEWS | {"constant", "iota"}
_DEEPEST_FORMULA = 10
_MOST_COMPUTED_ELEMENTS = 1 << 20
_GREATEST_POSITION = 1 << 20  # Sums of a few such numbers are exact in s32 and in f32.
_OPPOSITES = {"GE": "LT", "GT": "LE", "LE": "GT", "LT": "GE"}


class Band(NamedTuple):
  """It keeps the scores for which low <= key - query <= high."""

  low: float = -math.inf
  high: float = math.inf

  def meet(self, other: "Band") -> "Band":
    return Band(max(self.low, other.low), min(self.high, other.high))

  def transposed(self) -> "Band":
    return Band(-self.high, -self.low)


def find(space: Space, mask: Term, *, is_negated: bool) -> Band | None:
  if mask.arrays:
    return _of_matrix(space, mask.arrays[0], is_negated=is_negated)
  if mask.applies("not"):
    return find(space, mask.operands[0], is_negated=not is_negated)
  if mask.applies("or" if is_negated else "and"):
    first, second = (find(space, x, is_negated=is_negated) for x in mask.operands)
    return first and second and first.meet(second)
  direction = mask.op.attrs["direction"] if mask.applies("compare") else None
  if direction == "NE" and mask.operands[0].applies("convert"):  # A mask that was kept as numbers.
    (inner,) = mask.operands[0].operands
    is_same = inner.op.shape.type is et.PRED and scaled.uniform_value(mask.operands[1]) == 0
    return find(space, inner, is_negated=is_negated) if is_same else None
  if direction not in _OPPOSITES:
    return None
  lhs, rhs = (_position(space, x) for x in mask.operands)
  if lhs is None or rhs is None:
    return None
  direction = _OPPOSITES[direction] if is_negated else direction
  # It keeps those for which this is not negative.
  margin = (lhs - rhs if direction[0] == "G" else rhs - lhs) - number(direction[1] == "T")
  diagonal = unknown(Axis.KEY) - unknown(Axis.QUERY)
  if (shift := (margin - diagonal).constant()) is not None:
    return Band(low=-shift)
  return None if (shift := (margin + diagonal).constant()) is None else Band(high=shift)


def _position(space: Space, term: Term) -> Polynomial | None:
  """A sum of the query's number, the key's, and whole numbers."""
  if term.op.shape.type not in (et.S32, et.F32) or term.is_product:
    return None
  if not term.arrays:
    operands = [x for operand in term.operands if (x := _position(space, operand))]
    is_linear = term.op.opcode in ("add", "subtract", "negate", "convert")
    is_known = is_linear and len(operands) == len(term.operands)
    return polynomials.apply(term.op, operands) if is_known else None
  axes = sorted(space.axes(term.arrays[0].strides))
  if axes not in ([], [Axis.QUERY], [Axis.KEY]):
    return None
  if (values := _value(space.arrange(term.arrays[0], axes), _DEEPEST_FORMULA)) is None:
    return None
  values = np.atleast_1d(values).astype(np.float64)
  steps = set(np.diff(values).tolist())
  if not abs(values[0]) <= _GREATEST_POSITION or values[0] % 1 or steps not in (set(), {1}, {-1}):
    return None
  return number(int(values[0])) + (unknown(axes[0]) * number(steps.pop()) if steps else number(0))


def _of_matrix(space: Space, x: Placed, *, is_negated: bool) -> Band | None:
  axes = [Axis.QUERY, Axis.KEY]
  is_cheap = x.array.opcode == "constant" or x.array.shape.size <= _MOST_COMPUTED_ELEMENTS
  if not is_cheap or space.axes(x.strides) != set(axes):
    return None
  if (given := _value(space.arrange(x, axes), _DEEPEST_FORMULA)) is None:
    return None
  kept = given != is_negated
  diagonals = np.flatnonzero(np.concatenate([kept[:0:-1, 0], kept[0]])) - (space.queries - 1)
  if (
    not diagonals.size or np.any(np.diff(diagonals) != 1) or np.any(kept[1:, 1:] != kept[:-1, :-1])
  ):
    return None
  return Band(int(diagonals[0]), int(diagonals[-1]))


def _value(op: Instruction, depth: int) -> Any:
  """The elements of an array that is made of constants alone, or None."""
  if op.opcode not in _FOLDED or not depth:
    return None
  operands = [_value(operand, depth - 1) for operand in op.operands]
  if any(operand is None for operand in operands):
    return None
  return evaluator.evaluate_instruction(op, operands, evaluator.Environment())
