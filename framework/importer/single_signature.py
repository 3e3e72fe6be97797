"""Shows a SavedModel as a plain graph, for the tools that take one."""

from hlox.framework.core import defs
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.importer import outlining
from hlox.framework.importer import saved_model_reader
from hlox.framework.importer import signatures


def with_named_ends(model: saved_model_reader.Model) -> saved_model_reader.Model:
  """Takes a model of one signature, and names a node after each of its inputs and outputs.

  The inputs' nodes are placeholders, and come first in the signature's order.
  """
  ((title, signature),) = model.signatures.items()
  ends = outlining.Names(())
  inputs, outputs = (
    {key: ends.fresh(key.removesuffix(":0").replace(":", "_") or "unnamed") for key in side}
    for side in (signature.inputs, signature.outputs)
  )
  taken = {*inputs.values(), *outputs.values()}
  names = outlining.Names([*taken, *(node.name for node in model.graph.nodes)])
  renamed = {node.name: names.fresh(node.name) for node in model.graph.nodes if node.name in taken}
  by_name = {node.name: node for node in model.graph.nodes}
  nodes: list[NodeDef] = []
  fed: dict[Output, Output] = {}

  def moved(x: Output) -> Output:
    return fed.get(x) or Output(renamed.get(x.node, x.node), x.number)

  for key, info in signature.inputs.items():
    tensor = signatures.output_of(info.name)
    default = signature.defaults.get(key)
    if default is None and key in signature.defaults:
      default = by_name[by_name[tensor.node].inputs[0].node].attrs.get("value")
    dims = None if info.shape is None else tuple(-1 if x is None else x for x in info.shape)
    attrs = {"dtype": info.dtype, "shape": defs.StaticShape(dims)}
    node = NodeDef(inputs[key], "Placeholder", (), (info.dtype,), attrs)
    if default is not None:
      nodes.append(outlining.constant(names.fresh(f"{node.name}/default"), default))
      node = node._replace(op="PlaceholderWithDefault", inputs=(Output(nodes[-1].name),))
    nodes.append(node)
    fed[tensor] = Output(node.name)
  for node in model.graph.nodes:
    controls = tuple(moved(Output(name)).node for name in node.control_inputs)
    name = renamed.get(node.name, node.name)
    nodes.append(
      node._replace(name=name, inputs=tuple(map(moved, node.inputs)), control_inputs=controls)
    )
  for key, info in signature.outputs.items():
    source = moved(signatures.output_of(info.name))
    nodes.append(NodeDef(outputs[key], "Identity", (source,), (info.dtype,), {"T": info.dtype}))

  setup = [renamed.get(name, name) for name in model.setup]
  graph = model.graph._replace(nodes=outlining.upstream(nodes, [*taken, *setup]))
  named = signature._replace(
    inputs={key: x._replace(name=f"{inputs[key]}:0") for key, x in signature.inputs.items()},
    outputs={key: x._replace(name=f"{outputs[key]}:0") for key, x in signature.outputs.items()},
  )
  return saved_model_reader.Model(graph, {title: named}, setup)
