"""Gradients of calls, conditionals and loops.

Each becomes an op of the same kind that runs backward functions. Those compute again whatever
pure values they need. The rest (random numbers, variables that were read, and each iteration's
loop variables) come from the forward op, which is given more outputs to hand them over.
"""

from collections.abc import Callable, Sequence

from hlox.framework.api import array_ops
from hlox.framework.api import control_flow
from hlox.framework.api import dtypes
from hlox.framework.api import func_graph
from hlox.framework.api import graph
from hlox.framework.api import math_ops
from hlox.framework.api import tensor_array
from hlox.framework.api.func_graph import FuncGraph
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.api.tensor_shape import TensorShape
from hlox.framework.gradients import backprop
from hlox.framework.gradients.backprop import Gradient
from hlox.framework.gradients.backprop import rule

_LOOPS = ("While", "StatelessWhile")
_IFS = ("If", "StatelessIf")
_READERS = ("ReadVariableOp", "ResourceGather", "VariableShape")


class _Backward(FuncGraph):
  """A function that may use the tensors of `forward`.

  Attributes:
    fixed: For arguments of `forward`, the outer tensors that they always equal.
    saved: The tensors of `forward` that can't be computed again, and the outputs that hold them.
    load: Gets such a tensor back from its output.
  """

  def __init__(self, forward: FuncGraph, caller: Operation, fixed: dict[Tensor, Tensor]) -> None:
    super().__init__(forward.name + "_grad", graph.get_default_graph())
    self.forward = forward
    self.fixed = fixed
    self.saved: dict[Tensor, Tensor] = {}
    self.load: Callable[[Tensor], Tensor] = self.argument_for
    self.read_only: set[Tensor] = set()
    self._caller = caller
    self._recovered: dict[Tensor, Tensor] = {}

  def capture(self, tensor: Tensor) -> Tensor:
    if tensor.graph is not self.forward:
      return super().capture(tensor)
    stack = [tensor]
    while stack:
      x = stack.pop()
      if x in self._recovered:
        continue
      if (found := self._receive(x)) is not None:
        self._recovered[x] = found
      elif missing := [source for source in x.op.inputs if source not in self._recovered]:
        stack += [x, *missing]
      else:
        copy = self.clone(x.op, [self._recovered[source] for source in x.op.inputs])
        self._recovered.update(zip(x.op.outputs, copy.outputs))
    return self._recovered[tensor]

  def _receive(self, x: Tensor) -> Tensor | None:
    """Gets `x` from outside, unless it is to be computed again."""
    op, caller = x.op, self._caller
    if x in self.fixed:
      return super().capture(self.fixed[x])
    if op.type == "ReadVariableOp" and op.inputs[0] in self.read_only:
      outer = caller.graph
      with outer.inserting_before(caller), outer.control_dependencies(caller.control_inputs):
        value = graph.apply(op.type, [self.fixed[op.inputs[0]]], dtype=x.dtype)
      value.describe_like(x)
      return self.argument_for(value)
    is_call = caller.type not in _LOOPS + _IFS
    if op.type != "_Arg" and not op.stateful and not (is_call and op.type in _LOOPS):
      return None
    if x.dtype == dtypes.resource:
      raise ValueError(f"not supported where a function returns the variable {x!r}")
    if caller.type in _LOOPS and x.dtype == dtypes.variant:
      if not x.shape.is_fully_defined():
        raise ValueError(
          "a loop needs fully known shapes for a TensorArray that it both reads and writes, and for"
          " the loop variables of an inner loop that uses variables or random numbers"
        )
      with self.forward.as_default():  # There are no lists of lists.
        stacked = tensor_array.stack(x, None)
      with self.as_default():
        return tensor_array.from_tensor(self._save(stacked))
    if caller.type in _IFS and not _is_easy_to_pad(x) and not self._is_in_loop():
      with self.forward.as_default():
        wrapped = tensor_array.from_tensor(array_ops.expand_dims(x, 0))
      with self.as_default():
        return tensor_array.get_item(self._save(wrapped), 0)
    return self._save(x)

  def _save(self, x: Tensor) -> Tensor:
    """The forward op gets the new output later, when nothing can fail any more."""
    in_list = self._caller.type in _LOOPS
    output = self.saved[x] = Tensor(self._caller, -1, dtypes.variant if in_list else x.dtype)
    output.describe_like(x)
    output.element_dtype = x.dtype if in_list else x.element_dtype
    with self.as_default():
      return self.load(output)

  def _is_in_loop(self) -> bool:
    outer = self.outer
    return isinstance(outer, _Backward) and (outer._caller.type in _LOOPS or outer._is_in_loop())

  def differentiate(self, seeds: Sequence[Gradient], inputs: Sequence[int]) -> list[Gradient]:
    """The gradients of the arguments numbered `inputs`, given those of the results."""
    pairs = [(y, seed) for y, seed in zip(self.forward.results, seeds) if seed is not None]
    with self.as_default():
      pairs = [(y, seed if seed.graph is self else self.capture(seed)) for y, seed in pairs]
      return backprop.backpropagate(pairs, [self.forward.arguments[i] for i in inputs])


