"""Sizes that are known only when a program runs, such as `2*batch + 1`.

A `Size` stands wherever an int does: in a shape's dimensions, and in attributes such as a slice's
limits. Arithmetic on it is exact, and gives a plain int when the symbols cancel. So annotations say
`int` for both.

`==` and truth ask about the expression, never about its value: `n == 1` is false and `bool(n)` is
true, though a run may have an `n` of 1 or 0. Any other question, such as `n < 5` or `range(n)`, is
answered if the symbols' bounds prove the answer. Otherwise it raises `UndecidedError`, but for code
that runs under `guessing` or `assuming`.
"""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping
import contextlib
import contextvars
import dataclasses
import fractions
import functools
import itertools
import math
import numbers
import operator
from typing import Any, NamedTuple, TYPE_CHECKING, TypeGuard

from hlox.xla.hlo.errors import HloError

MAX_SYMBOL = (1 << 31) - 1  # A size is read as an s32.
_TYPICAL = 64
_MAX_TERMS, _MAX_FACTORS = 512, 64  # A short text can stand for a vast polynomial.
_MAX_CASES = 5  # How many maxima and quotients a proof looks into. Each doubles its work.


class UndecidedError(HloError):
  """The answer to a question about a size differs from run to run."""


class Symbol(NamedTuple):
  """A size that each run chooses, from `least` to `most`."""

  text: str
  least: int = 0
  most: int = MAX_SYMBOL


class Quotient(NamedTuple):
  """A division that rounds down. It is 0 if the divisor is."""

  text: str
  dividend: int
  divisor: int


class Positive(NamedTuple):
  """The greater of `value` and 0."""

  text: str
  value: "Size"


Atom = Symbol | Quotient | Positive
Product = tuple[Atom, ...]  # In the order of their texts. The empty one is 1.

if TYPE_CHECKING:
  _Integer = int
else:
  _Integer = object


def _arithmetic(function: Callable[[int, int], int], inexact: str) -> tuple[Any, Any]:
  """An operator's two methods. With a float, which only a cost can be, a size is a number."""

  def forward(self: "Size", other: Any) -> Any:
    if type(other) in (int, Size):
      return function(self, other)
    if isinstance(other, numbers.Integral):
      return function(self, int(other))
    return getattr(float(self), f"__{inexact}__")(other) if _is_real(other) else NotImplemented

  def backward(self: "Size", other: Any) -> Any:
    if type(other) is int or isinstance(other, numbers.Integral):
      return function(int(other), self)
    return getattr(float(self), f"__r{inexact}__")(other) if _is_real(other) else NotImplemented

  return forward, backward


def _is_real(value: object) -> bool:
  return isinstance(value, numbers.Real)


def _terms(size: int) -> tuple[tuple[Product, int], ...]:
  return size.terms if isinstance(size, Size) else (((), size),)


def _sum(terms: Iterable[tuple[Product, int]]) -> int:
  weights: dict[Product, int] = {}
  for product, weight in terms:
    weights[product] = weights.get(product, 0) + weight
    if len(weights) > _MAX_TERMS or len(product) > _MAX_FACTORS:
      raise HloError(f"a size has over {_MAX_TERMS} terms, or a term over {_MAX_FACTORS} factors")
  kept = [term for term in weights.items() if term[1]]
  if not any(product for product, _ in kept):
    return weights.get((), 0)
  return Size(tuple(sorted(kept, key=lambda term: (-len(term[0]), [a.text for a in term[0]]))))


def _of(atom: Atom) -> "Size":
  return Size((((atom,), 1),))


@functools.lru_cache(maxsize=16384)
def _add(a: int, b: int) -> int:
  return _sum(_terms(a) + _terms(b))


@functools.lru_cache(maxsize=16384)
def _multiply(a: int, b: int) -> int:
  return _sum(
    (tuple(sorted(p + q, key=lambda atom: atom.text)), v * w)
    for (p, v), (q, w) in itertools.product(_terms(a), _terms(b))
  )


