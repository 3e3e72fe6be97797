"""Divides a profile's time into compiling, running and the rest. Times are in picoseconds."""

import collections
from collections.abc import Iterable, Sequence
import dataclasses

from hlox.profiler.convert import intervals
from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role

_COMPILING = (Role.COMPILE, Role.PASS)
_RUNNING = (Role.RUN, Role.OP, Role.NODE)


@dataclasses.dataclass
class Program:
  """All the executables that have one name."""

  name: str
  compiles: int = 0
  compile_time: int = 0
  runs: int = 0
  run_time: int = 0


@dataclasses.dataclass(frozen=True)
class Times:
  """Where the wall time went.

  Attributes:
    total: The profile's duration.
    compiling: While any thread compiled.
    running: While any thread or device ran a program or a node, and none compiled.
    programs: The dearest first.
    passes: The name and self time of each of the compiler's passes, the dearest first.
    python: The same for Python's functions, less the time that they spent compiling or running.
  """

  total: int
  compiling: int
  running: int
  programs: Sequence[Program]
  passes: Sequence[tuple[str, int]]
  python: Sequence[tuple[str, int]]

  @property
  def other(self) -> int:
    return self.total - self.compiling - self.running


def measure(planes: Sequence[CastPlane], total: int) -> Times:
  compiling, busy = (
    intervals.covered([line for cast in planes for line in cast.lines_of(*roles)])
    for roles in (_COMPILING, _COMPILING + _RUNNING)
  )
  passes = _self_times(planes, Role.PASS)
  python = _self_times(planes, Role.PYTHON, *_COMPILING, *_RUNNING)
  return Times(total, compiling, busy - compiling, _programs(planes), passes, python)


def _programs(planes: Sequence[CastPlane]) -> list[Program]:
  programs: dict[str, Program] = {}

  def program_of(kind: Kind) -> Program:
    name = kind.stats.text("hlo_module")
    return programs.setdefault(name, Program(name))

  for kind, duration in _outermost(planes, Role.COMPILE):
    program = program_of(kind)
    program.compiles += 1
    program.compile_time += duration
  for kind, duration in _outermost(planes, Role.RUN):
    program = program_of(kind)
    program.runs += 1
    program.run_time += duration
  return sorted(programs.values(), key=lambda program: -program.compile_time - program.run_time)


def _outermost(planes: Sequence[CastPlane], role: Role) -> Iterable[tuple[Kind, int]]:
  """The events that name a program, but for those directly inside another of the same program."""
  for cast in planes:
    kinds = cast.plane.kinds
    for line in cast.lines_of(role):
      events = [kinds[number] for number in line.kinds.tolist()]
      names = [kind.stats.text("hlo_module") for kind in events]
      parents = intervals.parents(line).tolist()
      for kind, name, parent, duration in zip(events, names, parents, line.durations.tolist()):
        if name and (parent < 0 or names[parent] != name):
          yield kind, duration


def _self_times(planes: Sequence[CastPlane], role: Role, *inner: Role) -> list[tuple[str, int]]:
  times: collections.Counter[str] = collections.Counter()
  for cast in planes:
    chosen = cast.having(role)
    for line in cast.lines_of(role, *inner) if chosen.any() else ():
      kept = chosen[line.kinds]
      own = intervals.self_times(line, intervals.parents(line))
      for number, time in zip(line.kinds[kept].tolist(), own[kept].tolist()):
        times[cast.plane.kinds[number].name.removeprefix("$")] += time
  return times.most_common()
