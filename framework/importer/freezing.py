"""Turns the variables that nothing writes into constants.

A handle may pass through calls, loops and branches before it is read. Handles that can meet in one
tensor form a group. If a group is only ever read, its tensors carry values in place of handles.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.importer import node_checks
from hlox.framework.importer import outlining

Array = np.ndarray[Any, Any]
Variable = tuple[str, str]  # Its container and its name.

# Each op that reads a variable, and the one that does the same to a value.
_READS = {
  "ReadVariableOp": "Identity",
  "ResourceGather": "GatherV2",
  "VariableShape": "Shape",
  "VarIsInitializedOp": "Const",
}
_TOP = None  # The scope of a graph's own nodes. Any other is a function's name.


def variable_of(handle: NodeDef) -> Variable:
  return handle.attrs["container"], handle.attrs["shared_name"] or handle.name


def freeze(
  graph: defs.GraphDef, values: Mapping[Variable, Array], exposed: Collection[Output]
) -> defs.GraphDef:
  """Freezes those of the variables with `values` that it can. `exposed` are fed or fetched."""
  bodies = {_TOP: graph.nodes} | {name: f.nodes for name, f in graph.functions.items()}
  types = _Groups(bodies, values).frozen(exposed)
  rewritten = {scope: list(_rewrite(scope, body, types, values)) for scope, body in bodies.items()}
  functions = {name: defs.FunctionDef(name, rewritten[name]) for name in graph.functions}
  return defs.GraphDef(rewritten[_TOP], functions)


def forward_constants(nodes: Sequence[NodeDef], fed: Collection[str]) -> list[NodeDef]:
  """Makes nodes take constants directly, and not wait for what does nothing.

  A cluster gets its own copy of a constant that it reads, but not of an Identity of one.
  """
  constants: dict[Output, Output] = {}
  idle: set[str] = set()
  result = []
  for node in nodes:
    inputs = tuple(constants.get(x, x) for x in node.inputs)
    controls = tuple(name for name in node.control_inputs if name not in idle)
    result.append(node._replace(inputs=inputs, control_inputs=controls))
    if controls or node.name in fed:
      continue
    if node.op == "Const":
      constants[Output(node.name)] = Output(node.name)
    elif node.op in ("Identity", "IdentityN") and all(x in constants for x in inputs):
      constants.update({Output(node.name, i): x for i, x in enumerate(inputs)})
    elif node.op != "NoOp":
      continue
    idle.add(node.name)
  return result


class _Groups:
  """Disjoint sets of handles. A tensor is (scope, Output)."""

  def __init__(
    self, bodies: Mapping[Any, Sequence[NodeDef]], values: Mapping[Variable, Array]
  ) -> None:
    self._parents: dict[Hashable, Hashable] = {}
    self._tensors: list[tuple[Any, Output]] = []
    self._types: list[tuple[Hashable, DataType | None]] = []  # What each use takes. None: a handle.
    for scope, body in bodies.items():
      types = {node.name: node.output_types for node in body}
      for node in body:
        inputs = _handles(scope, node.inputs, [types[x.node][x.number] for x in node.inputs])
        own = [Output(node.name, i) for i in range(len(node.output_types))]
        outputs = _handles(scope, own, node.output_types)
        self._tensors += outputs.values()
        if node.op == "VarHandleOp":
          self._join(outputs[0], variable_of(node))
          is_known = variable_of(node) in values
          self._types.append((outputs[0], node.attrs["dtype"] if is_known else None))
        elif inputs or outputs:
          self._add_use(scope, node, inputs, outputs)

  def frozen(self, exposed: Collection[Output]) -> dict[tuple[Any, Output], DataType]:
    """The tensors that can carry values, with their new types."""
    found: dict[Hashable, DataType | None] = {}
    for member, data_type in [*self._types, *(((_TOP, x), None) for x in exposed)]:
      if found.setdefault(self._find(member), data_type) != data_type:
        found[self._find(member)] = None
    return {x: data_type for x in self._tensors if (data_type := found.get(self._find(x)))}

  def _add_use(
    self, scope: Any, node: NodeDef, inputs: Mapping[int, Any], outputs: Mapping[int, Any]
  ) -> None:
    if node.op in ("_Arg", "_Retval"):
      self._join((outputs or inputs)[0], (scope, node.op, node.attrs["index"]))
    elif node.op in ("Identity", "IdentityN", "Switch", "Merge"):
      for i, x in inputs.items():
        for y in [outputs[i]] if node.op == "IdentityN" else outputs.values():
          self._join(x, y)
    elif node.op in outlining.CALLERS:
      first = node.op.endswith(("If", "Case"))
      for callee in node_checks.callees([node]):
        for i, x in inputs.items():
          self._join(x, (callee, "_Arg", i - first))
          if node.op.endswith("While"):
            self._join(x, outputs[i])
        if not node.op.endswith("While") or callee == node.attrs["body"].name:
          for i, y in outputs.items():
            self._join(y, (callee, "_Retval", i))
    elif node.op not in _READS or outputs or inputs.keys() != {0}:
      self._types += [(x, None) for x in (*inputs.values(), *outputs.values())]
    elif "dtype" in node.attrs:
      self._types.append((inputs[0], node.attrs["dtype"]))

  def _find(self, member: Hashable) -> Hashable:
    parents = self._parents
    while (parent := parents.get(member, member)) != member:
      parents[member] = parents.get(parent, parent)
      member = parents[member]
    return member

  def _join(self, first: Hashable, second: Hashable) -> None:
    self._parents[self._find(first)] = self._find(second)


def _handles(
  scope: Any, tensors: Sequence[Output], types: Sequence[DataType]
) -> dict[int, tuple[Any, Output]]:
  return {i: (scope, x) for i, x in enumerate(tensors) if types[i] is DataType.RESOURCE}


def _rewrite(
  scope: Any,
  body: Sequence[NodeDef],
  frozen: Mapping[tuple[Any, Output], DataType],
  values: Mapping[Variable, Array],
) -> Iterator[NodeDef]:
  names = outlining.Names(node.name for node in body)
  types: dict[str, tuple[DataType, ...]] = {}
  for node in body:
    own = enumerate(node.output_types)
    types[node.name] = tuple(frozen.get((scope, Output(node.name, i)), t) for i, t in own)
    if types[node.name] == node.output_types and not any((scope, x) in frozen for x in node.inputs):
      yield node
      continue
    op, inputs, attrs = _READS.get(node.op, node.op), node.inputs, dict(node.attrs)
    if node.op in ("VarHandleOp", "VarIsInitializedOp"):
      value = values[variable_of(node)] if node.op == "VarHandleOp" else np.array(True)
      yield outlining.constant(node.name, value)._replace(control_inputs=node.control_inputs)
      continue
    input_types = [types[x.node][x.number] for x in inputs]
    if op == "GatherV2":
      yield (axis := outlining.constant(names.fresh(f"{node.name}/axis"), _batch_axis(node)))
      inputs, input_types = (*inputs, Output(axis.name)), [*input_types, DataType.INT32]
    op_def = op_defs.lookup(op)
    for arg in op_def.inputs:
      attrs.pop(arg.type, None)  # The inputs imply it.
    if op == "_Arg":
      attrs["T"] = types[node.name][0]
    elif "Tout" in attrs:
      attrs["Tout"] = types[node.name]
    attrs = op_def.complete(attrs, input_types)
    yield NodeDef(node.name, op, inputs, types[node.name], attrs, node.control_inputs)


def _batch_axis(gather: NodeDef) -> Array:
  return np.array(gather.attrs["batch_dims"]).astype(np.int32)
