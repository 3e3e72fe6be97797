"""Adds the nodes of a GraphDef, or of a function, to a Graph."""

from collections.abc import Iterable, Mapping, Sequence
import itertools
from typing import Any

from hlox.framework.api import graph
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.core import defs

_function_numbers = itertools.count()


def unique_function_name(base: str) -> str:
  """A name that no other function of this process has, since caches go by name."""
  return f"{base}_f{next(_function_numbers)}"


def add_nodes(
  target: graph.Graph,
  nodes: Iterable[defs.NodeDef],
  replacements: Mapping[defs.Output, Tensor],
  original: graph.Graph | None = None,
) -> dict[str, Operation]:
  """Returns the new ops under their old names. They take static shapes from `original`."""
  ops: dict[str, Operation] = {}
  for node in nodes:
    inputs = [
      replacements[x] if x in replacements else ops[x.node].outputs[x.number] for x in node.inputs
    ]
    controls = [ops[name] for name in node.control_inputs if name in ops]
    op = ops[node.name] = target.create_op(node.op, inputs, node.attrs, node.name, controls)
    if original is not None:
      for output, model in zip(op.outputs, original.get_operation_by_name(node.name).outputs):
        output.describe_like(model)
  return ops


def import_graph_def(
  graph_def: defs.GraphDef,
  input_map: Mapping[str, Any] | None = None,
  return_elements: Sequence[str] | None = None,
  name: str | None = None,
) -> list[Tensor | Operation] | None:
  """Copies a graph into the default one.

  Args:
    graph_def: What `load_graph_def` or `Graph.as_graph_def` gave.
    input_map: For names of its tensors, the values to use in their place.
    return_elements: The names, in `graph_def`, of the tensors and operations to return.
    name: The scope of the new nodes: "import" by default, or "" for none.
  """
  target = graph.graph_of(list((input_map or {}).values()))
  types = {node.name: node.output_types for node in graph_def.nodes}

  def find(text: str) -> defs.Output:
    node, _, number = text.partition(":")
    if node not in types or (
      number and not (number.isdecimal() and int(number) < len(types[node]))
    ):
      raise ValueError(f"import_graph_def: the graph has no '{text}'")
    return defs.Output(node, int(number or 0))

  wanted = [(find(text), ":" in text) for text in return_elements or ()]
  replacements = {}
  for text, value in (input_map or {}).items():
    output = find(text if ":" in text else text + ":0")
    dtype = types[output.node][output.number]
    replacements[output] = graph.operand(f"input_map['{text}']", value, None, dtype)

  renamed = {old: unique_function_name(old) for old in graph_def.functions}
  for old, function in graph_def.functions.items():
    body = [_calling(node, renamed) for node in function.nodes]
    target.functions[renamed[old]] = defs.FunctionDef(renamed[old], body)
  with target.name_scope(target.scope if name == "" else name or "import") as scope:
    nodes = [_sharing(_calling(node, renamed), scope) for node in graph_def.nodes]
    ops = add_nodes(target, nodes, replacements)
  if return_elements is None:
    return None
  return [
    replacements.get(x, ops[x.node].outputs[x.number]) if is_tensor else ops[x.node]
    for x, is_tensor in wanted
  ]


def _calling(node: defs.NodeDef, renamed: Mapping[str, str]) -> defs.NodeDef:
  def rename(value: Any) -> Any:
    if isinstance(value, defs.FunctionName):
      return defs.FunctionName(renamed.get(value.name, value.name))
    return tuple(rename(item) for item in value) if type(value) is tuple else value

  return node._replace(attrs={key: rename(value) for key, value in node.attrs.items()})


def _sharing(node: defs.NodeDef, scope: str) -> defs.NodeDef:
  """Gives each import variables of its own."""
  if node.op != "VarHandleOp" or not node.attrs.get("shared_name"):
    return node
  return node._replace(attrs={**node.attrs, "shared_name": scope + node.attrs["shared_name"]})
