"""Sets up the edit-and-run loop: .venv, and build outputs placed beside their sources."""

from __future__ import annotations

import argparse
import pathlib
import shlex
import shutil
import sys

from hlox.tools.env import cache
from hlox.tools.env import environment
from hlox.tools.env import in_place
from hlox.tools.wheel import metadata

_VENV = cache.ROOT / ".venv"
_COMMANDS = {"hlox": "hlox.cli.main", "mypy": "mypy", "pip": "pip"}
_PROGRAMS = ("buildifier", "clang-format", "ruff")


def startup_hook() -> str:
  """Returns the line of a .pth file that makes `import hlox` mean this checkout."""
  return f"import runpy; runpy.run_path({str(cache.ROOT / 'tools/checkout.py')!r})['install']()\n"


def _link(path: pathlib.Path, target: pathlib.Path) -> None:
  if not path.is_symlink() or path.readlink() != target:
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _make_venv(locked: environment.Environment) -> None:
  """Makes .venv, which borrows the packages that Bazel's tests use."""
  venv = environment.Environment(locked.base, _VENV)
  if venv.python.resolve() != pathlib.Path(locked.base.path):
    shutil.rmtree(_VENV, ignore_errors=True)
    cache.run(locked.base.path, "-m", "venv", "--without-pip", _VENV)
  paths = f"{locked.site_packages}\n{startup_hook()}"
  in_place.write(venv.site_packages / "hlox.pth", paths.encode())

  # Editors and mypy don't run the hook: they need a folder that is really called hlox.
  package = venv.site_packages / "hlox"
  package.mkdir(exist_ok=True)
  (package / "py.typed").touch()
  for folder in cache.ROOT.iterdir():
    if folder.is_dir() and folder.name.isidentifier():
      _link(package / folder.name, folder)

  # JAX finds its plugins by their entry points.
  dist_info = venv.site_packages / "hlox.dist-info"
  dist_info.mkdir(exist_ok=True)
  for name, content in metadata.Project(cache.ROOT / "pyproject.toml").discovery_files().items():
    in_place.write(dist_info / name, content)

  for name, module in _COMMANDS.items():
    script = f'#!/bin/sh\nexec {shlex.quote(str(venv.python))} -P -m {module} "$@"\n'
    in_place.write(_VENV / "bin" / name, script.encode(), 0o755)
  for name in _PROGRAMS:
    _link(_VENV / "bin" / name, locked.folder / "bin" / name)


def main() -> None:
  parser = argparse.ArgumentParser(prog="tools/dev", description=__doc__)
  parser.add_argument(
    "targets", nargs="*", default=["//..."], help="Bazel patterns to build (default: //...)"
  )
  targets = parser.parse_args().targets
  locked = environment.ensure()
  with cache.locked(cache.directory() / "dev.lock"):
    _make_venv(locked)
  if not in_place.build(targets):
    sys.exit("tools/dev: some targets failed to build. .venv and all other outputs are up to date.")


if __name__ == "__main__":
  main()
