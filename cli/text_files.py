"""Tells text files from binary ones, and decodes them."""

import codecs
import re

_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")  # Every proto has some, and text has none.
_TERMINAL_COLOURS = re.compile(rb"\x1b\[[\d;]*[mK]")
_TEXT_START = re.compile(rb"\A//|^(HloModule|ENTRY) ", re.MULTILINE)
_BYTE_ORDER_MARKS = {
  codecs.BOM_UTF32_LE: "utf-32",
  codecs.BOM_UTF32_BE: "utf-32",
  codecs.BOM_UTF16_LE: "utf-16",
  codecs.BOM_UTF16_BE: "utf-16",
}


def as_text(data: bytes) -> str | None:
  """Decodes text as any editor or shell saves it. Gives None for a binary file."""
  encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
  if not encoding and b"\0\0\0\0" in (data[:8:2], data[1:8:2]) and any(data[:8]):
    encoding = "utf-16-le" if data[0] else "utf-16-be"
  if encoding:
    data = data.decode(encoding, "replace").encode()
  data = data.removeprefix(codecs.BOM_UTF8)
  body = data.rstrip(b"\x00\x1a") or data  # Padding, and the end-of-file mark of DOS.
  if _CONTROL_BYTES.search(body):
    body = _TERMINAL_COLOURS.sub(b"", body)
    stray = _CONTROL_BYTES.search(body)
    if stray and not _TEXT_START.search(body, 0, stray.start()):
      return None  # Otherwise it is damaged text, and the parser can say where.
  return body.decode("utf-8", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
