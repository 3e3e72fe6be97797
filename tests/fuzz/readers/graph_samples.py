"""Small GraphDefs that between them have every op."""

import json
import lzma
import pathlib
from typing import Any

import numpy as np

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.importer import graph_pb2
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.jit.tf2xla.testing import cases
from hlox.tests.framework import recordings

_FROZEN = pathlib.Path(__file__).parents[2] / "framework/lowered_graphs.json.xz"
_FIELDS = {
  bool: "b",
  int: "i",
  float: "f",
  bytes: "s",
  defs.DataType: "type",
  graph_pb2.TensorProto: "tensor",
  graph_pb2.TensorShapeProto: "shape",
  graph_pb2.NameAttrList: "func",
}


def frozen_by_tensorflow() -> list[bytes]:
  stored = json.loads(lzma.decompress(_FROZEN.read_bytes()))
  return [bytes.fromhex(case["graph"]) for case in stored.values()]


def of_each_op() -> list[bytes]:
  """The cases of the lowerings' tests. Inputs are defaults, which the optimiser can't fold."""
  every = [case for group in cases.GROUPS.values() for case in group()]
  return [_graph(case).SerializeToString(deterministic=True) for case in every]


def _graph(case: case_lib.Case) -> graph_pb2.GraphDef:
  graph = graph_pb2.GraphDef()
  for node in case.function.nodes:
    if node.op == "_Arg":
      graph.node.extend(_input(node.name, case.inputs[node.attrs["index"]]))
    elif node.op != "_Retval":
      graph.node.append(_node(node))
  graph.library.function.extend(
    _function(function) for function in case.library.values() if function is not case.function
  )
  return graph


def _input(name: str, given: Any) -> list[graph_pb2.NodeDef]:
  array = given.value if isinstance(given, case_lib.Var) else given
  kind = {"dtype": op_defs.data_type(array.dtype)}
  shaped = {**kind, "shape": defs.StaticShape(array.shape)}
  value = defs.Output(f"{name}/value")
  nodes = [defs.NodeDef(value.node, "Const", (), (), {**kind, "value": array})]
  if isinstance(given, case_lib.Var):
    handle = defs.Output(f"{name}/handle")
    nodes += [
      defs.NodeDef(handle.node, "VarHandleOp", (), (), {**shaped, "shared_name": name}),
      defs.NodeDef(f"{name}/set", "AssignVariableOp", (handle, value), (), kind),
      defs.NodeDef(name, "Identity", (handle,), (), {}, (f"{name}/set",)),
    ]
  else:
    nodes.append(defs.NodeDef(name, "PlaceholderWithDefault", (value,), (), shaped))
  return [_node(node) for node in nodes]


def _function(function: defs.FunctionDef) -> graph_pb2.FunctionDef:
  proto = graph_pb2.FunctionDef()
  proto.signature.name = function.name
  for node in function.nodes:
    if node.op == "_Arg":
      proto.signature.input_arg.add(name=node.name, type=int(node.attrs["T"]))
    elif node.op == "_Retval":
      proto.signature.output_arg.add(name=node.name, type=int(node.attrs["T"]))
      proto.ret[node.name] = "{}:{}".format(*node.inputs[0])
    else:
      proto.node_def.append(_node(node))
  return proto


def _node(node: defs.NodeDef) -> graph_pb2.NodeDef:
  inputs = [f"{name}:{number}" for name, number in node.inputs]
  inputs += [f"^{name}" for name in node.control_inputs]
  attrs = {key: _attr(value) for key, value in node.attrs.items()}
  return graph_pb2.NodeDef(name=node.name, op=node.op, input=inputs, attr=attrs)


def _attr(value: Any) -> graph_pb2.AttrValue:
  if type(value) is not tuple:
    item = _item(value)
    return graph_pb2.AttrValue(**{_FIELDS[type(item)]: item})
  items = [_item(each) for each in value]
  return graph_pb2.AttrValue(list={_FIELDS[type(item)]: items for item in items[:1]})


def _item(value: Any) -> Any:
  if isinstance(value, str):
    return value.encode()
  if isinstance(value, defs.FunctionName):
    return graph_pb2.NameAttrList(name=value.name)
  if isinstance(value, defs.StaticShape):
    dims = [{"size": size} for size in value.dims or ()]
    return graph_pb2.TensorShapeProto(dim=dims, unknown_rank=value.dims is None)
  if isinstance(value, np.ndarray):
    is_text = value.dtype == object
    return graph_pb2.TensorProto(
      dtype=int(op_defs.data_type(value.dtype)),
      tensor_shape=_item(defs.StaticShape(value.shape)),
      tensor_content=b"" if is_text else value.tobytes(),
      string_val=value.flat if is_text else (),
    )
  return value


def of_host_ops() -> list[bytes]:
  """Their feeds become defaults, so that damage reaches the values that the kernels check."""
  found = []
  for data, feeds, _, _ in (x for group in recordings.load(recordings.OPS).values() for x in group):
    graph = graph_pb2.GraphDef.FromString(data)
    nodes = [node for node in graph.node if f"{node.name}:0" not in feeds]
    nodes += [node for name, x in feeds.items() for node in _input(name.removesuffix(":0"), x)]
    found.append(graph_pb2.GraphDef(node=nodes).SerializeToString(deterministic=True))
  return found
