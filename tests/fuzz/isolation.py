"""Calls a function in another process, since it may crash or hang."""

from collections.abc import Callable
import multiprocessing
from multiprocessing import connection
import os
import re
import resource
import signal
import time
import traceback
from typing import Any, NamedTuple, Self

# The limit is on processor time, which other load doesn't change. This catches a deadlock.
_WALL_SECONDS_PER_SECOND = 20


class Failure(NamedTuple):
  kind: str  # The same for failures that seem to have one cause.
  detail: str


class Worker:
  """Owns the process, and starts another if it dies.

  Attributes:
    seconds: The processor time that the calls have taken.
    environment: The variables that the process has besides this one's.
  """

  def __init__(
    self,
    function: Callable[..., Any],
    limit_seconds: int = 60,
    environment: dict[str, str] | None = None,
  ) -> None:
    self.seconds = 0.0
    self.environment = environment or {}
    self._function = function
    self._limit_seconds = limit_seconds
    self._start()

  def __enter__(self) -> Self:
    return self

  def __exit__(self, *_: object) -> None:
    self._stop()

  def call(self, *arguments: Any, meanwhile: Callable[[], None] = lambda: None) -> Any:
    """The function's result, or a Failure."""
    try:
      self._pipe.send(arguments)
      meanwhile()
      if self._pipe.poll(self._limit_seconds * _WALL_SECONDS_PER_SECOND):
        result, seconds = self._pipe.recv()
        self.seconds += seconds
        return result
      failure = Failure("hang", "the process is waiting for something")
    except (EOFError, ConnectionError):
      self._process.join()
      failure = Failure("crash", f"the process ended with status {self._process.exitcode}")
      if self._process.exitcode == -signal.SIGPROF:
        failure = Failure("hang", f"no result in {self._limit_seconds} s")
    self.restart()
    return failure

  def restart(self) -> None:
    self._stop()
    self._start()

  def _start(self) -> None:
    context = multiprocessing.get_context("spawn")
    self._pipe, far_end = context.Pipe()
    arguments = (self._function, far_end, self._limit_seconds, self.environment)
    self._process = context.Process(target=_serve, args=arguments, daemon=True)
    self._process.start()
    far_end.close()

  def _stop(self) -> None:
    self._process.kill()
    self._process.join()
    self._pipe.close()


def _serve(
  function: Callable[..., Any],
  pipe: connection.Connection,
  limit_seconds: int,
  environment: dict[str, str],
) -> None:
  os.environ.update(environment)
  resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
  while True:
    arguments, start = pipe.recv(), time.process_time()
    # Not RLIMIT_CPU, a total by sampled ticks, which drifts from `start` on a busy machine.
    signal.setitimer(signal.ITIMER_PROF, limit_seconds)
    try:
      result = function(*arguments)
    except Exception as error:
      result = _describe(error)
    pipe.send((result, time.process_time() - start))


def _describe(error: BaseException) -> Failure:
  while error.__cause__ is not None and error.__cause__.__traceback__:
    error = error.__cause__
  frames = traceback.extract_tb(error.__traceback__)
  askers = (f for f in reversed(frames) if not re.search(r"site-packages|/sizes\.py", f.filename))
  frame = next(askers, frames[-1])
  place = f"{frame.filename.rpartition('/')[2]}:{frame.lineno}"
  return Failure(f"{type(error).__name__} at {place}", " ".join(str(error).split())[:300])
