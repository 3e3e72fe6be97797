"""Arithmetic, logic and reductions, under TensorFlow's names: `hlox.framework.math`."""

from collections.abc import Sequence
from typing import Any, Protocol

from hlox.framework.api import dtypes
from hlox.framework.api import graph
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor


class Unary(Protocol):
  def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
  def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


class Reduction(Protocol):
  def __call__(
    self, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
  ) -> Tensor: ...


def _unary(op: str) -> Unary:
  return lambda x, name=None: apply(op, [x], name)


def _inexact(op: str) -> Unary:
  def function(x: Any, name: str | None = None) -> Tensor:
    tensor = graph.operand(op, x)
    if tensor.dtype == dtypes.bool_ or dtypes.is_integer(tensor.dtype):
      raise TypeError(f"{op}: needs floats, not {tensor!r}: use cast")
    return apply(op, [tensor], name)

  return function


def _binary(op: str) -> Binary:
  return lambda x, y, name=None: apply(op, [x, y], name)


def _reduction(op: str) -> Reduction:
  def reduce(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
  ) -> Tensor:
    x = graph.operand(op, input_tensor, axis)
    if axis is None and x.shape.rank is not None:
      axis = list(range(x.shape.rank))
    elif axis is None:
      axis = apply("Range", [0, apply("Rank", [x]), 1])
    graph.check_axes(op, x, axis)
    return apply(op, [x, axis], name, keep_dims=bool(keepdims))

  return reduce


abs = _unary("Abs")
ceil = _unary("Ceil")
cos = _inexact("Cos")
erf = _inexact("Erf")
erfc = _inexact("Erfc")
exp = _inexact("Exp")
expm1 = _inexact("Expm1")
floor = _unary("Floor")
is_finite = _unary("IsFinite")
is_nan = _unary("IsNan")
log = _inexact("Log")
log1p = _inexact("Log1p")
logical_not = _unary("LogicalNot")
negative = _unary("Neg")
reciprocal = _unary("Reciprocal")
round = _unary("Round")
rsqrt = _inexact("Rsqrt")
sigmoid = _inexact("Sigmoid")
sign = _unary("Sign")
sin = _inexact("Sin")
sqrt = _inexact("Sqrt")
square = _unary("Square")
tanh = _inexact("Tanh")

add = _binary("AddV2")
divide_no_nan = _binary("DivNoNan")
equal = _binary("Equal")
floordiv = _binary("FloorDiv")
floormod = mod = _binary("FloorMod")
greater = _binary("Greater")
greater_equal = _binary("GreaterEqual")
less = _binary("Less")
less_equal = _binary("LessEqual")
logical_and = _binary("LogicalAnd")
logical_or = _binary("LogicalOr")
maximum = _binary("Maximum")
minimum = _binary("Minimum")
multiply = _binary("Mul")
not_equal = _binary("NotEqual")
pow = _binary("Pow")
realdiv = _binary("RealDiv")
squared_difference = _binary("SquaredDifference")
subtract = _binary("Sub")

reduce_all = _reduction("All")
reduce_any = _reduction("Any")
reduce_max = _reduction("Max")
reduce_mean = _reduction("Mean")
reduce_min = _reduction("Min")
reduce_prod = _reduction("Prod")
reduce_sum = _reduction("Sum")


def softplus(features: Any, name: str | None = None) -> Tensor:
  return apply("Softplus", [features], name)


def softsign(features: Any, name: str | None = None) -> Tensor:
  return apply("Softsign", [features], name)


def divide(x: Any, y: Any, name: str | None = None) -> Tensor:
  """Python's `/`: integers are divided as floats."""
  x, y = graph.operands("RealDiv", [x, y])
  quotient: Tensor = x / y
  return quotient if name is None else apply("Identity", [quotient], name)


truediv = divide


def add_n(inputs: Sequence[Any], name: str | None = None) -> Tensor:
  if not inputs:
    raise ValueError("AddN: there must be at least one input")
  return apply("AddN", list(inputs), name)


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
  tensor, dtype = graph.operand("Cast", x), dtypes.as_dtype(dtype)
  if tensor.dtype == dtype and name is None:
    return tensor
  return apply("Cast", [tensor], name, DstT=dtype)


def clip_by_value(
  t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None
) -> Tensor:
  t, low, high = graph.operands("ClipByValue", [t, clip_value_min, clip_value_max])
  if low.shape.rank == 0 and high.shape.rank == 0:
    return apply("ClipByValue", [t, low, high], name)
  return maximum(minimum(t, high), low, name)  # The op itself doesn't broadcast.


def _arg_extreme(op: str, value: Any, axis: Any, output_type: Any, name: str | None) -> Tensor:
  x, axis = graph.operand(op, value), 0 if axis is None else axis
  graph.check_axes(op, x, axis)
  return apply(op, [x, axis], name, output_type=dtypes.as_dtype(output_type))


def argmax(
  input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
  return _arg_extreme("ArgMax", input, axis, output_type, name)


def argmin(
  input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
  return _arg_extreme("ArgMin", input, axis, output_type, name)


def cumsum(
  x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
  return apply("Cumsum", [x, axis], name, exclusive=bool(exclusive), reverse=bool(reverse))


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> Any:
  """Returns the `values` and `indices` of the largest `k` along the last axis."""
  return graph.add_op("TopKV2", [input, k], name, sorted=bool(sorted)).named_outputs()


def unsorted_segment_sum(
  data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
  return apply("UnsortedSegmentSum", [data, segment_ids, num_segments], name)
