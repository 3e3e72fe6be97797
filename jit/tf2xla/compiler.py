"""Compiles a function of a graph to an HLO module."""

from collections.abc import Mapping, Sequence
import enum
import re
from typing import Any, NamedTuple

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionDef
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import guarded_updates
from hlox.jit.tf2xla import ops  # noqa: F401
from hlox.jit.tf2xla import partitioning
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.example_run import ExampleRun
from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.jit.tf2xla.symbolic_context import SymbolicContext
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite


class Kind(enum.IntEnum):
  CONSTANT = 0  # Its value is known at compile time.
  ARRAY = 1
  VARIABLE = 2
  LIST = 3  # A tensor list, as its elements stacked along a first dimension.


class Argument(NamedTuple):
  """What the compiler knows of one argument.

  Attributes:
    dtype: Of the array, of the variable's value, or of the list's elements.
    dims: None for a variable that has no value yet, which takes no parameter.
    value: A constant's NumPy array. Like `dims`, it may hold symbolic sizes.
    same_as: For a variable that an earlier argument also holds, that argument's number.
    sharding: A variable's, as a serialized OpSharding.
    passed: The elements of a constant that each run passes. See `Compilation.parameters`.
  """

  kind: Kind
  dtype: DataType
  dims: tuple[int, ...] | None = ()
  value: Any = None
  same_as: int | None = None
  sharding: bytes = b""
  passed: tuple[int, ...] = ()


class Result(NamedTuple):
  """Where to find one output of the function.

  Attributes:
    position: For an array or a list, its place in the module's result. For a variable's handle,
      the number of the argument that it is.
    value: A constant's NumPy array.
  """

  kind: Kind
  dtype: DataType
  dims: tuple[int, ...] = ()
  position: int = -1
  value: Any = None


class Update(NamedTuple):
  """The new value of the variable in `argument`, at `position` in the module's result.

  Attributes:
    aliased: Whether the module's aliases let it reuse the old value's memory, if that is donated.
  """

  argument: int
  position: int
  dtype: DataType
  dims: tuple[int, ...]
  aliased: bool


class Compilation(NamedTuple):
  """A module, whose result is a flat tuple, and how to call it.

  Attributes:
    parameters: For each parameter of the module, the number of the argument to pass. After those
      comes one of the shape `pred[element,0]` for each element of a constant that is `passed`.
    results: One for each output of the function.
    updates: One for each variable that the function writes.
    partitioning: How the module's parameters and results are spread over devices.
    has_loops: Whether it may never end, in which case its variables must not be donated.
    status_position: Where its result has the packed `checks.Status`, or -1 if it checks nothing.
    failures: The message of each check.
  """

  module: ir.Module
  parameters: tuple[int, ...]
  results: tuple[Result, ...]
  updates: tuple[Update, ...]
  partitioning: partitioning.Partitioning
  has_loops: bool
  status_position: int
  failures: tuple[str, ...]


