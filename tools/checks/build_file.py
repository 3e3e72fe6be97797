"""Reads BUILD files without Bazel, by running them as Python with rules that record their calls."""

from __future__ import annotations

import dataclasses
import glob
import pathlib
import posixpath
import sys
from typing import Any

PYTHON_RULES = ("py_binary", "py_library", "py_test")
_NATIVE_RULES = (
  *("alias", "config_setting", "exports_files", "filegroup", "genrule", "licenses", "package"),
  *("package_group", "sh_binary", "sh_library", "sh_test", "test_suite"),
)


class BuildFileError(Exception):
  """A BUILD file that can't be evaluated."""


@dataclasses.dataclass(frozen=True)
class Target:
  """One call of a rule or macro. `sources` are paths from the root, and `deps` full labels."""

  rule: str
  package: str
  name: str
  sources: tuple[str, ...]
  deps: frozenset[str]
  line: int

  @property
  def label(self) -> str:
    return f"//{self.package}:{self.name}"


def full_label(label: str, package: str) -> str:
  if not label.startswith(("//", "@")):
    return f"//{package}:{label.removeprefix(':')}"
  return label if ":" in label else f"{label}:{label.rpartition('/')[2]}"


def short_label(label: str, package: str) -> str:
  """Spells a full label as buildifier does in `package`."""
  path, name = label.split(":")
  if path == f"//{package}":
    return f":{name}"
  return path if path.endswith(f"/{name}") else label


class _Recorder:
  """Supplies the names that a BUILD file sees, and collects its targets."""

  def __init__(self, root: pathlib.Path, package: str) -> None:
    self._root = root
    self._package = package
    self.targets: list[Target] = []
    self.names: dict[str, Any] = {"load": self._load, "glob": self._glob, "select": self._select}
    for name in _NATIVE_RULES:
      self._declare(name)

  def _load(self, _file: str, *names: str, **aliases: str) -> None:
    for name in (*names, *aliases):
      self._declare(name)

  def _glob(self, include: list[str], exclude: list[str] | None = None, **_: Any) -> list[str]:
    def matches(patterns: list[str]) -> set[str]:
      folder = self._root / self._package
      return {m for p in patterns for m in glob.glob(p, root_dir=folder, recursive=True)}

    return sorted(matches(include) - matches(exclude or []))

  def _select(self, branches: dict[str, list[str]], **_: Any) -> list[str]:
    return [item for branch in branches.values() for item in branch]

  def _declare(self, rule: str) -> None:
    def record(*_: Any, name: str | None = None, **attributes: Any) -> None:
      if name is None:
        return
      if rule in PYTHON_RULES or rule == "cc_test":
        attributes.setdefault("srcs", [name + (".cc" if rule == "cc_test" else ".py")])
      listed = [s for key in ("srcs", "hdrs", "textual_hdrs") for s in attributes.get(key, ())]
      labels = [full_label(source, self._package) for source in listed]
      sources = tuple(posixpath.join(*label.removeprefix("//").split(":")) for label in labels)
      deps = frozenset(full_label(dep, self._package) for dep in attributes.get("deps", ()))
      line = sys._getframe(1).f_lineno
      self.targets.append(Target(rule, self._package, name, sources, deps, line))

    self.names[rule] = record


def read(root: pathlib.Path, package: str) -> list[Target]:
  """Returns the targets of the BUILD file in the folder `package`."""
  path = posixpath.join(package, "BUILD")
  recorder = _Recorder(root, package)
  try:
    exec(compile((root / path).read_text(), path, "exec"), recorder.names)
  except Exception as error:
    raise BuildFileError(f"{path}: {error}") from error
  return recorder.targets
