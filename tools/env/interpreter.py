"""Finds a Python that hlox can be built for."""

from __future__ import annotations

from collections.abc import Iterator
import dataclasses
import json
import os
import pathlib
import subprocess
import sys

from hlox.tools.env import cache

SUPPORTED = ("3.11", "3.12", "3.13")

# Debian ships ensurepip and the headers apart from the interpreter.
_PROBE = """
import ensurepip, json, os, sys, sysconfig
include = sysconfig.get_path("include")
assert os.path.exists(include + "/Python.h") and not sysconfig.get_config_var("Py_GIL_DISABLED")
print(json.dumps([os.path.realpath(sys._base_executable), "%d.%d" % sys.version_info[:2], include]))
"""

# The shared library if there is one. A program with the static one exports it to the extensions.
_EMBEDDING = """
import json, os, sysconfig
get = sysconfig.get_config_var
shared = os.path.join(get("LIBDIR"), "libpython%s.so" % get("LDVERSION"))
static = [os.path.join(get("LIBPL"), get("LIBRARY")), "-rdynamic"]
static += " ".join(get(name) or "" for name in ("LIBS", "SYSLIBS")).split()
print(json.dumps([shared, "-Wl,-rpath," + get("LIBDIR")] if os.path.exists(shared) else static))
"""


@dataclasses.dataclass(frozen=True)
class Interpreter:
  path: str
  version: str
  include: str

  def embedding_linkopts(self) -> list[str]:
    """What links this Python into a program."""
    return list(json.loads(subprocess.check_output([self.path, "-I", "-c", _EMBEDDING])))


def _probe(path: str) -> Interpreter | None:
  try:
    result = subprocess.run([path, "-I", "-c", _PROBE], capture_output=True, text=True)
  except OSError:
    return None
  return None if result.returncode else Interpreter(*json.loads(result.stdout))


def _candidates(versions: tuple[str, ...]) -> Iterator[str]:
  yield sys.executable
  folders = [pathlib.Path(folder) for folder in os.get_exec_path()]
  for version in versions:
    for folder in folders:
      yield str(folder / f"python{version}")
      # A pyenv shim fails unless its version is the selected one, so look behind it.
      if folder.name == "shims":
        yield from map(str, sorted(folder.parent.glob(f"versions/{version}.*/bin/python")))


def find_version(version: str) -> Interpreter | None:
  probed = filter(None, map(_probe, _candidates((version,))))
  return next((found for found in probed if found.version == version), None)


def find() -> Interpreter:
  """Returns the Python that HLOX_PYTHON names by version or path, or else any supported one."""
  wanted = os.environ.get("HLOX_PYTHON", "")
  versions = (wanted,) if wanted in SUPPORTED else SUPPORTED
  for path in [wanted] if wanted and wanted not in SUPPORTED else _candidates(versions):
    if (found := _probe(path)) and found.version in versions:
      return found
  sys.exit(
    f"hlox: found no usable Python {wanted or ' or '.join(SUPPORTED)}. The build needs one of "
    f"{', '.join(SUPPORTED)} with its headers and the venv module (on Debian, python3-dev and "
    "python3-venv). Set HLOX_PYTHON to the path of one."
  )


def venv_with(name: str, requirement: str) -> pathlib.Path:
  """Returns the bin folder of a cached virtual environment that holds one package."""

  def install(folder: pathlib.Path) -> None:
    cache.run(python.path, "-m", "venv", folder)
    cache.run(folder / "bin/python", "-m", "pip", "install", "--quiet", requirement)

  python = find()
  return cache.entry(f"{name}-{cache.fingerprint(python.path, requirement)}", install) / "bin"
