"""Compares what Python files import with what their targets depend on."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
import pathlib
import posixpath

from hlox.tools.checks import build_file
from hlox.tools.checks import source_tree

_SOURCE_SUFFIXES = (".py", ".cc", ".h", ".proto")


def module_name(path: str) -> str:
  return "hlox." + posixpath.splitext(path)[0].replace("/", ".").removesuffix(".__init__")


def imports(source: str) -> Iterator[tuple[int, str]]:
  """Yields the line and dotted name of each first-party import. A name may end in an attribute."""
  for node in ast.walk(ast.parse(source)):
    match node:
      case ast.Import():
        names = [alias.name for alias in node.names]
      case ast.ImportFrom(level=0):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
      case ast.Call(func=ast.Attribute(attr="import_module"), args=[ast.Constant(str(name))]):
        names = [name]
      case _:
        continue
    yield from ((node.lineno, name) for name in names if name.startswith("hlox."))


def _modules(target: build_file.Target) -> list[str]:
  if target.rule == "pybind_extension":
    return [module_name(posixpath.join(target.package, target.name))]
  if target.rule == "py_proto_library":
    return [module_name(source) + "_pb2" for source in target.sources]
  return list(map(module_name, target.sources)) if target.rule in build_file.PYTHON_RULES else []


class Graph:
  """The targets of a checkout, and the Python modules that each provides."""

  def __init__(self, root: pathlib.Path) -> None:
    self.root = root
    self.files = source_tree.files(root)
    self.targets: list[build_file.Target] = []
    self.broken: dict[str, str] = {}  # The error of each package that can't be read.
    for package, name in map(posixpath.split, self.files):
      if name == "BUILD":
        try:
          self.targets += build_file.read(root, package)
        except build_file.BuildFileError as error:
          self.broken[package] = str(error)
    self._providers: dict[str, list[str]] = {}
    # Where a library and a program share a file, importers should get the library.
    for target in sorted(self.targets, key=lambda target: target.rule != "py_library"):
      for module in _modules(target):
        self._providers.setdefault(module, []).append(target.label)
    self._known_modules = {module_name(path) for path in self.files if path.endswith(".py")}
    self._known_modules.update(self._providers)

  def orphans(self) -> list[str]:
    """Returns the source files that belong to no target."""
    owned = {source for target in self.targets for source in target.sources}
    return [
      path
      for path in self.files
      if path.endswith(_SOURCE_SUFFIXES)
      and path not in owned
      and posixpath.dirname(path) not in self.broken
    ]

  def providers(self, name: str) -> list[str]:
    """Returns the labels that provide the imported `name`, the preferred one first."""
    module = name if name in self._known_modules else name.rpartition(".")[0]
    return self._providers.get(module, [])

  def needs(self, target: build_file.Target) -> tuple[dict[str, str], list[str]]:
    """Returns the labels that `target` needs, each with an import's place, and any errors."""
    needed: dict[str, str] = {}
    errors = []
    for path in target.sources:
      try:
        imported = sorted(imports((self.root / path).read_text()))
      except (OSError, SyntaxError, ValueError) as error:
        errors.append(f"{path}: can't read this source of {target.label}: {error}")
        continue
      for line, name in imported:
        labels = self.providers(name)
        if not labels:
          errors.append(f"{path}:{line}: no target provides {name}")
        elif target.label not in labels:
          label = next((label for label in labels if label in target.deps), labels[0])
          needed.setdefault(label, f"{path}:{line}")
    return needed, errors

  def python_targets(self, scopes: Sequence[str]) -> list[build_file.Target]:
    return [
      target
      for target in self.targets
      if target.rule in build_file.PYTHON_RULES
      and any(source_tree.within(path, scopes) for path in target.sources)
    ]


def check(root: pathlib.Path, scopes: Sequence[str] = (".",)) -> list[str]:
  """Returns a message for each undeclared import and each source that no target has."""
  graph = Graph(root)
  problems = [
    error
    for package, error in graph.broken.items()
    if source_tree.within(posixpath.join(package, "BUILD"), scopes)
  ]
  for path in graph.orphans():
    if source_tree.within(path, scopes):
      problems.append(f"{path}: belongs to no target")
  for target in graph.python_targets(scopes):
    needed, errors = graph.needs(target)
    problems += errors
    for label, place in needed.items():
      if label not in target.deps:
        problems.append(f"{place}: {target.label} must depend on {label}")
  return problems
