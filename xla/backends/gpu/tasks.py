"""A program whose memory has been planned, before its fusions have been dealt out to kernels."""

from collections.abc import Iterator, Sequence
import dataclasses
from typing import TypeAlias

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.codegen.kernel import Kernel


@dataclasses.dataclass(frozen=True)
class Fusion:
  """`written` has the results, and then any scratch memory."""

  name: str
  kernel: Kernel
  read: tuple[Slice, ...]
  written: tuple[Slice, ...]


@dataclasses.dataclass(frozen=True)
class Loop:
  """Like `program.While`. Nothing in `scratch` outlives a turn."""

  name: str
  condition: tuple["Task", ...]
  predicate: Slice
  body: tuple["Task", ...]
  trip_count: int | None
  scratch: Slice


@dataclasses.dataclass(frozen=True)
class Branch:
  """Like `program.Conditional`."""

  name: str
  selector: Slice
  branches: tuple[tuple["Task", ...], ...]


Task: TypeAlias = Fusion | Loop | Branch | program.Step


def walk(tasks: Sequence[Task]) -> Iterator[Task]:
  """The tasks, and all that they run."""
  for task in tasks:
    yield task
    if isinstance(task, Loop):
      yield from walk(task.condition + task.body)
    elif isinstance(task, Branch):
      yield from walk([inner for branch in task.branches for inner in branch])


def accesses(task: Task) -> tuple[Sequence[Slice], Sequence[Slice]]:
  """What a fusion, copy, loop or branch itself reads, and what it writes."""
  if isinstance(task, Fusion):
    return task.read, task.written
  if isinstance(task, program.Copy):
    return [task.source], [task.target]
  assert isinstance(task, Loop | Branch)
  return [task.predicate if isinstance(task, Loop) else task.selector], []


def overlap(one: Slice, other: Slice) -> bool:
  last_start = max(one.offset, other.offset)
  return one.buffer == other.buffer and all(last_start < s.offset + s.size for s in (one, other))
