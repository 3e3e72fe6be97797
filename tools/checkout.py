"""Makes `import hlox` mean this checkout, whatever its folder is called.

The development environment and editable installs call `install` as Python starts. Run as
`checkout.py MODULE [ARG...]`, it runs a module of the checkout on a Python with nothing installed.
"""

from __future__ import annotations

from collections.abc import Sequence
import importlib.machinery
import importlib.util
import os
import runpy
import sys

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


class _Finder:
  """Finds the package `hlox`, and keeps its folders from being searched for other packages."""

  def find_spec(
    self, name: str, path: Sequence[str] | None, target: object = None
  ) -> importlib.machinery.ModuleSpec | None:
    # Python puts a script's folder first on the path, where xla/hlo/types.py would hide the
    # standard module. It does so after start-up hooks have run, hence the removal here.
    if path is None and sys.path and sys.path[0].startswith(ROOT + os.sep):
      script_folder = os.path.dirname(os.path.realpath(sys.argv[0]))
      if sys.path[0] == script_folder:
        del sys.path[0]
    if name != "hlox":
      return None
    init = os.path.join(ROOT, "__init__.py")
    if os.path.exists(init):
      return importlib.util.spec_from_file_location(name, init)
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [ROOT]
    return spec


def install() -> None:
  sys.meta_path.insert(0, _Finder())


if __name__ == "__main__":
  install()
  runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
