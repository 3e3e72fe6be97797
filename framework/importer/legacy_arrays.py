"""Rewrites TensorFlow 1's TensorArrayV3 ops as tensor lists.

An array there is a handle, and a "flow" scalar that each write passes on to order its uses. The
flow becomes the list itself, and the handle is left unused. If a use must see a write whose flow
doesn't reach it, the list is instead changed in place, as the array was, and isn't compiled.
An array with a use that lists lack, such as a gradient, is left to tensor_array_ops.cc.
"""

import collections
from collections.abc import Iterator, Sequence

from hlox.framework.importer import graph_pb2
from hlox.framework.importer import reachability
from hlox.framework.importer.graph_pb2 import NodeDef

_ARRAY = "TensorArrayV3"
_WRITES = ("TensorArrayWriteV3", "TensorArrayScatterV3")
_PASSING = ("Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch")

# The new op, and its inputs as positions among the old ones. None is the shape of an element.
_REWRITES: dict[str, tuple[str, tuple[int | None, ...]]] = {
  _ARRAY: ("TensorListReserve", (None, 0)),
  "TensorArrayWriteV3": ("TensorListSetItem", (3, 1, 2)),
  "TensorArrayScatterV3": ("TensorListScatterIntoExistingList", (3, 2, 1)),
  "TensorArrayReadV3": ("TensorListGetItem", (2, 1, None)),
  "TensorArrayGatherV3": ("TensorListGather", (2, 1, None)),
  "TensorArraySizeV3": ("TensorListLength", (1,)),
}


def as_lists(nodes: Sequence[NodeDef]) -> Sequence[NodeDef]:
  """Leaves `nodes` unchanged."""
  arrays = {node.name: node for node in nodes if node.op == _ARRAY}
  if not arrays:
    return nodes
  for name in _with_other_uses(nodes, _origins(nodes, arrays)):
    del arrays[name]
  origins, result = _origins(nodes, arrays), []
  mutable = _with_writes_off_the_flow(nodes, origins)
  for old in nodes:
    is_use = old.op in _REWRITES and any(_source(text) in origins for text in old.input[:1])
    if not is_use and old.name not in origins:
      result.append(old)
      continue
    node = NodeDef()
    node.CopyFrom(old)
    node.input[:] = [_source(text) if _source(text) in arrays else text for text in old.input]
    if node.name in mutable:
      node.attr["_mutable"].b = True  # For the kernel of TensorListReserve.
      node.attr["_XlaCompile"].b = False
    if node.op in _REWRITES:
      result += _rewrite(node, origins.get(node.name))
    else:
      node.attr["T"].type = graph_pb2.DT_VARIANT
    result.append(node)
  return result


def _source(text: str) -> str:
  return text.partition(":")[0]


def _origins(nodes: Sequence[NodeDef], arrays: dict[str, NodeDef]) -> dict[str, NodeDef]:
  """For each node that gives a handle or a flow, the node that made the array."""
  users = collections.defaultdict(list)
  for node in nodes:
    if node.op in _PASSING + _WRITES:
      for text in node.input[:1] if node.op in _WRITES else node.input:
        users[_source(text)].append(node.name)
  origins, pending = dict(arrays), list(arrays)
  while pending:
    name = pending.pop()
    for user in users[name]:
      if user not in origins:
        origins[user] = origins[name]
        pending.append(user)
  return origins


def _with_other_uses(nodes: Sequence[NodeDef], origins: dict[str, NodeDef]) -> set[str]:
  return {
    origins[source].name
    for node in nodes
    if node.op not in _REWRITES and node.op not in _PASSING
    for source in map(_source, node.input)
    if source in origins and node.op.startswith(("TensorArray", "Stack"))
  }


def _with_writes_off_the_flow(nodes: Sequence[NodeDef], origins: dict[str, NodeDef]) -> set[str]:
  """The arrays of which some use follows a write by another path than its flow."""
  writes = [node.name for node in nodes if node.op in _WRITES and node.name in origins]
  bits = {name: 1 << i for i, name in enumerate(writes)}
  inputs = {node.name: [_source(text.removeprefix("^")) for text in node.input] for node in nodes}
  depths = _loop_depths(nodes, inputs)
  of_array: dict[str, int] = collections.defaultdict(int)
  of_depth: dict[int, int] = collections.defaultdict(int)
  for name in writes:
    of_array[origins[name].name] |= bits[name]
    of_depth[depths.get(origins[name].name, 0)] |= bits[name]
  # An array that is made inside a loop is a new one on the next turn.
  forgotten = {
    node.name: sum(mask for depth, mask in of_depth.items() if depth >= depths.get(node.name, 0))
    for node in nodes
    if node.op == "NextIteration"
  }
  flows = {node.name: _flow_inputs(node) for node in nodes if node.op in (*_REWRITES, *_PASSING)}
  earlier = reachability.reaching(inputs, bits, forgotten)
  seen = reachability.reaching(flows, bits, forgotten)
  found = set()
  for node in nodes:
    if node.op in _REWRITES and node.op != _ARRAY and node.input:
      array = origins.get(_source(node.input[0]))
      if array and earlier[node.name] & of_array[array.name] & ~seen[node.name]:
        found.add(array.name)
  return found


def _loop_depths(nodes: Sequence[NodeDef], inputs: dict[str, list[str]]) -> dict[str, int]:
  """How many loops each node's outputs are inside."""
  steps = {node.name: (node.op == "Enter") - (node.op == "Exit") for node in nodes}
  depths: dict[str, int] = {}
  for name in reachability.in_order(inputs, [name for name in inputs if not inputs[name]]):
    depths[name] = next((depths[x] for x in inputs[name] if x in depths), 0) + steps[name]
  return depths


def _flow_inputs(node: NodeDef) -> list[str]:
  data = [_source(text) for text in node.input if not text.startswith("^")]
  if node.op in _REWRITES:
    return [] if node.op == _ARRAY else data[-1:]
  return data if node.op == "Merge" else data[:1]


def _rewrite(node: NodeDef, array: NodeDef | None) -> Iterator[NodeDef]:
  """Changes the node, and gives those that it now needs."""
  op, order = _REWRITES[node.op]
  data = [text for text in node.input if not text.startswith("^")]
  count = 1 + max(position or 0 for position in order)
  if len(data) != count:
    raise ValueError(f"node '{node.name}' ({node.op}) has {len(data)} inputs, not {count}")
  shape = f"{node.name}/element_shape"
  if None in order:
    # A constant belongs to a loop or a branch only through a control input.
    yield NodeDef(name=f"{shape}/pivot", op="Identity", input=[data[order[1] or 0]])
    yield _shape_constant(shape, node.attr.get("element_shape"))
  node.input[: len(data)] = [shape if position is None else data[position] for position in order]
  if "dtype" in node.attr:
    node.attr["element_dtype"].type = node.attr["dtype"].type
  if node.op in _WRITES:
    grows = array is None or ("dynamic_size" in array.attr and array.attr["dynamic_size"].b)
    node.attr["resize_if_index_out_of_bounds"].b = grows
  node.op = op


def _shape_constant(name: str, given: graph_pb2.AttrValue | None) -> NodeDef:
  constant = NodeDef(name=name, op="Const", input=[f"^{name}/pivot"])
  tensor = constant.attr["value"].tensor
  tensor.dtype = constant.attr["dtype"].type = graph_pb2.DT_INT32
  if given is None or given.shape.unknown_rank:
    tensor.int_val.append(-1)
  else:
    tensor.tensor_shape.dim.add(size=len(given.shape.dim))
    tensor.int_val.extend(dim.size for dim in given.shape.dim)
  return constant
