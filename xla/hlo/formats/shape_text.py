"""Reads shapes from text, such as `(f32[2,3]{1,0}, token[])`."""

import functools
import re

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import Symbol

# A layout's braces hold a digit or a colon first, which tells them from a computation's body.
ARRAY_PATTERN = r"[a-z]\w*+\[[^\]\n]*+\](?:\{[\d, ]*+(?::[^{}\n]*+)?\})?"
# A buffer, `b(f32[2])`, is an array that custom calls pass on. It is read as that array.
_PIECE = re.compile(rf"\s*(?:b\(({ARRAY_PATTERN})\)|({ARRAY_PATTERN}|[(),]))")
_ARRAY = re.compile(r"(\w+)\[(.*?)\](?:\{([^:}]*).*)?")
_NUMBERS = re.compile(r"\s*(?:\d{1,30}\s*(?:,\s*\d{1,30}\s*)*)?", re.ASCII)


def parse_shape(text: str) -> Shape:
  """Reads a text that is one shape."""
  return _parse_shape(text, size_text.declared())


@functools.lru_cache(maxsize=4096)
def _parse_shape(text: str, declared: tuple[Symbol, ...]) -> Shape:
  shape, end = read_shape(text, 0)
  if text[end:].strip():
    raise HloError(f"unexpected {excerpt(text[end:])} after the shape")
  return shape


def read_shape(text: str, position: int) -> tuple[Shape, int]:
  """Reads the shape that starts at `position`, and says where it ends."""
  open_tuples: list[list[Shape]] = []
  after_value, declared = False, size_text.declared()
  while True:
    match = _PIECE.match(text, position)
    piece = (match[1] or match[2]) if match else ""
    closes = piece == ")" and bool(open_tuples) and (after_value or not open_tuples[-1])
    if not match or not (closes or (piece != ")" and after_value == (piece == ","))):
      wanted = "',' or ')' in a tuple shape" if after_value else "a shape"
      found = text[position : position + 80].strip().partition("\n")[0]
      raise HloError(f"expected {wanted}, found {excerpt(found) if found else 'the end'}")
    position = match.end()
    after_value = piece not in "(,"
    if piece == "(":
      open_tuples.append([])
      if len(open_tuples) > limits.MAX_TUPLE_DEPTH:
        raise HloError(f"tuples nest more than {limits.MAX_TUPLE_DEPTH} deep")
    elif after_value:
      shape = shapes.tuple_of(open_tuples.pop()) if closes else _parse_array(piece, declared)
      if not open_tuples:
        return shape, position
      open_tuples[-1].append(shape)


@functools.lru_cache(maxsize=4096)
def _parse_array(text: str, declared: tuple[Symbol, ...]) -> Shape:
  """The declared symbols are an argument only so that the cache tells them apart."""
  match = _ARRAY.fullmatch(text)
  assert match
  name, dims, layout = match.groups()
  element_type = et.BY_NAME.get(name)
  if element_type is None or element_type is et.TUPLE:
    raise HloError(f"unknown or unsupported element type {excerpt(name)}")
  try:
    read = tuple(map(_dimension, size_text.split(dims)))
    if not _NUMBERS.fullmatch(layout or ""):
      raise ValueError(layout)
  except ValueError:
    raise HloError(f"malformed shape {excerpt(text)}: expected sizes such as f32[2,3]") from None
  # What follows a colon in a layout (tiles, memory spaces, packing) concerns other devices.
  shape = shapes.array(element_type, read, None if layout is None else _numbers(layout))
  limits.check_shape(shape)
  return shape


def _dimension(text: str) -> int:
  if text.strip() == "?":
    return marks.OPEN
  if (bound := text.strip().removeprefix("<=")) != text.strip():
    return marks.bounded(int(bound))
  return int(text) if text.strip() and _NUMBERS.fullmatch(text) else size_text.parse_size(text)


def _numbers(text: str) -> tuple[int, ...]:
  return tuple(map(int, text.split(","))) if text.strip() else ()
