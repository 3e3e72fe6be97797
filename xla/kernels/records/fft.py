"""The settings of a Fourier transform."""

import enum
from typing import Annotated, NamedTuple

Kind = enum.IntEnum("Kind", "FFT IFFT RFFT IRFFT", start=0)


class Settings(NamedTuple):
  kind: Kind
  is_double: bool
  batch: int
  result_bytes: int
  lengths: Annotated[tuple[int, ...], 3]  # Padded with ones in front.
