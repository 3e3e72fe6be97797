"""Runs the Bazel of .bazelversion: the one on PATH, or else conda-forge's."""

from __future__ import annotations

import os
import pathlib
import shutil
import subprocess
import sys
import time

from hlox.tools.env import cache
from hlox.tools.env import conda

_YEAR_SECONDS = 365 * 24 * 3600


def _on_path(version: str) -> pathlib.Path | None:
  for path in filter(None, map(shutil.which, ("bazel", "bazelisk"))):
    result = subprocess.run([path, "--version"], capture_output=True, text=True, cwd=cache.ROOT)
    # conda-forge's build calls itself "bazel 7.7.1- (@non-git)".
    if version in result.stdout.replace("-", " ").split():
      return pathlib.Path(path)
  return None


def _conda_command(prefix: pathlib.Path) -> list[str]:
  """Returns the command for a conda Bazel, without the package's script, which splits arguments."""
  # The helper programs find their libraries only from the copy that the package has unpacked.
  install_base = next((prefix / "share/bazel/install").glob("*/build-label.txt")).parent
  # Bazel takes its files for corrupt unless they are dated at least nine years ahead.
  now = time.time()
  if (install_base / "build-label.txt").stat().st_mtime < now + 9.25 * _YEAR_SECONDS:
    date = now + 10 * _YEAR_SECONDS
    for path in install_base.rglob("*"):
      os.utime(path, (date, date))
  return [
    str(prefix / "bin/bazel-real"),
    f"--install_base={install_base}",
    f"--server_javabase={prefix / 'lib/jvm'}",
  ]


def command() -> list[str]:
  """Returns Bazel's path and the start-up options that it needs."""
  version = (cache.ROOT / ".bazelversion").read_text().strip()
  if path := _on_path(version):
    prefix = path.resolve().parents[1]
    from_conda = (prefix / "conda-meta").is_dir() and (prefix / "bin/bazel-real").exists()
    return _conda_command(prefix) if from_conda else [str(path)]

  def install(folder: pathlib.Path) -> None:
    conda.install(folder, [f"bazel =={version}"], dependencies=True)

  return _conda_command(cache.entry(f"bazel-{version}", install))


def main() -> None:
  program, *startup = command()
  arguments = sys.argv[1:]
  # Bazel knows --version only as its sole argument.
  os.execv(program, [program, *([] if arguments == ["--version"] else startup), *arguments])


if __name__ == "__main__":
  main()
