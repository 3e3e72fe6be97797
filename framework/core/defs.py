"""Graphs as plain data: what the importer reads, the Python API builds, and lowerings take."""

from collections.abc import Mapping, Sequence
import enum
from typing import Any, NamedTuple


class DataType(enum.IntEnum):
  """TensorFlow's numbers for the types of tensors."""

  FLOAT32 = 1
  FLOAT64 = 2
  INT32 = 3
  UINT8 = 4
  INT16 = 5
  INT8 = 6
  STRING = 7
  COMPLEX64 = 8
  INT64 = 9
  BOOL = 10
  BFLOAT16 = 14
  UINT16 = 17
  COMPLEX128 = 18
  FLOAT16 = 19
  RESOURCE = 20  # A handle to a variable.
  VARIANT = 21  # A tensor list.
  UINT32 = 22
  UINT64 = 23


class StaticShape(NamedTuple):
  """What is known of a shape before a run: None for an unknown rank, and -1 for a dimension."""

  dims: tuple[int, ...] | None

  def admits(self, dims: Sequence[int]) -> bool:
    own = dims if self.dims is None else self.dims
    return len(own) == len(dims) and all(a in (-1, b) for a, b in zip(own, dims, strict=True))


class FunctionName(NamedTuple):
  """An attribute that names a function of the library."""

  name: str


class Output(NamedTuple):
  node: str
  number: int = 0


class NodeDef(NamedTuple):
  """One operation.

  Attributes:
    attrs: Under TensorFlow's names, with defaults filled in. A value is an int, a float, a bool, a
      str (bytes if it isn't UTF-8), a DataType, a StaticShape, a FunctionName, a NumPy array, or a
      tuple of one of those.
    control_inputs: The nodes that must run first.
  """

  name: str
  op: str
  inputs: tuple[Output, ...]
  output_types: tuple[DataType, ...]
  attrs: Mapping[str, Any]
  control_inputs: tuple[str, ...] = ()


SOURCE = "_source"  # The attribute that says where the user's code made a node, as "file:line".
UNSUPPORTED = (
  "_Unsupported"  # The op of a stored node that hlox can't run. A run that needs it fails.
)
STORED_SHAPE = "_stored_shape"  # Of an old placeholder: one that it takes, among any others.


def source_of(node: NodeDef) -> tuple[str, int]:
  """The file and line, or "" and 0."""
  file, _, line = str(node.attrs.get(SOURCE, "")).rpartition(":")
  return (file, int(line)) if line.isdecimal() and len(line) < 10 else ("", 0)


class FunctionDef(NamedTuple):
  """A function, whose nodes are each after their inputs.

  Its arguments are `_Arg` nodes and its results `_Retval` nodes, numbered by the attribute `index`.
  Stateful nodes run whether or not a result needs them, in the order in which they are listed.
  """

  name: str
  nodes: Sequence[NodeDef]


class GraphDef(NamedTuple):
  """A graph, whose nodes are each after their inputs, and the functions that it calls."""

  nodes: Sequence[NodeDef]
  functions: Mapping[str, FunctionDef]
