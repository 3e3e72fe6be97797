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


class BlockScaling(NamedTuple):
  """Which operands of a dot-general scale one of its factors, and in what blocks.

  Each list is empty, or has an entry for each dimension. Zero, there and in `zero_idx`, is unset.
  """

  scale_idx: int = 0
  zero_idx: int = 0
  strides: tuple[int, ...] = ()
  steps: tuple[int, ...] = ()
  block_sizes: tuple[int, ...] = ()


class Blocks(NamedTuple):
  """Along a dimension, a block has `size` elements, in runs of `step` every `stride`."""

  size: int
  stride: int
  step: int


class Sparsity(NamedTuple):
  """A factor that stores `num_non_zero` of each `block_size` elements, which lie `stride` apart.

  The operand numbered `idx` says which they are.
  """

  num_non_zero: int
  block_size: int
  dimension: int
  stride: int
  idx: int


class Frame(NamedTuple):
  """A line that was running in a function."""

  file: str
  line: int
  function: str = ""


Stack = tuple[Frame, ...]  # The innermost first.
MOST_FRAMES = 100  # A longer stack loses its outer ones.


class Metadata(NamedTuple):
  """Where an instruction came from. If it has a `stack`, that begins with its file and line."""

  op_type: str = ""
  op_name: str = ""
  source_file: str = ""
  source_line: int = 0
  stack: Stack = ()


class Alias(NamedTuple):
  """An output of the entry computation that reuses the memory of a donated parameter."""

  output_index: tuple[int, ...]
  parameter: int
  parameter_index: tuple[int, ...] = ()
  must_alias: bool = False