def _is_easy_to_pad(x: Tensor) -> bool:
  """Compiled branches must agree on shapes, but a list with no elements set agrees with any."""
  return x.dtype == dtypes.variant or x.shape.is_fully_defined()


def _padding(x: Tensor) -> Tensor:
  """What a branch gives in place of a tensor that the other saves. Nothing reads it."""
  if x.element_dtype is not None:
    return tensor_array.reserve(1, x.element_dtype, TensorShape(None))
  return array_ops.zeros([size or 0 for size in x.shape.dims or ()], x.dtype)


def _read_only(functions: Sequence[FuncGraph]) -> list[int]:
  """The numbers of the arguments that are variables, if no function may write any variable."""
  for function in functions:
    for op in function.get_operations():
      if op.type not in (*_READERS, "Identity") and dtypes.resource in [x.dtype for x in op.inputs]:
        return []
  return [i for i, x in enumerate(functions[0].arguments) if x.dtype == dtypes.resource]


def _extend(
  op: Operation, outputs: Sequence[Tensor], inputs: Sequence[Tensor] = (), **bodies: FuncGraph
) -> None:
  """Gives `op` more outputs and inputs, and the functions that go with them."""
  for number, output in enumerate(outputs, len(op.outputs)):
    output.value_index = number
  op.outputs += tuple(outputs)
  op.inputs += tuple(inputs)
  attrs = {**op.attrs, **{key: body.finish() for key, body in bodies.items()}}
  attrs["T" if op.type in _LOOPS else "Tout"] = tuple(x.dtype for x in op.outputs)
  if attrs.get("output_shapes"):
    attrs["output_shapes"] = ()
  op.attrs = attrs
  op.graph.version += 1


def _spread(count: int, numbers: Sequence[int], grads: Sequence[Gradient]) -> list[Gradient]:
  found = dict(zip(numbers, grads))
  return [found.get(i) for i in range(count)]


