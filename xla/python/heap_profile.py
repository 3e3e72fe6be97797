"""Writes who holds a client's memory in pprof's format, profile.proto."""

import collections
from collections.abc import Iterable

from hlox.xla.python import pprof
from hlox.xla.python.buffer import Buffer
from hlox.xla.python.executable import Executable


def encode(buffers: Iterable[Buffer], executables: Iterable[Executable]) -> bytes:
  """Equal allocations make one sample, of their count and their total size."""
  allocations = [
    *((b.traceback, b.on_device_size_in_bytes(), "buffer", str(b.device())) for b in buffers),
    *((e.traceback, e.size_of_generated_code_in_bytes(), "executable", "") for e in executables),
  ]
  samples = (
    pprof.Sample(
      traceback.frames if traceback else [],
      (count, count * size),
      {"kind": kind} | ({"device": device} if device else {}),
    )
    for (traceback, size, kind, device), count in collections.Counter(allocations).items()
  )
  return pprof.encode((("allocations", "count"), ("space", "bytes")), samples)
