"""Ops that find where a value ranks among others."""

from typing import Any

from hlox.framework.defs import DataType
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array


@op(
  "LowerBound UpperBound", "sorted_inputs:T, values:T -> output:out_type", out_type=DataType.INT32
)
def search_sorted(c: Context, rows: Array, x: Array) -> Array:
  """A binary search, which decides one bit of each position at a time."""
  common.require_rank(rows, 2, "sorted_inputs")
  common.require_rank(x, 2, "values")
  size, position = rows.shape.dims[1], c.full(x.shape.with_type(et.S32), 0)
  for bit in reversed(range(size.bit_length())):
    further = c.add(position, 1 << bit)
    last = indexing.gather(c, rows, c.subtract(c.minimum(further, size), 1), 1, 1)
    is_before = c.lt(last, x) if c.node.op == "LowerBound" else c.not_(c.lt(x, last))
    position = c.select(c.and_(c.le(further, size), is_before), further, position)
  return c.convert(position, c.type_attr("out_type"))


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
  return c.and_(is_valid, c.lt(better, min(int(k), dims[1])))
