"""Reads TensorFlow's GraphDef files."""

import collections
from collections.abc import Collection, Iterator, Mapping, Sequence
import contextlib
import heapq
import os
from typing import Any

from google.protobuf import message
from google.protobuf import text_format

from hlox.framework import errors
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.importer import attr_protos
from hlox.framework.importer import graph_limits
from hlox.framework.importer import graph_pb2
from hlox.framework.importer import legacy_arrays
from hlox.framework.importer import lowered_loops
from hlox.framework.importer import model_paths
from hlox.framework.importer import node_checks
from hlox.framework.importer import outlining
from hlox.framework.importer import reachability
from hlox.framework.importer import ref_variables
from hlox.framework.importer import unsupported
from hlox.xla.hlo import limits
from hlox.xla.hlo.formats import wire
from hlox.xla.python import text_files

_Library = Mapping[str, graph_pb2.FunctionDef]

# These are hints that hlox has no use for, and may hold types that it lacks.
_IGNORED_ATTRS = frozenset({"_output_shapes", "_class", "_handle_dtypes", "_handle_shapes"})
_MOST_NAMES_SHOWN = 8
_SCALAR_PLACEHOLDERS_VERSION = 22


def load_graph_def(source: str | os.PathLike[str] | bytes) -> defs.GraphDef:
  """Reads a GraphDef, binary or text, from a path or from bytes.

  Raises:
    errors.InvalidArgumentError: It is truncated or malformed.
  """
  if isinstance(source, bytes | bytearray | memoryview):
    label, data = "GraphDef", bytes(source)
  else:
    if model_paths.is_model(os.fspath(source)):
      file_name = model_paths.graph_file(os.fspath(source))
      raise errors.InvalidArgumentError(f"{file_name}: this is a SavedModel: use load_saved_model")
    with open(source, "rb") as file:
      label, data = os.fspath(source), limits.read_file(file)
  try:
    return from_proto(parse(data))
  except ValueError as error:
    raise errors.InvalidArgumentError(f"{label}: {error}") from None


def parse(data: bytes) -> graph_pb2.GraphDef:
  """Raises ValueError unless `data` is a GraphDef with nodes."""
  if data.startswith(model_paths.BINARY_OPENING):
    raise ValueError("this is a SavedModel's graph, which loads only from its folder")
  proto = graph_pb2.GraphDef()
  if (text := text_files.decode(data)) is not None:
    try:
      text_format.Parse(text, proto, allow_unknown_field=True)
    except (text_format.ParseError, RecursionError, UnicodeError) as error:
      raise ValueError(
        f"the text is truncated or malformed{_after(proto)}: {error!s:.300}"
      ) from None
  else:
    try:
      proto.ParseFromString(data)
    except message.DecodeError:
      whole = _leading_nodes(data)
      raise ValueError(f"the file is truncated or corrupt{_after(whole)}") from None
  if not proto.node:
    raise ValueError("it has no nodes: the file is empty, or is not a GraphDef")
  return proto


def _after(proto: graph_pb2.GraphDef) -> str:
  names = [node.name for node in proto.node if node.name]
  return f" after node '{names[-1]}'" if names else ""


def _leading_nodes(data: bytes) -> graph_pb2.GraphDef:
  """The nodes of a damaged binary GraphDef that come before the damage."""
  proto = graph_pb2.GraphDef()
  with contextlib.suppress(wire.MalformedError, message.DecodeError):
    for field in wire.fields(memoryview(data)):
      proto.MergeFrom(graph_pb2.GraphDef.FromString(bytes(field.whole)))
  return proto


