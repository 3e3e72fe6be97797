"""Counts the arithmetic of a graph's nodes.

`registered` follows TensorFlow's rules, so that figures can be compared. What those miss is counted
apart, as `extra`: the ops that have no rule, by their HLO, and everything inside a function.
"""

from collections.abc import Callable, Iterator, Sequence
import math
from typing import NamedTuple

from hlox.framework.api import graph as graph_lib
from hlox.framework.api import run_metadata
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import shape_inference
from hlox.profiler.internal import shaped_graph
from hlox.profiler.internal.shaped_graph import ShapedNode
from hlox.xla.hlo import cost
from hlox.xla.hlo import ir

Rule = Callable[[Operation], int]

RULES: dict[str, Rule] = {}

_NOT_ARITHMETIC = ("bitcast-convert", "convert", "copy", "select")


class UnknownShapeError(ValueError):
  """A count needs a shape that is not fully known."""


class Count(NamedTuple):
  """The floating-point operations of one node in one step.

  Attributes:
    doubt: Why the count may be too low, if it may.
  """

  node: ShapedNode
  registered: int = 0
  extra: int = 0
  doubt: str = ""


def count_graph(
  graph: graph_lib.Graph | defs.GraphDef, metadata: run_metadata.RunMetadata | None = None
) -> list[Count]:
  """Of every node, each followed by those that it calls. A run's metadata completes the shapes."""
  return list(_count_nodes(shaped_graph.nodes_of(graph, metadata)))


def register(op_types: str) -> Callable[[Rule], Rule]:
  """Makes a function the rule of the ops that `op_types` names."""

  def add(rule: Rule) -> Rule:
    RULES.update(dict.fromkeys(op_types.split(), rule))
    return rule

  return add


def _count_nodes(nodes: Sequence[ShapedNode]) -> Iterator[Count]:
  for node in nodes:
    if node.bodies:
      yield from _count_caller(node)
      continue
    try:
      rule = RULES.get(node.op.type)
      yield Count(node, registered=rule(node.op)) if rule else Count(node, extra=_by_hlo(node.op))
    except UnknownShapeError:
      yield Count(node, doubt="its shapes are not fully known")


def _count_caller(node: ShapedNode) -> Iterator[Count]:
  yield Count(node, doubt="its turns are unknown, so one is counted" * (node.turns is None))
  bodies = [list(_count_nodes(body)) for body in node.bodies]
  turns = 1 if node.turns is None else node.turns
  if node.op.type in functions.LOOPS:
    repeats = [turns + 1, turns]
  else:  # Only the dearest branch counts.
    totals = [sum(count.registered + count.extra for count in body) for body in bodies]
    repeats = [int(i == totals.index(max(totals))) for i in range(len(bodies))]
  for body, times in zip(bodies, repeats, strict=True):
    yield from (x._replace(registered=0, extra=times * (x.registered + x.extra)) for x in body)


def _by_hlo(op: Operation) -> int:
  """The arithmetic on reals in the op's lowering. A transcendental instruction counts as one."""
  if any(x.dtype in (defs.DataType.STRING, defs.DataType.VARIANT) for x in op.inputs):
    return 0
  if not all(x.shape.is_fully_defined() for x in op.inputs):
    # With any size for those that are unknown, the lowering shows whether there is work to miss.
    if _of_lowering(op, [tuple(size or 2 for size in x.shape.dims or ()) for x in op.inputs]):
      raise UnknownShapeError(op.name)
    return 0
  return _of_lowering(op, [_dims(x) for x in op.inputs])


def _of_lowering(op: Operation, shapes: Sequence[tuple[int, ...]]) -> int:
  types, known = [x.dtype for x in op.inputs], [x.static_value() for x in op.inputs]
  try:
    emitter, _ = shape_inference.lower_alone(op.node_def, types, shapes, known)
  except op_defs.OpError:
    return 0
  callees = cost.of_computations(ir.Module(op.type, emitter.finish(emitter.tuple_of([]))))
  total = cost.total(
    cost.of_instruction(x, callees)
    for x in emitter.instructions
    if x.opcode not in _NOT_ARITHMETIC
    and any(y.shape.type.is_float or y.shape.type.is_complex for y in x.operands)
  )
  return total.flops + total.transcendentals


def _dims(x: Tensor) -> tuple[int, ...]:
  dims = x.shape.as_static_shape().dims
  if dims is None or -1 in dims:
    raise UnknownShapeError(x.name)
  return dims


def _size(x: Tensor) -> int:
  return math.prod(_dims(x))


def _for_each_output(operations: int) -> Rule:
  return lambda op: operations * _size(op.outputs[0])


register("Add AddV2 Sub Mul RealDiv Pow Maximum Minimum BiasAdd")(_for_each_output(1))
register("Equal NotEqual Less LessEqual Greater GreaterEqual")(_for_each_output(1))
register("Neg Square Reciprocal Log")(_for_each_output(1))
register("Rsqrt SquaredDifference")(_for_each_output(2))
register("RsqrtGrad")(_for_each_output(4))
register("Softmax")(_for_each_output(5))


@register("AddN")
def _add_n(op: Operation) -> int:
  return (len(op.inputs) - 1) * _size(op.outputs[0])


@register("L2Loss")
def _l2_loss(op: Operation) -> int:
  return max(3 * _size(op.inputs[0]) - 1, 0)


@register("Mean")
def _mean(op: Operation) -> int:
  return _size(op.inputs[0])


@register("Sum ArgMax ArgMin BiasAddGrad")
def _reduction(op: Operation) -> int:
  return max(_size(op.inputs[0]) - _size(op.outputs[0]), 0)


@register("AvgPool MaxPool")
def _pool(op: Operation) -> int:
  return int(math.prod(op.attrs["ksize"])) * _size(op.outputs[0])


@register("AvgPoolGrad MaxPoolGrad")
def _pool_gradient(op: Operation) -> int:
  for_each_tap = 2 if op.type == "AvgPoolGrad" else 1
  return for_each_tap * int(math.prod(op.attrs["ksize"])) * _size(op.inputs[1])


@register("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _product(op: Operation) -> int:
  is_transposed = op.attrs["transpose_a" if op.type == "MatMul" else "adj_x"]
  return 2 * _dims(op.inputs[0])[-2 if is_transposed else -1] * _size(op.outputs[0])


@register("Conv2D Conv3D DepthwiseConv2dNative")
def _convolution(op: Operation) -> int:
  taps = _dims(op.inputs[1])[: -2 if op.type == "DepthwiseConv2dNative" else -1]
  return 2 * math.prod(taps) * _size(op.outputs[0])


@register("Conv2DBackpropInput Conv2DBackpropFilter")
def _convolution_gradient(op: Operation) -> int:
  for_input = op.type == "Conv2DBackpropInput"
  image, weights = (op.outputs[0], op.inputs[1]) if for_input else (op.inputs[0], op.outputs[0])
  channels = _dims(image)[op.attrs["data_format"].index("C")]
  return 2 * _size(image) * _size(weights) // max(channels * int(math.prod(op.attrs["strides"])), 1)
