"""Formulas over f64 arrays, written with Python's operators, that emit HLO as they run."""

from collections.abc import Callable, Sequence
import math
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction

EPSILON = 2.0**-53
MAX_ITERATIONS = 100_000


def _operator(
  opcode: str, *, swap: bool = False, **attrs: Any
) -> Callable[["X", "X | float"], "X"]:
  def method(self: "X", other: "X | float") -> "X":
    return self.apply(opcode, *((other, self) if swap else (self, other)), **attrs)

  return method


def _function(opcode: str) -> Callable[["X"], "X"]:
  return lambda x: x.apply(opcode, x)


class X:
  """An array in a formula. All those in one formula have the same dimensions."""

  def __init__(self, emitter: Emitter, instruction: Instruction) -> None:
    self.emitter = emitter
    self.instruction = instruction

  def apply(self, opcode: str, *operands: "X | float", **attrs: Any) -> "X":
    values = (x.instruction if isinstance(x, X) else x for x in operands)
    return X(self.emitter, self.emitter.elementwise(opcode, *values, **attrs))

  def filled(self, value: "X | float") -> "X":
    """`value` as an array: this one only gives the dimensions."""
    if isinstance(value, X):
      return value
    return X(self.emitter, self.emitter.full(self.instruction.shape.with_type(et.F64), value))

  __add__, __radd__ = _operator("add"), _operator("add", swap=True)
  __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swap=True)
  __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swap=True)
  __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swap=True)
  __pow__, __and__, __or__ = _operator("power"), _operator("and"), _operator("or")
  __lt__, __le__ = _operator("compare", direction="LT"), _operator("compare", direction="LE")
  __gt__, __ge__ = _operator("compare", direction="GT"), _operator("compare", direction="GE")
  __neg__, __abs__, __invert__ = _function("negate"), _function("abs"), _function("not")
  equals, at_most = _operator("compare", direction="EQ"), _operator("minimum")


exp, expm1 = _function("exponential"), _function("exponential-minus-one")
log, log1p, sqrt = _function("log"), _function("log-plus-one"), _function("sqrt")
exp2, log2 = _function("exp2"), _function("log2")
sin, tan, erf = _function("sine"), _function("tan"), _function("erf")
floor, nearest, sign = _function("floor"), _function("round-nearest-even"), _function("sign")


def is_nan(x: X) -> X:
  return ~x.equals(x)


def where(condition: X, on_true: X | float, on_false: X | float) -> X:
  return condition.apply("select", condition, condition.filled(on_true), condition.filled(on_false))


def polynomial(x: X, coefficients: Sequence[float]) -> X:
  """The coefficients start with the constant term."""
  result = x.filled(coefficients[-1])
  for coefficient in reversed(coefficients[:-1]):
    result = result * x + coefficient
  return result


def chebyshev(x: X, coefficients: Sequence[float]) -> X:
  """The sum of c[k] T_k(x) for x in [-1, 1], by Clenshaw's recurrence."""
  twice, later, current = x + x, x.filled(0), x.filled(coefficients[-1])
  for coefficient in reversed(coefficients[1:-1]):
    later, current = current, twice * current + (coefficient - later)
  return x * current - later + coefficients[0]


def iterate(step: Callable[..., tuple[X, Sequence[X]]], *state: X) -> list[X]:
  """Repeats `step(n, *state) -> (goes_on, state)` for n = 1, 2, ..., until no element goes on.

  Each element keeps the state with which it stopped, so it doesn't depend on the others. One that
  hasn't stopped after MAX_ITERATIONS becomes NaN rather than a wrong number.
  """

  def condition(e: Emitter, n: Instruction, active: Instruction, *_: Instruction) -> Instruction:
    return e.and_(e.le(n, MAX_ITERATIONS), e.reduce(active, False, "or", range(active.shape.rank)))

  def body(e: Emitter, n: Instruction, active: Instruction, *values: Instruction) -> list[Any]:
    was_active, old = X(e, active), [X(e, value) for value in values]
    goes_on, new = step(X(e, e.broadcast(n, active.shape.dims)), *old)
    kept = [where(was_active, a, b).instruction for a, b in zip(new, old, strict=True)]
    return [e.add(n, 1), (was_active & goes_on).instruction, *kept]

  e, shape = state[0].emitter, state[0].instruction.shape
  start = [e.constant(1, et.F64), e.full(shape.with_type(et.PRED), True)]
  _, active, *results = e.while_loop(condition, body, start + [x.instruction for x in state])
  return [where(X(e, active), math.nan, X(e, result)) for result in results]
