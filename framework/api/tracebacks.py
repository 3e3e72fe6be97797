"""Where in the user's code an op is being made."""

import functools
import sys
from types import FrameType
from typing import NamedTuple

_OWN_PACKAGES = ("hlox.framework", "hlox.jit")


class Frame(NamedTuple):
  file: str
  line: int
  function: str

  @property
  def place(self) -> str:
    return f"{self.file}:{self.line}"


Traceback = tuple[Frame, ...]  # The innermost frame is last.


def current() -> Traceback:
  """The calling thread's stack, without the framework's own frames."""
  frames = []
  frame: FrameType | None = sys._getframe(1)
  while frame is not None:
    if not str(frame.f_globals.get("__name__")).startswith(_OWN_PACKAGES):
      frames.append(_frame(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
    frame = frame.f_back
  return tuple(reversed(frames))


@functools.lru_cache(maxsize=4096)  # So that the ops of a large graph share their frames.
def _frame(file: str, line: int, function: str) -> Frame:
  return Frame(file.encode(errors="replace").decode(), line, function)
