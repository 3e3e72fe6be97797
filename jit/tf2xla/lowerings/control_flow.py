"""Calls, which are inlined, and conditionals and loops, which carry arrays in a tuple."""

from collections.abc import Collection, Sequence
import dataclasses
from typing import Any

from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.op_defs import OpError
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla import known_values
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.checks import Status
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import counted_loops
from hlox.jit.tf2xla.registry import op
from hlox.jit.tf2xla.values import TensorList
from hlox.jit.tf2xla.values import Value
from hlox.jit.tf2xla.values import Variable
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape

_CALLER: dict[str, Any] = {"takes_handles": True, "shape_function": None}
_CALL = "args:*Tin -> output:*Tout"
_IF = "cond:Tcond, input:*Tin -> output:*Tout"
_CASE = "branch_index:int32, input:*Tin -> output:*Tout"
_WHILE = "input:*T -> output:*T"
_IF_ATTRS: dict[str, Any] = _CALLER | {
  "then_branch": REQUIRED,
  "else_branch": REQUIRED,
  "output_shapes": (),
}
_WHILE_ATTRS: dict[str, Any] = _CALLER | {"cond": REQUIRED, "body": REQUIRED, "output_shapes": ()}


@op("PartitionedCall", _CALL, f=REQUIRED, **_CALLER)
@op("StatefulPartitionedCall", _CALL, stateful=True, f=REQUIRED, **_CALLER)
def call(c: Context, inputs: list[Value]) -> list[Value]:
  return _inline(c, c.library.callees(c.node)[0], inputs)


@op("StatelessIf", _IF, **_IF_ATTRS)
@op("If", _IF, stateful=True, **_IF_ATTRS)
def if_(c: Context, condition: Instruction, inputs: list[Value]) -> list[Value]:
  branches = c.library.callees(c.node)
  pred = _truth(c, condition)
  if (known := c.known_sizes(pred)) is not None:
    return _inline(c, branches[0 if known.item() > 0 else 1], inputs)
  return _conditional(c, pred, branches, inputs)


@op("StatelessCase", _CASE, branches=REQUIRED, **_CALLER)
@op("Case", _CASE, stateful=True, branches=REQUIRED, **_CALLER)
def case(c: Context, index: Instruction, inputs: list[Value]) -> list[Value]:
  branches = c.library.callees(c.node)
  if (known := c.known_sizes(index)) is not None:
    chosen = next((i for i in range(len(branches)) if i <= known.item() <= i), -1)
    return _inline(c, branches[chosen], inputs)
  return _conditional(c, index, branches, inputs)


@op("StatelessWhile", _WHILE, parallel_iterations=10, **_WHILE_ATTRS)
@op("While", _WHILE, stateful=True, parallel_iterations=10, **_WHILE_ATTRS)
def while_(c: Context, inputs: list[Value]) -> list[Value]:
  condition, body = c.library.callees(c.node)
  invariants = c.library.invariants(body)
  while True:
    step = _Region(c, body, inputs, invariants)
    step.lower()
    if len(step.results) != len(inputs):
      raise OpError(f"the body takes {len(inputs)} values, but returns {len(step.results)}")
    # The body's first write to a list shows the shape of its elements: then it is lowered again.
    started = [_started(c, old, new) for old, new in zip(inputs, step.results, strict=True)]
    if all(old is new for old, new in zip(inputs, started, strict=True)):
      break
    inputs = started

  following = []
  for i, inner in enumerate(step.arguments):
    if isinstance(inner, Variable) and step.results[i] is not inner:
      raise OpError(f"loop variable {i} is a handle, and the body returns another")
    old, new = values.array_of(inputs[i]), values.array_of(step.results[i])
    if (old and old.shape) != (new and new.shape):
      raise OpError(f"loop variable {i} changes from {old and old.shape} to {new and new.shape}")
    if new is not None and i in step.carried:
      following.append(new)
  test = _Region(c, condition, inputs, invariants)
  test.lower()
  if test.written():
    raise OpError("the loop's condition writes a variable")
  loop = _Loop(list(step.carried.values()), _truth(test.c, *test.results), following)
  carries_status = _add_checks(c, test, step, loop)
  result = c.op(
    "while",
    c.tuple_of(loop.initial),
    condition=test.c.finish(loop.goes_on),
    body=step.c.finish(step.c.tuple_of(loop.following)),
  )
  finals = c.elements(result)
  outputs, written = list(inputs), step.written()
  for i, final in zip(step.carried, finals):
    value = inputs[i]
    if isinstance(value, Variable):
      value.value = final if i in written else value.value
    elif i not in invariants:
      outputs[i] = _holding(value, final)
  if c.checks and carries_status:
    c.checks.status = Status(*finals[-2:])
  if test.c.checks and test.c.checks.status:
    _inline(c, condition, outputs)  # It can return no status, so its last checks are repeated.
  return outputs


