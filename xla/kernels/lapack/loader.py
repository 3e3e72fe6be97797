"""Loads the library functions that call LAPACK, which most programs never need."""

import ctypes
import functools
import os
import pathlib

_LIBRARY = pathlib.Path(__file__).with_name("libhlox_lapack.so")


@functools.cache
def load() -> None:
  """Adds them to the table of symbols."""
  # OpenBLAS starts a thread for each further CPU that the thread that loads it may use.
  allowed = os.sched_getaffinity(0)
  os.sched_setaffinity(0, {min(allowed)})
  try:
    # NumPy's OpenBLAS has the same names, and may have been made visible to every library.
    ctypes.CDLL(str(_LIBRARY), os.RTLD_LOCAL | os.RTLD_DEEPBIND)
  finally:
    os.sched_setaffinity(0, allowed)
