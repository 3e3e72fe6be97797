"""Turns what a user passes for an array into a NumPy array that the runtime can read."""

from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.python import _runtime

Array = np.ndarray[Any, np.dtype[Any]]


def to_array(value: Any) -> tuple[Array, et.ElementType]:
  """Python's numbers become 64 bits wide, as they do in NumPy."""
  if isinstance(value, tuple):
    raise _runtime.XlaRuntimeError("Invalid argument: the value must be an array, not a tuple")
  array = np.asarray(value)
  if not array.dtype.isnative:
    array = array.astype(array.dtype.newbyteorder("="))
  element_type = et.BY_DTYPE.get(array.dtype)
  if element_type is None:
    raise _runtime.XlaRuntimeError(
      f"Invalid argument: the value must be an array of numbers, but this {type(value).__name__} "
      f"has the NumPy type {array.dtype}"
    )
  return array, element_type
