"""Ops that combine rows by their ids: segments, counts, and sparse tensors of a known shape.

They accumulate 16-bit floats in f32, in which a long sum doesn't stop growing.
"""

from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import reductions
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as hlo_shape
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.shape import Shape

_SEGMENTS = {"Sum": "add", "Prod": "multiply", "Max": "maximum", "Min": "minimum"}
_UNSORTED = "the ids must increase"


@op(
  " ".join(f"UnsortedSegment{name}" for name in _SEGMENTS),
  "data:T, segment_ids:Tindices, const num_segments:Tnumsegments -> output:T",
  takes_sizes=True,
)
def unsorted_segments(c: Context, x: Array, ids: Array, num_segments: Any) -> Array:
  """Rows with a negative id are dropped."""
  (count,), element_type = common.dims_of(num_segments), x.shape.type
  too_large = f"the segment id {checks.VALUE} is not in [0, {count})"
  if x.shape.size:
    common.require_within(c, ids, ids.shape.type.integer_range[0], count - 1, too_large)
  opcode = _SEGMENTS[c.node.op.removeprefix("UnsortedSegment")]
  initial = reductions.identity_of(opcode, element_type)
  if np.isinf(float(initial)):
    initial = np.sign(initial) * float(element_type.finfo.max)
  x = common.widened(c, x)
  empty = c.full(x.shape.with_dims((count, *x.shape.dims[ids.shape.rank :])), initial)
  return c.convert(indexing.scatter_rows(c, empty, ids, x, opcode), element_type)


_SORTED = [f"Segment{name}" for name in (*_SEGMENTS, "Mean")]
_SPARSE = [f"SparseSegment{name}" for name in ("Sum", "Mean", "SqrtN")]


@op(" ".join(_SORTED), "data:T, const segment_ids:Tindices -> output:T")
def sorted_segments(c: Context, x: Array, ids: Any) -> Array:
  common.require(ids.ndim == 1 and (np.diff(ids, prepend=0) >= 0).all(), _UNSORTED)
  return _sorted_segments(c, x, c.literal(ids), int(ids[-1]) + 1 if ids.size else 0)


@op(" ".join(_SPARSE), "data:T, indices:Tidx, const segment_ids:Tsegmentids -> output:T")
def sparse_segments(c: Context, x: Array, indices: Array, ids: Any) -> Array:
  return sorted_segments(c, _rows(c, x, indices), ids)


# The forms that jit/clustering/segment_counts.cc gives those ops. Their ids needn't be known.


@op("_SegmentCount", "segment_ids:T -> count:int64")
def segment_count(c: Context, ids: Array) -> Array:
  size = ids.shape.size
  if not size:
    return c.constant(0, et.S64)
  last = c.reshape(c.slice_axis(c.reshape(ids, [size]), 0, size - 1, size), ())
  return c.maximum(c.add(c.convert(last, et.S64), 1), 0)


@op(
  " ".join(f"_Counted{name}" for name in _SORTED),
  "data:T, segment_ids:Tindices, const count:int64 -> output:T",
  takes_sizes=True,
)
def counted_segments(c: Context, x: Array, ids: Array, count: Any) -> Array:
  common.require_rank(ids, 1, "segment_ids")
  if ids.shape.size:
    c.refuse(c.lt(ids, c.pad(ids, 0, [(1, -1)])), _UNSORTED)
  return _sorted_segments(c, x, ids, *common.dims_of(count))


@op(
  " ".join(f"_Counted{name}" for name in _SPARSE),
  "data:T, indices:Tidx, segment_ids:Tsegmentids, const count:int64 -> output:T",
  takes_sizes=True,
)
def counted_sparse_segments(c: Context, x: Array, indices: Array, ids: Array, count: Any) -> Array:
  return counted_segments(c, _rows(c, x, indices), ids, count)


def _rows(c: Context, x: Array, indices: Array) -> Array:
  common.require_indices(c, indices, x.shape.dims[0])
  return indexing.take(c, x, indices, 0, 0)


def _sorted_segments(c: Context, x: Array, ids: Array, count: int) -> Array:
  """A segment without rows is zero, or one for a product."""
  kind, element_type = c.node.op.partition("Segment")[2], x.shape.type
  opcode, dims = _SEGMENTS.get(kind, "add"), (count, *x.shape.dims[1:])
  x = common.widened(c, x)
  zeros, ones = c.full(Shape(et.S64, (count,)), 0), c.full(ids.shape.with_type(et.S64), 1)
  lengths = indexing.scatter_rows(c, zeros, ids, ones, "add")

  def by_row(values: Array) -> Array:
    return c.broadcast(c.folded(c.convert(values, x.shape.type)), dims, [0])

  start = c.constant(reductions.identity_of(opcode, element_type), x.shape.type)
  if opcode in ("maximum", "minimum"):
    start = by_row(c.select(c.eq(lengths, 0), 0, start))
  initial = start if start.shape.dims else c.broadcast(start, dims)
  result = indexing.scatter_rows(c, initial, ids, x, opcode)
  if kind not in _SEGMENTS:
    divisors = c.convert(c.maximum(lengths, 1), et.F64)
    result = c.divide(result, by_row(divisors if kind == "Mean" else c.sqrt(divisors)))
  return c.convert(result, element_type)


