"""Arithmetic on events' spans of time."""

from collections.abc import Sequence

import numpy as np

from hlox.profiler.convert.profile import Integers
from hlox.profiler.convert.profile import Line


def covered(lines: Sequence[Line]) -> int:
  """For how long at least one event was in progress."""
  if not lines:
    return 0
  starts = np.concatenate([line.starts for line in lines])
  order = np.argsort(starts, kind="stable")
  reach = np.maximum.accumulate(np.concatenate([line.ends for line in lines])[order])
  return int((reach - np.maximum(starts[order], np.concatenate([[0], reach[:-1]]))).sum())


def shares(starts: Integers, ends: Integers) -> Integers:
  """Each span's part of the time that they cover, where those that overlap divide it equally."""
  edges = np.unique(np.concatenate([starts, ends]))
  open_spans = np.searchsorted(np.sort(starts), edges, "right")
  open_spans -= np.searchsorted(np.sort(ends), edges, "right")
  elapsed = np.concatenate([[0], np.cumsum(np.diff(edges) // np.maximum(open_spans[:-1], 1))])
  result: Integers = elapsed[np.searchsorted(edges, ends)] - elapsed[np.searchsorted(edges, starts)]
  return result


def parents(line: Line) -> Integers:
  """For each event, the index of the innermost one that encloses it, or -1."""
  ends = line.ends
  result = np.full(len(ends), -1, np.int64)
  # Often nothing nests, which NumPy can tell at once.
  encloses_next = (ends[:-1] >= ends[1:]) & (ends[:-1] > line.starts[1:])
  if not encloses_next.any():
    return result
  open_events: list[tuple[int, int]] = []
  found = []
  for index, (start, end) in enumerate(zip(line.starts.tolist(), ends.tolist())):
    while open_events and (open_events[-1][0] < end or open_events[-1][0] <= start):
      open_events.pop()
    found.append(open_events[-1][1] if open_events else -1)
    open_events.append((end, index))
  result[:] = found
  return result


def self_times(line: Line, parent_of: Integers) -> Integers:
  """Each event's duration, less those of the events directly inside it."""
  inner = np.bincount(parent_of + 1, line.durations, len(parent_of) + 1)[1:]
  return line.durations - np.minimum(inner, line.durations).astype(np.int64)
