"""Symbolic sizes in protos. XLA's messages have no fields for them, so they are kept as text.

A symbolic dimension is stored as XLA's `?`. The shape's text, and that of any attribute with a
symbolic size, is a frontend attribute of the instruction: `hlox.shape`, `hlox.slice` and so on. The
module has `hlox.symbols` and `hlox.requirements`.
"""

from collections.abc import Mapping
from typing import Any

from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax

_PREFIX = "hlox."


def put(message: Any, key: str, text: str) -> None:
  message.frontend_attributes.map[_PREFIX + key] = text


def take(message: Any, kinds: Mapping[str, syntax.Syntax]) -> dict[str, Any]:
  """Removes from the message, and parses, what it has under these keys."""
  found, texts = {}, message.frontend_attributes.map
  for key, kind in kinds.items():
    if _PREFIX + key in texts:
      text = texts.pop(_PREFIX + key)
      try:
        found[key] = kind.parse(text)
      except (ValueError, LookupError, ArithmeticError) as error:
        why = error.message if isinstance(error, HloError) else f"expected {kind.expected}"
        raise HloError(f"{_PREFIX}{key}: cannot read {excerpt(text)}: {why}") from None
  return found
