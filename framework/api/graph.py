"""Graphs under construction, and the functions that add ops to them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
import contextlib
import itertools
import re
import threading
from typing import Any

import numpy as np

from hlox.framework.api import dtypes
from hlox.framework.api import elements
from hlox.framework.api import nest
from hlox.framework.api import operators
from hlox.framework.api import tracebacks
from hlox.framework.api.elements import blame as blame
from hlox.framework.api.elements import Operation as Operation
from hlox.framework.api.elements import Tensor as Tensor
from hlox.framework.api.tensor_shape import TensorShape
from hlox.framework.core import defs
from hlox.framework.core import op_defs

_VALID_NAME = re.compile(r"[A-Za-z0-9_.][A-Za-z0-9_.\-/>]*")
_FIXED_TYPES = {dtypes.name(dtype): dtype for dtype in defs.DataType}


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
    self._traceback: tracebacks.Traceback | None = None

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

  def attributed_to(
    self, traceback: tracebacks.Traceback
  ) -> contextlib.AbstractContextManager[Any]:
    """Gives new ops this traceback, in place of the caller's."""
    return self._setting("_traceback", traceback)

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
    op.traceback = tracebacks.current() if self._traceback is None else self._traceback
    source = {defs.SOURCE: op.traceback[-1].place} if op.traceback else {}
    with blame(op_type, op.name):
      op_def = op_defs.lookup(op_type)
      attrs = {**source, **self.annotations, **(attrs or {})}
      if not all(isinstance(x, Tensor) for x in inputs):
        with self.as_default(), self.name_scope(op.name + "/"):
          inputs = _convert_inputs(op_def, inputs, attrs)
      op.inputs = tuple(x if x.graph is self else self.capture(x) for x in inputs)
      controls = self._control_inputs + self._as_controls(control_inputs)
      op.control_inputs = tuple(dict.fromkeys(controls))
      op.attrs = op_def.complete(attrs, [x.dtype for x in op.inputs])
      op.outputs = tuple(Tensor(op, i, t) for i, t in enumerate(op_def.output_types(op.attrs)))
      elements.describe_outputs(op, op_def)
    self._operations[op.name] = op
    self.version += 1
    return op

  @staticmethod
  def apply_anywhere(op_type: str, inputs: Sequence[Any], name: str, **attrs: Any) -> Tensor:
    """`apply`, for the operators of tensors."""
    return apply(op_type, inputs, name, **attrs)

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