@dataclasses.dataclass
class _Loop:
  """The state in the caller, the condition's result, and the body's."""

  initial: list[Instruction]
  goes_on: Instruction
  following: list[Instruction]


def _add_checks(c: Context, test: "_Region", step: "_Region", loop: _Loop) -> bool:
  """Has a failure stop the loop. Returns whether its state now ends with a status."""
  if not (c.checks and step.c.checks and test.c.checks):
    return False
  # A short loop may as well finish after a failure, and so keep the form that passes look for.
  is_short = counted_loops.is_short(test.c, loop.goes_on, step.c, loop.initial, loop.following)
  may_not_end = not is_short or step.c.checks.may_not_end or test.c.checks.may_not_end
  c.checks.may_not_end |= may_not_end
  if own := test.c.checks.status:
    loop.goes_on = test.c.and_(loop.goes_on, own.is_success(test.c))
  if not (step.c.checks.status or (may_not_end and c.checks.status)):
    return False
  loop.initial += c.status_to_pass()
  loop.following += step.receive_status().then(step.c, step.c.checks.status)
  so_far = test.receive_status()
  if may_not_end:
    loop.goes_on = test.c.and_(loop.goes_on, so_far.is_success(test.c))
  return True


class _Region:
  """A function lowered into a computation of its own, whose parameter is a tuple of arrays.

  Attributes:
    carried: The caller's array for each input that is in the tuple. Constants needn't be.
    arguments: The inputs, as the function saw them on entry.
  """

  def __init__(
    self, caller: Context, function: FunctionDef, inputs: Sequence[Value], fixed: Collection[int]
  ) -> None:
    self.c = c = caller.nested(caller.node.op.lower())
    first = {x: i for i, x in reversed(list(enumerate(inputs))) if isinstance(x, Variable)}
    self.carried: dict[int, Instruction] = {}
    constants = {i: _constant_value(caller, inputs[i]) for i in fixed if i < len(inputs)}
    for i, x in enumerate(inputs):
      array = values.array_of(x)
      is_repeat = isinstance(x, Variable) and first[x] != i
      if array and not is_repeat and constants.get(i) is None:
        self.carried[i] = array
    self._state = c.parameter(caller.tuple_of(self.carried.values()).shape)
    self._received = dict(zip(self.carried, c.elements(self._state), strict=True))
    self.arguments: list[Value] = []
    for i, x in enumerate(inputs):
      inner = self._received.get(i)
      if isinstance(x, Variable):
        self.arguments.append(Variable(inner) if first[x] == i else self.arguments[first[x]])
      elif inner is None and isinstance(x, Instruction):
        self.arguments.append(c.literal(constants[i], x.shape.type))
      elif inner is None:
        self.arguments.append(x)
      else:
        self.arguments.append(_holding(x, inner))
        if i in fixed:
          c.equate(inner, self.carried[i])
    self._variables = sorted(first.values())
    self._function = function
    self.results: list[Value] = []

  def lower(self) -> None:
    self.results = _inline(self.c, self._function, self.arguments)

  def receive_status(self) -> Status:
    """Adds a status to the end of the parameter."""
    count = len(self.carried)
    self._state.shape = shapes.tuple_of([*self._state.shape.elements, *[Shape(et.S64)] * 2])
    return Status(self.c.element(self._state, count), self.c.element(self._state, count + 1))

  def written(self) -> list[int]:
    """The inputs that are variables which the function writes."""
    arguments = self.arguments
    return [
      i for i in self._variables if values.array_of(arguments[i]) is not self._received.get(i)
    ]


