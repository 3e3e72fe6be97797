"""`hlox profile`, for a running process that has started the profiler's server."""

import argparse
from collections.abc import Iterator
import contextlib
from typing import NoReturn

from hlox.cli import progress
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.cli.profile_recording import Recording
from hlox.profiler.rpc import capture_profile

_DEFAULT_DURATION_MS = 2000


def record(file: File, flags: argparse.Namespace) -> Recording:
  name = file.name
  options = {"python_tracer_level": int(flags.python)}
  with _reporting(), progress.showing(f"capturing from {name}"):
    data = capture_profile.capture(name, flags.duration or _DEFAULT_DURATION_MS, options=options)
  return Recording(data, is_local=False)


def monitor(flags: argparse.Namespace) -> NoReturn:
  """Until Ctrl-C, or until the server goes away."""
  while True:
    with _reporting():
      report = capture_profile.monitor(
        flags.file, flags.duration or _DEFAULT_DURATION_MS, level=2, display_timestamp=True
      )
    print(report, flush=True)


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
  try:
    yield
  except (RuntimeError, ValueError) as error:
    raise UserError(str(error)) from None
