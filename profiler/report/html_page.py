"""The report as one HTML file, which needs no network.

Nothing from the profile is written as markup: it is all in one block of base64, and the scripts
show it only as text. The page's policy lets nothing else load or run.
"""

import base64
from collections.abc import Mapping
import hashlib
import pathlib
import string

from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import page_data

_FOLDER = pathlib.Path(__file__).parent / "page"
_POLICY = "default-src 'none'; img-src data:"
# In order: each uses only those before it.
_SCRIPTS = [
  "text",
  "dom",
  "data",
  "overview",
  "findings",
  "op_rows",
  "flame_graph",
  "op_table",
  "time_axis",
  "tracks",
  "timeline",
  "memory",
  "roofline",
  "main",
]


def render(summary: Summary, title: str = "Profile", code: Mapping[str, str] | None = None) -> str:
  """`code` has the text of source lines, by "file:line"."""
  script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
  style = _read("page.css")
  return string.Template(_read("page.html")).substitute(
    policy=f"{_POLICY}; script-src {_hash(script)}; style-src {_hash(style)}",
    style=style,
    script=script,
    data=base64.b64encode(page_data.pack(summary, title, code or {})).decode(),
  )


def _read(name: str) -> str:
  return (_FOLDER / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
  return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
