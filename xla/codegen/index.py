"""Index arithmetic: affine sums of loop variables, quotients, remainders and run-time values.

Every index knows its range, and is simplified as it is built. That is what lets a reshape of a
transpose become plain strides, and a loop's interior drop the tests that its edges need.

Extents, divisors and the ends of ranges may be symbolic sizes. Weights and offsets never are: a
size enters an index as an atom.
"""

from collections.abc import Callable, Iterable, Sequence
import itertools
import math
from typing import Any

from hlox.xla.hlo import sizes
from hlox.xla.hlo.sizes import Size

_serials = itertools.count()
NO_VARS: frozenset["Var"] = frozenset()


class Atom:
  """What an index is a weighted sum of. Atoms with equal keys are equal."""

  __slots__ = ("high", "key", "low", "vars")
  key: tuple[Any, ...]
  low: int
  high: int
  vars: frozenset["Var"]


class Var(Atom):
  """A loop variable, which counts from 0 up to `extent`. Costs are reckoned with `usual`."""

  __slots__ = ("extent", "usual")

  def __init__(self, extent: int) -> None:
    self.extent = extent
    self.usual = abs(sizes.typical(extent))  # An extent may be negative in runs that are refused.
    self.key = (0, next(_serials))
    self.low, self.high = 0, extent - 1
    self.vars = frozenset((self,))

  def __repr__(self) -> str:
    return f"i{self.key[1]}<{self.extent}"


class Division(Atom):
  """The quotient or the remainder of an index, which only symbolic sizes can make negative."""

  __slots__ = ("dividend", "divisor", "is_remainder")

  def __init__(self, dividend: "Index", divisor: int, *, is_remainder: bool) -> None:
    self.dividend, self.divisor, self.is_remainder = dividend, divisor, is_remainder
    self.key = (1, dividend.key, divisor, is_remainder)
    if type(divisor) is Size:
      self.key = (3, dividend.key, repr(divisor), is_remainder)
      divisor = sizes.maximum(divisor, 1)  # An empty array's index is still made.
    self.vars = dividend.vars
    if is_remainder:
      self.low, self.high = 0, divisor - 1
    else:
      self.low, self.high = dividend.low // divisor, dividend.high // divisor

  def __repr__(self) -> str:
    return f"({self.dividend}){'%' if self.is_remainder else '//'}{self.divisor}"


class Runtime(Atom):
  """The value of an integer expression, which has been clamped to [0, high]."""

  __slots__ = ("node",)

  def __init__(self, node: Any, high: int) -> None:
    self.node = node
    self.key = (2, node.serial)
    self.low, self.high = 0, high
    self.vars = node.vars

  def __repr__(self) -> str:
    return f"runtime{self.key[1]}"


class Amount(Atom):
  """The value of one term of a symbolic size."""

  __slots__ = ()

  def __init__(self, size: Size) -> None:
    self.key = (4, repr(size))
    self.low = self.high = size
    self.vars = NO_VARS

  def __repr__(self) -> str:
    return repr(self.low)


class Scaled(Atom):
  """An atom times a symbolic size that is never negative, such as a stride."""

  __slots__ = ("atom", "factor")

  def __init__(self, atom: Atom, factor: int) -> None:
    self.atom, self.factor = atom, factor
    self.key = (5, atom.key, repr(factor))
    self.low, self.high = atom.low * factor, atom.high * factor
    self.vars = atom.vars

  def __repr__(self) -> str:
    return f"{self.atom}*({self.factor})"


Term = tuple[Atom, int]


