"""Refuses stored graphs whose few bytes stand for a vast amount of memory or work."""

from collections.abc import Mapping, Sequence
import math

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.importer import attr_protos
from hlox.framework.importer import graph_pb2
from hlox.framework.importer import node_checks
from hlox.xla.hlo import limits

_MOST_TENSOR_BYTES = 4 << 30  # Twice what a file could spell out.
_DEEPEST_CALLS = 100


def check_tensors(graph: graph_pb2.GraphDef) -> None:
  """Raises ValueError before any is read. A tensor's last value is repeated to fill its shape."""
  total = 0
  for nodes in (graph.node, *(function.node_def for function in graph.library.function)):
    for node in nodes:
      for value in node.attr.values():
        if (kind := value.WhichOneof("value")) in ("tensor", "list"):
          total += sum(map(_bytes, [value.tensor] if kind == "tensor" else value.list.tensor))
      if total > _MOST_TENSOR_BYTES:
        raise ValueError(
          f"node '{node.name}' ({node.op}): the stored tensors are too large: "
          f"together they may take {_MOST_TENSOR_BYTES >> 30} GiB"
        )


def check_calls(
  nodes: Sequence[defs.NodeDef], functions: Mapping[str, Sequence[defs.NodeDef]]
) -> None:
  """Raises ValueError. Each of `functions` comes after those that it calls."""
  depths: dict[str | None, int] = {}
  sizes: dict[str | None, int] = {}
  for name, body in (*functions.items(), (None, nodes)):
    callees, place = node_checks.callees(body), f"function '{name}'" if name else "the graph"
    depths[name] = max((depths[callee] + 1 for callee in callees), default=0)
    sizes[name] = len(body) + sum(sizes[callee] for callee in callees)
    if depths[name] > _DEEPEST_CALLS:
      raise ValueError(f"calls from {place} nest more than {_DEEPEST_CALLS} deep")
    if sizes[name] > limits.MAX_INLINED_SIZE:
      raise ValueError(
        f"with its calls inlined, {place} is over the limit of {limits.MAX_INLINED_SIZE:,} nodes"
      )


def _bytes(tensor: graph_pb2.TensorProto) -> int:
  try:
    itemsize = op_defs.numpy_dtype(attr_protos.read_type(tensor.dtype)).itemsize
  except (ValueError, KeyError):
    return 0  # Reading it will say what is wrong.
  return itemsize * math.prod(max(dim.size, 0) for dim in tensor.tensor_shape.dim)
