"""The elements of a graph: Operation and Tensor."""

import collections
from collections.abc import Iterator, Mapping
import contextlib
import functools
from typing import Any, TYPE_CHECKING

import numpy as np

from hlox.framework.api import dtypes
from hlox.framework.api import nest
from hlox.framework.api import operators
from hlox.framework.api import static_values
from hlox.framework.api import tracebacks
from hlox.framework.api.tensor_shape import TensorShape
from hlox.framework.core import defs
from hlox.framework.core import op_defs

if TYPE_CHECKING:
  from hlox.framework.api.graph import Graph

_UNKNOWN = TensorShape(None)


class Tensor(operators.Operators["Tensor"]):
  """One output of an operation. It has a value only while a session runs the graph.

  Attributes:
    element_dtype: For a variable's handle or a tensor list: the type of what it holds. The `shape`
      of such a tensor is also that of the variable, or of each element.
  """

  __slots__ = ("_dtype", "_partial", "_shape", "element_dtype", "op", "value_index")

  def __init__(self, op: "Operation", value_index: int, dtype: defs.DataType) -> None:
    self.op = op
    self.value_index = value_index
    self._dtype = dtype
    self._shape = _UNKNOWN
    self.element_dtype: defs.DataType | None = None
    self._partial: static_values.Partial | None = None

  @property
  def dtype(self) -> defs.DataType:
    return self._dtype

  @property
  def shape(self) -> TensorShape:
    return self._shape

  @property
  def graph(self) -> "Graph":
    return self.op.graph

  @property
  def name(self) -> str:
    return f"{self.op.name}:{self.value_index}"

  @property
  def output(self) -> defs.Output:
    return defs.Output(self.op.name, self.value_index)

  @property
  def partial_value(self) -> static_values.Partial | None:
    """For a small integer tensor: its elements, with None for those that only a run can tell."""
    if self._partial is None and self._dtype in (dtypes.int32, dtypes.int64):
      return static_values.unknown(self._shape)
    return self._partial

  @partial_value.setter
  def partial_value(self, value: static_values.Partial | None) -> None:
    self._partial = value

  def get_shape(self) -> TensorShape:
    return self._shape

  def set_shape(self, shape: Any) -> None:
    """Adds to what is known of the shape. Nothing checks it when the graph runs."""
    with blame(self.op.type, self.op.name):
      self._shape = self._shape.merge_with(shape)

  def describe_like(self, other: "Tensor", shape: TensorShape | None = None) -> None:
    """Records that this holds the same type as `other`, and has its shape unless one is given."""
    self._shape = other.shape if shape is None else shape
    self.element_dtype = other.element_dtype

  def static_value(self) -> np.ndarray[Any, Any] | None:
    """Returns the value, if it is known without a run."""
    if self.op.type == "Const":
      return np.asarray(self.op.attrs["value"])
    if self._partial is None or None in self._partial.ravel().tolist():
      return None
    return self._partial.astype(dtypes.as_numpy_dtype(self._dtype))

  def as_tensor(self) -> "Tensor":
    return self

  def _apply(self, op: str, inputs: list[Any], name: str, **attrs: Any) -> "Tensor":
    return self.graph.apply_anywhere(op, inputs, name, **attrs)

  def _strided_slice(self, bounds: list[list[Any]], masks: dict[str, int]) -> "Tensor":
    tensors = [x for x in nest.flatten(bounds) if isinstance(x, operators.Operators)]
    index_type = tensors[0].dtype if tensors else dtypes.int32
    return self._apply("StridedSlice", [self, *bounds], "strided_slice", Index=index_type, **masks)

  def __repr__(self) -> str:
    return f"<Tensor '{self.name}' shape={self._shape} dtype={dtypes.name(self._dtype)}>"


