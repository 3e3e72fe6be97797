"""Tests the path through JAX on more versions than one. Run as a program, it tries the newest.

The lock has the oldest supported JAX for Python 3.11, and the newest for later ones.
"""

from __future__ import annotations

import os
import pathlib
import subprocess
import sys
import tempfile

from hlox.tools.env import cache
from hlox.tools.env import conda
from hlox.tools.env import interpreter

_WITH_OLDEST, _WITH_NEWEST = "3.11", "3.12"
# The tests whose programs or peer come from JAX, less those that only repeat the compiler's own.
TARGETS = (
  "//benchmarks:speed_test",
  "//tests/cli:stablehlo_test",
  "//tests/distributed:manual_test",
  "//tests/gpu:jax_test",
  "//tests/hlo/...",
  "//tests/jax/...",
  "//tests/library/...",
  "//tests/profiler:jax_test",
  "//tests/spmd:jax_test",
  "//tests/spmd:training_test",
)


def _python(version: str) -> str:
  """The machine's, or else conda-forge's."""
  if found := interpreter.find_version(version):
    return found.path

  def install(folder: pathlib.Path) -> None:
    conda.install(folder, [f"python {version}.*"], dependencies=True)

  return str(cache.entry(f"conda-python-{version}", install) / "bin/python")


def other_end() -> list[str]:
  """Bazel's options for the end of the range that the default Python doesn't have."""
  version = _WITH_NEWEST if interpreter.find().version == _WITH_OLDEST else _WITH_OLDEST
  return [f"--repo_env=HLOX_PYTHON={_python(version)}"]


def main() -> None:
  python = _python(interpreter.SUPPORTED[-1])  # JAX soon drops old ones.
  cache.directory().mkdir(parents=True, exist_ok=True)
  with tempfile.TemporaryDirectory(dir=cache.directory()) as packages:
    cache.run(python, "-m", "pip", "install", "--quiet", "--target", packages, "jax")
    print("Trying", *sorted(path.stem for path in pathlib.Path(packages).glob("jax*.dist-info")))
    options = [f"--repo_env=HLOX_PYTHON={python}", f"--test_env=HLOX_PACKAGES={packages}"]
    options.append("--test_env=PYTHONWARNINGS=ignore:hlox works with jax")
    command = [os.fspath(cache.ROOT / "bazelw"), "test", "--keep_going", *options, *sys.argv[1:]]
    sys.exit(subprocess.run([*command, *TARGETS], cwd=cache.ROOT).returncode)


if __name__ == "__main__":
  main()
