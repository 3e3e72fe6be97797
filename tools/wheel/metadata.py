"""Writes the package's metadata files from pyproject.toml."""

from __future__ import annotations

import pathlib
import tomllib

_FIELDS = {
  "name": "Name",
  "version": "Version",
  "description": "Summary",
  "requires-python": "Requires-Python",
  "license": "License-Expression",
  "classifiers": "Classifier",
  "dependencies": "Requires-Dist",
}


def _for_extra(requirement: str, extra: str) -> str:
  package, _, marker = map(str.strip, requirement.partition(";"))
  condition = f"({marker}) and " if marker else ""
  return f'{package}; {condition}extra == "{extra}"'


class Project:
  """The [project] table of a pyproject.toml."""

  def __init__(self, pyproject: pathlib.Path) -> None:
    self._folder = pyproject.parent
    self._table = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
    handled = {*_FIELDS, "entry-points", "optional-dependencies", "readme", "scripts"}
    if unknown := self._table.keys() - handled:
      raise ValueError(f"{pyproject}: the wheel would leave out {', '.join(sorted(unknown))}")
    self.stem = f"{self._table['name']}-{self._table['version']}"
    self.dist_info = f"{self.stem}.dist-info"

  def core_metadata(self) -> str:
    lines = ["Metadata-Version: 2.4"]
    for key, field in _FIELDS.items():
      values = self._table.get(key, [])
      lines += [f"{field}: {value}" for value in ([values] if isinstance(values, str) else values)]
    for extra, requirements in self._table.get("optional-dependencies", {}).items():
      lines.append(f"Provides-Extra: {extra}")
      lines += [f"Requires-Dist: {_for_extra(requirement, extra)}" for requirement in requirements]
    readme = (self._folder / self._table["readme"]).read_text(encoding="utf-8")
    return "\n".join([*lines, "Description-Content-Type: text/markdown", "", readme])

  def entry_points(self) -> str:
    groups = {"console_scripts": self._table.get("scripts", {})}
    groups.update(self._table.get("entry-points", {}))
    return "\n".join(
      f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
      for group, entries in groups.items()
    )

  def dist_info_files(self) -> dict[str, bytes]:
    """Returns the files of the .dist-info folder that are the same in every wheel."""
    return {
      f"{self.dist_info}/METADATA": self.core_metadata().encode(),
      f"{self.dist_info}/entry_points.txt": self.entry_points().encode(),
    }

  def discovery_files(self) -> dict[str, bytes]:
    """Returns the least that makes the entry points visible where hlox is not installed."""
    fields = (
      f"Metadata-Version: 2.4\nName: {self._table['name']}\nVersion: {self._table['version']}\n"
    )
    return {"METADATA": fields.encode(), "entry_points.txt": self.entry_points().encode()}
