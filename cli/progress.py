"""Shows on a terminal that long work is going on. Quick work, and a pipe, show nothing."""

from collections.abc import Callable, Iterator, Sequence
import contextlib
import importlib
import sys
import threading
from typing import Any, Protocol, TypeVar

_T = TypeVar("_T")

_DELAY_SECONDS = 0.7


class Update(Protocol):
  def __call__(self, activity: str, done: float = 0) -> None:
    """Says what is being done now, and how much of the total is done."""


@contextlib.contextmanager
def showing(activity: str, total: float | None = None) -> Iterator[Update]:
  """The line is on standard error, and is erased at the end."""
  if sys.stderr is None or not sys.stderr.isatty():
    yield lambda activity, done=0: None
    return
  display = _display(with_bar=total is not None)
  task = display.add_task(activity, total=total)

  def start() -> None:
    display.start()
    display.console.show_cursor()  # Ctrl-C may end the process with no chance to bring it back.

  timer = threading.Timer(_DELAY_SECONDS, start)
  timer.start()
  try:
    yield lambda activity, done=0: display.update(task, description=activity, completed=done)
  finally:
    timer.cancel()
    timer.join()
    if display.live.is_started:
      display.stop()


def track(items: Sequence[_T], describe: Callable[[_T], str] = str) -> Iterator[_T]:
  with showing("", len(items)) as update:
    for done, item in enumerate(items):
      update(describe(item), done)
      yield item


def _display(*, with_bar: bool) -> Any:
  rich = importlib.import_module("rich.progress")  # It takes 50 ms, which a pipe is spared.
  columns = [rich.SpinnerColumn(), rich.TextColumn("{task.description}", markup=False)]
  if with_bar:
    columns += [rich.BarColumn(), rich.TaskProgressColumn()]
  return rich.Progress(
    *columns,
    rich.TimeElapsedColumn(),
    console=importlib.import_module("rich.console").Console(stderr=True),
    transient=True,
    refresh_per_second=4,
    redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
  )
