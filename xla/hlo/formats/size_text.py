"""Symbolic sizes in text: `2*batch + floordiv(n, 2)`, and the lists of bounds and requirements.

A name stands for a symbol that may have any size, unless it is read while `declaring` other bounds.
"""

from collections.abc import Iterable, Iterator
import contextlib
import contextvars
import re

from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.sizes import Symbol

NAME_PATTERN = r"[^\W\d][\w.]*+"

_MAX_CHARACTERS = 4096
_MAX_NESTING = 16
_MAX_POWER = 16
_TOKEN = re.compile(rf"[0-9]{{1,30}}|{NAME_PATTERN}|\S")
_BOUNDS = re.compile(rf"(?:([0-9]{{1,30}})\s*<=\s*)?({NAME_PATTERN})(?:\s*<=\s*([0-9]{{1,30}}))?")
_FUNCTIONS = {
  "floordiv": lambda a, b: a // b,
  "mod": lambda a, b: a % b,
  "max": sizes.maximum,
  "min": sizes.minimum,
}

_declared: contextvars.ContextVar[tuple[Symbol, ...]] = contextvars.ContextVar(
  "declared", default=()
)
declared = _declared.get


@contextlib.contextmanager
def declaring(symbols: Iterable[Symbol]) -> Iterator[None]:
  token = _declared.set(tuple(symbols))
  try:
    yield
  finally:
    _declared.reset(token)


def split(text: str, separator: str = ",") -> list[str]:
  """The parts between the separators that are outside parentheses."""
  if "(" not in text:
    return text.split(separator) if text.strip() else []
  cuts, depth = [-1], 0
  for match in re.finditer(f"[(){separator}]", text):
    depth += (match[0] == "(") - (match[0] == ")")
    if match[0] == separator and not depth:
      cuts.append(match.start())
  return [text[start + 1 : end] for start, end in zip(cuts, [*cuts[1:], len(text)])]


def enclosed(size: int) -> str:
  """Its text where `x`, `_` or a space would otherwise end it."""
  return f"({size})" if sizes.is_symbolic(size) else str(int(size))


def parse_size(text: str) -> int:
  """Reads sums, products, powers, and `floordiv`, `mod`, `max` and `min` of two sizes."""
  try:
    size = int(text) if text.isascii() else None
  except ValueError:
    size = None
  if size is None:
    size = _Expression(text).whole()
  return _within_64_bits(size)


def parse_sizes(text: str, separator: str = ",") -> tuple[int, ...]:
  return tuple(map(parse_size, split(text, separator)))


def _within_64_bits(size: int) -> int:
  weights = [weight for _, weight in size.terms] if sizes.is_symbolic(size) else [size]
  if not all(-(1 << 63) <= weight < 1 << 63 for weight in weights):
    raise ValueError("a number has over 64 bits")
  return size


class _Expression:
  def __init__(self, text: str) -> None:
    if len(text) > _MAX_CHARACTERS:
      raise HloError(f"the size {excerpt(text)} is over the limit of {_MAX_CHARACTERS} characters")
    self._tokens = ["", *reversed(_TOKEN.findall(text))]

  def whole(self) -> int:
    size = self._sum(0)
    self._expect("")
    return size

  def _takes(self, token: str) -> bool:
    found = self._tokens[-1] == token
    if found and token:
      self._tokens.pop()
    return found

  def _expect(self, token: str) -> None:
    if not self._takes(token):
      raise ValueError(token)

  def _sum(self, depth: int) -> int:
    if depth > _MAX_NESTING:
      raise HloError(f"the parentheses of a size nest more than {_MAX_NESTING} deep")
    total, sign = 0, -1 if self._takes("-") else 1
    while sign:
      product = self._power(depth)
      while self._takes("*"):
        product = _within_64_bits(product * self._power(depth))
      total += sign * product
      sign = 1 if self._takes("+") else -1 if self._takes("-") else 0
    return total

  def _power(self, depth: int) -> int:
    base = self._factor(depth)
    if not self._takes("^"):
      return base
    exponent = self._factor(depth)
    if sizes.is_symbolic(exponent) or not 0 <= exponent <= _MAX_POWER:
      raise HloError(f"the exponent of a size must be a number up to {_MAX_POWER}: {exponent}")
    return _within_64_bits(base**exponent)

  def _factor(self, depth: int) -> int:
    token = self._tokens.pop()
    if token.isascii() and token.isdigit():
      return int(token)
    if token == "(":
      size = self._sum(depth + 1)
    elif not re.fullmatch(NAME_PATTERN, token):
      raise ValueError(token)
    elif token in _FUNCTIONS and self._takes("("):
      first = self._sum(depth + 1)
      self._expect(",")
      second = self._sum(depth + 1)
      if not second and token in ("floordiv", "mod"):
        raise HloError(f"a size is divided by 0: {token}({first}, 0)")
      size = _FUNCTIONS[token](first, second)
    else:
      return sizes.symbol(*next((s for s in declared() if s.text == token), Symbol(token)))
    self._expect(")")
    return size


def parse_bounds(text: str) -> tuple[Symbol, ...]:
  """Reads `1<=batch, 2<=n<=512`."""
  found: dict[str, Symbol] = {}
  for item in split(text):
    if not (match := _BOUNDS.fullmatch(item.strip())):
      raise ValueError(item)
    symbol = Symbol(match[2], int(match[1] or 0), int(match[3] or sizes.MAX_SYMBOL))
    if not symbol.least <= symbol.most <= sizes.MAX_SYMBOL:
      raise HloError(f"the bounds {item.strip()} must ascend, to at most {sizes.MAX_SYMBOL}")
    if found.setdefault(symbol.text, symbol) is not symbol:
      raise HloError(f"the size {symbol.text} is declared twice")
  return tuple(found.values())


def print_bounds(symbols: Iterable[Symbol]) -> str:
  """Leaves out what goes without saying."""
  return ", ".join(
    f"{s.least}<=" * (s.least > 0) + s.text + f"<={s.most}" * (s.most < sizes.MAX_SYMBOL)
    for s in symbols
    if s != Symbol(s.text)
  )


def parse_requirements(text: str) -> tuple[int, ...]:
  """Reads `n >= 3, a <= 2*b, mod(n, 2) == 0` as sizes that must not be negative."""
  found = []
  for item in split(text):
    left, relation, right = re.split("([<>=]=)", item)
    excess = parse_size(left) - parse_size(right)
    found += {">=": [excess], "<=": [-excess], "==": [excess, -excess]}[relation]
  return tuple(found)
