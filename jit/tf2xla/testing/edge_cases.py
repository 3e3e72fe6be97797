"""Cases on the edges at which tests/differential has found hlox to differ from TensorFlow."""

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
from hlox.jit.tf2xla.testing.case import program
from hlox.jit.tf2xla.testing.case import Var

_POOL: dict[str, Any] = {"ksize": (1, 2, 1, 1), "strides": (1, 2, 1, 1), "padding": "VALID"}
_POOL_3D: dict[str, Any] = {"ksize": (1, 2, 1, 1, 1), "strides": (1,) * 5, "padding": "SAME"}


def poles() -> Iterator[Case]:
  for op in "SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad":
    yield case(op, [0.0, INF, NAN, 0.0, 2.0], [0.0, 0.0, -0.0, 1.0, 0.0])
  for op in "ReluGrad", "Relu6Grad", "SeluGrad":
    yield case(op, [INF, NAN, 1.0, 1.0], [-1.0, 7.0, NAN, 1.0])
  yield program("Sign", lambda g, x: g.Reciprocal(g.Sign(x)), [-0.0, 0.0])
  yield case("LeakyRelu", of(T.FLOAT64, [-2.5]))
  yield case("Digamma", [0.0, -0.0, -1.0])
  yield case("Ndtri", [0.0, 1e-37, 1e-17, 0.0099, 0.0101, 0.999999, 1.0, -1e-17, NAN])
  yield case("Ndtri", of(T.FLOAT64, [1e-300, 1e-17, 0.0099, 0.0101, 1 - 1e-12]))
  yield case("ResizeBilinear", of(T.FLOAT32, [[[[INF], [1]]]]), (1, 2))
  yield case("GatherV2", floats(0, 3), -1, 1)
  yield case("ResizeNearestNeighborGrad", floats(1, 0, 1, 1), (2, 1))
  yield case("UnsortedSegmentSum", floats(1, 0), [5], 2)
  statistics = [[1.0]] * 4
  yield program(
    "FusedBatchNorm",
    lambda g, *inputs: g.FusedBatchNorm(*inputs, is_training=False)[:3],
    *(floats(1, 0, 1, 1), *statistics),
  )
  yield case("Igamma", [-1.0, 0.0], [0.0, 0.0])
  yield case("Zeta", [3.0, 2.0, 1.0], [0.0, -1.0, -1.0])
  yield case("Polygamma", [INF, 2.0, 3.0], [0.5, 0.5, 0.5])
  yield case("CumulativeLogsumexp", [1.0, INF, -INF, INF], 0)
  yield case("Betainc", [0.0, 2.0, 0.0], [2.0, 0.0, 0.0], [0.5, 0.5, 0.5])


def ties_and_levels() -> Iterator[Case]:
  yield case("TopKV2", [-0.0, 0.0, -0.0, 0.0, 5.0], 3)
  for op in "LowerBound", "UpperBound":
    yield case(op, integers(2, 11), integers(2, 9))
  for name in "Max", "Min":
    yield case(f"TensorScatter{name}", [1.0, NAN], [[0], [1]], [NAN, 1.0])
    yield case(f"ResourceScatter{name}", Var([1.0, NAN]), [0, 1], [NAN, 1.0])
  column = of(T.FLOAT32, [NAN, 1, 2, NAN, -INF, -INF]).reshape(1, 6, 1, 1)
  yield case("MaxPool", column, **_POOL)
  yield case("MaxPoolGrad", column, column[:, :3], floats(1, 3, 1, 1), **_POOL)
  ties = of(T.FLOAT32, [2, 2, 1]).reshape(1, 3, 1, 1, 1)
  yield case(
    "MaxPool3DGrad", ties, ties, ties * of(T.FLOAT32, [1, INF, 1]).reshape(ties.shape), **_POOL_3D
  )
  x = np.linspace(-7, 7, 1401, dtype=np.float32)
  for low, high in (-6.0, 6.0), (-0.1, 0.7), (0.5, 3.0):
    yield case("FakeQuantWithMinMaxVars", x, low, high)
    yield case("FakeQuantWithMinMaxArgs", x, min=low, max=high)
    yield case("FakeQuantWithMinMaxVarsPerChannel", x[:, None], [low], [high])


