"""The module that pip loads: it makes the checkout importable and forwards to hooks.py."""

import importlib
import pathlib
import runpy
import sys
from typing import Any

if sys.version_info < (3, 11):  # noqa: UP036 - pip asks this module which versions are supported.
  sys.exit("hlox needs Python 3.11 or later")

runpy.run_path(str(pathlib.Path(__file__).parents[1] / "checkout.py"))["install"]()
_hooks = importlib.import_module("hlox.tools.wheel.hooks")


def __getattr__(name: str) -> Any:
  return getattr(_hooks, name)
