"""Recognises regions of the one form that libraries have: softmax(edits(scale * q . k)) . v."""

import enum
import math
from typing import NamedTuple

from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.attention import softmax as softmaxes
from hlox.xla.passes.attention.region import Region
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.region import terms_under
from hlox.xla.passes.attention.softmax import Softmax
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import Space

# A mask hides a score by putting at most this in its place, so that it gets no weight.
_HIDING = -1e4


class Change(enum.Enum):
  MULTIPLY = enum.auto()  # By a number.
  TANH = enum.auto()
  ADD = enum.auto()  # A term, or if it is negated, subtract that.
  MASK = enum.auto()  # Put a number where a term is false, or if it is negated, true.


class Edit(NamedTuple):
  change: Change
  number: float = 0
  term: Term | None = None
  is_negated: bool = False


class Attention(NamedTuple):
  space: Space
  softmax: Softmax
  queries: Placed
  keys: Placed
  values: Placed
  scale: float
  edits: list[Edit]


def recognise(region: Region) -> Attention | None:
  softmax = softmaxes.find(region)
  if softmax is None or softmax.result is None or softmax.result.rows is None:
    return None
  values, edits = softmax.result.rows, list[Edit]()
  term = softmaxes.unrounded(softmax.maximum.term)
  while not term.is_product:
    inner = [n for n, x in enumerate(term.operands) if any(t.is_product for t in terms_under([x]))]
    if len(inner) != 1 or (edit := _edit(term, inner[0])) is None:
      return None
    edits.insert(0, edit)
    term = softmaxes.unrounded(term.operands[inner[0]])
  scale = 1.0
  while edits and edits[0].change is Change.MULTIPLY:
    scale *= edits.pop(0).number
  queries, keys = term.arrays
  if any(Axis.GROUP in region.space.axes(x.strides) for x in (keys, values)):
    return None
  return Attention(region.space, softmax, queries, keys, values, scale, edits)


def uniform_value(term: Term) -> float | None:
  if len(term.arrays) != 1:
    return None
  value: float | None = patterns.uniform_value(term.arrays[0].array)
  return value


def _edit(term: Term, place: int) -> Edit | None:
  """What a term does to its operand at `place`."""
  op: Instruction = term.op
  others = [x for n, x in enumerate(term.operands) if n != place]
  number = uniform_value(others[-1]) if others else None
  is_factor = number is not None and 0 < number < math.inf
  match op.opcode, place:
    case "tanh", _:
      return Edit(Change.TANH)
    case ("multiply", _) | ("divide", 0) if number and is_factor:
      return Edit(Change.MULTIPLY, number if op.opcode == "multiply" else 1 / number)
    case ("add", _) | ("subtract", 0):
      return Edit(Change.ADD, term=others[0], is_negated=op.opcode == "subtract")
    case "select", 1 | 2 if number is not None and number <= _HIDING:
      return Edit(Change.MASK, number, others[0], is_negated=place == 2)
  return None
