"""Turns the names of instructions and computations, which are only hints, into identifiers."""

import re

_INVALID = re.compile(r"[^\w.\-]", re.ASCII)
# What XLA's parser would take for a keyword, a number, a type or convolution labels.
_RESERVED = re.compile(
  r"[^A-Za-z_].*|ROOT|ENTRY|HloModule|true|false|inf|nan|maximal|replicated|manual|unknown|"
  r"pred|token|opaque|(?:[sufc]|bf)\d+|f\de\w+"
)


def identifier(name: str) -> str:
  return _INVALID.sub("_", name) or "_"


def sanitize(name: str) -> str:
  name = identifier(name)
  return f"_{name}" if _RESERVED.fullmatch(name) else name


class Namer:
  """Hands out each name once. A name that is taken gets a number after a dot."""

  def __init__(self) -> None:
    self._taken: set[str] = set()
    self._counts: dict[str, int] = {}

  def unique(self, hint: str) -> str:
    name = hint = sanitize(hint)
    while name in self._taken:
      self._counts[hint] = self._counts.get(hint, 0) + 1
      name = f"{hint}.{self._counts[hint]}"
    self._taken.add(name)
    return name
