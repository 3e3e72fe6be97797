"""Rewrites the deps of Python targets from their imports, and gives every Python file a target."""

from __future__ import annotations

import argparse
import ast
from collections.abc import Sequence
import pathlib
import posixpath
import re
import sys

from hlox.tools.checks import build_file
from hlox.tools.checks import source_tree
from hlox.tools.checks import strict_deps
from hlox.tools.env import cache
from hlox.tools.env import environment

_LOAD = re.compile(r'load\(\s*"//tools:defs\.bzl",([^)]*)\)')
_KEPT = re.compile(r'"([^"]+)",?\s*\]?,?\s*(# keep.*)')
_MAIN_GUARD = re.compile(r"""^if __name__ == ["']__main__["']:""", re.MULTILINE)


def _rule_for(path: pathlib.Path) -> str:
  if path.name.endswith("_test.py"):
    return "py_test"
  return "py_binary" if _MAIN_GUARD.search(path.read_text()) else "py_library"


def _new_build_file(root: pathlib.Path, package: str) -> str:
  """Starts a BUILD file in the layer that lists `package`, or its nearest listed parent."""
  layers = root / "tools/layers/BUILD"
  best, layer = "", "top"
  for row in ast.walk(ast.parse(layers.read_text() if layers.exists() else "")):
    if isinstance(row, ast.Tuple):
      name, patterns = ast.literal_eval(row)
      for pattern in patterns:
        folder = pattern.removeprefix("//").removesuffix("/...")
        if source_tree.within(package, [folder]) and len(folder) >= len(best):
          best, layer = folder, name
  return f'package(default_visibility = ["//tools/layers:{layer}"])\n'


def _with_load(text: str, rule: str) -> str:
  found = _LOAD.search(text)
  if not found:
    return f'load("//tools:defs.bzl", "{rule}")\n\n{text}'
  names = sorted({f'"{rule}"', *filter(None, map(str.strip, found[1].split(",")))})
  return text.replace(found[0], f'load("//tools:defs.bzl", {", ".join(names)})')


def _add_target(root: pathlib.Path, source: str, taken: set[str]) -> None:
  package, file = posixpath.split(source)
  name = "init" if file == "__init__.py" else file.removesuffix(".py")
  rule = _rule_for(root / source)
  main = ""
  if f"//{package}:{name}" in taken:
    name += "_py"
    main = "" if rule == "py_library" else f'    main = "{file}",\n'
  path = root / package / "BUILD"
  text = _with_load(path.read_text() if path.exists() else _new_build_file(root, package), rule)
  target = f'{rule}(\n    name = "{name}",\n    srcs = ["{file}"],\n{main})\n'
  path.write_text(f"{text.rstrip()}\n\n{target}")


def _with_deps(text: str, target: build_file.Target, labels: set[str], keep_old: bool) -> str:
  """Returns `text` with the target's deps replaced, unless they or the target are computed."""
  calls = [node.value for node in ast.parse(text).body if isinstance(node, ast.Expr)]
  call = next((c for c in calls if isinstance(c, ast.Call) and c.lineno == target.line), None)
  if call is None:
    return text
  old = next((keyword for keyword in call.keywords if keyword.arg == "deps"), None)
  if old and not isinstance(old.value, ast.List):
    return text

  old_text = (ast.get_source_segment(text, old) or "") if old else ""
  lines = text.splitlines(keepends=True)
  old_lines = "".join(lines[old.lineno - 1 : old.end_lineno]) if old else ""
  comments = {
    build_file.full_label(label, target.package): f"  {comment}"
    for label, comment in _KEPT.findall(old_lines)
  }
  labels = labels | comments.keys() | (target.deps if keep_old else set())
  if labels == target.deps:
    return text
  items = "".join(
    f'        "{build_file.short_label(label, target.package)}",{comments.get(label, "")}\n'
    for label in sorted(labels)
  )
  new = f"deps = [\n{items}    ]"
  if len(labels) == 1 and not comments:
    new = f"deps = [{items.strip().rstrip(',')}]"

  before = ast.get_source_segment(text, call) or ""
  if not old:
    last = ast.get_source_segment(text, call.keywords[-1]) or ""
    head, _, tail = before.rpartition(last)
    after = f"{head}{last},\n    {new}{tail}"
  elif labels:
    after = re.sub(re.escape(old_text) + r"(,? *# keep.*|,)?", lambda _: new + ",", before)
  else:
    after = re.sub(rf"\s*{re.escape(old_text)},?", "", before)
  return text.replace(before, after)


def fix(root: pathlib.Path, scopes: Sequence[str] = (".",)) -> list[str]:
  """Updates the BUILD files of the Python files in `scopes`, and returns those that changed."""
  changed = set()
  graph = strict_deps.Graph(root)
  taken = {target.label for target in graph.targets}
  for source in graph.orphans():
    if source.endswith(".py") and source_tree.within(source, scopes):
      _add_target(root, source, taken)
      changed.add(posixpath.join(posixpath.dirname(source), "BUILD"))

  graph = strict_deps.Graph(root)
  # From the bottom up, so that an edit leaves the line numbers of the remaining targets valid.
  for target in sorted(graph.python_targets(scopes), key=lambda target: -target.line):
    needed, errors = graph.needs(target)
    path = posixpath.join(target.package, "BUILD")
    text = (root / path).read_text()
    # An import that can't be resolved may be what an old dep is there for.
    new_text = _with_deps(text, target, set(needed), keep_old=bool(errors))
    if new_text != text:
      (root / path).write_text(new_text)
      changed.add(path)
  return sorted(changed)


def main() -> None:
  parser = argparse.ArgumentParser(prog="tools/fix_deps", description=__doc__)
  parser.add_argument("paths", nargs="*", help="files or folders (default: the whole checkout)")
  scopes = source_tree.scopes(cache.ROOT, parser.parse_args().paths)
  if changed := fix(cache.ROOT, scopes):
    cache.run(environment.ensure().folder / "bin/buildifier", *(cache.ROOT / p for p in changed))
    print("\n".join(f"updated {path}" for path in changed))
  if problems := strict_deps.check(cache.ROOT, scopes):
    sys.exit("\n".join(problems))


if __name__ == "__main__":
  main()
