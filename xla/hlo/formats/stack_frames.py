"""A module's table of call stacks, in which each frame has a number and refers to its caller."""

from collections.abc import Callable, Iterable
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo.attributes import Frame
from hlox.xla.hlo.attributes import Stack


def link(rows: Iterable[tuple[int, Frame, int]]) -> dict[int, Stack]:
  """From each frame's number, place and caller's number. A caller must come first to count."""
  stacks: dict[int, Stack] = {}
  for number, frame, caller in rows:
    stacks[number] = (frame, *stacks.get(caller, ())[: attributes.MOST_FRAMES - 1])
  return stacks


def read(index: Any) -> dict[int, Stack]:
  """The stack that begins at each frame of a StackFrameIndexProto."""
  files = dict(enumerate(index.file_names, 1))
  functions = dict(enumerate(index.function_names, 1))
  places = {
    number: Frame(files.get(at.file_name_id, ""), at.line, functions.get(at.function_name_id, ""))
    for number, at in enumerate(index.file_locations, 1)
  }
  return link(
    (number, places.get(frame.file_location_id) or Frame("", 0), frame.parent_frame_id)
    for number, frame in enumerate(index.stack_frames, 1)
  )


class Writer:
  """Fills a StackFrameIndexProto. `encode` makes a name fit for it."""

  def __init__(self, index: Any, encode: Callable[[str], str]) -> None:
    self._index = index
    self._encode = encode
    self._files: dict[str, int] = {}
    self._functions: dict[str, int] = {}
    self._places: dict[Frame, int] = {}
    self._frames: dict[tuple[Frame, int], int] = {}
    self._stacks: dict[Stack, int] = {(): 0}

  def number(self, stack: Stack) -> int:
    """That of its innermost frame."""
    if (number := self._stacks.get(stack)) is None:
      number = 0
      for frame in reversed(stack):
        number = self._frames.get((frame, number)) or self._add_frame(frame, number)
      self._stacks[stack] = number
    return number

  def _add_frame(self, frame: Frame, caller: int) -> int:
    place = self._places.get(frame) or self._add_place(frame)
    self._index.stack_frames.add(file_location_id=place, parent_frame_id=caller)
    return self._frames.setdefault((frame, caller), len(self._frames) + 1)

  def _add_place(self, frame: Frame) -> int:
    self._index.file_locations.add(
      file_name_id=self._name(frame.file, self._files, self._index.file_names),
      function_name_id=self._name(frame.function, self._functions, self._index.function_names),
      line=line_field(frame.line),
    )
    return self._places.setdefault(frame, len(self._places) + 1)

  def _name(self, name: str, numbers: dict[str, int], written: Any) -> int:
    if name not in numbers:
      written.append(self._encode(name))
    return numbers.setdefault(name, len(numbers) + 1)


def line_field(line: int) -> int:
  """As a proto's field takes it."""
  return line if 0 <= line < 1 << 31 else 0
