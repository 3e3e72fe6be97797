"""Cases of the layers of networks, and of their gradients."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType as T
from hlox.jit.tf2xla.testing.case import Case
from hlox.jit.tf2xla.testing.case import case
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import INF
from hlox.jit.tf2xla.testing.case import integers
from hlox.jit.tf2xla.testing.case import NAN
from hlox.jit.tf2xla.testing.case import of
from hlox.jit.tf2xla.testing.case import positive
from hlox.jit.tf2xla.testing.case import program


def _channels_first(dims: tuple[int, ...]) -> tuple[int, ...]:
  return (dims[0], dims[-1], *dims[1:-1])


def convolutions() -> Iterator[Case]:
  padded = {"padding": "EXPLICIT", "explicit_paddings": (0, 0, 2, 0, 1, 3, 0, 0)}
  dilated = {"padding": "SAME", "dilations": (1, 2, 2, 1)}
  rows: list[tuple[Any, ...]] = [  # The op, input, filter, result, strides and other attributes.
    ("Conv2D", (2, 5, 4, 2), (3, 2, 2, 3), (2, 3, 3, 3), (1, 1), {"padding": "VALID"}),
    ("Conv2D", (1, 6, 5, 2), (3, 3, 2, 2), (1, 3, 2, 2), (2, 3), {"padding": "SAME"}),
    ("Conv2D", (1, 6, 6, 1), (1, 3, 1, 2), (1, 2, 2, 2), (3, 2), {"padding": "VALID"}),
    ("Conv2D", (1, 5, 4, 2), (2, 3, 2, 1), (1, 5, 4, 1), (1, 1), dilated),
    ("Conv2D", (1, 3, 3, 2), (2, 2, 2, 2), (1, 2, 3, 2), (2, 2), padded),
    ("Conv2D", (2, 3, 3, 4), (2, 2, 2, 6), (2, 2, 2, 6), (1, 1), {"padding": "VALID"}),
    ("Conv2D", (0, 3, 3, 1), (2, 2, 1, 2), (0, 3, 3, 2), (1, 1), {"padding": "SAME"}),
    ("Depthwise", (2, 4, 5, 2), (3, 2, 2, 3), (2, 2, 3, 6), (2, 2), {"padding": "SAME"}),
    ("Depthwise", (1, 3, 3, 3), (2, 2, 3, 1), (1, 4, 6, 3), (1, 1), padded),
    ("Conv3D", (1, 3, 4, 3, 2), (2, 2, 2, 2, 2), (1, 2, 2, 2, 2), (1, 2, 1), {"padding": "VALID"}),
    ("Conv3D", (2, 3, 3, 2, 1), (2, 3, 1, 1, 2), (2, 2, 3, 1, 2), (2, 1, 2), {"padding": "SAME"}),
  ]
  for number, (op, dims, kernel, result, steps, others) in enumerate(rows):
    op, suffix = op.replace("Depthwise", "DepthwiseConv2dNative"), "V2" * (op == "Conv3D")
    variants = [(dims, result, others | {"strides": (1, *steps, 1)})]
    if number in (1, 7, 9):
      first = {"strides": (1, 1, *steps), "data_format": "NCDHW" if suffix else "NCHW"}
      variants.append((_channels_first(dims), _channels_first(result), others | first))
    for x, y, attrs in variants:
      yield case(op, floats(*x), floats(*kernel), **attrs)
      yield case(f"{op}BackpropInput{suffix}", x, floats(*kernel), floats(*y), **attrs)
      yield case(f"{op}BackpropFilter{suffix}", floats(*x), kernel, floats(*y), **attrs)
  plain: dict[str, Any] = {"strides": (1, 1, 1, 1), "padding": "VALID"}
  yield case("Conv2DBackpropInput", [3, 3], floats(2, 2, 3, 1), floats(1, 2, 2, 1), **plain)
  yield case("Conv2D", floats(1, 3, 3, 3), floats(2, 2, 2, 2), fails=True, **plain)
  yield case(
    "Conv2D", of(T.FLOAT64, floats(1, 3, 3, 2)), of(T.FLOAT64, floats(2, 2, 2, 1)), **plain
  )


def pooling() -> Iterator[Case]:
  rows: list[tuple[Any, ...]] = [  # The input, result, window, strides, padding and format.
    ((2, 4, 5, 2), (2, 2, 2, 2), (1, 2, 2, 1), (1, 2, 2, 1), "VALID", "NHWC"),
    ((1, 5, 4, 2), (1, 3, 4, 2), (1, 3, 2, 1), (1, 2, 1, 1), "SAME", "NHWC"),
    ((1, 6, 4, 1), (1, 2, 2, 1), (1, 2, 3, 1), (1, 3, 2, 1), "SAME", "NHWC"),
    ((1, 2, 5, 4), (1, 2, 3, 2), (1, 1, 3, 3), (1, 1, 2, 2), "SAME", "NCHW"),
    ((1, 3, 4, 3, 2), (1, 2, 2, 3, 2), (1, 2, 2, 2, 1), (1, 2, 2, 1, 1), "SAME", "NDHWC"),
  ]
  for dims, result, *rest in rows:
    attrs = dict(zip(("ksize", "strides", "padding", "data_format"), rest, strict=True))
    pool, x, dy = "Pool3D" if len(dims) == 5 else "Pool", floats(*dims), floats(*result)
    yield from (case(kind + pool, x, **attrs) for kind in ("Max", "Avg"))
    yield case(f"Avg{pool}Grad", dims, dy, **attrs)
    # TensorFlow's CPU kernel and its XLA, the reference for channels first, disagree about ties.
    distinct = x + np.arange(x.size, dtype=np.float32).reshape(dims) / 1024
    yield _max_pool_grad(f"Max{pool}", distinct, dy, attrs)
  attrs = {"ksize": (1, 2, 2, 1), "strides": (1, 1, 1, 1), "padding": "VALID"}
  yield _max_pool_grad("MaxPool", floats(1, 3, 3, 1) * 0, floats(1, 2, 2, 1), attrs)
  yield case("MaxPoolV2", floats(1, 4, 3, 2), [1, 2, 3, 1], [1, 2, 1, 1], padding="SAME")
  yield case("MaxPool", integers(1, 3, 3, 1), **attrs)
  attrs |= {"padding": "EXPLICIT", "explicit_paddings": (0, 0, 1, 0, 1, 1, 0, 0)}
  yield case("MaxPool", floats(1, 3, 3, 1), **attrs)


def _max_pool_grad(op: str, x: Any, dy: Any, attrs: dict[str, Any]) -> Case:
  return program(
    f"{op}Grad", lambda g, x, dy: g.add(f"{op}Grad", x, g.add(op, x, **attrs), dy, **attrs), x, dy
  )


def normalization() -> Iterator[Case]:
  statistics = floats(2), floats(2, seed=1), floats(2, seed=2), positive(2)
  for version, dims, attrs in (
    ("", (2, 2, 3, 2), {"is_training": False}),
    ("", (2, 2, 3, 2), {}),
    ("V2", (2, 2, 3, 2), {"epsilon": 0.5}),
    ("V3", (2, 2, 3, 2), {"is_training": False, "epsilon": 0.25}),
    ("V3", (2, 2, 3, 3), {"data_format": "NCHW"}),
    ("V3", (2, 1, 2, 2, 2), {"data_format": "NDHWC"}),
  ):
    yield _batch_norm(version, floats(*dims), statistics, attrs)
  yield _batch_norm("V3", of(T.FLOAT16, floats(2, 2, 1, 2)), statistics, {})
  yield program(
    "FusedBatchNormV3",
    lambda g, *inputs: g.FusedBatchNormV3(*inputs, exponential_avg_factor=0.25)[:3],
    floats(2, 2, 3, 2),
    *statistics,
  )
  yield case("LRN", floats(1, 2, 1, 6), depth_radius=2, bias=2.0, alpha=0.5, beta=0.75)


def _batch_norm(version: str, x: Any, statistics: Any, attrs: Any) -> Case:
  """Forward and backward. What the reserve spaces hold is private to the pair."""

  def body(g: Any, dy: Any, x: Any, scale: Any, *rest: Any) -> Any:
    outputs = g.add(f"FusedBatchNorm{version}", x, scale, *rest, **attrs)
    saved = outputs[3:] if attrs.get("is_training", True) else [*rest[1:], *outputs[5:]]
    gradients = g.add(f"FusedBatchNormGrad{version}", dy, x, scale, *saved, **attrs)
    return outputs[:3] + gradients[:3]

  return program(
    f"FusedBatchNorm{version}", body, floats(*x.shape, seed=1).astype(x.dtype), x, *statistics
  )


def losses() -> Iterator[Case]:
  for data_format, channels in ("NHWC", 4), ("NCHW", 3):
    yield case("BiasAdd", floats(2, 3, 1, 4), floats(channels), data_format=data_format)
    yield case("BiasAddGrad", floats(2, 3, 1, 4), data_format=data_format)
  yield case("BiasAdd", floats(2, 3), floats(2), fails=True)
  yield from (case("L2Loss", x) for x in (floats(2, 3), floats(0)))
  for op in "Softmax", "LogSoftmax":
    yield from (case(op, x) for x in (floats(2, 2, 3), floats(0, 3), of(T.FLOAT16, floats(4))))
    yield case(op, [[1000.0, 999.0], [-INF, 0.0], [NAN, 0.0]])
  yield from (case("SoftmaxCrossEntropyWithLogits", floats(2, 3), positive(n, 3)) for n in (1, 2))
  sparse = "SparseSoftmaxCrossEntropyWithLogits"
  yield case(sparse, floats(3, 4), of(T.INT64, [3, 0, 1]))
  yield case(sparse, [[-INF, 0.0, 1.0]], [1])
  yield case(sparse, floats(1, 4), [4], fails=True)


def resizing() -> Iterator[Case]:
  x = floats(1, 3, 5, 2)
  for attrs in {}, {"align_corners": True}, {"half_pixel_centers": True}:
    options: dict[str, Any] = attrs
    for size in (5, 3), (1, 10):
      yield case("ResizeBilinear", x, size, **options)
      yield case("ResizeNearestNeighbor", x, size, **options)
    yield case("ResizeBilinearGrad", floats(1, 5, 3, 2), x, **options)
    yield case("ResizeNearestNeighborGrad", floats(1, 5, 3, 2), (3, 5), **options)
  for padding, rates in ("SAME", (1, 1, 1, 1)), ("VALID", (1, 1, 2, 1)):
    steps: dict[str, Any] = {"ksizes": (1, 2, 2, 1), "strides": (1, 1, 2, 1), "rates": rates}
    yield case("ExtractImagePatches", x, padding=padding, **steps)
  for op in "ResizeBilinear", "ResizeNearestNeighbor":
    yield case(op, of(T.UINT8, integers(2, 2, 2, 1)), (3, 3))
    yield case(op, x, (0, 3), fails=True)


def resampling() -> Iterator[Case]:
  x = floats(1, 4, 7, 1) / 2
  yield case("ResizeBicubic", x, (7, 3), align_corners=True)
  yield case("ResizeBicubic", x, (7, 3), half_pixel_centers=True)
  yield from (case("ResizeArea", x, (7, 3), align_corners=flag) for flag in (False, True))
  for name in [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
  ]:
    yield case("ScaleAndTranslate", x, (6, 3), (1.5, 0.5), (0.0, 0.0), kernel_type=name)
  yield case("ScaleAndTranslate", x, (6, 3), (1.0, 0.5), (1.25, -0.5), antialias=False)
  images, boxes = floats(2, 4, 5, 2), [[0.1, 0.2, 0.9, 0.7], [1.0, -0.3, 0.25, 1.0]]
  yield case("CropAndResize", images, boxes, [1, 0], (3, 4), extrapolation_value=7.0)
  yield case("CropAndResize", images, boxes, [1, 0], (1, 3), method="nearest")
  yield case("CropAndResize", images, boxes, [1, 2], (3, 4), fails=True)


def colors() -> Iterator[Case]:
  x = abs(floats(3, 4, 3)) / 2
  x[0, 0], x[0, 1] = 0, 0.5  # Black and grey have no hue.
  yield from (case(op, x) for op in ("RGBToHSV", "HSVToRGB"))
  yield case("RGBToHSV", floats(2, 4), fails=True)
  yield case("AdjustHue", x, -0.3)
  yield from (case(op, x, 1.5) for op in ("AdjustSaturation", "AdjustContrastv2"))
  x = floats(4, 3)
  yield case("FakeQuantWithMinMaxArgs", x, min=0.3, max=1.4, num_bits=3)
  yield case("FakeQuantWithMinMaxVars", x, -1.1, 1.4, narrow_range=True)
  yield case("FakeQuantWithMinMaxVars", x, 0.0, 0.0)
  yield case(
    "FakeQuantWithMinMaxVarsPerChannel", x, [-1.1, -2.0, 0.0], [1.4, -0.7, 0.9], num_bits=4
  )