class Index:
  """`offset` plus each atom times its weight. Immutable; build one with the operators."""

  __slots__ = ("high", "key", "low", "offset", "terms", "vars")

  def __init__(self, terms: tuple[Term, ...], offset: int) -> None:
    self.terms, self.offset = terms, offset
    low = high = offset
    variables = NO_VARS
    keys = []
    for atom, weight in terms:
      if weight > 0:
        low += weight * atom.low
        high += weight * atom.high
      else:
        low += weight * atom.high
        high += weight * atom.low
      variables = variables | atom.vars if variables else atom.vars
      keys.append((atom.key, weight))
    self.low, self.high, self.vars = low, high, variables
    self.key = (tuple(keys), offset)

  def __eq__(self, other: object) -> bool:
    return isinstance(other, Index) and self.key == other.key

  def __hash__(self) -> int:
    return hash(self.key)

  def __repr__(self) -> str:
    return " + ".join([f"{weight}*{atom}" for atom, weight in self.terms] + [str(self.offset)])

  def __add__(self, other: "Index | int") -> "Index":
    if isinstance(other, int):
      return Index(self.terms, self.offset + other) if other else self
    if isinstance(other, Size):
      other = constant(other)
    if not other.terms:
      return self + other.offset
    return _sum(self.terms + other.terms, self.offset + other.offset)

  def __sub__(self, other: "Index | int") -> "Index":
    return self + other * -1

  def __mul__(self, factor: int) -> "Index":
    if factor in (0, 1):
      return self if factor else ZERO
    if type(factor) is Size:
      return _scaled(self, factor)
    return Index(tuple([(atom, w * factor) for atom, w in self.terms]), self.offset * factor)

  def __floordiv__(self, divisor: int) -> "Index":
    return _divide(self, divisor)[0]

  def __mod__(self, divisor: int) -> "Index":
    return _divide(self, divisor)[1]

  def exact_stride(self, var: Var) -> int | None:
    """Like `stride`, but it may be a symbolic size."""
    stride = 0
    for atom, weight in self.terms:
      if atom is var:
        stride += weight
      elif isinstance(atom, Scaled) and atom.atom is var:
        stride += weight * atom.factor
      elif var in atom.vars:
        return None
    return stride

  def usual_stride(self, var: Var) -> int | None:
    """The same for costs, at typical sizes."""
    stride = self.stride(var)
    if stride is None and (stride := self.exact_stride(var)):
      return sizes.typical(stride)
    return stride

  def stride(self, var: Var) -> int | None:
    """How far a step of `var` moves this index, or None if that is not one fixed number."""
    if var not in self.vars:
      return 0
    stride = None
    for atom, weight in self.terms:
      if atom is var:
        stride = weight
      elif var in atom.vars:
        return None
    return stride

  def atoms(self) -> list[Atom]:
    """Its atoms, with those inside others."""
    found = [atom for atom, _ in self.terms]
    for atom in found:
      if isinstance(atom, Division):
        found.extend(inner for inner, _ in atom.dividend.terms)
      elif isinstance(atom, Scaled):
        found.append(atom.atom)
    return found

  def substitute(
    self, values: dict[Var, "Index"], runtime: Callable[[Runtime], "Index"] | None = None
  ) -> "Index":
    """Replaces variables by `values`, and run-time atoms that depend on them by `runtime`."""
    if self.vars.isdisjoint(values):
      return self
    terms, offset = [], self.offset
    for atom, weight in self.terms:
      if atom.vars.isdisjoint(values):
        terms.append((atom, weight))
        continue
      if isinstance(atom, Var):
        part = values[atom]
      elif isinstance(atom, Division):
        part = _divide(atom.dividend.substitute(values, runtime), atom.divisor)[atom.is_remainder]
      elif isinstance(atom, Scaled):
        part = of(atom.atom).substitute(values, runtime) * atom.factor
      else:
        assert isinstance(atom, Runtime)
        part = runtime(atom) if runtime else of(atom)
      offset += part.offset * weight
      for inner, inner_weight in part.terms:
        terms.append((inner, inner_weight * weight))
    return _sum(terms, offset)


ZERO = Index((), 0)


def constant(value: int) -> Index:
  if type(value) is not Size:
    return Index((), value)
  amounts = [(Amount(Size(((p, 1),))), weight) for p, weight in value.terms if p]
  return _sum(amounts, sum(weight for product, weight in value.terms if not product))


def of(atom: Atom) -> Index:
  return constant(atom.low) if atom.low == atom.high else Index(((atom, 1),), 0)


def weighted_sum(parts: Iterable[tuple[Index, int]], offset: int = 0) -> Index:
  terms: list[Term] = []
  for part, factor in parts:
    if type(factor) is Size:
      part, factor = _scaled(part, factor), 1
    offset += part.offset * factor
    for atom, weight in part.terms:
      terms.append((atom, weight * factor))
  return _sum(terms, offset)


def flatten(position: Sequence[Index], dims: Sequence[int]) -> Index:
  """The row-major offset of a position."""
  if len(position) == len(dims) == 1:
    return position[0]
  parts, stride = [], 1
  for part, extent in zip(reversed(position), reversed(dims), strict=True):
    parts.append((part, stride))
    stride *= extent
  return weighted_sum(parts)


def unflatten(offset: Index, dims: Sequence[int]) -> list[Index]:
  """The position at a row-major offset. Only its first part can be out of range."""
  position = []
  for extent in reversed(dims[1:]):
    offset, part = _divide(offset, extent)
    position.append(part)
  return [offset, *reversed(position)] if dims else []


