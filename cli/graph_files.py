"""Tells a TensorFlow GraphDef from the other kinds of program, without loading the framework."""

import re

from hlox.cli import text_files

_TEXT = re.compile(r"(?:\s|#.*)*+(node|library|versions)\s*:?\s*[{<]")
_PREFIX_BYTES = 1 << 16
_LENGTH = rb"[\x80-\xff]*[\x00-\x7f]"
# The first node's name and op. An HloProto begins alike, but then has a computation, where a node
# has an input's name.
_BINARY = re.compile(
  rb"\n" + _LENGTH + rb"\n" + _LENGTH + rb"[!-\xff]+\x12.[A-Z_]\w*+(?!\.|\x1a" + _LENGTH + rb"\n)",
  re.DOTALL,
)


def is_graph(data: bytes) -> bool:
  return bool(_BINARY.match(data) or _TEXT.match(text_files.as_text(data[:_PREFIX_BYTES]) or ""))
