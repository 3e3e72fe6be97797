"""The shapes of the layers of networks, and of ops on images."""

import math

from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla.lowerings import windows
from hlox.jit.tf2xla.partial_shapes import broadcast
from hlox.jit.tf2xla.partial_shapes import Dims
from hlox.jit.tf2xla.partial_shapes import either
from hlox.jit.tf2xla.partial_shapes import Operand
from hlox.jit.tf2xla.partial_shapes import replaced
from hlox.jit.tf2xla.partial_shapes import rule
from hlox.jit.tf2xla.partial_shapes import Size
from hlox.jit.tf2xla.partial_shapes import UNKNOWN

rule(
  "MaxPoolGrad MaxPool3DGrad RGBToHSV HSVToRGB AdjustHue AdjustSaturation "
  "AdjustContrastv2 FakeQuantWithMinMaxVars "
  "FakeQuantWithMinMaxVarsPerChannel"
)(lambda _, x, *__: x.dims)
rule("L2Loss")(lambda *_: [])
rule("SparseSoftmaxCrossEntropyWithLogits")(lambda _, x, labels: (x.dims[:1], x.dims))
rule("ResizeBilinearGrad")(lambda _, dy, x: [dy.dims[0], *x.dims[1:3], dy.dims[3]])
rule("ResizeBicubic ResizeArea ScaleAndTranslate")(
  lambda _, x, size, *__: [x.dims[0], *size.sizes, x.dims[3]]
)
rule("CropAndResize")(lambda _, x, boxes, owners, size: [boxes.dims[0], *size.sizes, x.dims[3]])


def _feature_axis(node: NodeDef, x: Operand) -> int:
  return 1 if node.attrs["data_format"][1] == "C" else x.rank - 1


@rule("BiasAdd")
def _bias_add(node: NodeDef, x: Operand, bias: Operand) -> Dims:
  axis = _feature_axis(node, x)
  return replaced(x.dims, axis, either(x.dims[axis], *bias.dims))


@rule("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(_: NodeDef, logits: Operand, labels: Operand) -> tuple[Dims, ...]:
  dims = broadcast(logits.dims, labels.dims)
  return dims[:1], dims


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(node: NodeDef, x: Operand, scale: Operand, *_: Operand) -> tuple[Dims, ...]:
  outputs: tuple[Dims, ...] = (x.dims, *[scale.dims] * 4, [])
  return outputs[: len(node.output_types)]


rule("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")(
  lambda _, dy, x, scale, *__: (x.dims, scale.dims, scale.dims, [0], [0])
)


def _positions(node: NodeDef, dims: Dims, axis: int, taps: Size, rates: str = "dilations") -> Size:
  if taps is UNKNOWN and node.attrs["padding"] == "SAME":
    taps = 1  # The padding makes up for any size.
  if dims[axis] is UNKNOWN or taps is UNKNOWN:
    return UNKNOWN
  return windows.positions(windows.window_along(node.attrs, dims, axis, taps, rates), dims[axis])


@rule("Conv2D Conv3D DepthwiseConv2dNative")
def _convolution(node: NodeDef, x: Operand, kernel: Operand) -> Dims:
  layout = windows.layout_of(node.attrs, x.dims)
  *sizes, inputs, outputs = kernel.dims
  is_depthwise = node.op.startswith("Depthwise")
  dims = replaced(x.dims, layout.feature, inputs * outputs if is_depthwise else outputs)
  for axis, size in zip(layout.spatial, sizes, strict=True):
    dims[axis] = _positions(node, x.dims, axis, size)
  return dims


@rule("Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput Conv3DBackpropInputV2")
def _input_gradient(node: NodeDef, sizes: Operand, kernel: Operand, dy: Operand) -> Dims:
  dims = sizes.sizes
  if len(dims) == 2:  # Only the height and the width.
    dims.insert(0, dy.dims[0])
    dims.insert(_feature_axis(node, dy), kernel.dims[-2])
  return dims


@rule("MaxPoolV2")
def _max_pool_v2(node: NodeDef, x: Operand, ksize: Operand, strides: Operand) -> Dims:
  node = node._replace(attrs={**node.attrs, "strides": strides.sizes})
  return [_positions(node, x.dims, axis, size) for axis, size in enumerate(ksize.sizes)]


@rule("ExtractImagePatches")
def _patches(node: NodeDef, x: Operand) -> Dims:
  sizes = node.attrs["ksizes"]
  grid = [_positions(node, x.dims, axis, sizes[axis], "rates") for axis in (1, 2)]
  return [x.dims[0], *grid, x.dims[3] * math.prod(sizes[1:3])]