@op(
  "DenseBincount",
  "input:Tidx, const size:Tidx, weights:T -> output:T",
  takes_sizes=True,
  binary_output=False,
)
def dense_bincount(c: Context, ids: Array, size: Any, weights: Array) -> Array:
  """Each row of a matrix is counted apart. Empty weights stand for ones."""
  common.require(ids.shape.rank <= 2, f"the input {ids.shape} has more than two dimensions")
  negative = f"the input {checks.VALUE} is negative"
  common.require_within(c, ids, 0, ids.shape.type.integer_range[1], negative)
  (count,), batch = common.dims_of(size), ids.shape.dims[:-1]
  is_binary = c.attrs.get("binary_output")
  fits = weights.shape.dims == ids.shape.dims or not weights.shape.size
  common.require(fits, f"the weights {weights.shape} don't fit the input {ids.shape}")
  if is_binary or not weights.shape.size:
    weights = c.full(ids.shape.with_type(weights.shape.type), 1)
  column = (*ids.shape.dims, 1)
  places = [*(c.iota(ids.shape.type, column) for _ in batch), c.reshape(ids, column)]
  wide = common.widened(c, weights)
  zeros = c.full(wide.shape.with_dims((*batch, count)), 0)
  indices = c.concatenate(places, ids.shape.rank)
  bins = indexing.scatter(c, zeros, indices, wide, "" if is_binary else "add")
  return c.convert(bins, weights.shape.type)


@op("Bincount", "arr:int32, const size:int32, weights:T -> bins:T", takes_sizes=True)
def bincount(c: Context, ids: Array, size: Any, weights: Array) -> Array:
  flat_ids, flat_weights = (c.reshape(x, (x.shape.size,)) for x in (ids, weights))
  return dense_bincount(c, flat_ids, size, flat_weights)


@op(
  "HistogramFixedWidth",
  "values:T, value_range:T, const nbins:int32 -> out:dtype",
  dtype=DataType.INT32,
)
def histogram(c: Context, x: Array, limits: Array, nbins: Any) -> Array:
  count, limits = int(nbins), c.convert(limits, et.F64)
  common.require(count > 0 and limits.shape.dims == (2,), "it needs some bins, and two limits")
  low, high = (c.reshape(c.slice_axis(limits, 0, i, i + 1), ()) for i in (0, 1))
  step = c.divide(c.subtract(high, low), count)
  c.refuse(
    c.not_(c.and_(c.lt(low, high), c.op("is-finite", step))),
    "the range must be finite, and increase",
  )
  c.refuse(c.ne(x, x), "a value is NaN")
  bins = c.convert(
    c.clamp(0, c.divide(c.subtract(c.convert(x, et.F64), low), step), count - 1), et.S32
  )
  zeros = c.full(Shape(c.type_attr("dtype"), (count,)), 0)
  return indexing.scatter_rows(
    c, zeros, bins, c.full(zeros.shape.with_dims(x.shape.dims), 1), "add"
  )


@op(
  "SparseToDense",
  "sparse_indices:Tindices, const output_shape:Tindices, sparse_values:T, default_value:T "
  "-> dense:T",
  **shapes.told_by(1),
  validate_indices=True,
)
def sparse_to_dense(c: Context, indices: Array, dims: Any, x: Array, default: Array) -> Array:
  count, dims = (indices.shape.dims or (1,))[0], common.dims_of(dims)
  indices = c.reshape(indices, (count, len(dims)))
  common.require_places(c, indices, dims)
  if c.attrs["validate_indices"] and count > 1:
    strides = c.constant(hlo_shape.strides(dims), et.S64)
    terms = c.multiply(c.convert(indices, et.S64), c.broadcast(strides, indices.shape.dims, [1]))
    flat = common.total(c, terms, [1])
    is_early = c.le(c.slice_axis(flat, 0, 1, count), c.slice_axis(flat, 0, 0, count - 1))
    c.refuse(is_early, "the indices must be in order, and each only once")
  values = common.broadcast_to(c, x, (count,))
  return indexing.scatter(c, c.broadcast(default, dims), indices, values, "")


@op(
  "SparseTensorDenseMatMul",
  "a_indices:Tindices, a_values:T, const a_shape:int64, b:T -> product:T",
  adjoint_a=False,
  adjoint_b=False,
)
def sparse_product(c: Context, indices: Array, values: Array, a_shape: Any, b: Array) -> Array:
  common.require_rank(b, 2, "b")
  sizes, count = common.dims_of(a_shape), values.shape.size
  common.require(indices.shape.dims == (count, 2), f"{indices.shape} can't place {count} values")
  if b.shape.size and all(sizes):
    common.require_places(c, indices, sizes)
  places = [c.reshape(c.slice_axis(indices, 1, i, i + 1), (count,)) for i in (0, 1)]
  if c.attrs["adjoint_a"]:
    sizes, places, values = sizes[::-1], places[::-1], c.conjugate(values)
  if c.attrs["adjoint_b"]:
    b = c.conjugate(c.transpose(b, (1, 0)))
  common.require(sizes[1] == b.shape.dims[0], f"can't multiply {sizes} by {b.shape}")
  terms = common.widened(c, indexing.take(c, b, places[1], 0, 0))
  terms = c.multiply(terms, c.broadcast(common.widened(c, values), terms.shape.dims, [0]))
  zeros = c.full(terms.shape.with_dims((sizes[0], b.shape.dims[1])), 0)
  return c.convert(indexing.scatter_rows(c, zeros, places[0], terms, "add"), b.shape.type)