def _constant_value(c: Context, x: Value) -> Any:
  """The value of a constant or of a size, which a computation can make for itself, or None."""
  if not isinstance(x, Instruction):
    return None
  if c.has_sizes and x.shape.type.is_integer and known_values.has_sizes(value := c.known_sizes(x)):
    return value
  return values.literal_of(x)


def _conditional(
  c: Context, selector: Instruction, branches: Sequence[FunctionDef], inputs: list[Value]
) -> list[Value]:
  regions = [_Region(c, branch, inputs, range(len(inputs))) for branch in branches]
  earlier = c.checks and c.checks.status and c.status_to_pass()
  for region in regions:
    if earlier and region.c.checks:
      region.c.checks.status = region.receive_status()
    region.lower()
  written = sorted({i for region in regions for i in region.written()})
  # For each output and each written variable, what every branch gives.
  columns = list(zip(*(r.results for r in regions), strict=True))
  count = len(columns)
  columns += [tuple(r.arguments[i] for r in regions) for i in written]
  outputs: list[Value] = []
  returned: dict[int, list[Instruction]] = {}
  for number, column in enumerate(columns):
    if isinstance(column[0], Variable):
      handles = {inputs[r.arguments.index(x)] for r, x in zip(regions, column, strict=True)}
      if len(handles) > 1:
        raise OpError(f"the branches return different variables as output {number}")
      outputs.append(handles.pop())
      if number < count:
        continue
    else:
      outputs.append(next((x for x in column if values.array_of(x)), column[0]))
    arrays = [
      values.array_of(_started(r.c, x, outputs[-1])) for r, x in zip(regions, column, strict=True)
    ]
    if len({x and x.shape for x in arrays}) > 1:
      listed = " and ".join(str(x and x.shape) for x in arrays)
      raise OpError(f"the branches give different shapes, {listed}, for output {number}")
    if arrays[0]:
      returned[number] = [x for x in arrays if x]
  made = [r.c.checks for r in regions if r.c.checks]
  has_status = any(each.status for each in made)
  computations = []
  for b, r in enumerate(regions):
    status = (made[b].status or Status.success(r.c)) if has_status else ()
    root = r.c.tuple_of([*(arrays[b] for arrays in returned.values()), *status])
    computations.append(r.c.finish(root))
  operands = [c.tuple_of([*r.carried.values(), *(earlier or ())]) for r in regions]
  result = c.op("conditional", selector, *operands, branch_computations=tuple(computations))
  finals = c.elements(result)
  if c.checks:
    c.checks.status = Status(*finals[-2:]) if has_status else None
    c.checks.may_not_end |= any(each.may_not_end for each in made)
  for number, array in zip(returned, finals):
    output = outputs[number]
    if isinstance(output, Variable):
      output.value = array
    else:
      outputs[number] = _holding(output, array)
  return outputs[:count]


def _inline(c: Context, function: FunctionDef, inputs: Sequence[Value]) -> list[Value]:
  with c.calls.inside(function):
    return c.inline(function, inputs, f"{c.node.name}/")


def _holding(value: Value, array: Instruction) -> Value:
  """An array or list like `value`, with other contents."""
  return value._replace(stack=array) if isinstance(value, TensorList) else array


def _started(c: Context, value: Value, model: Value) -> Value:
  """Fills a list that has no elements yet with zeros like those of `model`, if that has any."""
  if isinstance(value, TensorList) and not value.stack and (stack := values.array_of(model)):
    return value._replace(stack=c.full(stack.shape, 0))
  return value


def _truth(c: Context, x: Any) -> Instruction:
  """A scalar is true if it isn't zero, and any other array if it isn't empty."""
  return c.constant(x.shape.size > 0) if x.shape.dims else c.convert(x, et.PRED)
