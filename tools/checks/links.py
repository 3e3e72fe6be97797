"""Finds what a Markdown page points to, and the checkout doesn't have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
import pathlib
import posixpath
import re

from hlox.tools.checks import source_tree

_FENCED = re.compile(r"(?ms)^```.*?^```$")
_LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]*))?\)")
# A source file in backticks, named from any folder above it. `NAME` and `x` stand for any name.
_SOURCE = re.compile(r"`((?:\w+/)+[a-z_]\w+\.(?:py|cc|h|proto))`")


def _prose(page: pathlib.Path) -> str:
  """The page with its code blocks blanked, so that line numbers stay."""
  return _FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def _anchors(page: pathlib.Path) -> set[str]:
  headings = re.findall(r"(?m)^#+ (.*)$", _prose(page))
  return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _broken(root: pathlib.Path, page: str, line: str, files: Sequence[str]) -> Iterator[str]:
  for path, anchor in _LINK.findall(line):
    target = posixpath.normpath(posixpath.join(posixpath.dirname(page), path)) if path else page
    if not (root / target).exists():
      yield f"there is no {target}"
    elif anchor and target.endswith(".md") and anchor not in _anchors(root / target):
      yield f"{target} has no heading #{anchor}"
  for path in _SOURCE.findall(line):
    if not any(f"/{file}".endswith(f"/{path}") for file in files):
      yield f"there is no {path}"


def check(root: pathlib.Path, pages: Sequence[str]) -> list[str]:
  files = source_tree.files(root)
  return [
    f"{page}:{number}: {problem}"
    for page in pages
    for number, line in enumerate(_prose(root / page).splitlines(), 1)
    for problem in _broken(root, page, line, files)
  ]
