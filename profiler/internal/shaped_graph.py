"""Works out all that can be known of a graph's shapes, through its functions and loops.

The nodes are added to a scratch graph, whose shape inference does most of the work. It is helped by
what a run showed, and by computing the small tensors that shapes are made of.
"""

from collections.abc import Mapping, Sequence
import contextlib
from typing import Any, NamedTuple

import numpy as np

from hlox.framework import ops
from hlox.framework.api import dtypes
from hlox.framework.api import graph as graph_lib
from hlox.framework.api import run_metadata
from hlox.framework.api import static_values
from hlox.framework.api import tracebacks
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.jit.tf2xla import fallback
from hlox.jit.tf2xla import functions
from hlox.profiler.internal import loop_turns


class ShapedNode(NamedTuple):
  """A node of the graph, or of a function at one of its calls.

  Attributes:
    name: The names of its callers come first.
    op: Its copy in the scratch graph, which has the shapes.
    inputs: The names of the nodes that it needs.
    bodies: The nodes of each function that it may call.
    turns: How often it calls them, or None for a loop that doesn't tell.
  """

  name: str
  op: Operation
  inputs: tuple[str, ...]
  traceback: tracebacks.Traceback
  bodies: Sequence[Sequence["ShapedNode"]] = ()
  turns: int | None = 1


def nodes_of(
  graph: graph_lib.Graph | defs.GraphDef, metadata: run_metadata.RunMetadata | None = None
) -> list[ShapedNode]:
  built = graph if isinstance(graph, graph_lib.Graph) else None
  graph_def = graph if isinstance(graph, defs.GraphDef) else graph.as_graph_def()
  walk = _Walk(graph_def.functions, built, metadata or run_metadata.RunMetadata())
  with graph_lib.Graph().as_default() as scratch, scratch.attributed_to(()):
    return walk.copy(graph_def.nodes, (), "", built)[0]


