"""The error for HLO that is malformed, ill-typed or beyond the limits."""

from typing import NamedTuple


class Place(NamedTuple):
  """A position in HLO text. Lines and columns count from 1."""

  file: str
  line: int
  column: int


class HloError(RuntimeError):
  """Reads `file:line:column: message` where the place is known, and `message` otherwise."""

  def __init__(self, message: str, place: Place | None = None) -> None:
    super().__init__(message, place)
    self.message = message
    self.place = place

  def __str__(self) -> str:
    if self.place is None:
      return self.message
    return f"{self.place.file}:{self.place.line}:{self.place.column}: {self.message}"


def excerpt(text: str) -> str:
  """Quotes the start of some input, briefly enough for a message."""
  text = text.strip()
  return repr(text if len(text) <= 40 else text[:37] + "...")