def compile_function(
  function: FunctionDef,
  library: Mapping[str, FunctionDef],
  arguments: Sequence[Argument],
  *,
  checked: bool = False,
  may_partition: bool = True,
  run: ExampleRun | None = None,
) -> Compilation:
  """Raises OpError, which names the node, if the function can't be compiled.

  With `checked`, a run fails on the values that TensorFlow's kernels refuse, and then leaves the
  variables as they were. Without `may_partition`, shardings are ignored. Symbolic sizes
  need a `run`, and come through `symbolic_compiler`.
  """
  name, callees = re.sub(r"\W", "_", function.name), functions.Library(library)
  c = SymbolicContext(name, callees, run) if run else context.Context(name, callees)
  c.checks = checks.Checks() if checked else None
  c.shardings = [] if may_partition else None
  inputs: list[values.Value] = []
  parameters: dict[int, ir.Instruction] = {}
  for number, argument in enumerate(arguments):
    if argument.same_as is not None:
      inputs.append(inputs[argument.same_as])
      continue
    inputs.append(_receive(c, argument))
    if len(c.parameters) > len(parameters):
      parameters[number] = c.parameters[-1]
  _receive_sizes(c, arguments)
  outputs = c.inline(function, inputs, "")
  if run and (c.shardings or any(argument.sharding for argument in arguments)):
    raise MustBeKnownError([sizes.symbol(*symbol) for symbol in run.example], "a sharding")

  leaves: list[ir.Instruction] = []
  results = tuple(_result(output, inputs, leaves) for output in outputs)
  updates, aliases = [], []
  for number, variable in enumerate(inputs):
    if not isinstance(variable, values.Variable) or arguments[number].same_as is not None:
      continue
    old, new = parameters.get(number), variable.value
    if new is not None and new is not old:
      if new.shape.is_symbolic:
        raise MustBeKnownError(new.shape.dims, "a variable")
      if old is not None and old.shape == new.shape:
        aliases.append(attributes.Alias((len(leaves),), old.attrs["number"]))
      aliased = old is not None and old.shape == new.shape
      data_type = op_defs.DATA_TYPES[new.shape.type]
      updates.append(Update(number, len(leaves), data_type, new.shape.dims, aliased))
      leaves.append(new)
  has_loops = any(n.op in functions.LOOPS for f in (function, *library.values()) for n in f.nodes)
  status_position = -1
  if c.checks and (status := c.checks.status):
    if not has_loops:
      old_values = {u.position: parameters[u.argument] for u in updates if u.aliased}
      guarded_updates.guard(c, status.is_success(c), leaves, old_values)
    status_position = len(leaves)
    leaves.append(status.packed(c))
  module = ir.Module(c.name, _sorted(c, c.tuple_of(leaves)), tuple(aliases))
  spread = partitioning.Partitioning()
  if c.shardings is not None:
    variables = {
      number: argument.sharding
      for number, argument in enumerate(arguments)
      if argument.kind == Kind.VARIABLE
    }
    module, spread = partitioning.partition(
      module,
      c.shardings,
      {x: variables[number] for number, x in parameters.items() if number in variables},
      {update.position: variables[update.argument] for update in updates},
    )
  failures = tuple(c.checks.messages) if c.checks else ()
  return Compilation(
    module, tuple(parameters), results, tuple(updates), spread, has_loops, status_position, failures
  )


def _sorted(c: context.Context, root: ir.Instruction) -> ir.Computation:
  sequencer = rewrite.Sequencer()
  for instruction in c.instructions:
    sequencer.add(instruction)
  return sequencer.finish(c.name, root)


def _receive(c: context.Context, argument: Argument) -> values.Value:
  if argument.kind == Kind.VARIABLE and argument.dims is None:
    return values.Variable(None)
  if argument.dtype not in op_defs.ELEMENT_TYPES:
    raise op_defs.OpError(f"{DataType(argument.dtype).name.lower()} arguments can't be compiled")
  if argument.kind == Kind.CONSTANT:
    return c.constant(argument.value, op_defs.ELEMENT_TYPES[argument.dtype])
  x = c.parameter(Shape(op_defs.ELEMENT_TYPES[argument.dtype], tuple(argument.dims or ())))
  if argument.kind == Kind.LIST:
    return values.TensorList(x.shape.type, x.shape.dims[0], x)
  return values.Variable(x) if argument.kind == Kind.VARIABLE else x


def _receive_sizes(c: context.Context, arguments: Sequence[Argument]) -> None:
  """Adds the parameters for what constants pass, and requires no symbolic dimension to be 0."""
  for argument in arguments:
    for index in argument.passed:
      size = argument.value.flat[index]
      c.parameter(Shape(et.PRED, (size if sizes.is_symbolic(size) else int(size), 0)))
  for size in values.symbolic_dims(c.parameters):
    sizes.may_ascend(1, size)


def _result(
  output: values.Value, inputs: Sequence[values.Value], leaves: list[ir.Instruction]
) -> Result:
  if isinstance(output, values.Variable):
    return Result(Kind.VARIABLE, DataType.RESOURCE, position=inputs.index(output))
  x = values.array_of(output)
  if x is None:
    raise op_defs.OpError("a tensor list is returned before the shape of its elements is known")
  data_type = op_defs.DATA_TYPES[x.shape.type]
  if x is output and x.opcode == "constant":
    return Result(Kind.CONSTANT, data_type, x.shape.dims, value=values.literal_of(x))
  leaves.append(x)
  return Result(Kind.ARRAY if x is output else Kind.LIST, data_type, x.shape.dims, len(leaves) - 1)
