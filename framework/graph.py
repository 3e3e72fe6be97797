"""Graphs under construction: Graph, Operation and Tensor."""

import collections
from collections.abc import Iterable, Iterator, Mapping, Sequence
import contextlib
import functools
import itertools
import re
import threading
from typing import Any

import numpy as np

from hlox.framework import defs
from hlox.framework import dtypes
from hlox.framework import nest
from hlox.framework import op_defs
from hlox.framework import operators
from hlox.framework import static_values
from hlox.framework.tensor_shape import TensorShape

_VALID_NAME = re.compile(r"[A-Za-z0-9_.][A-Za-z0-9_.\-/>]*")
_UNKNOWN = TensorShape(None)
_FIXED_TYPES = {dtypes.name(dtype): dtype for dtype in defs.DataType}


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
    return apply(op, inputs, name, **attrs)

  def _strided_slice(self, bounds: list[list[Any]], masks: dict[str, int]) -> "Tensor":
    tensors = [x for x in nest.flatten(bounds) if isinstance(x, operators.Operators)]
    index_type = tensors[0].dtype if tensors else dtypes.int32
    return apply("StridedSlice", [self, *bounds], "strided_slice", Index=index_type, **masks)

  def __repr__(self) -> str:
    return f"<Tensor '{self.name}' shape={self._shape} dtype={dtypes.name(self._dtype)}>"


class Operation:
  """A node of a graph."""

  __slots__ = ("attrs", "control_inputs", "graph", "inputs", "name", "outputs", "type")

  def __init__(self, graph: "Graph", name: str, op_type: str) -> None:
    self.graph = graph
    self.name = name
    self.type = op_type
    self.inputs: tuple[Tensor, ...] = ()
    self.control_inputs: tuple[Operation, ...] = ()
    self.attrs: Mapping[str, Any] = {}
    self.outputs: tuple[Tensor, ...] = ()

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


