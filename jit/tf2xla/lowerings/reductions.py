"""Reductions, scans and top-k."""

import math
from typing import Any

from hlox.framework.core.defs import DataType
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.shape import Shape

_REDUCERS = {"Prod": "multiply", "Max": "maximum", "Min": "minimum", "All": "and", "Any": "or"}


def identity_of(opcode: str, element_type: et.ElementType) -> float:
  if opcode in ("maximum", "minimum"):
    return (common.lowest if opcode == "maximum" else common.highest)(element_type)
  return int(opcode in ("multiply", "and"))


@op("All Any", "input:bool, const reduction_indices:Tidx -> output:bool", keep_dims=False)
@op("Sum Mean Prod Max Min", "input:T, const reduction_indices:Tidx -> output:T", keep_dims=False)
def reduce(c: Context, x: Array, indices: Any) -> Array:
  dims, element_type = x.shape.dims, x.shape.type
  axes = sorted({common.axis_of(axis, len(dims)) for axis in common.ints(indices)})
  common.require(len(axes) == indices.size, f"the axes {common.ints(indices)} repeat")
  opcode, is_mean = _REDUCERS.get(c.node.op, "add"), c.node.op == "Mean"
  if is_mean and element_type.is_integer:
    x = c.convert(x, et.integer(64, signed=element_type.is_signed))
  elif is_mean:
    x = common.widened(c, x)
  result = c.reduce(x, identity_of(opcode, element_type), opcode, axes) if axes else x
  if is_mean:
    count = math.prod(dims[axis] for axis in axes)
    result = c.divide(result, sizes.maximum(count, 1) if element_type.is_integer else count)
  result = c.convert(result, element_type)
  kept = [1 if axis in axes else size for axis, size in enumerate(dims)]
  return c.reshape(result, kept) if c.attrs["keep_dims"] else result


def _first_best(element_type: et.ElementType, direction: str) -> ir.Computation:
  """Reduces (value, index) pairs to the best value, and the least index that has it."""
  e = emitter.Emitter("first_best")
  x, i, y, j = (e.parameter(Shape(t)) for t in (element_type, et.S32) * 2)
  is_better = e.compare(x, y, direction)
  keeps = e.or_(is_better, e.and_(e.eq(x, y), e.lt(i, j)))
  return e.finish(e.tuple_of([e.select(is_better, x, y), e.select(keeps, i, j)]))


@op(
  "ArgMax ArgMin", "input:T, const dimension:Tidx -> output:output_type", output_type=DataType.INT64
)
def arg_best(c: Context, x: Array, dimension: Any) -> Array:
  """As in TensorFlow, NaN is never the best, and a row with nothing finite gives 0."""
  axis, is_max = common.axis_of(dimension, x.shape.rank), c.node.op == "ArgMax"
  common.require(x.shape.dims[axis], f"the axis {axis} of {x.shape} is empty")
  if x.shape.type is et.PRED:
    x = c.convert(x, et.S32)
  element_type = x.shape.type
  worst = identity_of("maximum" if is_max else "minimum", element_type)
  if element_type.is_float:
    x = c.select(c.ne(x, x), worst, x)
  best = c.op(
    "reduce",
    *(x, c.iota(et.S32, x.shape.dims, axis)),
    *(c.constant(worst, element_type), c.constant(0, et.S32)),
    dimensions=[axis],
    to_apply=_first_best(element_type, "GT" if is_max else "LT"),
  )
  return c.convert(c.element(best, 1), c.type_attr("output_type"))


@op("Cumsum Cumprod", "x:T, const axis:Tidx -> out:T", exclusive=False, reverse=False)
def scan(c: Context, x: Array, axis_value: Any) -> Array:
  axis = common.axis_of(axis_value, x.shape.rank)
  opcode = "add" if c.node.op == "Cumsum" else "multiply"
  return cumulate(c, x, axis, opcode, exclusive=c.attrs["exclusive"], reverse=c.attrs["reverse"])


def cumulate(
  c: Context,
  x: Array,
  axis: int,
  opcode: str,
  *,
  exclusive: bool = False,
  reverse: bool = False,
  reducer: ir.Computation | None = None,
) -> Array:
  """A `reducer` takes the place of the op, whose identity it must have."""
  if not x.shape.size:
    return x
  size = x.shape.dims[axis]
  initial = c.constant(identity_of(opcode, x.shape.type), x.shape.type)
  if exclusive:
    padding = [(0, 0)] * x.shape.rank
    padding[axis] = (-1, 1) if reverse else (1, -1)
    x = c.pad(x, initial, padding)
  window = [WindowDimension()] * x.shape.rank
  window[axis] = WindowDimension(size, 1, *((0, size - 1) if reverse else (size - 1, 0)))
  if reducer is not None:
    return c.apply(ReduceWindow(window=tuple(window), to_apply=reducer), x, initial)
  return c.reduce_window(x, initial, opcode, window)


@op(
  "TopKV2",
  "input:T, const k:Tk -> values:T, indices:index_type",
  takes_sizes=True,
  sorted=True,
  index_type=DataType.INT32,
)
def top_k(c: Context, x: Array, count: Any) -> list[Array]:
  size, (k,) = x.shape.dims[-1], common.ints(count)
  common.require(sizes.may_ascend(0, k, size), f"k must be in [0, {size}], but is {k}")
  # The two zeros tie, whereas topk puts the positive one first.
  is_float = x.shape.type.is_float
  keys = c.select(c.eq(x, 0), 0, x) if is_float else x
  best, indices = c.elements(c.op("topk", keys, k=k, largest=True))
  if is_float:
    best = indexing.take(c, x, indices, x.shape.rank - 1, x.shape.rank - 1)
  return [best, c.convert(indices, c.type_attr("index_type"))]


def _log_add_exp(element_type: et.ElementType) -> ir.Computation:
  e = emitter.Emitter("log_add_exp")
  x, y = (e.parameter(Shape(element_type)) for _ in range(2))
  low, high = e.op("minimum", x, y), e.op("maximum", x, y)
  total = e.add(high, e.op("log-plus-one", e.exp(e.subtract(low, high))))
  return e.finish(e.select(e.eq(e.abs(high), math.inf), high, total))


@op("CumulativeLogsumexp", "x:T, const axis:Tidx -> out:T", exclusive=False, reverse=False)
def log_sum_scan(c: Context, x: Array, axis_value: Any) -> Array:
  axis, wide = common.axis_of(axis_value, x.shape.rank), common.widened(c, x)
  options = {key: c.attrs[key] for key in ("exclusive", "reverse")}
  sums = cumulate(c, wide, axis, "maximum", reducer=_log_add_exp(wide.shape.type), **options)
  return c.convert(sums, x.shape.type)
