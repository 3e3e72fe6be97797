"""Records where a program's time and memory go. See docs/profiling.md.

Names are loaded on first use, since the compiler imports modules of this package.
"""

import importlib
from typing import Any, TYPE_CHECKING

if TYPE_CHECKING:
  from hlox.profiler.recording import Profile as Profile
  from hlox.profiler.recording import ProfilerOptions as ProfilerOptions
  from hlox.profiler.recording import start as start
  from hlox.profiler.recording import start_server as start_server
  from hlox.profiler.recording import stop as stop
  from hlox.profiler.recording import Trace as Trace
  from hlox.profiler.recording import TraceMe as TraceMe

__all__ = ["Profile", "ProfilerOptions", "Trace", "TraceMe", "start", "start_server", "stop"]

_MODULES = ("model_analyzer", "option_builder")


def __getattr__(name: str) -> Any:
  if name in _MODULES:
    return importlib.import_module(f"{__name__}.{name}")
  if name not in __all__:
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
  value = globals()[name] = getattr(importlib.import_module("hlox.profiler.recording"), name)
  return value


def __dir__() -> list[str]:
  return sorted([*__all__, *_MODULES])