@functools.lru_cache(maxsize=4096)
def _divide(a: int, b: int) -> int:
  if isinstance(b, Size):
    exact = _exact_quotient(a, b)
    if exact is not None:
      return exact
    return 0 if at_most(0, a) and at_most(a + 1, b) else _of(Quotient(f"floordiv({a}, {b})", a, b))
  if b < 0:
    return -a // -b
  whole = _sum((p, w // b) for p, w in _terms(a) if not p or w % b == 0)
  rest = a - whole * b
  if isinstance(rest, Size) and rest.terms[0][1] < 0:  # So that rounding up has one form.
    return _add(whole, -_divide(b - 1 - rest, b))
  if lowest(rest) // b == highest(rest) // b:
    return whole + lowest(rest) // b
  common = math.gcd(b, *(w for p, w in _terms(rest) if p))
  rest, b = _sum((p, w // common) for p, w in _terms(rest)), b // common
  match _terms(rest):
    case [((Quotient(_, inner, int(first)),), 1), *offset] if not any(p for p, _ in offset):
      return _add(whole, _divide(inner + _sum(offset) * first, first * b))
  return _add(whole, _of(Quotient(f"floordiv({rest}, {b})", rest, b)))


def _exact_quotient(a: int, b: "Size") -> int | None:
  """The `q` for which `q * b` is `a`, if there is one."""
  (leading, scale), quotient = b.terms[0], 0
  while a:
    product, weight = _terms(a)[0]
    left = list(product)
    for atom in leading:
      if atom not in left:
        return None
      left.remove(atom)
    if weight % scale:
      return None
    part = _sum([(tuple(left), weight // scale)])
    quotient, a = quotient + part, a - part * b
  return quotient


class Size(_Integer):
  """A sum of products of atoms, each times an integer. It is never a constant."""

  terms: tuple[tuple[Product, int], ...]

  def __init__(self, terms: tuple[tuple[Product, int], ...]) -> None:
    self.terms, self._hash = terms, hash(terms)

  if TYPE_CHECKING:

    def __new__(cls, terms: tuple[tuple[Product, int], ...]) -> "Size": ...

  __add__, __radd__ = _arithmetic(_add, "add")
  __sub__, __rsub__ = _arithmetic(lambda a, b: a + -b, "sub")
  __mul__, __rmul__ = _arithmetic(_multiply, "mul")
  __floordiv__, __rfloordiv__ = _arithmetic(_divide, "floordiv")
  __mod__, __rmod__ = _arithmetic(lambda a, b: a - a // b * b, "mod")

  def __neg__(self) -> int:
    return Size(tuple([(product, -weight) for product, weight in self.terms]))

  def __abs__(self) -> int:
    return maximum(self, -self)

  def __pow__(self, exponent: int) -> int:  # type: ignore[override]
    return math.prod([self] * exponent)

  def __truediv__(self, other: float) -> float:
    return float(self) / float(other)

  def __rtruediv__(self, other: float) -> float:
    return other / float(self)

  def __eq__(self, other: object) -> bool:
    return isinstance(other, Size) and self.terms == other.terms

  def __hash__(self) -> int:
    return self._hash

  def __le__(self, other: float) -> bool:
    return _decide(self, other, strictly=False)

  def __lt__(self, other: float) -> bool:
    return _decide(self, other, strictly=True)

  def __ge__(self, other: float) -> bool:
    return _decide(other, self, strictly=False)

  def __gt__(self, other: float) -> bool:
    return _decide(other, self, strictly=True)

  def __index__(self) -> int:
    if isinstance(mode := _mode.get(), Assumptions):
      return mode.fix(self)
    raise UndecidedError(f"the size {self} must be known to compile this")

  def __float__(self) -> float:
    return float(typical(self) if _mode.get() is _GUESSING else self.__index__())

  def __repr__(self) -> str:
    text = ""
    for product, weight in self.terms:
      factors = [str(abs(weight))] * (abs(weight) != 1 or not product)
      text += (" - " if weight < 0 else " + ") + "*".join(factors + [a.text for a in product])
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


def symbol(name: str, least: int = 0, most: int = MAX_SYMBOL) -> int:
  return least if least == most else _of(Symbol(name, least, most))


def is_symbolic(size: object) -> TypeGuard[Size]:
  return type(size) is Size


def any_symbolic(sizes: Iterable[object]) -> bool:
  return Size in map(type, sizes)


def is_plain_product(size: int) -> bool:
  """Whether it is at least 1, and an integer times some symbols."""
  (product, _), *others = _terms(size)
  return not others and lowest(size) >= 1 and all(isinstance(atom, Symbol) for atom in product)


def maximum(a: int, b: int) -> int:
  excess = a - b
  if not isinstance(excess, Size):
    return a if excess >= 0 else b
  if lowest(excess) >= 0 or highest(excess) <= 0:
    return a if lowest(excess) >= 0 else b
  if excess.terms[0][1] < 0:
    return maximum(b, a)
  common = math.gcd(*(weight for _, weight in excess.terms))
  value = Size(tuple([(product, weight // common) for product, weight in excess.terms]))
  match value.terms:
    case (((Positive(_, inner),), 1), ((), offset)) if offset < 0:
      return _add(b, common * maximum(inner + offset, 0))
  return _add(b, common * _of(Positive(f"max({value}, 0)", value)))


def minimum(a: int, b: int) -> int:
  return a + b - maximum(a, b)


def divided(size: int, rate: float) -> float:
  """For costs: an integer gives a float, and a size gives a size that is about as large."""
  if not isinstance(size, Size):
    return size / rate
  ratio = fractions.Fraction(1 / rate).limit_denominator(max(64, math.ceil(64 * rate)))
  return _divide(size * ratio.numerator, ratio.denominator)


def gcd(*sizes: int) -> int:
  """A divisor of all. Of integers it is the greatest, and of sizes one that their terms show."""
  if not any_symbolic(sizes):
    return math.gcd(*sizes)
  for candidate in filter(None, sizes):
    if all(size % candidate == 0 for size in sizes):
      return -candidate if at_most(candidate, 0) else candidate
  terms = [term for size in sizes if size for term in _terms(size)]
  common = functools.reduce(operator.and_, [collections.Counter(product) for product, _ in terms])
  return _sum([(tuple(common.elements()), math.gcd(*(weight for _, weight in terms)))])


def symbols_in(size: int) -> list[Symbol]:
  """In the order in which its text first names them."""
  found: dict[Symbol, None] = {}
  for product, _ in _terms(size):
    for atom in product:
      parts = [] if isinstance(atom, Symbol) else [s for x in atom[1:] for s in symbols_in(x)]
      found |= dict.fromkeys([atom] if isinstance(atom, Symbol) else parts)
  return list(found)


def substitute(size: int, values: Mapping[Symbol, int]) -> int:
  """Symbols that have no value stay."""
  return _replace(size, lambda atom: values.get(atom, _of(atom)))


def typical(size: int) -> int:
  """A value to choose by, where every choice gives the right result. Only 1 is taken for 1."""
  return _typical(size) if isinstance(size, Size) else size


@functools.lru_cache(maxsize=4096)
def _typical(size: Size) -> int:
  value = max(2, abs(_replace(size, lambda atom: min(max(_TYPICAL, atom.least), atom.most))))
  return -value if highest(size) <= 0 and lowest(size) < 0 else value


def _replace(size: int, value_of: Callable[[Symbol], int]) -> int:
  def atom_value(atom: Atom) -> int:
    if isinstance(atom, Symbol):
      return value_of(atom)
    if isinstance(atom, Positive):
      return maximum(_replace(atom.value, value_of), 0)
    divisor = _replace(atom.divisor, value_of)
    return _replace(atom.dividend, value_of) // divisor if divisor else 0

  if not isinstance(size, Size):
    return size
  return sum([weight * math.prod(map(atom_value, product)) for product, weight in size.terms])


# What can be proved.


def lowest(size: int) -> int:
  """No run has a lower value."""
  return _lowest(size, _MAX_CASES) if isinstance(size, Size) else size


def highest(size: int) -> int:
  return -lowest(-size)


def at_most(a: int, b: int) -> bool:
  """Whether `a <= b` in every run."""
  gap = b - a
  return (_lowest(gap, _MAX_CASES) if type(gap) is Size else gap) >= 0


@functools.lru_cache(maxsize=16384)
def _lowest(size: int, cases: int) -> int:
  if not isinstance(size, Size):
    return size
  bound = _lowest_of_terms(size)
  inner = [a for product, _ in size.terms for a in product if not isinstance(a, Symbol)]
  if not inner or not cases:
    return bound
  atom = max(inner, key=lambda atom: len(atom.text))  # The others cannot hold this one.
  rest = _sum(term for term in size.terms if atom not in term[0])
  weight = (size - rest) // _of(atom)
  rises, falls = _lowest(weight, 0) >= 0, _lowest(-weight, 0) >= 0
  if isinstance(atom, Positive):
    both = [_lowest(rest + weight * case, cases - 1) for case in (0, atom.value)]
    is_linear = all(product.count(atom) < 2 for product, _ in size.terms)
    return max(bound, max(both) if rises and is_linear else min(both))
  assert isinstance(atom, Quotient)
  if isinstance(atom.divisor, Size) or not (rises or falls):
    return bound
  slack = atom.divisor - 1 if rises else 0
  scaled = _lowest(rest * atom.divisor + weight * (atom.dividend - slack), cases - 1)
  return max(bound, -(-scaled // atom.divisor))


def _lowest_of_terms(size: Size) -> int:
  """Each atom is written as its least value plus an excess, so that more terms cancel."""
  shifted: dict[Product, int] = collections.defaultdict(int)
  for product, weight in size.terms:
    parts: list[tuple[Product, int]] = [((), weight)]
    for atom in product:
      least = _span(atom)[0]
      parts = [((*p, atom), w) for p, w in parts] + [(p, w * least) for p, w in parts if least]
    for part, share in parts:
      shifted[part] += share
  return sum(
    weight * math.prod([high - low for low, high in map(_span, product)])
    for product, weight in shifted.items()
    if weight < 0 or not product
  )


@functools.lru_cache(maxsize=4096)
def _span(atom: Atom) -> tuple[int, int]:
  if isinstance(atom, Symbol):
    return atom.least, atom.most
  if isinstance(atom, Positive):
    return 0, highest(atom.value)
  low, high = lowest(atom.dividend), highest(atom.dividend)
  if not isinstance(atom.divisor, Size):
    return low // atom.divisor, high // atom.divisor
  if low >= 0 and lowest(atom.divisor) >= 0:
    return 0, high
  return -max(-low, high), max(-low, high)


# What is done where nothing can be proved.


@dataclasses.dataclass
class Assumptions:
  """What some code has taken for granted.

  Attributes:
    example: The run by which open questions are answered, if there is one.
    requirements: What it made is right only for runs in which none of these is negative.
  """

  example: Mapping[Symbol, int] | None = None
  requirements: dict[int, None] = dataclasses.field(default_factory=dict)

  def require(self, size: int) -> None:
    if lowest(size) < 0:
      self.requirements[size] = None

  def value(self, size: int) -> int:
    value = size if self.example is None else substitute(size, self.example)
    if isinstance(value, Size):
      raise UndecidedError(f"the size {size} must be known to compile this")
    return value

  def fix(self, size: int) -> int:
    """Its value in the example, which every run must then have."""
    value = self.value(size)
    self.require(size - value)
    self.require(value - size)
    return value


_GUESSING = object()
_mode: contextvars.ContextVar[object] = contextvars.ContextVar("sizes", default=None)


@contextlib.contextmanager
def _in_mode(mode: object) -> Iterator[None]:
  token = _mode.set(mode)
  try:
    yield
  finally:
    _mode.reset(token)


def guessing() -> contextlib.AbstractContextManager[None]:
  """Open comparisons are answered for `typical` sizes. For code that only weighs costs."""
  return _in_mode(_GUESSING)


def assuming(assumptions: Assumptions | None) -> contextlib.AbstractContextManager[None]:
  """Open questions are answered by the example, and the answers become requirements."""
  return _in_mode(assumptions)


def may_ascend(*sizes: int) -> bool:
  """A check that none is less than the one before. What it can't prove, a run must meet."""
  for low, high in itertools.pairwise(sizes):
    gap = high - low
    if not isinstance(gap, Size):
      if gap < 0:
        return False
    elif highest(gap) < 0:
      return False
    elif isinstance(mode := _mode.get(), Assumptions):
      mode.require(gap)
  return True


def may_equal(a: int, b: int) -> bool:
  return a == b or may_ascend(a, b, a)


def _decide(low: Any, high: Any, *, strictly: bool) -> bool:
  if any(isinstance(x, float) and not math.isfinite(x) for x in (low, high)):
    return bool((0 if isinstance(low, Size) else low) < (0 if isinstance(high, Size) else high))
  if isinstance(low, Size):
    gap = (high if isinstance(high, Size) else _rounded(high, strictly)) - low - strictly
  else:
    gap = high + _rounded(-low, strictly) - strictly
  if lowest(gap) >= 0 or highest(gap) < 0:
    return lowest(gap) >= 0
  mode = _mode.get()
  if mode is _GUESSING:
    return bool(typical(low) < typical(high) if strictly else typical(low) <= typical(high))
  if not isinstance(mode, Assumptions) or mode.example is None:
    raise UndecidedError(f"whether {low} {'<' if strictly else '<='} {high} depends on the sizes")
  holds = mode.value(gap) >= 0
  mode.require(gap if holds else -1 - gap)
  return holds


def _rounded(limit: float, strictly: bool) -> int:
  """The integer that is the same upper limit for integers."""
  return math.ceil(limit) if strictly else math.floor(limit)
