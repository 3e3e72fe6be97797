"""Notes which line of a script is running, so that the report can say what hlox waited for."""

from collections.abc import Iterator
import contextlib
import os
import sys
import threading

from hlox.profiler.internal._pywrap_traceme import TraceMe
from hlox.xla.service import user_code

_PERIOD_SECONDS = 0.0101  # Out of step with loops that sleep for round times.


@contextlib.contextmanager
def sampling() -> Iterator[None]:
  """Of the calling thread. A signal would be more exact, but the script may use any."""
  done = threading.Event()
  sampler = threading.Thread(
    target=_sample, args=(threading.get_ident(), done), name="hlox-sampler", daemon=True
  )
  sampler.start()
  try:
    yield
  finally:
    done.set()
    sampler.join()


def _sample(thread: int, done: threading.Event) -> None:
  while not done.is_set():
    source = user_code.blame(user_code.running(sys._current_frames().get(thread)))
    with TraceMe(os.path.basename(source), python_line=source):
      done.wait(_PERIOD_SECONDS)