class Operation:
  """A node of a graph.

  Attributes:
    traceback: The user's code that made it. A gradient's op has that of the op that it is for.
  """

  __slots__ = ("attrs", "control_inputs", "graph", "inputs", "name", "outputs", "traceback", "type")

  def __init__(self, graph: "Graph", name: str, op_type: str) -> None:
    self.graph = graph
    self.name = name
    self.type = op_type
    self.inputs: tuple[Tensor, ...] = ()
    self.control_inputs: tuple[Operation, ...] = ()
    self.attrs: Mapping[str, Any] = {}
    self.outputs: tuple[Tensor, ...] = ()
    self.traceback: tracebacks.Traceback = ()

  @property
  def node_def(self) -> defs.NodeDef:
    return defs.NodeDef(
      self.name,
      self.type,
      tuple(x.output for x in self.inputs),
      tuple(x.dtype for x in self.outputs),
      self.attrs,
      tuple(op.name for op in self.control_inputs),
    )

  @property
  def stateful(self) -> bool:
    """Whether it has an effect, or may give different results for the same inputs."""
    return op_defs.lookup(self.type).stateful

  def named_outputs(self) -> Any:
    """The outputs as a named tuple, under the names in the op's signature."""
    return _outputs_type(self.type)(*self.outputs)

  def get_attr(self, name: str) -> Any:
    if name not in self.attrs:
      raise ValueError(f"{self.type} '{self.name}' has no attribute '{name}'")
    return self.attrs[name]

  def set_attr(self, name: str, value: Any) -> None:
    """Sets an annotation, such as `_XlaSharding`. Sessions see it from their next run."""
    if not name.startswith("_"):
      raise ValueError(
        f"{self.type} '{self.name}': only attributes that start with '_' can change, not '{name}'"
      )
    self.attrs = {**self.attrs, name: value}
    self.graph.version += 1

  def __repr__(self) -> str:
    return f"<Operation '{self.name}' type={self.type}>"


@functools.cache
def _outputs_type(op_type: str) -> Any:
  return collections.namedtuple(op_type, [arg.name for arg in op_defs.lookup(op_type).outputs])


@contextlib.contextmanager
def blame(op_type: str, name: str | None = None) -> Iterator[None]:
  """Puts an op's type and name in front of the message of an error."""
  try:
    yield
  except (TypeError, ValueError) as error:
    where = op_type if name is None else f"{op_type} '{name}'"
    message = str(error).removeprefix(f"node '{name}' ({op_type}): ")
    if where not in message:
      error.args = (f"{where}: {message}",)
    raise


def describe_outputs(op: Operation, op_def: op_defs.OpDef) -> None:
  """Fills in the static shapes and values of a new op's outputs."""
  if not op.outputs:
    return
  node, first = op.node_def, op.outputs[0]
  shapes = [x.shape for x in op.inputs]
  static_values.check_contraction(node, shapes)
  known = [x.static_value() for x in op.inputs]
  inferred = op_def.infer_shapes(node, [s.as_static_shape() for s in shapes], known)
  for output, shape in zip(op.outputs, inferred):
    output.set_shape(shape)
  if op.type in ("Identity", "IdentityN", "StopGradient"):
    for output, source in zip(op.outputs, op.inputs):
      output.describe_like(source)
  elif op.type in ("While", "StatelessWhile"):
    declared = op.attrs["output_shapes"] or [None] * len(op.outputs)
    for output, source, shape in zip(op.outputs, op.inputs, declared):
      output.describe_like(source, None if source.element_dtype else TensorShape(shape))
  elif op.type == "VarHandleOp":
    first.element_dtype = op.attrs["dtype"]
  elif first.dtype == dtypes.variant and "element_dtype" in op.attrs:
    first.element_dtype = op.attrs["element_dtype"]
  elif op.type in static_values.SHAPE_INPUTS:
    told = op.inputs[static_values.SHAPE_INPUTS[op.type]].partial_value
    # The sizes of a convolution's input may be only its height and width.
    if told is not None and told.ndim == 1 and first.shape.rank in (None, told.size):
      first.set_shape(told.tolist())
  if len(op.outputs) == 1 and first.dtype in (dtypes.int32, dtypes.int64):
    if op.type != "Const":
      values = [x.partial_value for x in op.inputs]
      first.partial_value = static_values.evaluate(node, shapes, values)
    elif first.partial_value is not None:
      first.partial_value = op.attrs["value"].astype(object)
