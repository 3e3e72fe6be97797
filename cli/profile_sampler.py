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
  going_on = threading.Lock()  # Unlike an event, it can be released safely after a fork.
  going_on.acquire()
  sampler = threading.Thread(
    target=_sample, args=(threading.get_ident(), going_on), name="hlox-sampler", daemon=True
  )
  sampler.start()
  try:
    yield
  finally:
    going_on.release()
    sampler.join()


def _sample(thread: int, going_on: threading.Lock) -> None:
  while True:
    source = user_code.blame(user_code.running(sys._current_frames().get(thread)))
    with TraceMe(os.path.basename(source), python_line=source):
      if going_on.acquire(timeout=_PERIOD_SECONDS):
        return
