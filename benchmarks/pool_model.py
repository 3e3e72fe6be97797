"""Plays recorded tasks through a model of xla/kernels/thread_pool.cc, a core to a thread."""

from collections.abc import Sequence
import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from hlox.benchmarks.task_recorder import Rows


class Step(NamedTuple):
  """A parallel loop, or with a width of 1, what the run's own thread does between loops."""

  span: int
  width: int
  work_seconds: float
  predicted_seconds: float


def replay(recordings: Sequence[Rows], fork_and_join_seconds: float) -> list[Step]:
  """Each unit takes the median of its times in the recordings, which are all of one program."""
  rows = recordings[0]
  if any(not np.array_equal(other["unit"], rows["unit"]) for other in recordings):
    raise ValueError("its runs differ in their loops")
  seconds = np.median([other["seconds"] for other in recordings], axis=0).tolist()
  starts = np.flatnonzero(rows["unit"] == 0).tolist()
  steps = []
  for start, end in itertools.pairwise([*starts, len(rows)]):
    units, width = seconds[start:end], int(rows["width"][start])
    # News of a loop, and of its end, is taken to cross one more level with each doubling.
    predicted = loop_seconds(units, width) + fork_and_join_seconds * math.log2(width)
    steps.append(Step(int(rows["span"][start]), width, sum(units), predicted))
  return steps


def loop_seconds(units: Sequence[float], width: int) -> float:
  """Threads take a third of their own share's front at a time, and then of the next ones' backs."""
  done_by = list(itertools.accumulate(units, initial=0.0))
  shares = [[len(units) * n // width, len(units) * (n + 1) // width] for n in range(width)]
  free_at = [(0.0, thread, 0) for thread in range(width)]
  untaken, end = len(units), 0.0
  while untaken:
    now, thread, step = heapq.heappop(free_at)
    while (share := shares[(thread + step) % width])[0] == share[1]:
      step += 1
    size = -(-(share[1] - share[0]) // 3)
    first = share[1] - size if step else share[0]
    share[:] = (share[0], first) if step else (first + size, share[1])
    now += done_by[first + size] - done_by[first]
    heapq.heappush(free_at, (now, thread, step))
    untaken -= size
    end = max(end, now)
  return end
