"""Regenerates the lock file from pyproject.toml. Arguments, such as --upgrade, go to uv."""

import os
import sys

from hlox.tools.env import cache
from hlox.tools.env import environment
from hlox.tools.env import interpreter


def main() -> None:
  uv = interpreter.venv_with("uv", "uv==0.13.15") / "uv"
  os.chdir(cache.ROOT)
  cache.run(
    *(uv, "pip", "compile", "--quiet", "pyproject.toml", "--group=dev"),
    *("--extra=jax", "--extra=mpi", "--extra=profiler"),
    *("--universal", f"--python-version={interpreter.SUPPORTED[0]}", "--only-binary=:all:"),
    *("--no-annotate", "--custom-compile-command=tools/lock"),
    f"--output-file={environment.LOCK_FILE}",
    *sys.argv[1:],
  )


if __name__ == "__main__":
  main()
