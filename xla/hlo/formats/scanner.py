"""Finds the pieces of HLO text: brackets, attribute values, and the places that errors name."""

import re
from typing import Any

from hlox.xla.hlo import errors
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax

NAME_PATTERN = r"[\w.\-]++"

_COMMENT_OR_STRING = re.compile(rf"{syntax.STRING_PATTERN}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_BRACKET_OR_STRING = re.compile(rf'[(){{}}\[\]]|{syntax.STRING_PATTERN}|"', re.DOTALL)
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_SPACE = re.compile(r"\s*")
_KEY = re.compile(rf"\s*+,\s*+({NAME_PATTERN})\s*+=\s*+")
# A value is a run of words, strings and brackets. Only a mesh has gaps in it.
_PLAIN = re.compile(
  rf'(?:[^\s,(){{}}\[\]"]++|\{{[^{{}}"]*+\}}|{syntax.STRING_PATTERN})*+', re.DOTALL
)
_MESH = re.compile(r"mesh\[[^\]]*\](?:,\s*device_ids=\([^{}]*\))?\s*\{[^{}]*\}")


def _blank_comment(match: re.Match[str]) -> str:
  text = match[0]
  if text[0] == '"':
    return text
  return re.sub(r"[^\n]", " ", text) if "\n" in text else " " * len(text)


class Scanner:
  """HLO text with its comments blanked, so that every position stays where it was."""

  def __init__(self, text: str, filename: str) -> None:
    text = text.removeprefix("\ufeff")
    if "/*" in text or "//" in text:
      text = _COMMENT_OR_STRING.sub(_blank_comment, text)
    self.text = text
    self.filename = filename

  def error(self, position: int, message: str) -> HloError:
    """An error at the first character at or after `position` that isn't a space."""
    position = min(self.skip_space(position), len(self.text.rstrip()))
    line = self.text.count("\n", 0, position) + 1
    column = position - self.text.rfind("\n", 0, position)
    return HloError(message, errors.Place(self.filename, line, column))

  def expected(self, position: int, what: str) -> HloError:
    start = self.skip_space(position)
    found = self.text[start : start + 80].partition("\n")[0]
    found = errors.excerpt(found) if found else "the end of the text"
    return self.error(position, f"expected {what}, found {found}")

  def skip_space(self, position: int) -> int:
    match = _SPACE.match(self.text, position)
    assert match
    return match.end()

  def skip_brackets(self, position: int) -> int:
    """The position after the bracket that closes the one at `position`."""
    opened: list[int] = []
    for match in _BRACKET_OR_STRING.finditer(self.text, position):
      piece = match[0]
      if piece in _CLOSERS:
        opened.append(match.start())
      elif piece == '"':
        raise self.error(match.start(), "this string never ends")
      elif piece[0] != '"':
        if piece != _CLOSERS[self.text[opened[-1]]]:
          break
        opened.pop()
        if not opened:
          return match.end()
    raise self.error(opened[-1], f"this '{self.text[opened[-1]]}' is never closed")

  def attributes(self, position: int) -> tuple[dict[str, tuple[str, int]], int]:
    """Reads `, key=value` as often as it comes. Gives each value's text and start, and the end."""
    found: dict[str, tuple[str, int]] = {}
    while key := _KEY.match(self.text, position):
      if key[1] in found:
        raise self.error(key.start(1), f"attribute {key[1]} is given twice")
      position = self._skip_value(key.end())
      found[key[1]] = self.text[key.end() : position], key.end()
    return found, position

  def parse(self, what: str, kind: syntax.Syntax, text: str, position: int) -> Any:
    """Parses the attribute value `text`, which starts at `position`."""
    try:
      return kind.parse(text)
    except HloError as error:
      raise self.error(position, f"{what}: {error.message}") from None
    except (ValueError, LookupError, ArithmeticError):
      message = f"{what}: cannot read {errors.excerpt(text)}: expected {kind.expected}"
      raise self.error(position, message) from None

  def _skip_value(self, start: int) -> int:
    if mesh := _MESH.match(self.text, start):
      return mesh.end()
    position = start
    while True:
      plain = _PLAIN.match(self.text, position)
      assert plain
      position = plain.end()
      following = self.text[position : position + 1]
      if following == '"':
        raise self.error(position, "this string never ends")
      if following not in _CLOSERS:
        break
      position = self.skip_brackets(position)
    if position == start:
      raise self.expected(start, "a value")
    return position
