"""Rewrites TensorFlow 1's reference variables as resource variables.

There, a variable's node and each op that updates it give a reference, which other ops update or
read. Here, each such node gives the value, and a new one beside it gives the variable's handle.
"""

from collections.abc import Iterator, Sequence

from hlox.framework.core import op_defs
from hlox.framework.importer import graph_pb2
from hlox.framework.importer import outlining
from hlox.framework.importer import reachability
from hlox.framework.importer.graph_pb2 import NodeDef

_VARIABLES = ("VariableV2", "Variable")
_ROUTES = {"RefEnter": "Enter", "RefSwitch": "Switch", "RefIdentity": "Identity"}
_UPDATES = {
  "Assign": "AssignVariableOp",
  "AssignAdd": "AssignAddVariableOp",
  "AssignSub": "AssignSubVariableOp",
}
_QUERY = "IsVariableInitialized"


def as_resources(nodes: Sequence[NodeDef]) -> Sequence[NodeDef]:
  """Leaves `nodes` unchanged."""
  if not any(node.op in _VARIABLES for node in nodes):
    return nodes
  rewriter = _Rewriter(nodes)
  return [new for node in nodes for new in rewriter.rewrite(node)]


def _update_for(op: str) -> str | None:
  name = _UPDATES.get(op, f"Resource{op}")
  return name if name in op_defs.OPS and not op_defs.OPS[name].outputs else None


def _source(text: str) -> str:
  return text.partition(":")[0]


class _Rewriter:
  def __init__(self, nodes: Sequence[NodeDef]) -> None:
    by_name = {node.name: node for node in nodes}
    self._names = outlining.Names(by_name)
    self._variables: dict[str, NodeDef] = {}  # For each node that gives a reference.
    self._handles: dict[str, str] = {}  # The node that gives the handle in its place.
    self._snapshots: dict[str, str] = {}  # The variable that each plain Identity reads.
    passing = {
      node.name: [_source(text) for text in node.input[:1]]
      for node in nodes
      if node.op in _ROUTES or _update_for(node.op)
    }
    starts = [node.name for node in nodes if node.op in _VARIABLES]
    for name in reachability.in_order(passing, starts):
      node = by_name[name]
      self._variables[name] = node if node.op in _VARIABLES else self._variables[passing[name][0]]
      self._handles[name] = name if node.op in _ROUTES else self._names.fresh(f"{name}/handle")
    for node in nodes:
      if node.op == "Identity" and len(node.input) == 1 and _source(node.input[0]) in self._handles:
        self._snapshots[node.name] = node.input[0]

  def rewrite(self, old: NodeDef) -> Iterator[NodeDef]:
    sources = {_source(text.removeprefix("^")) for text in old.input} | {old.name}
    if not any(name in self._handles or name in self._snapshots for name in sources):
      yield old
      return
    node = NodeDef()
    node.CopyFrom(old)
    # To wait for a variable's node is not to read it, which fails before it is initialized.
    controls = [f"^{self._handles.get(x[1:], x[1:])}" for x in old.input if x.startswith("^")]
    data = [text for text in old.input if not text.startswith("^")]
    handles = self._handle_inputs(node, data)
    for i, text in enumerate(data):
      # TensorFlow reads through a reference, or its Identity, only when the reader runs.
      source = self._snapshots.get(_source(text), text) if controls else text
      if i < handles:
        data[i] = self._handle(text)
      elif (name := _source(source)) in self._handles and (controls or self._handles[name] == name):
        data[i] = self._names.fresh(f"{node.name}/read")
        yield self._read(data[i], source, controls)
    node.input[:] = data + controls
    if node.op == _QUERY and handles:
      node.op = "VarIsInitializedOp"
    elif node.name in self._handles and node.op in _ROUTES:
      node.op, node.attr["T"].type = _ROUTES[node.op], graph_pb2.DT_RESOURCE
    elif node.name in self._handles:
      yield from self._with_handle(node)
      node = self._read(node.name, node.name, [])
    yield node

  def _handle_inputs(self, node: NodeDef, data: Sequence[str]) -> int:
    """How many of the first inputs the node takes as handles."""
    count = int(node.op == _QUERY or node.op in _ROUTES)
    if update := _update_for(node.op):
      count = sum(arg.type == "resource" for arg in op_defs.OPS[update].inputs)
    return count if all(_source(text) in self._handles for text in data[:count]) else 0

  def _with_handle(self, node: NodeDef) -> Iterator[NodeDef]:
    handle = NodeDef()
    if node.op in _VARIABLES:
      handle.CopyFrom(node)
      handle.op = "VarHandleOp"
      handle.attr["shared_name"].s = handle.attr["shared_name"].s or node.name.encode()
      handle.attr["shape"].shape.Clear()  # An Assign says for itself whether the shape may change.
      handle.attr["shape"].shape.unknown_rank = True
    else:
      update = NodeDef()
      update.CopyFrom(node)
      update.name, update.op = self._names.fresh(f"{node.name}/update"), _update_for(node.op) or ""
      if node.op == "Assign" and "validate_shape" not in node.attr:
        update.attr["validate_shape"].b = True
      yield update
      handle.op = "Identity"
      handle.input[:] = [*node.input[:1], f"^{update.name}"]
    handle.name = self._handles[node.name]
    yield handle

  def _handle(self, reference: str) -> str:
    name, colon, number = reference.partition(":")
    return self._handles[name] + colon + number

  def _read(self, name: str, reference: str, controls: Sequence[str]) -> NodeDef:
    read = NodeDef(name=name, op="ReadVariableOp", input=[self._handle(reference), *controls])
    if (dtype := self._variables[_source(reference)].attr.get("dtype")) is not None:
      read.attr["dtype"].CopyFrom(dtype)
    return read
