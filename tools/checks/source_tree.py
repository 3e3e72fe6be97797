"""Lists the source files of a checkout."""

from __future__ import annotations

from collections.abc import Iterable
import os
import pathlib

_GENERATED = (".so", "_pb2.py", "_pb2.pyi")


def _is_source_folder(name: str) -> bool:
  return not name.startswith((".", "bazel-")) and name not in ("__pycache__", "dist")


def files(root: pathlib.Path) -> list[str]:
  """Returns the sorted paths, relative to `root`, of all files but hidden and generated ones."""
  found = []
  for folder, subfolders, names in os.walk(root):
    subfolders[:] = filter(_is_source_folder, subfolders)
    for name in names:
      if not name.startswith(".") and not name.endswith(_GENERATED):
        found.append(os.path.relpath(os.path.join(folder, name), root))
  return sorted(found)


def scopes(root: pathlib.Path, arguments: Iterable[str]) -> list[str]:
  """Turns paths from the command line into paths from `root`. No paths mean the whole tree."""
  found = []
  for argument in arguments:
    path = pathlib.Path(argument).resolve()
    if not path.exists() or not path.is_relative_to(root):
      raise SystemExit(f"{argument}: no such file or folder in {root}")
    found.append(str(path.relative_to(root)))
  return found or ["."]


def within(path: str, scopes: Iterable[str]) -> bool:
  return any(scope in (".", path) or path.startswith(scope + "/") for scope in scopes)
