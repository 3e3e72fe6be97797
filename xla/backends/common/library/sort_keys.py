"""Keys: how the elements of an operand are ranked."""

from typing import NamedTuple

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.kernels.records import sort as records


class Key(NamedTuple):
  """One operand's part in an order. With no flag set, floats are in their total order.

  Attributes:
    operand: The operand's number.
    type: Its element type.
    descending: Whether greater elements come first.
    merges_zeros: Whether -0 ties with +0, as do subnormals when the run flushes them.
    merges_nans: Whether all NaNs tie, above infinity.
    rejects_nan: Whether the order holds only if there is no NaN.
  """

  operand: int
  type: et.ElementType
  descending: bool = False
  merges_zeros: bool = False
  merges_nans: bool = False
  rejects_nan: bool = False

  def record(self) -> records.Key:
    size = self.type.bytes
    if size == 1:
      return records.Key(self.operand, size, ranks=self._byte_ranks())
    greatest = (1 << (8 * size - 1)) - 1
    flip = -1 if self.descending else 0
    if not self.type.is_float:
      flip ^= 0 if self.type.is_signed else ~greatest
      return records.Key(self.operand, size, nan_above=greatest, flip=flip)
    least_normal = 1 << self.type.finfo.nmant
    # The subnormals of f16 are normal in f32, where it is compared.
    zero_below = (1, 1 if self.type is et.F16 else least_normal) if self.merges_zeros else (0, 0)
    nan_above = greatest + 1 - least_normal if self.merges_nans or self.rejects_nan else greatest
    return records.Key(self.operand, size, zero_below, nan_above, greatest, flip, self.rejects_nan)

  def _byte_ranks(self) -> tuple[int, ...]:
    """The rank of each of the 256 bytes, eight to an integer."""
    codes = np.arange(256, dtype=np.uint8)
    values = codes.view(self.type.dtype).astype(np.float32)
    order = values.view(np.int32)
    order = np.where(order < 0, order ^ 0x7FFFFFFF, order).astype(np.int64)
    if self.type.is_float:
      # Widening may drop the payload that tells NaNs apart.
      order += np.where(np.isnan(values), np.sign(order) * (codes & 0x7F), 0)
      order[(values == 0) & self.merges_zeros] = 0
      order[np.isnan(values) & self.merges_nans] = 1 << 32
    ranks = np.unique(-order if self.descending else order, return_inverse=True)[1] - 128
    return tuple(map(int, ranks.astype(np.int8).view(np.int64)))
