"""Sliding windows, as reduce-window, select-and-scatter and convolution see them."""

from collections.abc import Iterator, Sequence

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.interpreter import movement
from hlox.xla.interpreter.rule import Array

Window = Sequence[attributes.WindowDimension]


def padded(x: Array, window: Window, fill: int = 0) -> Array:
  """The array that the window slides over: `x` with its padding and base dilation."""
  padding = [
    attributes.PaddingDimension(w.padding_low, w.padding_high, w.base_dilation - 1) for w in window
  ]
  return movement.pad(x, np.array(fill).astype(x.dtype), padding)


def tap(dimension: attributes.WindowDimension, offset: int, count: int) -> slice:
  """The element at `offset` in each of `count` windows, along one axis of the padded array."""
  first = offset * dimension.window_dilation
  return slice(first, first + count * dimension.stride, dimension.stride)


def taps(window: Window, counts: Sequence[int]) -> Iterator[tuple[slice, ...]]:
  """The `tap` on every axis, for each offset in the window in row-major order."""
  for offsets in np.ndindex(*(dimension.size for dimension in window)):
    yield tuple(map(tap, window, offsets, counts))
