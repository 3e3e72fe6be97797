"""Cases of ops that make, move and index elements."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType as T
from hlox.framework.core.defs import StaticShape
from hlox.jit.tf2xla.testing.case import Case
from hlox.jit.tf2xla.testing.case import case
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import INF
from hlox.jit.tf2xla.testing.case import integers
from hlox.jit.tf2xla.testing.case import NAN
from hlox.jit.tf2xla.testing.case import of
from hlox.jit.tf2xla.testing.case import Var

_X = floats(2, 3, 4)
_NONE = of(T.INT32, [])


def shapes() -> Iterator[Case]:
  for op in [
    "Shape",
    "Size",
    "Rank",
    "ZerosLike",
    "OnesLike",
    "Identity",
    "StopGradient",
    "PreventGradient",
  ]:
    yield from (case(op, x) for x in (floats(2, 3), True, integers(0, 2)))
  yield from (case(op, _X, floats(5)) for op in ("ShapeN", "IdentityN"))
  yield from (case(op, _X, out_type=T.INT64) for op in ("Shape", "Size"))
  yield case("Snapshot", floats(2))
  yield case("NoOp")
  yield from (case("CheckNumerics", [1.0, x], message="m", fails=x > 2) for x in (2.0, INF))
  yield case("Const", value=floats(2), dtype=T.FLOAT32)
  yield case("PlaceholderWithDefault", floats(2), shape=StaticShape((-1,)))
  yield from (case("EnsureShape", floats(2), shape=StaticShape((n,)), fails=n > 2) for n in (2, 3))
  yield from (case("Reshape", _X, dims) for dims in ([4, 6], [-1, 2], of(T.INT64, [24])))
  yield from (case("Reshape", floats(0, 6), dims) for dims in ([-1, 3], [0, -1]))
  yield from (case("Reshape", _X, dims, fails=True) for dims in ([5, -1], [-1, -1]))
  yield case("Reshape", floats(1), _NONE)
  yield from (case("Squeeze", floats(1, 2, 1), squeeze_dims=axes) for axes in ((), (-1,)))
  yield case("Squeeze", floats(1, 2), squeeze_dims=(1,), fails=True)
  yield from (case("ExpandDims", floats(2, 3), axis) for axis in (0, -1, [1]))
  yield case("Transpose", _X, [2, 0, 1])
  yield case("Transpose", _X, [0, 0, 1], fails=True)
  yield case("ConjugateTranspose", of(T.COMPLEX64, floats(2, 3) * 1j), [1, 0])
  yield from (case("BroadcastTo", floats(3, 1), [2, 3, n]) for n in (0, 2))
  yield from (case("Tile", floats(2, 3), counts) for counts in ([2, 1], [2, 2], [1, 0]))
  yield from (case("Fill", dims, 7) for dims in ([2, 3], _NONE))
  yield from (case("Range", *r) for r in ((2, 11, 3), (5, -1, -2), (3, 3, 1), (0.5, 2.0, 0.4)))
  yield case("Range", 0, 5, -1, fails=True)
  yield from (case("OneHot", [[0, 2], [-1, 3]], 3, 5.0, -1.0, axis=axis) for axis in (-1, 0, 1))
  yield case("OneHot", np.uint8(4), 260, True, False)
  for pair in ([2, 1, 3], [4, 1]), ([1, 2], [1, 2]), ([1, 1, 2], [1, 1]), (_NONE, [0, 3]):
    yield from (case(op, *pair) for op in ("BroadcastArgs", "BroadcastGradientArgs"))
  yield case("InvertPermutation", [2, 0, 3, 1])
  yield case("ConcatOffset", 1, [2, 3], [2, 1], [2, 4])


def slices() -> Iterator[Case]:
  yield case("ConcatV2", floats(2, 1), floats(2, 0), floats(2, 3), -1)
  yield case("ConcatV2", floats(2, 1), floats(3, 1), 1, fails=True)
  yield from (case("Pack", floats(2, 3), floats(2, 3, seed=1), axis=axis) for axis in (0, -1))
  yield case("Unpack", _X, num=3, axis=-2)
  yield from (case("Split", -1, _X, num_split=n, fails=n == 3) for n in (1, 2, 3))
  yield case("SplitV", _X, [1, -1, 0], 2, num_split=3)
  yield from (case("Slice", _X, [1, 0, 2], size) for size in ([1, 2, 2], [-1, -1, 0]))
  yield case("Slice", _X, [1, 0, 2], [2, 1, 1], fails=True)
  for dims, bounds, masks in (
    ((2, 2, 2), ([0, 1, 0], [2, 9, 4], [1, 1, 2]), {}),
    ((1, 2, 4), ([-1, 2], [-2, -9], [-1, -2]), {}),
    ((2, 2, 4), ([1, 1], [0, 0], [-1, 1]), {"begin_mask": 1, "end_mask": 3}),
    ((2, 3), ([0, -1], [0, 0], [1, 1]), {"ellipsis_mask": 1, "shrink_axis_mask": 2}),
    ((1, 3, 4, 1), ([0, 1, 0, 0], [0, 2, 0, 0], [1] * 4), _MIXED_MASKS),
    ((2, 0, 4), ([0, 2], [2, 1], [1, 1]), {}),
  ):
    yield case("StridedSlice", _X, *bounds, **masks)
    yield case("StridedSliceGrad", _X.shape, *bounds, floats(*dims), **masks)
  yield case("StridedSlice", _X, [2], [3], [1], shrink_axis_mask=1, fails=True)
  yield case("Pad", floats(2, 2), [[1, 0], [2, 1]])
  yield case("Pad", floats(2), [[-1, 0]], fails=True)
  yield case("PadV2", integers(0, 2), [[1, 1], [0, 1]], 7)
  for mode in "REFLECT", "SYMMETRIC":
    yield case("MirrorPad", floats(2, 3), [[1, 0], [2, 2]], mode=mode)
    yield case("MirrorPad", floats(2), [[2, 0]], mode=mode, fails=mode == "REFLECT")
    yield case("MirrorPadGrad", floats(3, 7), [[1, 0], [2, 2]], mode=mode)
  yield from (case("ReverseV2", _X, axes) for axes in ([-1, 0], _NONE))
  yield case("Roll", _X, [1, -5], [1, -1])
  yield case("ReverseSequence", _X, [3, 0, 2], seq_dim=2, batch_dim=1)
  yield case("SpaceToBatchND", floats(2, 3, 2, 2), [2, 3], [[1, 0], [0, 1]])
  yield case("SpaceToBatchND", floats(1, 4, 2), [2], [[0, 0]])
  yield case("BatchToSpaceND", floats(12, 2, 1, 2), [2, 3], [[1, 0], [0, 1]])
  for data_format in "NHWC", "NCHW":
    yield case("SpaceToDepth", floats(1, 2, 4, 2), block_size=2, data_format=data_format)
    yield case("DepthToSpace", floats(1, 8, 1, 8), block_size=2, data_format=data_format)


_MIXED_MASKS: dict[str, Any] = {"new_axis_mask": 9, "shrink_axis_mask": 2, "ellipsis_mask": 4}


def indexing() -> Iterator[Case]:
  yield from (case("GatherV2", _X, [[1, 0], [1, 1]], axis) for axis in (0, 1, -1))
  yield from (case("GatherV2", _X, [[2, 0], [1, 1]], axis, batch_dims=1) for axis in (1, 2))
  yield case("GatherV2", _X, integers(2, 3, 2, low=0, high=4), 2, batch_dims=-1)
  yield from (case("GatherV2", _X, indices, 1) for indices in (np.int64(2), _NONE))
  yield from (case("GatherV2", _X, [index], 0, fails=True) for index in (-1, 2))
  yield case("Gather", integers(3, 2), [2, 0])
  for indices in [[1, 2], [0, 0]], [1, 2, 3], [[[1]], [[0]]], integers(2, 0), integers(0, 2):
    yield case("GatherNd", _X, indices)
  yield case("GatherNd", _X, [[0, 3]], fails=True)
  yield case("GatherNd", _X, [[0, 3], [1, 1]], bad_indices_policy="IGNORE")
  yield case("ScatterNd", [[1], [3], [1]], floats(3, 2), [4, 2])
  yield case("ScatterNd", [[[1, 0]], [[0, 2]]], integers(2, 1), [2, 3])
  yield case("ScatterNd", [[4]], [1.0], [4], fails=True)
  yield case("ScatterNd", [[4], [0]], [1.0, 2.0], [4], bad_indices_policy="IGNORE")
  for name in ["Update", "Add", "Sub", "Max", "Min"]:
    yield case(f"TensorScatter{name}", floats(4, 2), [[3], [0]], floats(2, 2))
    yield case(f"ResourceScatter{name}", Var(floats(4, 2)), [3, 0], floats(2, 2))
  yield case("ResourceScatterAdd", Var(floats(4, 2)), [3, 3], 1.0)
  for name in ["Sum", "Prod", "Max", "Min"]:
    yield case(f"UnsortedSegment{name}", floats(4, 2), [2, -1, 0, 2], 4)
    yield case(f"UnsortedSegment{name}", integers(2, 2), [[1, 1], [0, 1]], 3)
  yield case("UnsortedSegmentSum", floats(2), [0, 2], 2, fails=True)
  yield case("DynamicStitch", [0, 1, 2], [[1], [3]], floats(3, 2), floats(2, 1, 2))
  yield case("ParallelDynamicStitch", [2, 0], 1, [5, 6], 7)
  for op in "SegmentSum", "SegmentMean":
    yield case(op, floats(4, 2), [0, 0, 2, 3])
    yield case(op, floats(2), [1, 0], fails=True)
  for op in "LowerBound", "UpperBound":
    yield case(op, np.sort(integers(2, 11, low=-3, high=4)), integers(2, 9, low=-5, high=6))
    yield case(op, [[0.0, 1.0]], [[1.0, NAN, INF]], out_type=T.INT64)
  scores = [[1.0, 1.0, 2.0], [3.0, 1.0, 2.0], [NAN, 5.0, 0.0], [0.0, 1.0, 2.0]]
  yield from (case("InTopKV2", scores, [1, 1, 1, 3], k) for k in (1, 2, 3))


def matrices() -> Iterator[Case]:
  for k, dims, align in (
    (0, (2, 3), "RIGHT_LEFT"),
    (-1, (2, 2), "RIGHT_LEFT"),
    ([-2, 2], (2, 5, 3), "RIGHT_LEFT"),
    ([-1, 3], (2, 5, 3), "LEFT_RIGHT"),
    ([2, 3], (2, 2, 2), "RIGHT_RIGHT"),
  ):
    yield case("MatrixDiagPartV3", _X, k, 9.0, align=align)
    yield case("MatrixSetDiagV3", _X, floats(*dims), k, align=align)
    for size in (-1, -1), (3, 4):
      yield case("MatrixDiagV3", floats(*dims), k, *size, 9.0, align=align)
  yield case("MatrixDiagV3", integers(2), 1, 2, -1, 0)
  yield case("MatrixDiagPartV3", _X, 4, 0.0, fails=True)
  yield from (case("MatrixBandPart", _X, *band) for band in ((0, 0), (-1, 0), (1, -1), (1, 2)))


def counting() -> Iterator[Case]:
  for name in "Max", "Min", "Prod":
    yield case(f"Segment{name}", floats(4, 2), [0, 0, 2, 2])
  for name in "Sum", "Mean", "SqrtN":
    yield case(f"SparseSegment{name}", floats(4, 2), [3, 0, 3], [0, 0, 2])
  ids, unweighted = [[1, 3, 1], [0, 9, 2]], floats(0)
  yield case("Bincount", ids, 4, floats(2, 3))
  yield case("DenseBincount", ids[0], 3, _NONE)
  yield from (case("DenseBincount", ids, 4, unweighted, binary_output=b) for b in (False, True))
  yield case("DenseBincount", [1, -1], 4, unweighted, fails=True)
  yield case("HistogramFixedWidth", floats(3, 4), [-1.0, 1.0], 4)
  yield from (case("Bucketize", x, boundaries=(-1.0, 0.0, 3.0)) for x in (_X, integers(9)))
  yield case("DynamicPartition", _X, [[0, 2, 0], [2, 2, 0]], num_partitions=3)
  yield case("DynamicPartition", floats(2), [0, 2], num_partitions=2, fails=True)
  yield from (case("UnravelIndex", i, [2, 3, 2], fails=i == 12) for i in (7, [0, 11, 4], 12))
  places, size = of(T.INT64, [[0, 1], [1, 0], [1, 2]]), of(T.INT64, [2, 3])
  yield case("SparseToDense", places, size, floats(3), 9.0)
  yield case("SparseToDense", [0, 2], [4], 1, 0)
  yield case("SparseToDense", places + 1, size, floats(3), 9.0, fails=True)
  yield case("SparseTensorDenseMatMul", places, floats(3), size, floats(3, 4))
  adjoints: dict[str, Any] = {"adjoint_a": True, "adjoint_b": True}
  yield case("SparseTensorDenseMatMul", places, floats(3), size, floats(4, 2), **adjoints)
