"""The emitter that lowerings write to, and the walk that lowers a function's nodes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import known_values
from hlox.jit.tf2xla import shardings
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.checks import Checks
from hlox.jit.tf2xla.checks import Status
from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.jit.tf2xla.values import Value
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.interpreter import evaluator

Array = np.ndarray[Any, Any]

# What a malformed node can make a lowering raise: operands of the wrong rank fail to unpack, say.
BAD_NODE = (
  HloError,
  evaluator.EvaluationError,
  ArithmeticError,
  AttributeError,
  LookupError,
  TypeError,
  ValueError,
)


class Lowering(NamedTuple):
  """`emit` takes a Context, then a value for each input of the signature, and returns the outputs.

  A `const` input comes as a NumPy array, and a list of inputs as a list.

  Attributes:
    takes_handles: Whether inputs of no fixed type may be variables and tensor lists.
    takes_sizes: Whether `const` inputs may be object arrays that hold symbolic sizes.
  """

  op_def: op_defs.OpDef
  emit: Callable[..., Any]
  takes_handles: bool
  takes_sizes: bool


LOWERINGS: dict[str, Lowering] = {}


class NotConstantError(OpError):
  """An input whose value is needed isn't known until the run."""


class Context(emitter.Emitter):
  """Lowers nodes into one computation.

  Attributes:
    node: The node being lowered.
    attrs: Its attributes.
    checks: Those that the code makes as it runs. None for XLA's rules, under which it makes none.
    shardings: Those that were met, each with who asked for it. None to ignore them.
    has_sizes: Whether any size may be symbolic.
  """

  node: NodeDef
  attrs: Mapping[str, Any]

  def __init__(self, name: str, library: functions.Library, *, has_sizes: bool = False) -> None:
    super().__init__(name)
    self.library = library
    self.has_sizes = has_sizes
    self.calls = functions.CallStack()
    self.checks: Checks | None = None
    self.shardings: list[tuple[str, Sharding]] | None = None
    self._scope = ""
    self._place = ""  # The nodes that lead to the current one, as an error names them.
    self._manual: set[Instruction] = set()  # The values of manually partitioned regions.
    self._known = known_values.KnownValues(is_symbolic=has_sizes)

  def nested(self, name: str) -> "Context":
    """A context for a computation that the current node calls."""
    inner = self._blank(name)
    inner.metadata, inner.node, inner.calls = self.metadata, self.node, self.calls
    inner._scope, inner._known = self._scope, self._known
    inner.shardings = self.shardings
    inner.checks = self.checks and Checks(self.checks.messages)
    inner._place = self._place
    inner._manual = self._manual
    return inner

  def _blank(self, name: str) -> "Context":
    return Context(name, self.library, has_sizes=self.has_sizes)

  def refuse(self, wrong: Instruction, message: str, shown: Instruction | None = None) -> None:
    """Fails the run if an element of `wrong` is true.

    `shown` is an integer array like `wrong`. The message's `checks.VALUE` is a wrong element of it.
    """
    if self.checks is None or not wrong.shape.size:
      return
    axes, value = range(wrong.shape.rank), None
    if shown is not None:
      least = shown.shape.type.integer_range[0]
      value = self.reduce(self.select(wrong, shown, least), least, "maximum", axes)
      value = self.convert(value, et.S64)
    self.checks.add(self, self.reduce(wrong, False, "or", axes), self._place + message, value)

  def status_to_pass(self) -> Status:
    """The status so far, for a loop or a branch.

    It doesn't keep their results from being known, since after a failure nothing uses those.
    """
    status = (self.checks and self.checks.status) or Status.success(self)
    for x in status:
      self._known.declare(x, np.zeros((), np.int64))
    return status

  def equate(self, inner: Instruction, outer: Instruction) -> None:
    """Records that part of this computation's parameter always holds the caller's `outer`."""
    self._known.equate(inner, outer)

  def constant(self, value: Any, element_type: et.ElementType | None = None) -> Instruction:
    """Any element may be a symbolic size."""
    is_listed = isinstance(value, tuple | list) and sizes.any_symbolic(value)
    if not (is_listed or (known_values.has_sizes(value) and sizes.any_symbolic(value.flat))):
      return super().constant(value, element_type)
    array = np.asarray(value, object)
    if not array.ndim:
      return self.constant(array.item(), element_type)
    parts = [self.reshape(self.constant(x, element_type or et.S64), (1,)) for x in array.flat]
    return self.reshape(self.concatenate(parts, 0), array.shape)

  def literal(self, value: Any, type_of_sizes: et.ElementType = et.S64) -> Instruction:
    """A constant that shares the memory of an array that nobody will write to."""
    if known_values.has_sizes(value):
      return self.constant(value, type_of_sizes)
    return self.op("constant", literal=np.asarray(value, order="C"))

  def sharded(
    self, x: Instruction, sharding: Sharding, unspecified_dims: Sequence[int] = ()
  ) -> Instruction:
    """`x`, spread over devices in that way."""
    hint = self.sharding_call("Sharding", x, x.shape.dims, sharding, unspecified_dims)
    self.equate(hint, x)
    return hint

  def sharding_call(
    self,
    target: str,
    x: Instruction,
    dims: Sequence[int],
    sharding: Sharding,
    unspecified_dims: Sequence[int],
  ) -> Instruction:
    """One of the custom calls that the partitioner reads."""
    assert self.shardings is not None
    self.shardings.append((f"node '{self._scope}{self.node.name}'", sharding))
    call = self.op("custom-call", x, shape=x.shape.with_dims(dims), custom_call_target=target)
    call.annotations = {"sharding": sharding}
    if unspecified_dims:
      listed = ",".join(map(str, unspecified_dims))
      call.annotations["backend_config"] = f"unspecified_dims=[{listed}]"
    self._known.declare(call, None)
    return call

  def type_attr(self, name: str) -> et.ElementType:
    if self.attrs[name] not in op_defs.ELEMENT_TYPES:
      raise OpError(f"{self.attrs[name].name.lower()} tensors can't be compiled")
    return op_defs.ELEMENT_TYPES[self.attrs[name]]

  def known(self, x: Instruction, *, required: bool = False) -> Any:
    """The value of `x` if constants and static shapes decide it, and otherwise None.

    A value that is `required` may run a loop in the interpreter, or make a symbolic size static.
    """
    value = self.known_sizes(x, required=required)
    if not known_values.has_sizes(value):
      return value
    if required:
      raise MustBeKnownError(value.flat)
    return None

  def known_sizes(self, x: Instruction, *, required: bool = False) -> Any:
    """As `known`, but a value that symbolic sizes spell is an object array of them."""
    return self._known.of(x, required=required)

  def folded(self, x: Instruction) -> Instruction:
    """A constant, if `x` is known."""
    value = self.known(x)
    return x if value is None else self.literal(value)

  def with_dims(self, x: Instruction, dims: Sequence[int]) -> Instruction:
    """`x` with another spelling of its dimensions, which a run must give the same values."""
    if x.shape.dims == tuple(dims):
      return x
    if not all(map(sizes.may_equal, x.shape.dims, dims)):
      raise OpError(f"{x.shape} must have the shape {list(dims)}")
    return self.op("slice", x, slice=[(0, size, 1) for size in dims])

  def inline(self, function: FunctionDef, arguments: Sequence[Value], scope: str) -> list[Value]:
    """Lowers a function's nodes here, with `scope` before their names, and returns its results."""
    outputs: dict[str, Sequence[Value]] = {}
    results: dict[int, Value] = {}
    outer_scope, metadata = self._scope, self.metadata
    self._scope += scope
    for node in functions.live_nodes(function):
      try:
        inputs = [outputs[name][number] for name, number in node.inputs]
        if node.op == "_Arg":
          inputs = [arguments[node.attrs["index"]]]
      except LookupError:
        raise OpError(f"node '{node.name}' of '{function.name}' lacks an input") from None
      if node.op == "_Arg" and shardings.ATTRIBUTE not in node.attrs:
        outputs[node.name] = inputs
      elif node.op == "_Retval":
        results[node.attrs["index"]] = inputs[0]
      else:
        outputs[node.name] = self.lower(node, inputs)
    self._scope, self.metadata = outer_scope, metadata
    return [results[index] for index in sorted(results)]

  def lower(self, node: NodeDef, inputs: Sequence[Value]) -> list[Value]:
    """Lowers one node. Any failure is an OpError that names it."""
    self.node, self.attrs = node, node.attrs
    metadata = attributes.Metadata(node.op, self._scope + node.name, *defs.source_of(node))
    try:
      self.metadata = metadata
      outputs = list(inputs) if node.op == "_Arg" else self._emit(node, inputs)
      if self.shardings is None or shardings.ATTRIBUTE not in node.attrs:
        return outputs
      self.node, self.metadata = node, metadata  # A call has lowered other nodes meanwhile.
      return self._annotated(node, outputs)
    except MustBeKnownError as error:
      error.node = error.node or f"'{metadata.op_name}' ({node.op})"
      raise
    except BAD_NODE as error:
      kind = NotConstantError if isinstance(error, NotConstantError) else OpError
      reason = str(error)
      if not isinstance(error, OpError):
        shapes = ", ".join(str(x.shape) for x in map(values.array_of, inputs) if x is not None)
        reason = f"its attributes and inputs ({shapes}) don't fit: {reason}"
      raise kind(f"node '{node.name}' ({node.op}): {reason}") from error

  def _emit(self, node: NodeDef, inputs: Sequence[Value]) -> list[Value]:
    if node.op == defs.UNSUPPORTED:
      raise OpError(node.attrs["reason"] or f"unknown op '{node.attrs['op']}'")
    if node.op not in LOWERINGS:
      raise OpError(f"it can't be compiled: {op_defs.lookup(node.op).uncompilable}")
    lowering = LOWERINGS[node.op]
    is_manual = node.op == "XlaSpmdFullToShardShape" or (
      bool(self._manual) and not self._manual.isdisjoint(map(values.array_of, inputs))
    )
    checks, place = self.checks, self._place
    self._place += f"node '{node.name}' ({node.op}): "
    if is_manual or node.attrs.get("_XlaMustCompile"):  # TensorFlow, too, runs these only in XLA.
      self.checks = None
    with np.errstate(all="ignore"):  # Arithmetic on constants overflows silently, as the op would.
      result = lowering.emit(self, *self._operands(lowering, inputs))
    self.checks, self._place = checks, place
    outputs = result if isinstance(result, list) else [result]
    if is_manual and node.op != "XlaSpmdShardToFullShape":
      self._manual.update(filter(None, map(values.array_of, outputs)))
    return outputs

  def _annotated(self, node: NodeDef, outputs: list[Value]) -> list[Value]:
    if node.op == "XlaSharding":  # Its lowering has read the attribute.
      return outputs
    attribute, first = node.attrs[shardings.ATTRIBUTE], node.attrs.get("_XlaShardingOutput", 0)
    return [
      self.sharded(x, shardings.parse(attribute, x.shape.rank, number))
      if isinstance(x, Instruction)
      else x
      for number, x in enumerate(outputs, first)
    ]

  def _operands(self, lowering: Lowering, inputs: Sequence[Value]) -> list[Any]:
    op_def, known = lowering.op_def, self.known_sizes if lowering.takes_sizes else self.known
    grouped: dict[str, Any] = {a.name: None if a.count is None else [] for a in op_def.inputs}
    for arg, value in zip(op_def.input_args(len(inputs)), inputs, strict=True):
      expected = _HANDLES.get(arg.type, Instruction)
      if not isinstance(value, expected) and not lowering.takes_handles:
        raise OpError(f"input '{arg.name}' must be {_KINDS[expected]}, not {_KINDS[type(value)]}")
      operand: Any = value
      if arg.need == "const" and (operand := known(operand, required=True)) is None:
        raise NotConstantError(f"input '{arg.name}' must be known at compile time")
      if arg.count is None:
        grouped[arg.name] = operand
      else:
        grouped[arg.name].append(operand)
    return list(grouped.values())


_HANDLES: dict[str, type] = {"resource": values.Variable, "variant": values.TensorList}
_KINDS = {Instruction: "an array", values.Variable: "a variable", values.TensorList: "a list"}
