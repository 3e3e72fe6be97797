"""The body of a function, branch or loop, while it is being traced."""

from collections.abc import Iterable, Sequence
import re
from typing import Any

from hlox.framework.api import graph
from hlox.framework.api import graph_import
from hlox.framework.api import nest
from hlox.framework.api import tensor_array
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.core import defs


class FuncGraph(graph.Graph):
  """A graph whose uses of outer tensors become further arguments.

  Attributes:
    arguments: Those that are not captures.
    captures: For each outer tensor that it uses, the argument that stands for it.
    captured: The inverse of `captures`.
    outer_controls: The outer ops that it must run after.
  """

  def __init__(self, name: str, outer: graph.Graph) -> None:
    super().__init__()
    self.name = re.sub(r"\W", "", name, flags=re.ASCII) or "function"
    self.outer = outer
    self.functions = outer.functions
    self.attachments = outer.attachments
    self.arguments: list[Tensor] = []
    self.results: list[Tensor] = []
    self.captures: dict[Tensor, Tensor] = {}
    self.captured: dict[Tensor, Tensor] = {}
    self.outer_controls: list[Operation] = []

  @classmethod
  def copy_of(
    cls, function: defs.FunctionName, caller: Operation, inputs: Sequence[Tensor]
  ) -> "FuncGraph":
    """A copy of a function that `caller` runs on tensors like `inputs`, to be edited."""
    body = cls(re.sub(r"_f\d+$", "", function.name), caller.graph)
    nodes = caller.graph.functions[function.name].nodes
    traced = body.attachments.get(function)
    bound = {}
    for node in sorted((n for n in nodes if n.op == "_Arg"), key=lambda n: n.attrs["index"]):
      like = traced.get_tensor_by_name(node.name + ":0") if traced else inputs[node.attrs["index"]]
      bound[defs.Output(node.name)] = body.add_argument(like, node.name)
    inner = [node for node in nodes if node.op not in ("_Arg", "_Retval")]
    ops = graph_import.add_nodes(body, inner, bound, traced)
    for node in sorted((n for n in nodes if n.op == "_Retval"), key=lambda n: n.attrs["index"]):
      (x,) = node.inputs
      body.results.append(bound[x] if x in bound else ops[x.node].outputs[x.number])
    return body

  def _new_argument(self, like: Tensor, name: str) -> Tensor:
    with self.control_dependencies(None), self.name_scope(None), self.annotate({}):
      (argument,) = self.create_op("_Arg", [], {"T": like.dtype, "index": 0}, name).outputs
    argument.describe_like(like)
    return argument

  def add_argument(self, like: Tensor, name: str = "arg") -> Tensor:
    self.arguments.append(self._new_argument(like, name))
    return self.arguments[-1]

  def argument_for(self, tensor: Tensor) -> Tensor:
    """The argument that receives an outer tensor."""
    if tensor not in self.captures:
      argument = self._new_argument(tensor, tensor.op.name)
      argument.partial_value = tensor.partial_value
      self.captures[tensor], self.captured[argument] = argument, tensor
    return self.captures[tensor]

  def capture(self, tensor: Tensor) -> Tensor:
    if tensor.op.type == "Const" and tensor.partial_value is not None:
      return self.clone(tensor.op, []).outputs[0]  # Sizes and axes stay constants in here.
    return self.argument_for(tensor)

  def capture_control(self, op: Operation) -> None:
    self.outer_controls.append(op)

  def clone(self, op: Operation, inputs: Sequence[Tensor]) -> Operation:
    """Adds a copy of another graph's op."""
    with self.control_dependencies(None), self.name_scope(None):
      copy = self.create_op(op.type, inputs, op.attrs, op.name)
    for output, model in zip(copy.outputs, op.outputs):
      output.describe_like(model)
    return copy

  def set_results(self, values: Iterable[Any]) -> None:
    with self.as_default():
      tensors = [graph.convert_to_tensor(value) for value in values]
      self.results = [x if x.graph is self else self.capture(x) for x in tensors]

  @property
  def stateful(self) -> bool:
    return any(op.stateful for op in self.get_operations())

  def finish(self, captures: Sequence[Tensor] = ()) -> defs.FunctionName:
    """Adds the function to the library. It takes `arguments`, and then these outer tensors."""
    arguments = self.arguments + [self.argument_for(x) for x in captures]
    operations = [op for op in self.get_operations() if op.type != "_Arg"]
    live = {x.op for x in self.results}
    for op in reversed(operations):
      if op in live or op.stateful:
        live.update((op, *op.control_inputs, *(x.op for x in op.inputs)))
    nodes = [
      x.op.node_def._replace(attrs={**x.op.attrs, "index": i}) for i, x in enumerate(arguments)
    ]
    nodes += [op.node_def for op in operations if op in live]
    for i, x in enumerate(self.results):
      name = self.unique_name("retval")
      nodes.append(defs.NodeDef(name, "_Retval", (x.output,), (), {"T": x.dtype, "index": i}))
    function = defs.FunctionName(graph_import.unique_function_name(self.name))
    self.functions[function.name] = defs.FunctionDef(function.name, nodes)
    self.attachments[function] = self
    return function


def joint_captures(bodies: Iterable[FuncGraph]) -> list[Tensor]:
  return list(dict.fromkeys(x for body in bodies for x in body.captures))


def add_caller(
  op_type: str, bodies: Sequence[FuncGraph], inputs: Sequence[Tensor], name: str, **attrs: Any
) -> Operation:
  """Adds the op that runs `bodies` to the default graph."""
  controls = [op for body in bodies for op in body.outer_controls]
  return graph.get_default_graph().create_op(op_type, inputs, attrs, name, controls)


def add_call(
  body: FuncGraph, function: defs.FunctionName, inputs: Sequence[Tensor], name: str, **attrs: Any
) -> Operation:
  """Calls a function that was finished with all of its captures."""
  op = add_caller(
    "StatefulPartitionedCall" if body.stateful else "PartitionedCall",
    [body],
    [*inputs, *body.captures],
    name,
    f=function,
    Tout=tuple(x.dtype for x in body.results),
    **attrs,
  )
  for output, result in zip(op.outputs, body.results):
    output.describe_like(result)
  return op


def tensors_in(structure: Any) -> list[Any]:
  """The leaves that a function passes as tensors: all but None and operations."""
  leaves = [x for x in nest.flatten(structure) if x is not None and not isinstance(x, Operation)]
  return [x.flow if isinstance(x, tensor_array.TensorArray) else x for x in leaves]


def with_tensors(structure: Any, tensors: Iterable[Tensor], caller: Operation | None = None) -> Any:
  """The inverse of `tensors_in`. Each operation becomes `caller`."""
  remaining = iter(tensors)

  def replace(leaf: Any) -> Any:
    if leaf is None or isinstance(leaf, Operation):
      return leaf and caller
    tensor = next(remaining)
    return leaf.with_flow(tensor) if isinstance(leaf, tensor_array.TensorArray) else tensor

  return nest.map_leaves(replace, structure)
