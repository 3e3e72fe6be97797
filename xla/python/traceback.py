"""Where buffers and executables were made."""

from collections.abc import Iterator
import contextlib
import os
from typing import NamedTuple

from hlox.xla.python import _runtime


class Frame(NamedTuple):
  file_name: str
  function_name: str
  function_start_line: int
  line_num: int

  def __repr__(self) -> str:
    return f"{self.function_name};{self.file_name}:{self.line_num}"


class _Switch(type):
  @property
  def enabled(cls) -> bool:
    return _runtime.RawTraceback.is_enabled()

  @enabled.setter
  def enabled(cls, value: bool) -> None:
    _runtime.RawTraceback.set_enabled(bool(value))


class Traceback(metaclass=_Switch):
  """A Python stack. Set `Traceback.enabled` to False to stop recording them.

  Attributes:
    frames: Innermost first.
  """

  def __init__(self, frames: list[Frame]) -> None:
    self.frames = frames

  @staticmethod
  def get_traceback() -> "Traceback | None":
    """The caller's stack, or None while tracebacks are off."""
    return from_raw(_runtime.RawTraceback.capture())

  def __str__(self) -> str:
    return "\n".join(f"{f.file_name}:{f.line_num} ({f.function_name})" for f in self.frames)

  def __eq__(self, other: object) -> bool:
    return isinstance(other, Traceback) and self.frames == other.frames

  def __hash__(self) -> int:
    return hash(tuple(self.frames))


# The client's own classes are no part of a user's stack.
_OWN_FILES = tuple(
  os.path.join(os.path.dirname(__file__), name)
  for name in ("traceback.py", "buffer.py", "client.py", "executable.py")
)


def from_raw(raw: _runtime.RawTraceback | None) -> Traceback | None:
  if raw is None:
    return None
  return Traceback(
    [
      Frame(code.co_filename, code.co_name, code.co_firstlineno, line)
      for code, line in raw.lines()
      if code.co_filename not in _OWN_FILES
    ]
  )


@contextlib.contextmanager
def tracebacks(enabled: bool = True) -> Iterator[None]:
  """Turns the recording of tracebacks on or off, for the length of a `with` block."""
  previous, Traceback.enabled = Traceback.enabled, enabled
  try:
    yield
  finally:
    Traceback.enabled = previous