def odd_types() -> Iterator[Case]:
  ones, zeros = of(T.BFLOAT16, np.ones((3000, 2))), np.zeros(3000, np.int32)
  for name in "Sum", "Mean", "SqrtN":
    yield case(f"SparseSegment{name}", ones, zeros, zeros)
  yield case("Qr", of(T.FLOAT16, [[3, 1], [4, 2]]))
  numbers = of(T.COMPLEX64, floats(3, 2) + 1j)
  yield from (case("Bitcast", numbers, type=t) for t in (T.UINT8, T.INT64, T.FLOAT32))
  yield case("Bitcast", floats(3, 2), type=T.COMPLEX64)
  for op in "TanhGrad", "SigmoidGrad", "SqrtGrad", "RsqrtGrad", "ReciprocalGrad":
    yield case(op, numbers, numbers[::-1])
  yield case("SegmentMin", np.array([2**64 - 3, 7], np.uint64), [0, 2])
  nothing, unknown = floats(1, 0, 1, 1), of(T.FLOAT32, [NAN])
  yield program(
    "FusedBatchNormGrad",
    lambda g, *inputs: g.FusedBatchNormGrad(*inputs)[:3],
    *(nothing, nothing, [1.0], unknown, unknown),
  )
  yield case(
    "Conv2D", floats(1, 2, 1, 1), floats(5, 1, 1, 1), strides=(1, 2, 1, 1), padding="VALID"
  )
  yield case("StatelessRandomUniformV2", [3], of(T.UINT64, [5]), of(T.UINT64, [1, 2, 3]), 1)


def refusals() -> Iterator[Case]:
  singular = [[1.0, 2.0], [2.0, 4.0]]
  yield case("MatrixInverse", singular, fails=True)
  yield case("MatrixSolve", singular, floats(2, 1), fails=True)
  yield case("SelfAdjointEigV2", of(T.FLOAT32, np.full((3, 3), NAN)), fails=True)
  yield case("Slice", floats(3), [2], [2], fails=True)
  yield case("StridedSlice", floats(3), [1], [0], [-1], shrink_axis_mask=1, fails=True)
  yield case("StridedSliceGrad", [4], [0], [4], [1], floats(2, 2), fails=True)
  yield case("Sum", floats(2, 3), [0, -2], fails=True)
  yield case("OneHot", [1], 2, 1.0, 0.0, axis=-2, fails=True)
  yield case("ConcatOffset", 1, [2, 3], [1, 4], fails=True)
  yield case("MirrorPadGrad", floats(5), [[2, 2]], mode="REFLECT", fails=True)
  yield case("MatrixBandPart", floats(2, 3), 0, 4, fails=True)
  yield case("SpaceToBatchND", floats(1, 2, 2), [2], [[0, 0], [0, 0]], fails=True)
  yield case(
    "ResourceGather", Var(floats(2, 3)), [[0], [1]], dtype=T.FLOAT32, batch_dims=-1, fails=True
  )
  yield case("SparseSegmentSum", floats(2, 0), [2], [0], fails=True)
  yield case("ResizeNearestNeighborGrad", floats(1, 0, 1, 1), (0, 1), fails=True)
  yield case("GatherNd", floats(2, 0), [[1]], fails=True)
  yield case("DynamicStitch", [0, 1], floats(1, 2), fails=True)
  yield case("DenseBincount", [0, 1], 2, floats(3), binary_output=True, fails=True)
  yield case("HistogramFixedWidth", floats(3), [1.0, -1.0], 4, fails=True)
  yield case("HistogramFixedWidth", floats(3), [-INF, 1.0], 4, fails=True)
  yield case("HistogramFixedWidth", [NAN], [-1.0, 1.0], 4, fails=True)
  for validate in True, False:
    yield case("SparseToDense", [2, 0], [4], 1, 0, validate_indices=validate, fails=validate)
  yield case("CropAndResize", floats(1, 2, 2, 1), [[0, 0, NAN, 1]], [0], (1, 1), fails=True)
  yield case("ResizeArea", floats(1, 2, 2, 0), (1, 1), fails=True)
  yield case("StatelessRandomUniformInt", [2], [1, 2], 4, 4, fails=True)