class _Walk:
  def __init__(
    self,
    library: Mapping[str, defs.FunctionDef],
    built: graph_lib.Graph | None,
    metadata: run_metadata.RunMetadata,
  ) -> None:
    self._library, self._calls = functions.Library(library), functions.CallStack()
    self._traces = {} if built is None else built.attachments
    self._fed = metadata.feed_values
    self._seen = {
      f"{node.node_name}:{number}": output.shape
      for device in metadata.step_stats.dev_stats
      for node in device.node_stats
      for number, output in enumerate(node.outputs)
      if output and output.dtype in op_defs.ELEMENT_TYPES
    } | metadata.feed_shapes
    self._lengths: dict[Tensor, int | None] = {}  # Of tensor lists.

  def copy(
    self,
    nodes: Sequence[defs.NodeDef],
    arguments: Sequence[Tensor],
    scope: str,
    original: graph_lib.Graph | None,
  ) -> tuple[list[ShapedNode], list[Tensor]]:
    """Gives the copies, and a function's results. `original` is where the user made the nodes."""
    copies, results = [], {}
    tensors: dict[str, Sequence[Tensor]] = {}
    for node in nodes:
      inputs = [tensors[name][number] for name, number in node.inputs]
      if node.op == "_Arg":
        tensors[node.name] = [arguments[node.attrs["index"]]]
      elif node.op == "_Retval":
        results[node.attrs["index"]] = inputs[0]
      else:
        made = original.get_operation_by_name(node.name) if original else None
        copy, tensors[node.name] = self._copy_node(node, inputs, scope, made)
        copies.append(copy)
    return copies, [results[index] for index in sorted(results)]

  def _copy_node(
    self, node: defs.NodeDef, inputs: Sequence[Tensor], scope: str, made: Operation | None
  ) -> tuple[ShapedNode, list[Tensor]]:
    name = scope + node.name
    with graph_lib.blame(node.op, name):
      op = graph_lib.get_default_graph().create_op(node.op, inputs, node.attrs)
    file, line = defs.source_of(node)
    traceback = made.traceback if made else (tracebacks.Frame(file, line, ""),) if file else ()
    needs = tuple(scope + x for x in (*(x.node for x in node.inputs), *node.control_inputs))
    copy, outputs = ShapedNode(name, op, needs, traceback), list(op.outputs)
    if callees := self._library.callees(node):
      visit = self._loop if node.op in functions.LOOPS else self._branches
      copy, outputs = visit(copy, callees)
    elif node.op.startswith("TensorList"):
      self._follow_list(op)
    elif node.op == "Identity" and f"{name}:0" not in self._seen:
      return copy, list(inputs)
    for number, output in enumerate(outputs):
      _refine(output, made and made.outputs[number].shape)
      _refine(output, self._seen.get(f"{name}:{number}"))
      if (value := self._fed.get(f"{name}:{number}")) is not None and output.dtype in _COUNTS:
        outputs[number] = ops.constant(value.astype(op_defs.numpy_dtype(output.dtype)))
    return copy, outputs if callees else _computed(op) or outputs

  def _call(
    self, function: defs.FunctionDef, arguments: Sequence[Tensor], caller: ShapedNode
  ) -> tuple[list[ShapedNode], list[Tensor]]:
    with self._calls.inside(function):
      original = self._traces.get(defs.FunctionName(function.name))
      return self.copy(function.nodes, arguments, caller.name + "/", original)

  def _branches(
    self, node: ShapedNode, callees: Sequence[defs.FunctionDef]
  ) -> tuple[ShapedNode, list[Tensor]]:
    """Takes a conditional, or a call, which has one branch."""
    op, arguments = node.op, node.op.inputs
    if op.type not in functions.CALLS:
      selector, arguments = arguments[0].static_value(), arguments[1:]
      if selector is not None and selector.ndim == 0:
        index = int(not selector) if op.type in functions.IFS else int(selector)
        callees = [callees[index if 0 <= index < len(callees) else -1]]
    bodies, results = zip(*(self._call(callee, arguments, node) for callee in callees))
    if len(callees) == 1:
      return node._replace(bodies=bodies), results[0]
    for output, *candidates in zip(op.outputs, *results):
      if all(x.shape.dims == candidates[0].shape.dims for x in candidates):
        self._describe(output, candidates[0])
    return node._replace(bodies=bodies), list(op.outputs)

  def _loop(
    self, node: ShapedNode, callees: Sequence[defs.FunctionDef]
  ) -> tuple[ShapedNode, list[Tensor]]:
    op, invariants = node.op, self._library.invariants(callees[1])
    arguments = [
      x if i in invariants else self._describe(ops.placeholder(x.dtype), x)
      for i, x in enumerate(op.inputs)
    ]
    (test, (goes_on,)), (body, results) = (self._call(f, arguments, node) for f in callees)
    for output, first, following in zip(op.outputs, op.inputs, results):
      if first.shape.is_compatible_with(following.shape):
        self._describe(output, following)
    counters = loop_turns.find_counters(op.inputs, arguments, results)
    turns = loop_turns.count(goes_on, counters)
    outputs = [op.inputs[i] if i in invariants else x for i, x in enumerate(op.outputs)]
    for i, x in enumerate(arguments):
      if x in counters and turns is not None:  # The loop of its gradient counts down from here.
        last = np.array(counters[x].start + turns * counters[x].step)
        outputs[i] = ops.constant(last.astype(op_defs.numpy_dtype(x.dtype)))
    return node._replace(bodies=(test, body), turns=turns), outputs

  def _describe(self, tensor: Tensor, model: Tensor) -> Tensor:
    tensor.describe_like(model)
    self._lengths[tensor] = self._lengths.get(model)
    return tensor

  def _follow_list(self, op: Operation) -> None:
    """A list's shape is that of its elements."""
    source, result = op.inputs[0], op.outputs[0]
    match op.type.removeprefix("TensorList"):
      case "FromTensor" if source.shape:
        _refine(result, source.shape[1:])
        self._lengths[result] = source.shape[0]
      case "Reserve":
        length = op.inputs[1].static_value()
        self._lengths[result] = None if length is None else int(length)
      case "SetItem":
        _refine(self._describe(result, source), op.inputs[2].shape)
      case "GetItem":
        told = op.inputs[2].static_value()
        _refine(result, source.shape)
        _refine(result, told.tolist() if told is not None and told.ndim else None)
      case "Stack" if source.shape.dims is not None:
        _refine(result, [self._lengths.get(source), *source.shape.dims])


_COUNTS = (dtypes.int32, dtypes.int64, dtypes.bool_)


def _refine(tensor: Tensor, shape: Any) -> None:
  with contextlib.suppress(ValueError):  # A loop may change a shape from one turn to the next.
    tensor.set_shape(shape)


def _computed(op: Operation) -> list[Tensor]:
  """The outputs as constants, if they are a few numbers and the inputs are known."""
  if op.type == "ShapeN":
    return [ops.shape(x, op.attrs["out_type"]) for x in op.inputs]
  if op.stateful or not op.inputs or any(x.dtype not in op_defs.ELEMENT_TYPES for x in op.outputs):
    return []
  known = [x.static_value() for x in op.inputs]
  sizes = [x.shape.num_elements() or 0 for x in (*op.inputs, *op.outputs)]
  if any(x is None for x in known) or max(sizes) > static_values.MAX_SIZE:
    return []
  try:
    return [ops.constant(value) for value in fallback.run(op.node_def, known)]
  except op_defs.OpError:
    return []
