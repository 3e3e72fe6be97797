"""Tells the user's frames of a call stack from those of installed libraries."""

import functools
import itertools
import re
import types

from hlox.xla.hlo.attributes import Frame
from hlox.xla.hlo.attributes import Stack

_INSTALLED = re.compile(r"/(?:site|dist)-packages/|/lib(?:64)?/python3\.\d+t?/|^<frozen ")
_SCRIPT_RUNNER = "/cli/profile_script.py"
# JAX leaves its own frames out of the stacks that it records, wherever it is installed.
_MACHINERY = ("jax", "jaxlib", "hlox")


@functools.lru_cache(4096)
def is_library(file: str) -> bool:
  """It goes by the path alone, so that a profile reads the same on any machine."""
  return bool(_INSTALLED.search(file))


def tidy(stack: Stack) -> Stack:
  """Without what `hlox profile` put around a script, or the frames that JAX repeats."""
  own = itertools.takewhile(lambda frame: not frame.file.endswith(_SCRIPT_RUNNER), stack)
  return tuple(frame for frame, _ in itertools.groupby(own) if frame.file)


def blame(stack: Stack) -> str:
  """The "file:line" of the innermost frame that is the user's, or else of the innermost."""
  stack = tidy(stack)
  frames = [frame for frame in stack if not is_library(frame.file)] or stack
  return place(frames[0]) if frames else ""


def place(frame: Frame) -> str:
  return f"{frame.file}:{frame.line}"


def running(frame: types.FrameType | None) -> Stack:
  """A thread's stack, as JAX would record it."""
  frames = []
  while frame:
    code = frame.f_code
    if package_of(frame) not in _MACHINERY or code.co_filename.endswith(_SCRIPT_RUNNER):
      frames.append(Frame(code.co_filename, frame.f_lineno or 0, code.co_qualname))
    frame = frame.f_back
  return tuple(frames)


def package_of(frame: types.FrameType) -> str:
  return str(frame.f_globals.get("__name__")).partition(".")[0]
