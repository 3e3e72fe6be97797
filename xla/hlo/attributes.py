"""The structured values of instruction attributes. All are immutable and hashable."""

from typing import NamedTuple


class SliceDimension(NamedTuple):
  start: int
  limit: int
  stride: int = 1


class PaddingDimension(NamedTuple):
  low: int = 0
  high: int = 0
  interior: int = 0


class WindowDimension(NamedTuple):
  size: int = 1
  stride: int = 1
  padding_low: int = 0
  padding_high: int = 0
  window_dilation: int = 1
  base_dilation: int = 1
  reversed: bool = False


class ConvolutionDimensions(NamedTuple):
  """Which dimension plays which part in a convolution: `dim_labels` in text."""

  input_batch: int
  input_feature: int
  input_spatial: tuple[int, ...]
  kernel_input_feature: int
  kernel_output_feature: int
  kernel_spatial: tuple[int, ...]
  output_batch: int
  output_feature: int
  output_spatial: tuple[int, ...]


class Metadata(NamedTuple):
  """Where an instruction came from."""

  op_type: str = ""
  op_name: str = ""
  source_file: str = ""
  source_line: int = 0


class Alias(NamedTuple):
  """An output of the entry computation that reuses the memory of a donated parameter."""

  output_index: tuple[int, ...]
  parameter: int
  parameter_index: tuple[int, ...] = ()
  must_alias: bool = False