def from_proto(proto: graph_pb2.GraphDef, roots: Collection[str] | None = None) -> defs.GraphDef:
  """Checks a graph, sorts its nodes, fills in types and defaults, and raises control flow.

  With `roots`, it reads only those nodes and what they need.
  """
  graph_limits.check_tensors(proto)
  library = {function.signature.name: function for function in proto.library.function}
  raised = outlining.Functions(library)
  stored = proto.node if roots is None else _upstream(proto.node, roots)
  nodes = _Body(library).read(legacy_arrays.as_lists(ref_variables.as_resources(stored)))
  if (proto.versions.producer or proto.version) < _SCALAR_PLACEHOLDERS_VERSION:
    nodes = list(map(_as_old_placeholder, nodes))
  nodes = lowered_loops.raise_control_flow(nodes, raised)
  if hidden := set(roots or ()) - {node.name for node in nodes}:
    raise ValueError(
      f"node '{min(hidden)}' is inside a loop or a branch, where no run can reach it"
    )
  # Functions that nothing calls are often left in a file, and may use any op.
  functions: dict[str, defs.FunctionDef] = {}
  waiting = node_checks.callees(nodes)
  while waiting:
    name = waiting.pop()
    if name not in functions:
      with _blaming(f"function '{name}'"):
        functions[name] = raised.made.get(name) or _read_function(library[name], library, raised)
      waiting += node_checks.callees(functions[name].nodes)
  calls = {name: node_checks.callees(function.nodes) for name, function in functions.items()}
  order = _sort(calls, "functions call themselves")
  graph_limits.check_calls(nodes, {name: functions[name].nodes for name in order})
  return defs.GraphDef(nodes, functions)


def _upstream(
  nodes: Sequence[graph_pb2.NodeDef], roots: Collection[str]
) -> list[graph_pb2.NodeDef]:
  users = collections.defaultdict(list)
  for node in nodes:
    for text in node.input:
      users[_source(text)].append(node.name)
  if missing := set(roots) - {node.name for node in nodes}:
    raise ValueError(f"the graph has no node '{min(missing)}'")
  needed = set(reachability.in_order(users, roots))
  return [node for node in nodes if node.name in needed]


def _source(text: str) -> str:
  return text.removeprefix("^").partition(":")[0]


def _as_old_placeholder(node: defs.NodeDef) -> defs.NodeDef:
  """Old versions wrote a shape of no dimensions for any that wasn't fully known."""
  if node.op != "Placeholder" or node.attrs["shape"].dims != ():
    return node
  shapes = {"shape": op_defs.UNKNOWN_SHAPE, defs.STORED_SHAPE: node.attrs["shape"]}
  return node._replace(attrs={**node.attrs, **shapes})


@contextlib.contextmanager
def _blaming(place: str) -> Iterator[None]:
  try:
    yield
  except ValueError as error:
    kind = type(error) if isinstance(error, attr_protos.UnsupportedError) else ValueError
    raise kind(f"{place}: {error}") from None


def _listed(names: Sequence[str], separator: str = ", ") -> str:
  shown = separator.join(f"'{name}'" for name in names[:_MOST_NAMES_SHOWN])
  hidden = len(names) - _MOST_NAMES_SHOWN
  return shown + (f" and {hidden} more" if hidden > 0 else "")


def _sort(needs: Mapping[str, Collection[str]], complaint: str) -> list[str]:
  """Puts each name after those that it needs, and otherwise keeps the order as far as it can."""
  names = list(needs)
  waiting = [len(needed) for needed in needs.values()]
  users: dict[str, list[int]] = {name: [] for name in names}
  for position, needed in enumerate(needs.values()):
    for name in needed:
      users[name].append(position)
  ready = [position for position, count in enumerate(waiting) if not count]
  order = []
  while ready:
    order.append(names[heapq.heappop(ready)])
    for position in users[order[-1]]:
      waiting[position] -= 1
      if not waiting[position]:
        heapq.heappush(ready, position)
  if len(order) == len(names):
    return order
  done = set(order)
  path: dict[str, int] = {}
  name = next(name for name in names if name not in done)
  while name not in path:
    path[name] = len(path)
    name = next(needed for needed in needs[name] if needed not in done)
  raise ValueError(f"{complaint}: {_listed([*list(path)[path[name] :], name], ' needs ')}")


