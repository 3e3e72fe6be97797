"""Resource variables: tensors whose values a session keeps from run to run."""

from collections.abc import Iterable
from typing import Any

from hlox.framework.api import graph
from hlox.framework.api import operators
from hlox.framework.api.graph import add_op
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.api.tensor_shape import TensorShape
from hlox.framework.core import defs


class Variable(operators.Operators[Tensor]):
  """A mutable tensor. Each use adds a read, and reads and writes run in the order they were added.

  A run performs only the writes that its fetches depend on.

  Attributes:
    handle: The resource tensor that ops take.
    initializer: The op that assigns `initial_value`.
  """

  def __init__(
    self,
    initial_value: Any,
    trainable: bool = True,
    *,
    name: str | None = None,
    dtype: Any = None,
  ) -> None:
    """`initial_value` may be a function that returns it, as it must be inside a traced function."""
    home = graph.graph_of(initial_value).root
    if isinstance(initial_value, Tensor) and initial_value.graph.outer is not None:
      raise ValueError("Variable: inside a function, give a callable as the initial value")
    with (
      home.as_default(),
      home.control_dependencies(None),
      home.name_scope(name or "Variable") as scope,
      graph.blame("Variable", scope[:-1]),
    ):
      value = initial_value() if callable(initial_value) else initial_value
      self.initial_value = graph.convert_to_tensor(value, dtype, "initial_value")
      self.handle = apply(
        "VarHandleOp",
        [],
        scope,
        dtype=self.initial_value.dtype,
        shape=self.initial_value.shape.as_static_shape(),
        shared_name=scope[:-1],
      )
      self.initializer = self.assign(self.initial_value, name="Assign", read_value=False)
      self._fetch = self.read_value("Read")
    self.trainable = trainable
    home.variables.append(self)

  @property
  def dtype(self) -> defs.DataType:
    return self.initial_value.dtype

  @property
  def shape(self) -> TensorShape:
    return self.handle.shape

  @property
  def name(self) -> str:
    return self.handle.name

  @property
  def op(self) -> Operation:
    return self.handle.op

  @property
  def graph(self) -> graph.Graph:
    return self.handle.graph

  def get_shape(self) -> TensorShape:
    return self.shape

  def read_value(self, name: str | None = None) -> Tensor:
    return read(self.handle, name)

  def as_tensor(self) -> Tensor:
    return self.read_value()

  def as_graph_element(self) -> Tensor:
    """The read that a run fetches. It comes before the run's writes, but for the initializer."""
    return self._fetch

  _as_fetch = as_graph_element

  def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
    """Reads the rows that `indices` name."""
    rows = apply("ResourceGather", [self.handle, indices], name, dtype=self.dtype)
    picked = rows.op.inputs[1].shape
    if picked and self.shape:
      rows.set_shape([*picked, *self.shape[1:]])
    return rows

  def assign(self, value: Any, *, name: str | None = None, read_value: bool = True) -> Any:
    """Returns the new value, or without `read_value` the op that writes it."""
    return self._write("AssignVariableOp", value, name, read_value)

  def assign_add(self, delta: Any, *, name: str | None = None, read_value: bool = True) -> Any:
    return self._write("AssignAddVariableOp", delta, name, read_value)

  def assign_sub(self, delta: Any, *, name: str | None = None, read_value: bool = True) -> Any:
    return self._write("AssignSubVariableOp", delta, name, read_value)

  def _write(self, op_type: str, value: Any, name: str | None, read_value: bool) -> Any:
    tensor = graph.operand(op_type, value, self.handle, self.dtype)
    if not self.shape.is_compatible_with(tensor.shape):
      raise ValueError(f"{op_type}: {self!r} can't take a value of shape {tensor.shape}")
    write = add_op(op_type, [self.handle, tensor], name)
    if not read_value:
      return write
    with write.graph.control_dependencies([write]):
      return self.read_value()

  def _apply(self, op: str, inputs: list[Any], name: str, **attrs: Any) -> Tensor:
    return apply(op, inputs, name, **attrs)

  def _strided_slice(self, bounds: list[list[Any]], masks: dict[str, int]) -> Tensor:
    return self.read_value()._strided_slice(bounds, masks)

  def __repr__(self) -> str:
    return f"<Variable '{self.name}' shape={self.shape} dtype={self.dtype.name.lower()}>"


def read(handle: Tensor, name: str | None = None) -> Tensor:
  value = apply("ReadVariableOp", [handle], name, dtype=handle.element_dtype)
  value.set_shape(handle.shape)
  return value


def global_variables() -> list[Variable]:
  return list(graph.get_default_graph().root.variables)


def trainable_variables() -> list[Variable]:
  return [variable for variable in global_variables() if variable.trainable]


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
  initializers = [variable.initializer for variable in var_list]
  return graph.graph_of(initializers).create_op("NoOp", name=name, control_inputs=initializers)


def global_variables_initializer() -> Operation:
  """An op that initializes the variables made so far, an optimizer's slots included."""
  return variables_initializer(global_variables())
