"""A SavedModel's signatures, which name the tensors that a caller feeds and fetches."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.importer import attr_protos
from hlox.framework.importer import saved_model_pb2


class TensorInfo(NamedTuple):
  """`name` is the tensor's in the graph. `shape` has None for what only a run can tell."""

  name: str
  dtype: defs.DataType
  shape: tuple[int | None, ...] | None


class SignatureDef(NamedTuple):
  """`defaults` has the inputs that may be left out, with None where the graph has the value."""

  inputs: Mapping[str, TensorInfo]
  outputs: Mapping[str, TensorInfo]
  defaults: Mapping[str, Any]


def tensor_names(proto: saved_model_pb2.SignatureDef) -> list[str]:
  return [info.name for side in (proto.inputs, proto.outputs) for _, info in _flattened(side)]


def output_of(tensor: str) -> defs.Output:
  node, _, number = tensor.partition(":")
  return defs.Output(node, int(number or 0))


def read(
  name: str, proto: saved_model_pb2.SignatureDef, nodes: Mapping[str, defs.NodeDef]
) -> SignatureDef:
  """Raises ValueError unless it fits the graph."""

  def describe(info: saved_model_pb2.TensorInfo) -> TensorInfo:
    node, number = output_of(info.name)
    types = nodes[node].output_types
    if not 0 <= number < len(types):
      raise ValueError(f"signature '{name}' has the tensor '{info.name}', which the graph lacks")
    shape = op_defs.UNKNOWN_SHAPE
    if nodes[node].op == "Placeholder":
      shape = nodes[node].attrs["shape"]
    if shape.dims is None and info.HasField("tensor_shape"):
      shape = attr_protos.read_shape(info.tensor_shape)
    dims = None if shape.dims is None else tuple(None if x < 0 else x for x in shape.dims)
    return TensorInfo(f"{node}:{number}", types[number], dims)

  inputs = {key: describe(info) for key, info in _flattened(proto.inputs)}
  defaults: dict[str, Any] = {
    key: None for key, x in inputs.items() if nodes[output_of(x.name).node].op.endswith("Default")
  }
  defaults |= {
    key: attr_protos.read_tensor(x) for key, x in proto.defaults.items() if key in inputs
  }
  return SignatureDef(inputs, {key: describe(x) for key, x in _flattened(proto.outputs)}, defaults)


def _flattened(
  infos: Mapping[str, saved_model_pb2.TensorInfo],
) -> Iterator[tuple[str, saved_model_pb2.TensorInfo]]:
  """A sparse or ragged tensor stands for the dense ones that it is made of."""
  for key, info in sorted(infos.items()):
    if info.HasField("coo_sparse"):
      for part in "indices", "values", "dense_shape":
        name = getattr(info.coo_sparse, f"{part}_tensor_name")
        yield f"{key}_{part}", saved_model_pb2.TensorInfo(name=name)
    elif info.HasField("composite_tensor"):
      for i, component in enumerate(info.composite_tensor.components):
        yield from _flattened({f"{key}_{i}": component})
    else:
      yield key, info
