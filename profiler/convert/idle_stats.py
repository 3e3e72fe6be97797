"""Finds the pauses between runs, in which nothing ran and nothing was compiled."""

from collections.abc import Sequence
import dataclasses

import numpy as np
import numpy.typing as npt

from hlox.profiler.convert.profile import Integers
from hlox.profiler.convert.profile import Line
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role


@dataclasses.dataclass(frozen=True)
class Runs:
  """Each run in order of time, with the pause before it. Times are in picoseconds.

  Attributes:
    programs: The name and the id of each program that ran.
    program_numbers: For each run, an index into `programs`.
    starts: When it began.
    work: How long it took, with what it left a device to do.
    pauses: Since the end of all earlier work. It is 0 for the first run and after a compilation,
      since importing and tracing are not waiting.
  """

  programs: Sequence[tuple[str, str]]
  program_numbers: Integers
  starts: Integers
  work: Integers
  pauses: Integers

  def in_pauses(self, times: Integers, chosen: npt.NDArray[np.bool_]) -> npt.NDArray[np.bool_]:
    """Which of the times fall in the pause before a chosen run."""
    following = np.minimum(np.searchsorted(self.starts, times), len(self.starts) - 1)
    wait = self.starts[following] - times
    result: npt.NDArray[np.bool_] = (
      chosen[following] & (wait >= 0) & (wait < self.pauses[following])
    )
    return result


def measure(planes: Sequence[CastPlane]) -> Runs:
  programs: dict[tuple[str, str], int] = {}
  rows = []
  for cast in planes:
    for line in cast.lines_of(Role.RUN):
      columns = line.starts, line.durations, line.kinds
      for start, duration, kind in zip(*(column.tolist() for column in columns)):
        stats = cast.plane.kinds[kind].stats
        program = stats.text("hlo_module"), stats.text("program_id")
        rows.append((start, duration, programs.setdefault(program, len(programs))))
  starts, durations, numbers = np.array(sorted(rows), np.int64).reshape(-1, 3).T
  busy = [line for cast in planes for line in cast.lines_of(Role.RUN, Role.OP, Role.NODE)]
  compiles = [line for cast in planes for line in cast.lines_of(Role.COMPILE)]
  idle_since = _last_end(busy, starts)
  is_pause = (idle_since >= 0) & (_last_end(compiles, starts) <= idle_since)
  pauses = np.maximum(starts - idle_since, 0) * is_pause
  ends = np.append(np.minimum(starts, idle_since)[1:], 0)[: len(starts)]
  return Runs(list(programs), numbers, starts, np.maximum(ends - starts, durations), pauses)


def _last_end(lines: Sequence[Line], times: Integers) -> Integers:
  """For each time, the latest end of the events that began before it, or -1."""
  starts = np.concatenate([[-1], *(line.starts for line in lines)])
  ends = np.concatenate([[-1], *(line.ends for line in lines)])
  order = np.argsort(starts, kind="stable")
  result: Integers = np.maximum.accumulate(ends[order])[np.searchsorted(starts[order], times) - 1]
  return result
