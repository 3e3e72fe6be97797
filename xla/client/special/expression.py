"""Series and iterations over f64 arrays of one shape."""

from collections.abc import Callable, Sequence
import math
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

EPSILON = 2.0**-53
MAX_ITERATIONS = 100_000


def polynomial(x: Term, coefficients: Sequence[float]) -> Term:
  """The coefficients start with the constant term."""
  result = x.like(coefficients[-1])
  for coefficient in reversed(coefficients[:-1]):
    result = result * x + coefficient
  return result


def chebyshev(x: Term, coefficients: Sequence[float]) -> Term:
  """The sum of c[k] T_k(x) for x in [-1, 1], by Clenshaw's recurrence."""
  twice, later, current = x + x, x.like(0), x.like(coefficients[-1])
  for coefficient in reversed(coefficients[1:-1]):
    later, current = current, twice * current + (coefficient - later)
  return x * current - later + coefficients[0]


def iterate(step: Callable[..., tuple[Term, Sequence[Term]]], *state: Term) -> list[Term]:
  """Repeats `step(n, *state) -> (goes_on, state)` for n = 1, 2, ..., until no element goes on.

  Each element keeps the state with which it stopped, so it doesn't depend on the others. One that
  hasn't stopped after MAX_ITERATIONS becomes NaN rather than a wrong number.
  """

  def condition(e: Emitter, n: Instruction, active: Instruction, *_: Instruction) -> Instruction:
    return e.and_(e.le(n, MAX_ITERATIONS), e.reduce(active, False, "or", range(active.shape.rank)))

  def body(e: Emitter, n: Instruction, active: Instruction, *values: Instruction) -> list[Any]:
    was_active, old = Term(e, active), [Term(e, value) for value in values]
    goes_on, new = step(Term(e, e.broadcast(n, active.shape.dims)), *old)
    kept = [where(was_active, a, b).instruction for a, b in zip(new, old, strict=True)]
    return [e.add(n, 1), (was_active & goes_on).instruction, *kept]

  e, shape = state[0].emitter, state[0].instruction.shape
  start = [e.constant(1, et.F64), e.full(shape.with_type(et.PRED), True)]
  _, active, *results = e.while_loop(condition, body, start + [x.instruction for x in state])
  return [where(Term(e, active), math.nan, Term(e, result)) for result in results]
