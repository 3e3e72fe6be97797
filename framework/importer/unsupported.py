"""Stands in for the nodes that hlox can't run, so that only the runs that need one fail.

Nothing says how many outputs an unknown op has, or of which types, but the nodes that use them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.importer import graph_pb2

_MOST_OUTPUTS = 1 << 16
_TYPES = {int(data_type): data_type for data_type in DataType}


class StandIn:
  """Learns a node's outputs from their uses."""

  def __init__(self, proto: graph_pb2.NodeDef) -> None:
    own = [_TYPES.get(proto.attr[key].type) for key in ("dtype", "T") if key in proto.attr]
    self._likeliest = next(filter(None, own), DataType.FLOAT32)
    self._types: dict[int, DataType] = {}
    self._numbers: dict[tuple[str, int], int] = {}

  def output(self, name: str, index: int, wanted: DataType | None) -> tuple[int, DataType]:
    """The number and the type of an output, which in a function also has a name."""
    number = self._numbers.setdefault((name, index), len(self._numbers)) if name else index
    if number >= _MOST_OUTPUTS:
      raise ValueError(f"no node has {number} outputs")
    return number, self._types.setdefault(number, wanted or self._likeliest)

  def finish(self, node: defs.NodeDef) -> defs.NodeDef:
    count = max(self._types, default=0) + 1
    types = tuple(self._types.get(number, self._likeliest) for number in range(count))
    return node._replace(output_types=types, attrs={**node.attrs, "types": types})


def input_types(proto: graph_pb2.NodeDef, attrs: Mapping[str, Any]) -> Sequence[DataType | None]:
  """What a node's attributes say of its inputs."""
  count = sum(not text.startswith("^") for text in proto.input)
  if proto.op not in op_defs.OPS:  # It is part of a loop.
    return [_as_type(attrs.get("T", DataType.BOOL)), DataType.INT32]
  args = op_defs.OPS[proto.op].input_args(count)
  types = []
  for position, arg in enumerate(args):
    found = DataType.__members__.get(arg.type.upper(), attrs.get(arg.type))
    if type(found) is tuple:
      found = dict(enumerate(found)).get(position - args.index(arg))
    # A file may leave out a type that is the default, which for sizes and indices is int32.
    is_index = arg.need in ("const", "bound") or arg.type in ("Tidx", "Tindices")
    types.append(_as_type(found) or (DataType.INT32 if is_index else None))
  return types


def _as_type(value: Any) -> DataType | None:
  return value if type(value) is DataType else None
