"""Replaces a graph's calls by the nodes of their functions.

A SavedModel's signature is one call, whose arguments are the weights. Once it is inlined, they are
constants of whichever cluster uses them, and the compiler can fold and pack them.
"""

from collections.abc import Mapping, Sequence

from hlox.framework.core import defs
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.importer import outlining

CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def inline_calls(graph: defs.GraphDef) -> list[NodeDef]:
  """Each node keeps its name, so a call can still be fetched, or waited for."""
  inliner = _Inliner(graph)
  inliner.add(graph.nodes, "", (), ())
  return inliner.nodes


def _routes(nodes: Sequence[NodeDef]) -> bool:
  """A call on a branch that isn't taken is skipped whole, which its nodes would not be."""
  return any(node.op == "Switch" for node in nodes)


class _Inliner:
  def __init__(self, graph: defs.GraphDef) -> None:
    self.nodes: list[NodeDef] = []
    self._functions: Mapping[str, defs.FunctionDef] = (
      {} if _routes(graph.nodes) else graph.functions
    )
    self._names = outlining.Names(node.name for node in graph.nodes)

  def add(
    self, body: Sequence[NodeDef], scope: str, arguments: Sequence[Output], gate: tuple[str, ...]
  ) -> tuple[list[Output], list[str]]:
    """Gives the body's results, and its nodes that must run regardless. All follow `gate`."""
    names: dict[str, str] = {}
    tensors: dict[Output, Output] = {}
    results, effects = {}, []
    for node in body:
      inputs = tuple(tensors.get(x) or Output(names[x.node], x.number) for x in node.inputs)
      if node.op == "_Arg":
        tensors[Output(node.name)] = arguments[node.attrs["index"]]
        continue
      if node.op == "_Retval":
        results[node.attrs["index"]] = inputs[0]
        continue
      name = names[node.name] = self._names.fresh(scope + node.name) if scope else node.name
      controls = tuple(names[each] for each in node.control_inputs if each in names)
      controls += gate * (node.op != "Const")
      placed = node._replace(name=name, inputs=inputs, control_inputs=controls)
      if callee := self._callee(node):
        outputs, done = self._add_call(placed, callee)
        tensors.update({Output(node.name, i): x for i, x in enumerate(outputs)})
        names[node.name] = done
        effects.append(done)
      else:
        self.nodes.append(placed)
        effects += [name] * outlining.may_have_effects(node)
    return [results[index] for index in sorted(results)], effects

  def _callee(self, node: NodeDef) -> defs.FunctionDef | None:
    if node.op not in CALLS or node.attrs.get("_XlaMustCompile") or "_XlaCompile" in node.attrs:
      return None
    callee = self._functions.get(node.attrs["f"].name)
    return None if callee is None or _routes(callee.nodes) else callee

  def _add_call(self, call: NodeDef, callee: defs.FunctionDef) -> tuple[list[Output], str]:
    """Gives the results, and a node that follows the effects."""
    gate = self._join(f"{call.name}/start", call.control_inputs)
    results, effects = self.add(callee.nodes, f"{call.name}/", call.inputs, (gate,))
    done = self._join(f"{call.name}/effects", (gate, *effects))
    outputs = []
    for x, data_type in zip(results, call.output_types, strict=True):
      outputs.append(Output(name := self._names.fresh(f"{call.name}/result")))
      self.nodes.append(NodeDef(name, "Identity", (x,), (data_type,), {"T": data_type}, (done,)))
    types = call.output_types
    op, attrs = ("IdentityN", {"T": types}) if types else ("NoOp", {})
    self.nodes.append(NodeDef(call.name, op, tuple(outputs), types, attrs, (done,)))
    return outputs, done

  def _join(self, base: str, controls: Sequence[str]) -> str:
    self.nodes.append(NodeDef(self._names.fresh(base), "NoOp", (), (), {}, tuple(controls)))
    return self.nodes[-1].name