@rule("PartitionedCall StatefulPartitionedCall")
def _call(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
  forward = FuncGraph.copy_of(op.attrs["f"], op, op.inputs)
  backward = _Backward(forward, op, dict(zip(forward.arguments, op.inputs)))
  numbers = [i for i, is_wanted in enumerate(wanted) if is_wanted]
  found = {i: g for i, g in zip(numbers, backward.differentiate(grads, numbers)) if g is not None}
  backward.set_results(found.values())
  if backward.saved:
    forward.results += backward.saved
    _extend(op, list(backward.saved.values()), f=forward)
  attrs = {key: op.attrs[key] for key in ("_XlaMustCompile",) if key in op.attrs}
  function = backward.finish(list(backward.captures))
  call = func_graph.add_call(backward, function, [], backward.name, **attrs)
  return _spread(len(wanted), list(found), call.outputs)


@rule("If StatelessIf")
def _if(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
  pred, *inputs = op.inputs
  keys = ("then_branch", "else_branch")
  forwards = [FuncGraph.copy_of(op.attrs[key], op, inputs) for key in keys]
  backwards = [_Backward(f, op, dict(zip(f.arguments, inputs))) for f in forwards]
  numbers = [i for i, is_wanted in enumerate(wanted[1:]) if is_wanted]
  read_only = _read_only(forwards)
  found = []
  for backward in backwards:
    backward.read_only = {backward.forward.arguments[i] for i in read_only}
    found.append(backward.differentiate(grads, numbers))
  reached = [k for k, pair in enumerate(zip(*found)) if any(g is not None for g in pair)]
  for backward, own in zip(backwards, found):
    with backward.as_default():
      given = [own[k] for k in reached]
      backward.set_results(backprop.or_zeros(given, [inputs[numbers[k]] for k in reached]))
  saved = {**backwards[0].saved, **backwards[1].saved}
  if saved:
    for forward in forwards:
      with forward.as_default():
        forward.results += [x if x.graph is forward else _padding(x) for x in saved]
    _extend(op, list(saved.values()), (), **dict(zip(keys, forwards)))
  outputs = control_flow.add_if(pred, backwards, "cond_grad").outputs
  return _spread(len(wanted), [numbers[k] + 1 for k in reached], outputs)


def _origin(x: Tensor) -> Tensor:
  while x.op.type == "Identity":
    x = x.op.inputs[0]
  return x


def _iteration_bound(op: Operation, test: FuncGraph, body: FuncGraph) -> Tensor:
  """A number of iterations that the loop can't exceed, from conditions such as `i < n`."""
  numbers = {x: i for i, x in enumerate(test.arguments)}

  def start_of(x: Tensor, direction: int) -> Tensor | None:
    """The first value of `x`, if it is an integer that each iteration moves in `direction`."""
    i = numbers.get(_origin(x))
    if i is None or not dtypes.is_integer(x.dtype):
      return None
    step = _origin(body.results[i]).op
    if step.type not in ("Add", "AddV2", "Sub"):
      return None
    orders = [step.inputs] if step.type == "Sub" else [step.inputs, step.inputs[::-1]]
    for counter, change in orders:
      size = change.static_value()
      if _origin(counter) is body.arguments[i] and size is not None and size.ndim == 0:
        return (
          op.inputs[i] if int(size) * direction * (-1 if step.type == "Sub" else 1) > 0 else None
        )
    return None

  def fixed_value(x: Tensor) -> Tensor | None:
    """Computes `x` before the loop, if it is the same in every iteration."""
    x = _origin(x)
    if x in numbers:
      i = numbers[x]
      return op.inputs[i] if _origin(body.results[i]) is body.arguments[i] else None
    inputs = [fixed_value(source) for source in x.op.inputs]
    if x.op.stateful or any(source is None for source in inputs):
      return None
    return op.graph.create_op(x.op.type, inputs, x.op.attrs).outputs[x.value_index]

  bounds, conditions = [], list(test.results)
  while conditions:
    condition = _origin(conditions.pop()).op
    if condition.type == "LogicalAnd":
      conditions += condition.inputs
    elif condition.type in ("Less", "LessEqual", "Greater", "GreaterEqual"):
      low, high = condition.inputs[:: 1 if "Less" in condition.type else -1]
      if (first := start_of(low, 1)) is not None:
        last = fixed_value(high)
      else:
        first, last = fixed_value(low), start_of(high, -1)
      if first is not None and last is not None:
        span = math_ops.cast(last - first, dtypes.int32)
        bounds.append(span + 1 if "Equal" in condition.type else span)
  if not bounds:
    raise ValueError("the loop needs maximum_iterations, or a condition such as `i < n`")
  for bound in bounds[1:]:
    bounds[0] = math_ops.minimum(bounds[0], bound)
  return math_ops.maximum(bounds[0], 1)


def _active_variables(
  body: FuncGraph, grads: Sequence[Gradient], wanted: Sequence[bool]
) -> list[int]:
  """The loop variables that both vary with a wanted input and affect an output's gradient."""
  candidates = [i for i, x in enumerate(body.arguments) if backprop.is_differentiable(x)]
  feeds = {}
  for i in candidates:
    _, varying = backprop.dependents(body.results, [body.arguments[i]])
    feeds[i] = {j for j in candidates if body.results[j] in varying}
  varies = {i for i in candidates if wanted[i]}
  affects = {i for i in candidates if grads[i] is not None}
  for _ in candidates:
    varies |= {j for i in varies for j in feeds[i]}
    affects |= {i for i in candidates if feeds[i] & affects}
  return sorted(varies & affects)


@rule("While StatelessWhile")
def _while(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
  test, body = (FuncGraph.copy_of(op.attrs[key], op, op.outputs) for key in ("cond", "body"))
  fixed = {x: y for x, y, end in zip(body.arguments, op.inputs, body.results) if _origin(end) is x}
  active = _active_variables(body, grads, wanted)
  if not active:
    return []
  backward = _Backward(body, op, fixed)
  backward.read_only = {body.arguments[i] for i in _read_only([test, body])}
  with op.graph.inserting_before(op):
    zero = graph.convert_to_tensor(0, name="loop_counter")
  count = Tensor(op, -1, dtypes.int32)
  count.describe_like(zero)
  initial = backprop.or_zeros([grads[i] for i in active], [op.outputs[i] for i in active])
  _trace_backward_step(backward, count, active, initial)

  with op.graph.inserting_before(op):
    size = _iteration_bound(op, test, body) if backward.saved else None
    lists = [tensor_array.reserve(size, x.dtype, x.shape) for x in backward.saved]
  index = control_flow.count_iterations(body, zero)
  with body.as_default():
    for x, empty in zip(backward.saved, lists):
      body.results.append(tensor_array.set_item(body.add_argument(empty), index, x))
  for x in (zero, *lists):
    test.add_argument(x)
  _extend(op, [count, *backward.saved.values()], [zero, *lists], cond=test, body=body)

  remaining = FuncGraph("while_cond_grad", graph.get_default_graph())
  with remaining.as_default():
    arguments = [remaining.add_argument(x) for x in backward.arguments]
    remaining.set_results([arguments[0] > 0])
  loop = control_flow.add_while(remaining, backward, [count, *initial], "while_grad")
  return _spread(len(wanted), active, loop.outputs[1:])


def _trace_backward_step(
  backward: _Backward, count: Tensor, active: Sequence[int], initial: Sequence[Tensor]
) -> None:
  """Its loop variables are the number of iterations left, and the gradient of each active one."""
  body = backward.forward
  with backward.as_default():
    index = backward.add_argument(count, "remaining") - 1
    backward.load = lambda items: tensor_array.get_item(backward.argument_for(items), index)
    incoming = [backward.add_argument(x) for x in initial]
    for i, g in zip(active, incoming):
      if body.arguments[i].dtype != dtypes.variant:
        g.describe_like(g, body.arguments[i].shape)
    # What the body returns unchanged, it returns as it is, so those gradients add up.
    found = backward.differentiate(_spread(len(body.results), active, incoming), active)
    outgoing = []
    for i, before, after in zip(active, incoming, found):
      x = body.arguments[i]
      if after is None:
        after = (
          graph.apply("ZerosLike", [before]) if x.dtype == dtypes.variant else backprop.zeros_for(x)
        )
      outgoing.append(after)
    backward.set_results([index, *outgoing])
