"""Starts and stops the process's profiler. `hlox.profiler` and `xla_client.profiler` offer this."""

import os
import threading
from typing import Any, NamedTuple, Self

from hlox.profiler.internal import _pywrap_profiler
from hlox.profiler.internal._pywrap_traceme import TraceMe as TraceMe

Trace = TraceMe


class ProfilerOptions(NamedTuple):
  """What to record.

  Attributes:
    host_tracer_level: 0 for nothing; 1 for spans, runs and ops; 2 adds memory and graph nodes.
    python_tracer_level: 1 records every call of a Python function.
    device_tracer_level: 0 leaves out the GPU.
    delay_ms: How long `start` waits first.
    max_events: How many spans each thread keeps, and how many runs are kept, if not 2**20.
  """

  host_tracer_level: int = 2
  python_tracer_level: int = 0
  device_tracer_level: int = 1
  delay_ms: int | None = None
  max_events: int | None = None


_lock = threading.Lock()
_running: list[_pywrap_profiler.ProfilerSession] = []  # One at most.


def _forget_after_fork() -> None:
  global _lock
  _lock = threading.Lock()
  _running.clear()


os.register_at_fork(after_in_child=_forget_after_fork)


def start(logdir: str | os.PathLike[str], options: ProfilerOptions | None = None) -> None:
  """Starts recording. Raises RuntimeError if a profiler is running, and OSError for `logdir`."""
  if not isinstance(options, ProfilerOptions | None):
    raise TypeError(f"options must be a ProfilerOptions, not {type(options).__name__}")
  session = _pywrap_profiler.ProfilerSession()
  with _lock:
    session.start(os.fspath(logdir) or os.curdir, (options or ProfilerOptions())._asdict())
    _running.append(session)


def stop(save: bool = True) -> str | None:
  """Stops recording. Unless `save` is false, writes the profile and returns the file's path."""
  with _lock:
    if not _running:
      raise RuntimeError("No profiler is running. Call start first.")
    session = _running.pop()
    if save:
      return session.export_to_tb()
    del session  # Which stops it, before another can start.
    return None


class Profile:
  """Records while its `with` block runs. Afterwards, `path` names the profile's file."""

  def __init__(
    self, logdir: str | os.PathLike[str], options: ProfilerOptions | None = None
  ) -> None:
    self._logdir, self._options = logdir, options
    self.path: str | None = None

  def __enter__(self) -> Self:
    start(self._logdir, self._options)
    return self

  def __exit__(self, *exception: object) -> None:
    self.path = stop()


def start_server(port: int, host: str = "localhost") -> Any:
  """Lets xprof and `hlox profile` capture from this process. The result has `port` and `stop()`."""
  return _pywrap_profiler.start_server(port, host)
