"""Fourier transforms of the last one, two or three axes."""

from typing import Any

from hlox.framework.core.defs import DataType
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo.ir import Instruction as Array

_TYPES: dict[str, Any] = {"Treal": DataType.FLOAT32, "Tcomplex": DataType.COMPLEX64}


def _kind_and_rank(c: Context, x: Array) -> tuple[str, int]:
  kind = c.node.op.rstrip("23D")
  rank = 1 if kind == c.node.op else int(c.node.op[-2])
  common.require(x.shape.rank >= rank, f"{x.shape} has fewer than {rank} dimensions")
  return kind, rank


@op("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", "input:Tcomplex -> output:Tcomplex")
def complex_transform(c: Context, x: Array) -> Array:
  kind, rank = _kind_and_rank(c, x)
  return c.op("fft", x, fft_type=kind, fft_length=x.shape.dims[-rank:])


@op("RFFT RFFT2D RFFT3D", "input:Treal, const fft_length:int32 -> output:Tcomplex", **_TYPES)
@op("IRFFT IRFFT2D IRFFT3D", "input:Tcomplex, const fft_length:int32 -> output:Treal", **_TYPES)
def real_transform(c: Context, x: Array, fft_length: Any) -> Array:
  """A longer input is cropped."""
  (kind, rank), lengths = _kind_and_rank(c, x), common.dims_of(fft_length)
  common.require(len(lengths) == rank, f"'fft_length' must have {rank} sizes, not {lengths}")
  needed = lengths if kind == "RFFT" else [*lengths[:-1], lengths[-1] // 2 + 1]
  for axis, size in enumerate(needed, x.shape.rank - rank):
    common.require(x.shape.dims[axis] >= size, f"axis {axis} of {x.shape} is shorter than {size}")
    x = c.slice_axis(x, axis, 0, size)
  return c.op("fft", x, fft_type=kind, fft_length=lengths)
