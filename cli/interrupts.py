"""What Ctrl-C does."""

from collections.abc import Iterator
import contextlib
import signal
import threading
from typing import Any


def fatal() -> contextlib.AbstractContextManager[None]:
  """Ends the process at once. Python's own handler would wait for LLVM or a kernel to return."""
  return _swap(signal.SIGINT, signal.default_int_handler, signal.SIG_DFL)


@contextlib.contextmanager
def catchable() -> Iterator[None]:
  """Raises KeyboardInterrupt instead, for SIGTERM too, while there is something to clean up."""
  with (
    _swap(signal.SIGINT, signal.SIG_DFL, signal.default_int_handler),
    _swap(signal.SIGTERM, signal.SIG_DFL, signal.default_int_handler),
  ):
    yield


@contextlib.contextmanager
def _swap(number: signal.Signals, old: Any, new: Any) -> Iterator[None]:
  if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) != old:
    yield  # The caller has chosen otherwise, as a shell does for a background job.
    return
  signal.signal(number, new)
  try:
    yield
  finally:
    signal.signal(number, old)
