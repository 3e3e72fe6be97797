"""Runs something under the profiler, for `hlox profile`."""

import argparse
from collections.abc import Callable, Iterator
import contextlib
import dataclasses
import math

from hlox.cli.errors import UserError
from hlox.profiler.internal import _pywrap_profiler
from hlox.profiler.internal._pywrap_traceme import TraceMe

_SECONDS_TO_FILL = 1.0
_MOST_RUNS = 1000


@dataclasses.dataclass
class Recording:
  """A serialized XSpace.

  Attributes:
    profile: Its bytes.
    is_local: Whether this command made it, so that this machine's files and peaks apply.
    status: What the command should exit with.
    notes: What to say after the report.
  """

  profile: bytes = b""
  is_local: bool = True
  status: int = 0
  notes: list[str] = dataclasses.field(default_factory=list)


@contextlib.contextmanager
def recording(flags: argparse.Namespace) -> Iterator[Recording]:
  """The result has its profile once the block ends."""
  result = Recording()
  session = _pywrap_profiler.ProfilerSession()
  try:
    session.start("", {"python_tracer_level": int(flags.python)})
  except RuntimeError as error:
    raise UserError(str(error)) from None
  try:
    yield result
  finally:
    result.profile = session.stop()


def repeat(flags: argparse.Namespace, run: Callable[[int], float]) -> None:
  """`run(n)` runs n times and returns the seconds that the last one took."""
  with TraceMe("hlox profile", own_loop=1):  # So that no finding blames the pauses between runs.
    if flags.repeat:
      run(flags.repeat)
    elif more := min(math.floor(_SECONDS_TO_FILL / max(run(1), 1e-9)), _MOST_RUNS - 1):
      run(more)
