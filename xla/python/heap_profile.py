"""Writes who holds a client's memory in pprof's format, profile.proto."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

from hlox.xla.python import pprof
from hlox.xla.python.traceback import Traceback


class Allocation(NamedTuple):
  traceback: Traceback | None
  size: int
  kind: str  # "buffer" or "executable".
  device: str | None


def encode(allocations: Iterable[Allocation]) -> bytes:
  """Equal allocations make one sample, of their count and their total size."""
  samples = (
    pprof.Sample(
      traceback.frames if traceback else [],
      (count, count * size),
      {"kind": kind} | ({} if device is None else {"device": device}),
    )
    for (traceback, size, kind, device), count in collections.Counter(allocations).items()
  )
  return pprof.encode((("allocations", "count"), ("space", "bytes")), samples)
