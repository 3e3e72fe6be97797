"""A client's devices, and the host's end of their feeds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hlox.xla.client import shape as client_shape
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as shapes
from hlox.xla.python import _runtime
from hlox.xla.python import host_values


class Device:
  """One queue of runs. Each exists once, so devices compare by identity."""

  host_id = 0

  def __init__(self, client: Any, native: _runtime.Device) -> None:
    self.client = client
    self.platform: str = client.platform
    self.id = native.id()
    self.device_kind = native.kind()
    self._native = native

  def transfer_to_infeed(self, value: Any) -> None:
    """Queues a copy of an array, or of nested tuples of arrays, for an `infeed` to take."""
    limits.check_nesting(value)
    self._native.to_infeed(_leaves(value))

  def transfer_from_outfeed(self, shape: client_shape.Shape) -> Any:
    """Waits for the next value that an `outfeed` has written, which must have this shape."""
    expected = client_shape.unwrap(shape).without_layout()
    contents = self._native.from_outfeed([leaf for leaf in expected.leaves() if leaf.is_array])
    return _nest(expected, iter(contents))

  def __str__(self) -> str:
    return f"{self.platform}:{self.id}"

  def __repr__(self) -> str:
    return f"{self.platform.capitalize()}Device(id={self.id})"


def _leaves(value: Any) -> list[tuple[shapes.Shape, bytes]]:
  if isinstance(value, tuple):
    return [leaf for element in value for leaf in _leaves(element)]
  array, element_type = host_values.to_array(value)
  return [(shapes.Shape(element_type, array.shape), array.tobytes())]


def _nest(shape: shapes.Shape, contents: Iterator[bytearray]) -> Any:
  if shape.is_tuple:
    return tuple(_nest(element, contents) for element in shape.elements)
  return np.ndarray(shape.dims, shape.type.dtype, next(contents)) if shape.is_array else None
