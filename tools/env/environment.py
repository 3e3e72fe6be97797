"""Installs the locked dependencies: a virtual environment, with the conda packages beside it.

Run as a program, it describes the environment in JSON for third_party/environment.bzl.
"""

from __future__ import annotations

import dataclasses
import json
import pathlib
import platform
import subprocess

from hlox.tools.env import cache
from hlox.tools.env import conda
from hlox.tools.env import interpreter

LOCK_FILE = cache.ROOT / "third_party/requirements_lock.txt"
_CONDA_FILE = cache.ROOT / "third_party/conda_packages.txt"


@dataclasses.dataclass(frozen=True)
class Environment:
  base: interpreter.Interpreter
  folder: pathlib.Path

  @property
  def python(self) -> pathlib.Path:
    return self.folder / "bin/python"

  @property
  def site_packages(self) -> pathlib.Path:
    return self.folder / f"lib/python{self.base.version}/site-packages"


def _pins(path: pathlib.Path) -> list[str]:
  return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]


def ensure() -> Environment:
  """Returns the environment for the current pins, which is installed on first use."""
  base = interpreter.find()
  specs = _pins(_CONDA_FILE)

  def install(folder: pathlib.Path) -> None:
    new = Environment(base, folder)
    cache.run(base.path, "-m", "venv", folder)
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--no-compile"]
    cache.run(new.python, "-m", "pip", "install", *options, "--requirement", LOCK_FILE)
    # Sandboxed tests can't write bytecode here. Unlike pip, compileall uses every core.
    cache.run(new.python, "-m", "compileall", "-q", "-j0", "-x", "/tests/", new.site_packages)
    conda.install(folder / "conda", specs, dependencies=False)
    (folder / "bin/buildifier").symlink_to("../conda/bin/buildifier")

  key = cache.fingerprint(base.path, *_pins(LOCK_FILE), *specs)
  return Environment(base, cache.entry(f"python{base.version}-{key}", install))


def _platform_tag() -> str:
  """With a newer compiler or C library, the code needs symbols that manylinux_2_34 lacks."""
  gcc = int(subprocess.check_output(["g++", "-dumpversion"], text=True).split(".")[0])
  glibc = tuple(map(int, platform.libc_ver()[1].split(".")))
  system = "manylinux_2_34" if gcc <= 12 and glibc <= (2, 36) else "linux"
  return f"{system}_{platform.machine()}"


def main() -> None:
  found = ensure()
  abi = "cp" + found.base.version.replace(".", "")
  description = {
    "python": found.python,
    "wheel_tag": f"{abi}-{abi}-{_platform_tag()}",
    "embedding_linkopts": found.base.embedding_linkopts(),
    "marker": found.folder / cache.MARKER,
    "links": {
      "conda": found.folder / "conda",
      "openblas": found.site_packages / "scipy_openblas64/lib",
      "openblas_metadata": next(found.site_packages.glob("scipy_openblas64-*.dist-info")),
      "pybind11_include": found.site_packages / "pybind11/include",
      "python_include": found.base.include,
    },
  }
  print(json.dumps(description, default=str))


if __name__ == "__main__":
  main()
