"""The per-user folder of installed tools, shared by all checkouts and Bazel output bases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
import contextlib
import fcntl
import hashlib
import os
import pathlib
import shlex
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]
MARKER = ".complete"

# These redirect Python or pip to another environment; pip's build isolation sets the first three.
# The rest of the user's settings, such as certificates and indexes, must reach the installers.
_REDIRECTIONS = (
  "PYTHONPATH",
  "PYTHONNOUSERSITE",
  "PIP_BUILD_TRACKER",
  "PYTHONHOME",
  "PIP_PREFIX",
  "PIP_PYTHON",
  "PIP_TARGET",
  "PIP_USER",
)


def directory() -> pathlib.Path:
  if chosen := os.environ.get("HLOX_BUILD_CACHE"):
    return pathlib.Path(chosen).absolute()
  base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
  return pathlib.Path(base, "hlox-build")


def fingerprint(*parts: str) -> str:
  return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def clean_environ() -> dict[str, str]:
  return {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}


def run(*command: str | os.PathLike[str]) -> None:
  """Runs an installer with its output on stderr, and exits if it fails."""
  if subprocess.run(command, env=clean_environ(), stdout=sys.stderr).returncode:
    sys.exit(f"hlox: this command failed: {shlex.join(map(str, command))}")


@contextlib.contextmanager
def locked(path: pathlib.Path) -> Iterator[None]:
  """Holds a lock between processes on the file `path`."""
  path.parent.mkdir(parents=True, exist_ok=True)
  with open(path, "w") as file:
    fcntl.flock(file, fcntl.LOCK_EX)
    yield


def entry(name: str, install: Callable[[pathlib.Path], None]) -> pathlib.Path:
  """Returns the cache's folder `name`, which `install` fills unless an earlier call completed."""
  folder = directory() / name
  if not (folder / MARKER).exists():
    with locked(directory() / f"{name}.lock"):
      if not (folder / MARKER).exists():
        print(f"hlox: installing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        install(folder)
        (folder / MARKER).touch()
  return folder
