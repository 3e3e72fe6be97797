"""Writes the files that show hlox's entry points: discovery.py PYPROJECT FOLDER."""

from __future__ import annotations

import pathlib
import sys

from hlox.tools.wheel import metadata

if __name__ == "__main__":
  pyproject, folder = map(pathlib.Path, sys.argv[1:])
  for name, content in metadata.Project(pyproject).discovery_files().items():
    (folder / name).write_bytes(content)
