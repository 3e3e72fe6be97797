"""Proves that the other products of a region are the gradient of its attention.

Each is written as a polynomial in the few quantities that a gradient has, so it makes no difference
whether the softmax had a rule of its own for differentiation, or a gradient through its maximum.
"""

from collections.abc import Hashable
import enum
from typing import NamedTuple

from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import polynomials
from hlox.xla.passes.analysis.polynomials import Polynomial
from hlox.xla.passes.analysis.polynomials import unknown
from hlox.xla.passes.attention import scaled
from hlox.xla.passes.attention.region import Kind
from hlox.xla.passes.attention.region import Region
from hlox.xla.passes.attention.region import Sink
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.region import terms_under
from hlox.xla.passes.attention.scaled import Attention
from hlox.xla.passes.attention.scaled import Change
from hlox.xla.passes.attention.space import Placed

_DEEPEST_ROW_FORMULA = 8
_TOLERANCE = 1e-6


class _Quantity(enum.Enum):
  EXPONENTIAL = enum.auto()
  TOTAL = enum.auto()  # Of the exponentials of a query.
  BY_WEIGHT = enum.auto()  # The gradient of a weight: the result's gradient times a value.
  WEIGHTED = enum.auto()  # A query's sum of EXPONENTIAL * BY_WEIGHT.


class Gradient(NamedTuple):
  """The gradient of the result, and the sinks that give the others, if the program wants them."""

  given: Placed
  queries: Sink | None
  keys: Sink | None
  values: Sink | None


def recognise(region: Region, attention: Attention) -> Gradient | None:
  changes = [edit.change for edit in attention.edits]
  # A library passes the gradient through edits as it is. Where a sum and a mask both hide all of a
  # query's keys, what the mask stops could not be told apart.
  if set(changes) - {Change.ADD} and changes != [Change.MASK] * len(changes):
    return None
  formulas = _Formulas(region, attention)
  weights = unknown(_Quantity.EXPONENTIAL) * unknown(_Quantity.TOTAL, -1)
  mean = unknown(_Quantity.WEIGHTED) * unknown(_Quantity.TOTAL, -1)
  by_score = weights * (unknown(_Quantity.BY_WEIGHT) - mean) * polynomials.number(attention.scale)
  for edit in attention.edits:
    if edit.change is Change.MASK and edit.term:
      by_score *= _indicator(edit.term, is_negated=edit.is_negated)
  found: dict[str, Sink] = {}
  for sink in region.sinks:
    if sink.rows is None or sink is attention.softmax.result:
      continue
    formula, over_keys = formulas.of_term(sink.term), sink.kind is Kind.OVER_KEYS
    if formula.is_near(weights, _TOLERANCE) and not over_keys:
      name = "values"
      formulas.given.add(sink.rows)
    elif sink.rows == (attention.keys if over_keys else attention.queries):
      name = "queries" if over_keys else "keys"
      if not formula.is_near(by_score, _TOLERANCE):
        return None
    else:
      return None
    if found.setdefault(name, sink) is not sink:
      return None
  if len(formulas.given) != 1:
    return None
  return Gradient(
    formulas.given.pop(), found.get("queries"), found.get("keys"), found.get("values")
  )


def _indicator(mask: Term, *, is_negated: bool) -> Polynomial:
  return unknown((mask.arrays or mask, is_negated))


class _Formulas:
  """Whatever it can't see into is an unknown of its own.

  Attributes:
    given: What it has taken for the gradient of the result.
  """

  def __init__(self, region: Region, attention: Attention) -> None:
    self._attention = attention
    self._sums = {sink.result: sink for sink in region.sinks if sink.kind is Kind.SUM}
    self._known = {attention.softmax.exponential: unknown(_Quantity.EXPONENTIAL)}
    self.given: set[Placed] = set()

  def of_term(self, root: Term) -> Polynomial:
    if root not in self._known:
      for term in terms_under([root]):
        if term not in self._known:
          self._known[term] = self._derive(term) or unknown(term)
    return self._known[root]

  def _derive(self, term: Term) -> Polynomial | None:
    if term.is_product:
      if term.arrays[1] != self._attention.values or term.arrays[0] == self._attention.queries:
        return None
      self.given.add(term.arrays[0])
      return unknown(_Quantity.BY_WEIGHT)
    if term.arrays:
      return self._of_array(term.arrays[0], _DEEPEST_ROW_FORMULA)
    operands = [self._known[operand] for operand in term.operands]
    for place in (1, 2) if term.applies("select") else ():
      if scaled.uniform_value(term.operands[3 - place]) == 0:
        return operands[place] * _indicator(term.operands[0], is_negated=place == 2)
    return polynomials.apply(term.op, operands)

  def _of_array(self, x: Placed, depth: int) -> Polynomial:
    x = self._attention.space.beneath_views(x)
    op, formula = x.array, None
    if (value := patterns.uniform_value(op)) is not None:
      formula = polynomials.number(value)
    elif x in self._sums:
      formula = _summed(self.of_term(self._sums[x].term))
    elif depth and op.operands and all(o.shape.dims == op.shape.dims for o in op.operands):
      operands = [self._of_array(Placed(o, x.strides), depth - 1) for o in op.operands]
      formula = polynomials.apply(op, operands)
    return formula or unknown(x)


def _summed(formula: Polynomial) -> Polynomial | None:
  """Along the keys."""
  total = polynomials.number(0)
  for monomial, coefficient in formula.terms.items():
    powers: dict[Hashable, int] = dict(monomial)
    varying = powers.pop(_Quantity.EXPONENTIAL, 0), powers.pop(_Quantity.BY_WEIGHT, 0)
    if varying not in ((1, 0), (1, 1)) or not all(isinstance(x, _Quantity) for x in powers):
      return None
    rest = Polynomial([(frozenset(powers.items()), coefficient)])
    total += rest * unknown(_Quantity.WEIGHTED if varying[1] else _Quantity.TOTAL)
  return total
