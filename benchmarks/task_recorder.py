"""Times each task of a run on one thread, with the work split as it would be for many."""

from collections.abc import Callable, Iterator
import contextlib
import ctypes
import pathlib
from typing import Any

import numpy as np
import numpy.typing as npt

# A `Row` of task_recorder.cc.
ROW = np.dtype([("span", "i4"), ("width", "i4"), ("unit", "i4"), ("seconds", "f4")])
Rows = npt.NDArray[Any]
_FORK_TRIES = 15  # One fails whenever the other core is busy.


class Recorder:
  """Must be made before the programs are compiled. The profiler then sees no spans in them."""

  def __init__(self) -> None:
    self._native = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libtask_recorder.so")))
    self._native.stop_recording.restype = ctypes.c_int64
    self._native.fork_and_join_seconds.restype = ctypes.c_double
    self._native.take_marks()

  def fork_and_join_seconds(self) -> float:
    """What sharing a loop between two real threads costs."""
    return min(float(self._native.fork_and_join_seconds()) for _ in range(_FORK_TRIES))

  @contextlib.contextmanager
  def threads(self, count: int, *, pretend: bool = False) -> Iterator[None]:
    """Runs have so many threads meanwhile, or only split their work for so many."""
    self._native.replace_pool(count, pretend)
    try:
      yield
    finally:
      self._native.restore_pool()

  def record(self, run: Callable[[], object], threads: int) -> Rows:
    with self.threads(threads, pretend=True):
      self._native.start_recording()
      try:
        run()
      finally:
        rows = np.empty(self._native.stop_recording(), ROW)
    self._native.copy_rows(ctypes.c_void_p(rows.ctypes.data))
    return rows
