"""A client's devices, and the host's end of their feeds."""

from typing import Any

import numpy as np

from hlox.xla.client import shape as client_shape
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.python import _runtime
from hlox.xla.python import host_values


class Device:
  """One queue of runs. Each exists once, so devices compare by identity."""

  def __init__(self, client: Any, native: _runtime.Device) -> None:
    self.client = client
    self.platform: str = client.platform
    self.id = native.id()
    self.host_id = native.host_id()
    self.device_kind = native.kind()
    self._native = native
    self._cuda_ordinal = _runtime.gpu_ordinal(native)  # -1 unless it is a GPU of this process.

  def transfer_to_infeed(self, value: Any) -> None:
    """Queues a copy of an array, or of nested tuples of arrays, for an `infeed` to take."""
    limits.check_nesting(value)
    arrays = map(host_values.to_array, tuples.leaves(value))
    self._native.to_infeed([(shapes.Shape(kind, x.shape), x.tobytes()) for x, kind in arrays])

  def transfer_from_outfeed(self, shape: client_shape.Shape) -> Any:
    """Waits for the next value that an `outfeed` has written, which must have this shape."""
    expected = client_shape.unwrap(shape).without_layout()
    leaves = expected.leaves()
    contents = iter(self._native.from_outfeed([leaf for leaf in leaves if leaf.is_array]))
    values = (
      np.ndarray(s.dims, s.type.dtype, next(contents)) if s.is_array else None for s in leaves
    )
    return tuples.nest(expected, values)

  def __str__(self) -> str:
    return f"{self.platform}:{self.id}"

  def __repr__(self) -> str:
    return f"{self.platform.capitalize()}Device(id={self.id})"
