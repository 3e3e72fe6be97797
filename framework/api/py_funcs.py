"""The Python callables that PyFunc nodes name by their `token` attribute."""

from collections.abc import Callable, Sequence
import itertools
from typing import Any
import weakref

import numpy as np

from hlox.framework.api import dtypes
from hlox.framework.core import defs

Array = np.ndarray[Any, Any]


class Callback:
  """A callable that PyFunc nodes can reach for as long as this object lives."""

  def __init__(self, function: Callable[..., Any], types: Sequence[defs.DataType]) -> None:
    self.token = f"pyfunc_{next(_numbers)}"
    self.function = function
    self.types = types
    _callbacks[self.token] = self


_numbers = itertools.count()
_callbacks: weakref.WeakValueDictionary[str, Callback] = weakref.WeakValueDictionary()


def call(token: str, arrays: Sequence[Array]) -> list[Array]:
  callback = _callbacks.get(token)
  if callback is None:
    raise ValueError(f"this process has no Python function for the token '{token}'")
  results = callback.function(*arrays)
  if results is None:
    results = []
  elif not isinstance(results, list | tuple) or (len(callback.types) == 1 and len(results) != 1):
    results = [results]
  if len(results) != len(callback.types):
    raise ValueError(f"the function gave {len(results)} results, not {len(callback.types)}")
  return [dtypes.to_array(result, dtype) for result, dtype in zip(results, callback.types)]