def _sum(terms: Sequence[Term], offset: int) -> Index:
  if len(terms) == 1 and terms[0][1] and isinstance(terms[0][0], Var):
    return Index(tuple(terms), offset)
  merged: dict[Any, Term] = {}
  remainders = []
  for term in terms:
    atom, weight = term
    known = merged.get(atom.key)
    merged[atom.key] = (atom, weight + known[1]) if known else term
    inner, factor = (atom.atom, atom.factor) if type(atom) is Scaled else (atom, 1)
    if type(inner) is Division and inner.is_remainder:
      remainders.append((atom, inner, factor))
  for atom, remainder, factor in remainders:
    # x % d + d * (x // d) is x.
    weight, x, d = merged[atom.key][1], remainder.dividend, remainder.divisor
    multiple = x // d * (d * factor) * weight
    wanted = [(a, w) for a, w in multiple.terms if not isinstance(a, Amount)]
    if weight and all(merged.get(a.key, (a, 0))[1] == w for a, w in wanted):
      whole = x * factor * weight
      change = [(atom, -weight), *(multiple * -1).terms, *whole.terms]
      return _sum([*merged.values(), *change], offset + whole.offset - multiple.offset)
  return Index(tuple([term for _, term in sorted(merged.items()) if term[1]]), offset)


def _scaled(index: Index, factor: Size) -> Index:
  """The factor is a dimension or a product of some, so it is never negative."""
  weight = math.gcd(*(w for _, w in factor.terms))
  rest, terms, fixed = factor // weight, list[Term](), index.offset
  for atom, own in index.terms:
    if isinstance(atom, Amount):
      fixed += own * atom.low
    elif isinstance(atom, Scaled):
      terms.append((Scaled(atom.atom, atom.factor * rest), own * weight))
    else:
      terms.append((Scaled(atom, rest), own * weight))
  offset: int = fixed * factor
  return _sum(terms, 0) + offset


def _divide_symbolic(index: Index, divisor: int) -> tuple[Index, Index]:
  whole, left, fixed = ZERO, list[Term](), index.offset
  for atom, weight in index.terms:
    inner, factor = (atom.atom, atom.factor) if isinstance(atom, Scaled) else (atom, 1)
    if isinstance(atom, Amount):
      fixed += weight * atom.low
    elif (scale := abs(weight) * factor) % divisor == 0:
      whole += of(inner) * (scale // divisor) * (1 if weight > 0 else -1)
    else:
      left.append((atom, weight))
  rest = Index(tuple(left), 0)
  whole, rest = (whole + fixed // divisor, rest) if fixed % divisor == 0 else (whole, rest + fixed)
  if sizes.at_most(0, rest.low) and sizes.at_most(rest.high + 1, divisor):
    return whole, rest
  ends = [atom.low if weight > 0 else atom.high for atom, weight in rest.terms]
  if not sizes.any_symbolic([divisor, *ends]) and rest.low >= 0:
    quotient, remainder = _divide_fixed(rest, divisor)
  else:
    quotient, remainder = (of(Division(rest, divisor, is_remainder=r)) for r in (False, True))
  return whole + quotient, remainder


def _is_below(index: Index, limit: int) -> bool:
  return sizes.at_most(index.high + 1, limit) if type(index.high) is Size else index.high < limit


def _split(index: Index, divisor: int) -> tuple[Index, Index]:
  """(q, r) such that the index is divisor * q + r, and r's least value is in [0, divisor)."""
  whole = tuple([(atom, w // divisor) for atom, w in index.terms if w % divisor == 0])
  rest = Index(tuple([term for term in index.terms if term[1] % divisor]), index.offset)
  carry = rest.low // divisor
  return Index(whole, carry), rest - carry * divisor


def _divide(index: Index, divisor: int) -> tuple[Index, Index]:
  """The quotient, rounded down, and the remainder."""
  if divisor == 1:
    return index, ZERO
  if Size in (type(divisor), type(index.low), type(index.high)):
    return _divide_symbolic(index, divisor)
  if index.low >= 0 and index.high < divisor:
    return ZERO, index
  return _divide_fixed(index, divisor)


def _divide_fixed(index: Index, divisor: int) -> tuple[Index, Index]:
  """For a fixed divisor, where the least value of each term is fixed too."""
  whole, rest = _split(index, divisor)
  if _is_below(rest, divisor):
    return whole, rest
  # Terms that stay below a factor of the divisor can't carry into the quotient.
  factor = divisor
  for weight in sorted((abs(weight) for _, weight in rest.terms), reverse=True):
    factor = math.gcd(factor, weight)
    if factor == 1:
      break
    coarse, fine = _split(rest, factor)
    if _is_below(fine, factor):
      quotient, remainder = _divide(coarse, divisor // factor)
      return whole + quotient, remainder * factor + fine
  atom, weight = rest.terms[0]
  is_alone = len(rest.terms) == 1 and weight == 1 and not rest.offset
  if is_alone and isinstance(atom, Division) and type(atom.divisor) is not Size:
    if not atom.is_remainder:
      remainder = of(Division(rest, divisor, is_remainder=True))
      return whole + atom.dividend // (atom.divisor * divisor), remainder
    if atom.divisor % divisor == 0:
      quotient, remainder = _divide(atom.dividend, divisor)
      return whole + quotient % (atom.divisor // divisor), remainder
  quotient = of(Division(rest, divisor, is_remainder=False))
  return whole + quotient, of(Division(rest, divisor, is_remainder=True))
