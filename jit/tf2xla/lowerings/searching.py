"""Ops that find where a value ranks among others."""

from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction as Array


@op(
  "LowerBound UpperBound", "sorted_inputs:T, values:T -> output:out_type", out_type=DataType.INT32
)
def search_sorted(c: Context, rows: Array, x: Array) -> Array:
  common.require_rank(rows, 2, "sorted_inputs")
  common.require_rank(x, 2, "values")
  position = bisect(c, rows, x, after_equals=c.node.op == "UpperBound")
  return c.convert(position, c.type_attr("out_type"))


@op("Bucketize", "input:T -> output:int32", boundaries=REQUIRED)
def bucketize(c: Context, x: Array) -> Array:
  boundaries = np.array([c.attrs["boundaries"]], np.float32)
  common.require((np.diff(boundaries) >= 0).all(), "the boundaries must be sorted")
  row = c.convert(c.reshape(x, (1, x.shape.size)), et.F64 if x.shape.type is et.F64 else et.F32)
  buckets = bisect(c, c.constant(boundaries, row.shape.type), row, after_equals=True)
  return c.reshape(buckets, x.shape.dims)


def bisect(c: Context, rows: Array, x: Array, *, after_equals: bool) -> Array:
  """Where each row of `x` falls in a sorted row.

  It probes as C++'s lower_bound and upper_bound do, so unsorted rows give TensorFlow's answer too.
  """
  size, position = rows.shape.dims[1], c.full(x.shape.with_type(et.S32), 0)
  count = c.like(position, size)
  for _ in range(sizes.highest(size).bit_length()):
    half = c.shift_right_logical(count, 1)
    middle = indexing.take(c, rows, c.add(position, half), 1, 1)
    is_before = c.not_(c.lt(x, middle)) if after_equals else c.lt(middle, x)
    step = c.select(c.and_(is_before, c.gt(count, 0)), c.add(half, 1), 0)
    position = c.add(position, step)
    count = c.select(is_before, c.subtract(count, step), half)
  return position


@op("InTopKV2", "predictions:float32, targets:T, const k:T -> precision:bool")
def in_top_k(c: Context, x: Array, targets: Array, k: Any) -> Array:
  """Ties count as in. A row that isn't all finite, or a target out of range, gives false."""
  common.require_rank(x, 2, "predictions")
  dims = x.shape.dims
  is_target = c.eq(c.iota(targets.shape.type, dims, 1), c.broadcast(targets, dims, [0]))
  own = common.total(c, c.select(is_target, x, 0), [1])
  better = common.total(c, c.convert(c.gt(x, c.broadcast(own, dims, [0])), et.S32), [1])
  is_finite = c.reduce(c.op("is-finite", x), True, "and", [1])
  is_valid = c.and_(is_finite, c.reduce(is_target, False, "or", [1]))
  return c.and_(is_valid, c.lt(better, sizes.minimum(int(k), dims[1])))