class _Body:
  """Reads the nodes of a graph or a function."""

  def __init__(self, library: _Library, arguments: Sequence[defs.NodeDef] = ()) -> None:
    self._library = library
    self._nodes = {node.name: node for node in arguments}
    self._direct_calls: dict[str, graph_pb2.OpDef] = {}
    self._back_edges: set[str] = set()  # The NextIteration nodes, which close cycles.
    self._unsupported: dict[str, unsupported.StandIn] = {}

  def read(self, protos: Sequence[graph_pb2.NodeDef]) -> list[defs.NodeDef]:
    by_name: dict[str, graph_pb2.NodeDef] = {}
    for proto in protos:
      if not proto.name or proto.name.startswith("^") or ":" in proto.name:
        raise ValueError(f"a node of the op '{proto.op}' has the invalid name '{proto.name}'")
      if proto.name in by_name or proto.name in self._nodes:
        raise ValueError(f"two nodes are named '{proto.name}'")
      by_name[proto.name] = proto
    self._back_edges = {proto.name for proto in protos if proto.op == "NextIteration"}
    needs = {}
    for name, proto in by_name.items():
      sources = map(_source, proto.input)
      needs[name] = [source for source in sources if source not in self._nodes]
      for source in needs[name]:
        if source not in by_name:
          raise ValueError(f"node '{name}' has the input '{source}', but there is no such node")
      if proto.op == "Merge":
        needs[name] = [source for source in needs[name] if source not in self._back_edges]
    for name in _sort(needs, "the graph has a cycle"):
      with _blaming(f"node '{name}' ({by_name[name].op})"):
        try:
          self._nodes[name] = self._read_node(by_name[name])
        except attr_protos.UnsupportedError as error:
          self._nodes[name] = self._stand_in(by_name[name], str(error))
    return self.nodes()

  def nodes(self) -> list[defs.NodeDef]:
    stand_ins = self._unsupported
    return [
      stand_ins[name].finish(x) if name in stand_ins else x for name, x in self._nodes.items()
    ]

  def find(
    self, text: str, wanted: defs.DataType | None = None
  ) -> tuple[defs.Output, defs.DataType]:
    """Takes "node", "node:number" or, as functions have it, "node:output_name:index".

    `wanted` is the type that its user takes, which is all that tells an unknown op's.
    """
    name, *rest = text.split(":")
    node = self._nodes.get(name)
    if node is None or len(rest) > 2:
      raise ValueError(f"there is no tensor '{text}'")
    number = int(rest.pop()) if rest and rest[-1].isdecimal() else 0
    if name in self._unsupported:
      number, data_type = self._unsupported[name].output(":".join(rest), number, wanted)
      return defs.Output(name, number), data_type
    if rest and name in self._direct_calls:
      results = [result.name for result in self._direct_calls[name].output_arg]
      number = results.index(rest[0]) if rest[0] in results else len(results)
    elif rest and node.op not in lowered_loops.OPS:
      number = op_defs.lookup(node.op).output_number(node.attrs, rest[0], number)
    if len(rest) > 1 or number >= len(node.output_types):
      raise ValueError(
        f"there is no tensor '{text}': the node has {len(node.output_types)} outputs"
      )
    return defs.Output(name, number), node.output_types[number]

  def _stand_in(self, proto: graph_pb2.NodeDef, reason: str) -> defs.NodeDef:
    """It never runs, so it takes no tensors, and only follows their nodes."""
    sources = [_source(text) for text in proto.input]
    controls = tuple(dict.fromkeys(name for name in sources if name not in self._back_edges))
    self._unsupported[proto.name] = unsupported.StandIn(proto)
    attrs = {"op": proto.op, "reason": reason}
    return defs.NodeDef(proto.name, defs.UNSUPPORTED, (), (), attrs, controls)

  def _read_node(self, proto: graph_pb2.NodeDef) -> defs.NodeDef:
    registered = proto.op in op_defs.OPS and not proto.op.startswith("_")
    if not (registered or proto.op in self._library or proto.op in lowered_loops.OPS):
      raise attr_protos.UnsupportedError
    controls = tuple(dict.fromkeys(text[1:] for text in proto.input if text.startswith("^")))
    for control in controls:
      if control not in self._nodes:
        raise ValueError(f"its control input '{control}' is not a node")
    attrs: dict[str, Any] = {}
    for key in sorted(proto.attr.keys() - _IGNORED_ATTRS):
      with _blaming(f"attribute '{key}'"):
        attrs[key] = attr_protos.read_attr(proto.attr[key])
    found = self._inputs(proto, attrs)
    op = proto.op
    if op in self._library:
      signature = self._direct_calls[proto.name] = self._library[op].signature
      attrs |= {"f": defs.FunctionName(op), "Tout": _types(signature.output_arg)}
      op = "StatefulPartitionedCall"
    input_types = [data_type for _, data_type in found]
    inputs = tuple(output for output, _ in found)
    if op in lowered_loops.OPS:
      output_types = lowered_loops.output_types(op, attrs, input_types)
      return defs.NodeDef(proto.name, op, inputs, output_types, attrs, controls)
    attrs, output_types = node_checks.complete(op_defs.lookup(op), attrs, input_types)
    node = defs.NodeDef(proto.name, op, inputs, output_types, attrs, controls)
    node_checks.check_calls(node, input_types, self._signature)
    if "f" in attrs and (marked := self._library[attrs["f"].name].attr.get("_XlaMustCompile")):
      attrs.setdefault("_XlaMustCompile", marked.b)
    return node

  def _inputs(
    self, proto: graph_pb2.NodeDef, attrs: Mapping[str, Any]
  ) -> list[tuple[defs.Output, defs.DataType]]:
    texts = [text for text in proto.input if not text.startswith("^")]
    names = list(map(_source, texts))
    wanted: Sequence[defs.DataType | None] = ()
    if not self._unsupported.keys().isdisjoint(names):
      is_call = proto.op in self._library
      wanted = self._signature(proto.op)[0] if is_call else unsupported.input_types(proto, attrs)
    uses = list(zip(texts, [*wanted, *[None] * len(texts)]))
    if proto.op != "Merge":
      return [self.find(*use) for use in uses]
    # A NextIteration is yet to be read, so its type is checked when the loop is raised.
    found = [self.find(*use) for use, name in zip(uses, names) if name not in self._back_edges]
    if not found:
      raise ValueError("it needs an input that is not a NextIteration")
    return found + [(defs.Output(name), found[0][1]) for name in names if name in self._back_edges]

  def _signature(self, name: str) -> node_checks.Signature:
    if name not in self._library:
      raise ValueError(f"the library has no function '{name}': is the file truncated?")
    signature = self._library[name].signature
    with _blaming(f"function '{name}'"):
      return _types(signature.input_arg), _types(signature.output_arg)


