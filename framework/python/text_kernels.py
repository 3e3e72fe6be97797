"""The kernels of the ops on text that need a library: RE2's expressions, and Unicode's cases."""

from collections.abc import Callable, Iterator, Sequence
import functools
import importlib
import re
from typing import Any

import numpy as np

from hlox.framework.core.defs import NodeDef
from hlox.framework.core.op_defs import OpError

Array = np.ndarray[Any, Any]

_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)
_CHARACTER = re.compile(  # In UTF-8, or else one byte.
  rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|.?", re.DOTALL
)


def call(node: NodeDef, inputs: Sequence[Array]) -> list[Array]:
  """For py_func_op.cc. The first input has the strings, and any other stands for an attribute."""
  strings, *settings = inputs
  if any(x.shape for x in settings):
    raise OpError("a pattern and a rewrite must be scalars")
  given = node.attrs | dict(zip(("pattern", "rewrite"), (x.item() for x in settings)))  # type: ignore[operator]
  change: Callable[[bytes], Any]
  if node.op.endswith("FullMatch"):
    change = _compiled(_encoded(given["pattern"])).fullmatch
    return [np.array([bool(change(x)) for x in strings.flat], bool).reshape(strings.shape)]
  if node.op.endswith("Replace"):
    change = _replacer(
      _encoded(given["pattern"]), _encoded(given["rewrite"]), given["replace_global"]
    )
  elif given["encoding"] == "utf-8":
    change = _lower if node.op == "StringLower" else _upper
  else:
    raise OpError(f"the encoding must be '' or 'utf-8', not '{given['encoding']}'")
  return [np.array([change(x) for x in strings.flat], object).reshape(strings.shape)]


def _lower(text: bytes) -> bytes:
  return _decoded(text).lower().encode()


def _upper(text: bytes) -> bytes:
  return _decoded(text).upper().encode()


def _decoded(text: bytes) -> str:
  """TensorFlow's kernels of case stop at a zero byte."""
  return text.partition(b"\0")[0].decode(errors="replace")


def _encoded(text: str | bytes) -> bytes:
  return text.encode() if isinstance(text, str) else text


@functools.lru_cache(maxsize=256)
def _compiled(pattern: bytes) -> Any:
  re2 = importlib.import_module("re2")  # Few graphs need it.
  options = re2.Options()
  options.log_errors = False
  try:
    return re2.compile(pattern, options)
  except re2.error as error:
    raise OpError(f"the pattern {pattern!r:.200} is invalid: {error!s:.200}") from None


def _replacer(pattern: bytes, rewrite: bytes, everywhere: bool) -> Callable[[bytes], bytes]:
  """In a rewrite, \\0 to \\9 are the groups. As in RE2, one that names no group changes nothing."""
  expression = _compiled(pattern)
  escapes = _ESCAPE.findall(rewrite)
  if not all(x == b"\\" or x.isdigit() for x in escapes):
    raise OpError(f"the rewrite {rewrite!r:.200} has an unknown escape")
  if any(x.isdigit() and int(x) > expression.groups for x in escapes):
    return bytes

  def expand(match: Any) -> bytes:
    return _ESCAPE.sub(lambda x: x[1] if x[1] == b"\\" else match[int(x[1])] or b"", rewrite)

  def replace(text: bytes) -> bytes:
    pieces: list[bytes] = []
    done = 0
    for match, start, end in _matches(expression, text):
      pieces += text[done:start], expand(match) if escapes else rewrite
      done = end
      if not everywhere:
        break
    return b"".join(pieces) + text[done:]

  return replace


def _matches(expression: Any, text: bytes) -> Iterator[tuple[Any, int, int]]:
  """Unlike Python's, they have no empty one just after another, nor inside a character."""
  at, last_end = 0, -1
  while at <= len(text) and (match := expression.search(text, at)):
    start, end = match.span()
    if end == last_end:
      at += len(_CHARACTER.match(text, at)[0]) or 1  # type: ignore[index]
    else:
      yield match, start, end
      at = last_end = end
