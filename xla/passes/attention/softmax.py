"""Recognises the sinks of a region that need no sweep of their own."""

from collections.abc import Mapping, Sequence
import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.attention.region import FLOATS
from hlox.xla.passes.attention.region import Kind
from hlox.xla.passes.attention.region import Region
from hlox.xla.passes.attention.region import Sink
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import QUERY_ROWS
from hlox.xla.passes.attention.space import Space


class Softmax(NamedTuple):
  """Sinks that a running maximum lets share one sweep.

  Attributes:
    maximum: Of some term x.
    total: The sum of `exponential`.
    exponential: exp(x - maximum).
    result: The product of `exponential` with the values, if the region has one.
    is_divided: Whether that product takes it divided by `total`.
  """

  maximum: Sink
  total: Sink
  exponential: Term
  result: Sink | None
  is_divided: bool

  @property
  def sinks(self) -> list[Sink]:
    return [self.maximum, self.total, *filter(None, [self.result])]


class ResultSum(NamedTuple):
  """A sum of `exponential * (rows . values)` along the keys, times what is the same for each key.

  The gradient of a softmax has one. In another order, it is a sum along the softmax's result.
  """

  rows: Placed
  is_negated: bool
  factors: list[Placed]
  divisors: list[Placed]
  times_total: bool  # Whether to undo the division of the result.

  @property
  def arrays(self) -> list[Placed]:
    return [self.rows, *self.factors, *self.divisors]


def find(region: Region) -> Softmax | None:
  for total in (sink for sink in region.sinks if sink.kind is Kind.SUM):
    exponential = unrounded(total.term)
    if not exponential.applies("exponential"):
      continue
    difference = unrounded(exponential.operands[0])
    if not difference.applies("subtract"):
      continue
    x, shift = difference.operands
    for maximum in (sink for sink in region.sinks if sink.kind is Kind.MAXIMUM):
      if maximum.term is x and _origin(region.space, shift, is_rounded=False) == maximum.result:
        return _with_result(region, Softmax(maximum, total, exponential, None, False))
  return None


def _with_result(region: Region, softmax: Softmax) -> Softmax:
  for sink in (sink for sink in region.sinks if sink.kind is Kind.OVER_KEYS):
    is_negated, factors, divisors = _factorise(sink.term)
    if is_negated or softmax.exponential not in factors:
      continue
    factors.remove(softmax.exponential)
    origins = [_origin(region.space, x) for x in divisors]
    origins += [_origin(region.space, x, is_inverted=True) for x in factors]
    if origins in ([], [softmax.total.result]):
      return softmax._replace(result=sink, is_divided=bool(origins))
  # A gradient may have no use for the result, but is still cheaper with it than with another sweep.
  for sink in (sink for sink in region.sinks if sink.kind is Kind.SUM):
    for values in (x.arrays[1] for x in _factorise(sink.term)[1] if x.is_product):
      shape = Shape(et.F32, (*region.space[: Axis.KEY], values.width))
      unused = region.space.arranged(Instruction("dot", shape), QUERY_ROWS)
      result = Sink(Kind.OVER_KEYS, softmax.exponential, values, unused)
      if as_result_sum(
        region.space, extended := softmax._replace(result=result, is_divided=True), sink
      ):
        return extended
  return softmax


def normalised_result(
  space: Space, softmax: Softmax, users: Mapping[Instruction, Sequence[Instruction]]
) -> Placed | None:
  """The product with the values once it has been divided by the total, before or after."""
  if softmax.result is None or softmax.is_divided:
    return softmax.result and softmax.result.result
  x = space.orders(softmax.result.result, users)[0]
  if len(users[x.array]) != 1 or (user := users[x.array][0]).opcode not in ("divide", "multiply"):
    return None
  is_first, is_product = user.operands[0] is x.array, user.opcode == "multiply"
  other = space.beneath_views(Placed(user.operands[is_first], x.strides))
  divisor = _origin(space, Term(other.array, arrays=(other,)), is_inverted=is_product)
  is_quotient = (is_first or is_product) and divisor == softmax.total.result
  return x.moved(user, x.strides) if is_quotient else None


def as_result_sum(space: Space, softmax: Softmax, sink: Sink) -> ResultSum | None:
  if sink.kind is not Kind.SUM or softmax.result is None:
    return None
  is_negated, factors, divisors = _factorise(sink.term)
  products = [x for x in factors if x.is_product and x.arrays[1] == softmax.result.rows]
  if softmax.exponential not in factors or not products:
    return None
  factors.remove(softmax.exponential)
  factors.remove(products[0])
  if any(
    len(x.arrays) != 1 or Axis.KEY in space.axes(x.arrays[0].strides) for x in factors + divisors
  ):
    return None
  totals = [x for x in divisors if _origin(space, x) == softmax.total.result]
  if cancels := softmax.is_divided and bool(totals):
    divisors.remove(totals[0])
  return ResultSum(
    rows=products[0].arrays[0],
    is_negated=is_negated,
    factors=[x.arrays[0] for x in factors],
    divisors=[x.arrays[0] for x in divisors],
    times_total=softmax.is_divided and not cancels,
  )


def _is_rounding(op: Instruction) -> bool:
  return op.opcode == "convert" and {op.shape.type, op.operands[0].shape.type} <= FLOATS


def unrounded(term: Term) -> Term:
  while term.operands and _is_rounding(term.op):
    (term,) = term.operands
  return term


def _factorise(term: Term) -> tuple[bool, list[Term], list[Term]]:
  """Whether a term is negated, its factors, and its divisors."""
  is_negated, factors, divisors = False, [], []
  pending, seen = [term], set()
  while pending:
    term = unrounded(pending.pop())
    if term in seen or not any(map(term.applies, ("negate", "multiply", "divide"))):
      factors.append(term)
    elif term.applies("divide"):
      pending.append(term.operands[0])
      divisors.append(unrounded(term.operands[1]))
    else:
      is_negated ^= term.applies("negate")
      pending += term.operands
    seen.add(term)
  return is_negated, factors, divisors


def _origin(
  space: Space, term: Term, *, is_rounded: bool = True, is_inverted: bool = False
) -> Placed | None:
  """The array that a term reads, before any roundings, or before its reciprocal is taken."""
  if len(term.arrays) != 1:
    return None
  (x,) = term.arrays
  while True:
    op = x.array
    numbers = list(map(patterns.uniform_value, op.operands))
    if is_rounded and _is_rounding(op):
      source = op.operands[0]
    elif op.opcode == "maximum" and -math.inf in numbers:
      source = op.operands[1 - numbers.index(-math.inf)]
    elif is_inverted and op.opcode == "divide" and numbers[0] == 1:
      source, is_inverted = op.operands[1], False
    else:
      return None if is_inverted else x
    x = space.beneath_views(Placed(source, x.strides))