class Graph:
  """A dataflow graph. One thread at a time may add to it.

  Attributes:
    version: Changes with every edit.
    functions: The functions that its nodes call, by name.
    variables: Those made in it, in order.
    attachments: What must live as long as the graph: traces, and the callables of PyFunc.
    scope: The prefix of new names.
    annotations: The attributes that new ops get.
    outer: For the body of a function: the graph that it was called from.
  """

  def __init__(self) -> None:
    self.version = 0
    self.functions: dict[str, defs.FunctionDef] = {}
    self.variables: list[Any] = []
    self.outer: Graph | None = None
    self.attachments: dict[Any, Any] = {}
    self._operations: dict[str, Operation] = {}
    self._name_counts: dict[str, int] = {}
    self.scope = ""
    self._control_inputs: tuple[Operation, ...] = ()
    self.annotations: Mapping[str, Any] = {}

  @property
  def root(self) -> "Graph":
    """The outermost graph, which holds the variables."""
    return self if self.outer is None else self.outer.root

  @contextlib.contextmanager
  def as_default(self) -> Iterator["Graph"]:
    """Makes this the graph that the calling thread adds to."""
    _defaults.stack.append(self)
    try:
      yield self
    finally:
      _defaults.stack.pop()

  @contextlib.contextmanager
  def _setting(self, field: str, value: Any) -> Iterator[Any]:
    previous = getattr(self, field)
    setattr(self, field, value)
    try:
      yield value
    finally:
      setattr(self, field, previous)

  def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
    """Prefixes names. A name that ends in "/" re-enters that scope, and None leaves all scopes."""
    if name and not name.endswith("/"):
      name = self.unique_name(name) + "/"
    return self._setting("scope", name or "")

  def control_dependencies(
    self, inputs: Iterable[Any] | None
  ) -> contextlib.AbstractContextManager[Any]:
    """Makes new ops run after `inputs`, which are ops or tensors. None clears all dependencies."""
    if inputs is None:
      return self._setting("_control_inputs", ())
    return self._setting("_control_inputs", self._control_inputs + self._as_controls(inputs))

  def annotate(self, attrs: Mapping[str, Any]) -> contextlib.AbstractContextManager[Any]:
    """Gives new ops these attributes, in place of those of any enclosing `annotate`."""
    return self._setting("annotations", attrs)

  def unique_name(self, name: str) -> str:
    """Reserves a name in the current scope. "scope/" gives the name of the scope itself."""
    if not isinstance(name, str) or not _VALID_NAME.fullmatch(name):
      raise ValueError(f"{name!r} is not a valid name: use letters, digits and any of _.-/")
    if name.endswith("/") and name[:-1] not in self._operations:
      self._name_counts.setdefault(name[:-1], 1)
      return name[:-1]
    unique = base = name[:-1] if name.endswith("/") else self.scope + name
    while unique in self._name_counts:
      unique = f"{base}_{self._name_counts[base]}"
      self._name_counts[base] += 1
    self._name_counts[unique] = 1
    return unique

  def get_operations(self) -> list[Operation]:
    """Returns the operations, each after its inputs."""
    return list(self._operations.values())

  def get_operation_by_name(self, name: str) -> Operation:
    if name not in self._operations:
      raise KeyError(f"the graph has no operation named '{name}'")
    return self._operations[name]

  def get_tensor_by_name(self, name: str) -> Tensor:
    node, _, number = name.rpartition(":")
    if not node or not number.isdecimal():
      raise ValueError(f"'{name}' is not the name of a tensor, which looks like '{name}:0'")
    outputs = self.get_operation_by_name(node).outputs
    if int(number) >= len(outputs):
      raise KeyError(f"there is no tensor '{name}': '{node}' has {len(outputs)} outputs")
    return outputs[int(number)]

  def as_graph_element(self, value: Any) -> Tensor | Operation:
    """Returns what a name, tensor, operation or variable stands for in this graph."""
    if isinstance(value, str):
      return self.get_tensor_by_name(value) if ":" in value else self.get_operation_by_name(value)
    element = value.as_graph_element() if hasattr(value, "as_graph_element") else value
    if not isinstance(element, Tensor | Operation):
      raise TypeError(f"{value!r:.60} is not a tensor, an operation, a variable or a name")
    if element.graph is not self:
      raise ValueError(_foreign(element))
    return element

  def as_graph_def(self) -> defs.GraphDef:
    return defs.GraphDef([op.node_def for op in self._operations.values()], dict(self.functions))

  def capture(self, tensor: Tensor) -> Tensor:
    """Returns what stands here for a tensor of another graph. Only a function's body can."""
    raise ValueError(_foreign(tensor))

  def capture_control(self, op: Operation) -> None:
    """Makes this graph run after an op of another. Only a function's body can."""
    raise ValueError(_foreign(op))

  def _as_controls(self, inputs: Iterable[Any]) -> tuple[Operation, ...]:
    controls = []
    for value in inputs:
      op = getattr(value, "op", value)
      if not isinstance(op, Operation):
        raise TypeError(f"a control dependency is an operation or a tensor, not {value!r:.60}")
      if op.graph is self:
        controls.append(op)
      else:
        self.capture_control(op)
    return tuple(controls)

  def create_op(
    self,
    op_type: str,
    inputs: Sequence[Any] = (),
    attrs: Mapping[str, Any] | None = None,
    name: str | None = None,
    control_inputs: Iterable[Any] = (),
  ) -> Operation:
    """Adds an op. Inputs that aren't tensors take the type that the op's signature implies."""
    op = Operation(self, self.unique_name(name or op_type), op_type)
    with blame(op_type, op.name):
      op_def = op_defs.lookup(op_type)
      attrs = {**self.annotations, **(attrs or {})}
      if not all(isinstance(x, Tensor) for x in inputs):
        with self.as_default(), self.name_scope(op.name + "/"):
          inputs = _convert_inputs(op_def, inputs, attrs)
      op.inputs = tuple(x if x.graph is self else self.capture(x) for x in inputs)
      controls = self._control_inputs + self._as_controls(control_inputs)
      op.control_inputs = tuple(dict.fromkeys(controls))
      op.attrs = op_def.complete(attrs, [x.dtype for x in op.inputs])
      op.outputs = tuple(Tensor(op, i, t) for i, t in enumerate(op_def.output_types(op.attrs)))
      _describe_outputs(op, op_def)
    self._operations[op.name] = op
    self.version += 1
    return op

  @contextlib.contextmanager
  def inserting_before(self, op: Operation) -> Iterator[None]:
    """Lists new ops just before `op`, so that it may be edited to use them."""
    count = len(self._operations)
    with self.as_default(), self.control_dependencies(None):
      yield
    operations = self.get_operations()
    at = operations.index(op)
    order = operations[:at] + operations[count:] + operations[at:count]
    self._operations = {x.name: x for x in order}
    self.version += 1


class _Defaults(threading.local):
  graph = Graph()  # Shared by all threads.

  def __init__(self) -> None:
    self.stack: list[Graph] = []


_defaults = _Defaults()
_jit_scope_numbers = itertools.count()


def get_default_graph() -> Graph:
  return _defaults.stack[-1] if _defaults.stack else _Defaults.graph


def reset_default_graph() -> None:
  if _defaults.stack:
    raise RuntimeError("reset_default_graph can't be called inside `Graph.as_default`")
  _Defaults.graph = Graph()


def graph_of(values: Any) -> Graph:
  """The graph for an op on `values`: the function being traced, or theirs, or the default."""
  default = get_default_graph()
  if default.outer is None:
    for value in nest.flatten(values):
      if isinstance(value, operators.Operators | Operation):
        found: Graph = value.graph  # type: ignore[union-attr]
        if found.outer is not None:
          raise ValueError(_foreign(value))
        return found
  return default


def name_scope(name: str | None) -> contextlib.AbstractContextManager[str]:
  return get_default_graph().name_scope(name)


