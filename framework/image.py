"""Ops on images: `hlox.framework.image`."""

from typing import Any

from hlox.framework.api import graph
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor

_RESIZES = {"bilinear": "ResizeBilinear", "nearest": "ResizeNearestNeighbor"}


def resize(images: Any, size: Any, method: str = "bilinear", *, name: str | None = None) -> Tensor:
  """Resizes one HWC image or an NHWC batch, with pixel centres at halves."""
  if method not in _RESIZES:
    raise ValueError(f"resize: the method is 'bilinear' or 'nearest', not {method!r}")
  x = graph.operand(_RESIZES[method], images, size)
  if x.shape.rank == 3:
    return apply("Squeeze", [resize(x[None], size, method)], name, squeeze_dims=(0,))
  return apply(_RESIZES[method], [x, size], name, half_pixel_centers=True)