def _types(args: Sequence[graph_pb2.OpDef.ArgDef]) -> tuple[defs.DataType, ...]:
  if any(arg.type_attr or arg.number_attr or arg.type_list_attr for arg in args):
    raise attr_protos.UnsupportedError("functions with attributes of their own are not supported")
  return tuple(attr_protos.read_type(arg.type) for arg in args)


def _read_function(
  proto: graph_pb2.FunctionDef, library: _Library, raised: outlining.Functions
) -> defs.FunctionDef:
  inputs, outputs = proto.signature.input_arg, proto.signature.output_arg
  arguments = [
    defs.NodeDef(arg.name, "_Arg", (), (data_type,), {"index": index, "T": data_type})
    for index, (arg, data_type) in enumerate(zip(inputs, _types(inputs), strict=True))
  ]
  if len({arg.name for arg in inputs}) < len(inputs):
    raise ValueError("two arguments have the same name")
  body = _Body(library, arguments)
  body.read(proto.node_def)
  results = []
  for index, (result, declared) in enumerate(zip(outputs, _types(outputs), strict=True)):
    with _blaming(f"result '{result.name}'"):
      output, data_type = body.find(proto.ret.get(result.name, ""), declared)
      if data_type != declared:
        raise ValueError(f"it is {data_type.name.lower()}, not {declared.name.lower()}")
    attrs = {"index": index, "T": data_type}
    results.append(defs.NodeDef(f"_retval/{index}", "_Retval", (output,), (), attrs))
  nodes = lowered_loops.raise_control_flow(body.nodes() + results, raised)
  return defs.FunctionDef(proto.signature.name, nodes)
