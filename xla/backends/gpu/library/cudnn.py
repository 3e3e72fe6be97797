"""Plans convolutions, which xla/pjrt/gpu/libraries/cudnn.cc runs."""

import dataclasses

from hlox.xla.backends.gpu.library.call import Call
from hlox.xla.backends.gpu.library.call import INT_MAX
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.attributes import ConvolutionDimensions
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.kernels.records import gpu as records
from hlox.xla.kernels.records.packing import pack
from hlox.xla.passes import rewrite

_SMALL = 1 << 16  # So few multiply-adds take less time than the call.


def prepare(op: Instruction) -> Instruction | None:
  """Puts the features second, and pads or reverses by hand where the library cannot."""
  if not _suits(op):
    return None
  convolution = Convolution.of(op)
  labels, window = convolution.dim_labels, convolution.window
  x = make.transpose(
    op.operands[0], (labels.input_batch, labels.input_feature, *labels.input_spatial)
  )
  kernel_axes = (labels.kernel_output_feature, labels.kernel_input_feature, *labels.kernel_spatial)
  kernel = make.transpose(op.operands[1], kernel_axes)
  kernel = make.reverse(kernel, [axis for axis, w in enumerate(window, 2) if w.reversed])
  plain = tuple(map(_plain, window))
  padding = [(0, 0, 0)] * 2 + [
    (w.padding_low - p.padding_low, w.padding_high - p.padding_high, w.base_dilation - 1)
    for w, p in zip(window, plain, strict=True)
  ]
  x = make.pad(x, 0, padding)
  order = (labels.output_batch, labels.output_feature, *labels.output_spatial)
  record = dataclasses.replace(convolution, dim_labels=_features_second(len(window)), window=plain)
  result = rewrite.with_record(op, (x, kernel), record)
  result.shape = op.shape.with_dims(op.shape.dims[axis] for axis in order)
  return make.transpose(result, map(order.index, range(len(order)))) if handles(result) else None


def _plain(window: WindowDimension) -> WindowDimension:
  """The library pads both ends alike."""
  both = max(min(window.padding_low, window.padding_high), 0)
  return window._replace(padding_low=both, padding_high=both, base_dilation=1, reversed=False)


def _features_second(spatial_rank: int) -> ConvolutionDimensions:
  spatial = tuple(range(2, 2 + spatial_rank))
  return ConvolutionDimensions(0, 1, spatial, 1, 0, spatial, 0, 1, spatial)


def _suits(op: Instruction) -> bool:
  convolution, kernel = Convolution.of(op), op.operands[1].shape
  if op.shape.type not in (et.F32, et.F64) or not 1 <= len(convolution.window) <= 3:
    return False
  if not all(0 < x.shape.size <= INT_MAX for x in (op, *op.operands)):
    return False
  labels = convolution.dim_labels
  # A depthwise one is bound by memory, so it gains more from being fused.
  is_depthwise = (
    convolution.feature_group_count > 1 and kernel.dims[labels.kernel_input_feature] == 1
  )
  products = op.shape.size * kernel.size // kernel.dims[labels.kernel_output_feature]
  return convolution.batch_group_count == 1 and not is_depthwise and products > _SMALL


def handles(op: Instruction) -> bool:
  if op.opcode != "convolution" or not _suits(op):
    return False
  window = Convolution.of(op).window
  is_plain = all(w == _plain(w) and max(w) <= INT_MAX // 4 for w in window)
  return is_plain and Convolution.of(op).dim_labels == _features_second(len(window))


def plan(op: Instruction) -> Call:
  window = Convolution.of(op).window
  added = [1] * (len(window) == 1)  # The library wants two spatial dimensions at least.
  record = records.Convolution(
    type=op.shape.type.number,
    groups=Convolution.of(op).feature_group_count,
    input_dims=[*op.operands[0].shape.dims, *added],
    kernel_dims=[*op.operands[1].shape.dims, *added],
    output_dims=[*op.shape.dims, *added],
    padding=[w.padding_low for w in window] + [0] * len(added),
    strides=[w.stride for w in window] + added,
    dilations=[w.window_dilation for w in window] + added,
  )
  return Call("cudnn_convolve", pack(record))
