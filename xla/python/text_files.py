"""Decodes a file that may be text or a binary proto."""

import io
import json
import re

_OPENING_BYTES = 4096
# Every proto soon has a control character. One that follows the start of HLO or of a graph's text
# is damage to the text, and the parser can say where it is.
_BINARY = re.compile(r"(?ms)(?!//)((?!^(HloModule |ENTRY |node \{)).)*?[\x00-\x08\x0e-\x1f]")
_TERMINAL_COLOURS = re.compile(r"\x1b(\[[\d;]*([mK]|\Z)|\Z)")  # The opening may end within one.
_PADDING = "\x00\x1a"


def decode(data: bytes) -> str | None:
  """Gives None for a binary file. A byte that is no character becomes the escape that means it."""
  return None if _BINARY.match(_as_text(data[:_OPENING_BYTES])) else _as_text(data)


def _as_text(data: bytes) -> str:
  text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "backslashreplace").read()
  return _TERMINAL_COLOURS.sub("", text.rstrip(_PADDING) or text)
