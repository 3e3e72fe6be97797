"""Arithmetic as polynomials, to recognise a formula however it was written."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
import math

from hlox.xla.hlo.ir import Instruction

# Unknowns with their powers, which may be negative.
Monomial = frozenset[tuple[Hashable, int]]

_MOST_TERMS = 64
_GREATEST_POWER = 4


class Polynomial:
  """`terms` has the coefficient of each monomial, and none is zero."""

  def __init__(self, terms: Iterable[tuple[Monomial, float]]) -> None:
    sums: dict[Monomial, float] = {}
    for monomial, coefficient in terms:
      sums[monomial] = sums.get(monomial, 0) + coefficient
    self.terms: Mapping[Monomial, float] = {m: c for m, c in sums.items() if c}

  def __add__(self, other: "Polynomial") -> "Polynomial":
    return Polynomial([*self.terms.items(), *other.terms.items()])

  def __sub__(self, other: "Polynomial") -> "Polynomial":
    return self + other * number(-1)

  def __mul__(self, other: "Polynomial") -> "Polynomial":
    pairs = ((a, b) for a in self.terms.items() for b in other.terms.items())
    return Polynomial((_times(m, n), c * d) for (m, c), (n, d) in pairs)

  def power(self, exponent: int) -> "Polynomial | None":
    """Only a single term has a negative one."""
    if exponent >= 0:
      return math.prod([self] * exponent, start=number(1))
    if len(self.terms) != 1:
      return None
    ((monomial, coefficient),) = self.terms.items()
    inverse = Polynomial([(frozenset((x, -n) for x, n in monomial), 1 / coefficient)])
    return inverse.power(-exponent)

  def constant(self) -> float | None:
    return None if any(self.terms) else self.terms.get(frozenset(), 0)

  def is_near(self, other: "Polynomial", tolerance: float) -> bool:
    """Whether it has the same monomials, with coefficients within a relative tolerance."""
    return self.terms.keys() == other.terms.keys() and all(
      math.isclose(c, other.terms[m], rel_tol=tolerance) for m, c in self.terms.items()
    )


def number(value: float) -> Polynomial:
  return Polynomial([(frozenset(), value)])


def unknown(name: Hashable, power: int = 1) -> Polynomial:
  return Polynomial([(frozenset([(name, power)]), 1)])


def apply(op: Instruction, operands: Sequence[Polynomial]) -> Polynomial | None:
  """What an elementwise op gives, but for rounding. None if that is no small polynomial."""
  result: Polynomial | None = None
  x, y = operands[0], operands[-1]
  match op.opcode:
    case "convert" if op.shape.type.is_float and op.shape.type.bits >= 16:
      result = x
    case "negate":
      result = x * number(-1)
    case "add":
      result = x + y
    case "subtract":
      result = x - y
    case "multiply":
      result = x * y
    case "divide" if op.shape.type.is_float and (inverse := y.power(-1)):
      result = x * inverse
    case "power" if (n := y.constant()) in range(-_GREATEST_POWER, _GREATEST_POWER + 1):
      result = x.power(int(n or 0))
  return result if result and len(result.terms) <= _MOST_TERMS else None


def _times(first: Monomial, second: Monomial) -> Monomial:
  powers = dict(first)
  for name, power in second:
    powers[name] = powers.get(name, 0) + power
  return frozenset(pair for pair in powers.items() if pair[1])
