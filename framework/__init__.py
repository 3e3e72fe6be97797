"""The host framework, with `//jit/kernels:xla_ops` linked in. See docs/sessions.md.

Names are loaded on first use, since jit/ itself imports modules of this package.
"""

import importlib
import importlib.util
from types import ModuleType
from typing import Any, TYPE_CHECKING

if TYPE_CHECKING:
  from hlox.framework.api.names import *  # noqa: F403
  from hlox.framework.api.names import load_graph_def as load_graph_def
  from hlox.framework.api.names import load_saved_model as load_saved_model
  from hlox.framework.api.names import Session as Session

# The modules that are public, and so need the ops that jit/ declares.
_NAMESPACES = ("image", "linalg", "nn", "raw_ops", "train")

# `gradients` is a function to users. Python binds a folder's name only at its first import.
importlib.import_module(f"{__name__}.gradients")
del globals()["gradients"]


def __getattr__(name: str) -> Any:
  if name in _NAMESPACES:
    _declare_ops()
  if name.isidentifier() and name != "gradients" and importlib.util.find_spec(f"{__name__}.{name}"):
    return importlib.import_module(f"{__name__}.{name}")
  if name == "__all__" or (not name.startswith("_") and name in _link().__all__):
    value = globals()[name] = getattr(_link(), name)
    return value
  raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
  return sorted(_link().__all__)


def _declare_ops() -> None:
  importlib.import_module("hlox.jit.tf2xla.ops")


def _link() -> ModuleType:
  _declare_ops()
  importlib.import_module("hlox.jit.auto_clustering")
  importlib.import_module("hlox.framework.api.session").set_explainer(_explain)
  importlib.import_module("hlox.framework.api.run_metadata").set_kernel_timer(_time_kernels)
  return importlib.import_module("hlox.framework.api.names")


def _explain(session: Any) -> Any:
  return importlib.import_module("hlox.jit.reports.explain").explain(session)


def _time_kernels() -> Any:
  return importlib.import_module("hlox.profiler.internal.kernel_times").recording()