def control_dependencies(inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[Any]:
  inputs = None if inputs is None else list(inputs)
  return graph_of(inputs).control_dependencies(inputs)


def jit_scope(compile_ops: bool = True) -> contextlib.AbstractContextManager[Any]:
  """Asks for new ops to be compiled together, even without auto_jit, or never to be clustered."""
  graph = get_default_graph()
  if not compile_ops:
    return graph.annotate({"_XlaCompile": False})
  scope = graph.annotations.get("_XlaScope") or f"jit_scope_{next(_jit_scope_numbers)}"
  return graph.annotate({"_XlaCompile": True, "_XlaScope": scope})


def apply(op_type: str, inputs: Sequence[Any], name: str | None = None, **attrs: Any) -> Tensor:
  """Adds an op, and returns its first output."""
  return add_op(op_type, inputs, name, **attrs).outputs[0]


def add_op(op_type: str, inputs: Sequence[Any], name: str | None = None, **attrs: Any) -> Operation:
  return graph_of(inputs).create_op(op_type, inputs, attrs, name)


def convert_to_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
  """Takes a tensor, a variable, a Python or NumPy value, or nested lists of those."""
  dtype = None if dtype is None else dtypes.as_dtype(dtype)
  if isinstance(value, operators.Operators):
    if dtype not in (None, value.dtype):
      raise TypeError(f"{value!r} should be {dtypes.name(dtype)}: use cast")
    tensor: Tensor = value.as_tensor()
    return tensor
  found = _symbolic_dtype(value)
  if found is not None:
    with graph_of(value).as_default():
      items = [convert_to_tensor(item, dtype or found) for item in value]
      return apply("Pack", items, name or "packed", axis=0)
  array = dtypes.to_array(value, dtype)
  array.flags.writeable = False
  return apply("Const", [], name, value=array, dtype=dtypes.as_dtype(array.dtype))


def operand(op_type: str, value: Any, beside: Any = None, dtype: Any = None) -> Tensor:
  """Converts an input of an op that is about to be added, in the graph of those `beside` it."""
  with blame(op_type), graph_of([value, beside]).as_default():
    return convert_to_tensor(value, dtype)


def operands(op_type: str, values: Sequence[Any]) -> list[Tensor]:
  """Converts inputs that share a type."""
  dtype = _shared_dtype(values)
  return [operand(op_type, value, values, dtype) for value in values]


def check_axes(op_type: str, tensor: Tensor, axes: Any) -> None:
  rank = tensor.shape.rank
  for axis in nest.flatten(axes):
    if isinstance(axis, int) and rank is not None and not -rank <= axis < rank:
      raise ValueError(f"{op_type}: axis {axis} is out of range for {tensor!r}")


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


def _foreign(element: Any) -> str:
  if element.graph.outer is not None:
    return f"{element!r} was made inside a function, cond or while_loop, which must return it"
  return f"{element!r} belongs to another graph"


def _symbolic_dtype(value: Any) -> defs.DataType | None:
  """The type of the first tensor or variable in `value`."""
  leaves = nest.flatten(value)
  return next((x.dtype for x in leaves if isinstance(x, operators.Operators)), None)


def _shared_dtype(values: Sequence[Any]) -> defs.DataType | None:
  """That of a tensor among `values`, or else of an array, or else of a Python float."""
  if found := _symbolic_dtype(values):
    return found
  leaves = nest.flatten(values)
  for kind in (np.ndarray, np.generic):
    for leaf in leaves:
      if isinstance(leaf, kind):
        return dtypes.as_dtype(leaf.dtype)
  return dtypes.float32 if any(type(leaf) is float for leaf in leaves) else None


def _convert_inputs(
  op_def: op_defs.OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any]
) -> list[Tensor]:
  args = op_def.input_args(len(inputs))
  types: dict[str, defs.DataType | None] = {}
  for key in {arg.type for arg in args if arg.count != ""}:
    sharing = [value for arg, value in zip(args, inputs) if arg.type == key]
    types[key] = _FIXED_TYPES.get(key) or attrs.get(key) or _shared_dtype(sharing)
  tensors = []
  for arg, value in zip(args, inputs):
    dtype = None if isinstance(value, operators.Operators) else types.get(arg.type)
    value = value.as_list() if isinstance(value, TensorShape) else value
    if dtype is None and isinstance(value, list | tuple) and not value and arg.need == "const":
      dtype = dtypes.int32
    tensors.append(convert_to_tensor(value, dtype, arg.name))
  return tensors


def _describe_outputs(op: Operation, op_def: op_defs.OpDef) -> None:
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
    if told is not None and told.ndim == 1:
      first.set_shape(told.tolist())
  if len(op.outputs) == 1 and first.dtype in (dtypes.int32, dtypes.int64):
    if op.type != "Const":
      values = [x.partial_value for x in op.inputs]
      first.partial_value = static_values.evaluate(node, shapes, values)
    elif first.partial_value is not None:
      first.partial_value = op.attrs["value"].astype(object)
