"""Divides a profile's time into compiling, running and the rest. Times are in picoseconds."""

import collections
from collections.abc import Iterable, Sequence
import dataclasses

import numpy as np

from hlox.profiler.convert import intervals
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role

_COMPILING = (Role.COMPILE, Role.PASS)
_RUNNING = (Role.RUN, Role.OP, Role.NODE)
_ROUNDING = 1e-4


@dataclasses.dataclass
class Program:
  """All the executables that have one name.

  Attributes:
    compile_time: Its part of `Times.compiling`.
    run_time: Its part of `Times.running`. Runs that go on side by side divide the time equally.
    run_durations: The sum of its runs' own times.
  """

  name: str
  compiles: int = 0
  compile_time: int = 0
  runs: int = 0
  run_time: int = 0
  run_durations: int = 0


@dataclasses.dataclass(frozen=True)
class Times:
  """Where the wall time went: `total = compiling + running - both + other`.

  Attributes:
    total: The profile's duration.
    compiling: While any thread compiled.
    running: While any thread or device ran a program or a node.
    both: While one thread compiled and another ran a program.
    programs: The dearest first.
    passes: The name and self time of each of the compiler's passes, the dearest first.
    python: The same for Python's functions, less the time that they spent compiling or running.
  """

  total: int
  compiling: int
  running: int
  both: int
  programs: Sequence[Program]
  passes: Sequence[tuple[str, int]]
  python: Sequence[tuple[str, int]]

  @property
  def other(self) -> int:
    return self.total - self.compiling - self.running + self.both

  def table(self, most: int) -> list[Program]:
    """The dearest programs, and a row for all else, so that the times add up to the whole."""
    first, others = self.programs[:most], self.programs[most:]
    rest = Program(
      "(the rest)",
      compiles=sum(program.compiles for program in others),
      compile_time=self.compiling - sum(program.compile_time for program in first),
      runs=sum(program.runs for program in others),
      run_time=self.running - sum(program.run_time for program in first),
    )
    is_rounding = rest.compile_time + rest.run_time <= _ROUNDING * (self.compiling + self.running)
    return [*first] if is_rounding and not others else [*first, rest]


def measure(planes: Sequence[CastPlane], total: int) -> Times:
  def covered(*roles: Role) -> int:
    return intervals.covered([line for cast in planes for line in cast.lines_of(*roles)])

  compiling = covered(*_COMPILING)
  # A node that compiles its kernel is only compiling.
  both = compiling + covered(Role.RUN, Role.OP) - covered(*_COMPILING, Role.RUN, Role.OP)
  running = covered(*_COMPILING, *_RUNNING) - compiling + both
  passes = _self_times(planes, Role.PASS)
  python = _self_times(planes, Role.PYTHON, *_COMPILING, *_RUNNING)
  return Times(total, compiling, running, both, _programs(planes), passes, python)


def _programs(planes: Sequence[CastPlane]) -> list[Program]:
  programs: dict[str, Program] = {}

  def events(role: Role) -> Iterable[tuple[Program, int, int]]:
    """Each one's program, duration and share of the wall time."""
    found = list(_outermost(planes, role))
    starts, durations = np.array([event[1:] for event in found], np.int64).reshape(-1, 2).T
    shares = intervals.shares(starts, starts + durations).tolist()
    for (name, _, duration), share in zip(found, shares):
      yield programs.get(name) or programs.setdefault(name, Program(name)), duration, share

  for program, _, share in events(Role.COMPILE):
    program.compiles += 1
    program.compile_time += share
  for program, duration, share in events(Role.RUN):
    program.runs += 1
    program.run_time += share
    program.run_durations += duration
  return sorted(programs.values(), key=lambda program: -program.compile_time - program.run_time)


def _outermost(planes: Sequence[CastPlane], role: Role) -> Iterable[tuple[str, int, int]]:
  """Each event's program, start and duration, unless it is directly inside one of that program."""
  for cast in planes:
    kinds = cast.plane.kinds
    for line in cast.lines_of(role):
      names = [kinds[number].stats.text("hlo_module") for number in line.kinds.tolist()]
      columns = intervals.parents(line), line.starts, line.durations
      for name, parent, start, duration in zip(names, *(column.tolist() for column in columns)):
        if name and (parent < 0 or names[parent] != name):
          yield name, start, duration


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
