"""Memory for large literals, which compiled code can then read where it is."""

from typing import Any

import numpy as np

_ALIGNMENT = 64  # Of a cache line, and of the widest vector.


def empty_bytes(size: int) -> Any:
  memory = np.empty(size + _ALIGNMENT, np.uint8)
  return memory[-memory.ctypes.data % _ALIGNMENT :][:size]


def contiguous(literal: Any) -> Any:
  """The literal in aligned, row-major memory: itself if it is there already."""
  if literal.flags.c_contiguous and literal.ctypes.data % _ALIGNMENT == 0:
    return literal
  copy = empty_bytes(literal.nbytes).view(literal.dtype).reshape(literal.shape)
  copy[...] = literal
  return copy
