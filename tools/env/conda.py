"""Installs packages from conda-forge with the machine's conda client, or else with py-rattler."""

from __future__ import annotations

from collections.abc import Sequence
import pathlib
import shutil

from hlox.tools.env import cache
from hlox.tools.env import interpreter

_RATTLER = "py-rattler==0.28.0"


def install(prefix: pathlib.Path, specs: Sequence[str], *, dependencies: bool) -> None:
  options = [] if dependencies else ["--no-deps"]
  if client := shutil.which("micromamba") or shutil.which("mamba"):
    options += ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    cache.run(client, "create", "--prefix", prefix, *options, *specs)
  else:
    python = interpreter.venv_with("rattler", _RATTLER) / "python"
    cache.run(python, "-P", cache.ROOT / "tools/env/rattler_install.py", prefix, *options, *specs)
