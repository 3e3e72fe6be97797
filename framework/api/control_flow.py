"""Branches, loops, and ops that run for their effects."""

from collections.abc import Callable, Sequence
from typing import Any

from hlox.framework.api import dtypes
from hlox.framework.api import func_graph
from hlox.framework.api import graph
from hlox.framework.api import nest
from hlox.framework.api import py_funcs
from hlox.framework.api.func_graph import FuncGraph
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.api.operators import Operators
from hlox.framework.api.tensor_shape import TensorShape


def no_op(name: str | None = None) -> Operation:
  return graph.add_op("NoOp", [], name)


def group(*inputs: Any, name: str | None = None) -> Operation:
  """An op that runs after all of `inputs`."""
  leaves = nest.flatten(inputs)
  return graph.graph_of(leaves).create_op("NoOp", name=name or "group_deps", control_inputs=leaves)


def Assert(
  condition: Any, data: Sequence[Any], summarize: int = 3, name: str | None = None
) -> Operation:
  """An op that fails the run, showing `data`, unless `condition` holds."""
  return graph.add_op("Assert", [condition, *data], name, summarize=summarize)


def py_func(
  func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None
) -> Any:
  """Calls `func` on NumPy arrays during a run. Gives a list if `Tout` is a list of types."""
  several = isinstance(Tout, list | tuple)
  types = tuple(dtypes.as_dtype(dtype) for dtype in (Tout if several else [Tout]))
  callback = py_funcs.Callback(func, types)
  op = graph.add_op("PyFunc", list(inp), name, token=callback.token, Tout=types)
  op.graph.attachments[callback.token] = callback
  if not types:
    return op
  return list(op.outputs) if several else op.outputs[0]


def _check_predicate(what: str, pred: Tensor) -> Tensor:
  if pred.dtype != dtypes.bool_ or pred.shape.rank:
    raise TypeError(f"{what} must be a scalar bool, not {pred!r}")
  return pred


def cond(
  pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
  """Runs one of two functions, which must return the same structure and types."""
  if not callable(true_fn) or not callable(false_fn):
    raise TypeError("cond: true_fn and false_fn must be callable")
  pred = _check_predicate("cond: pred", graph.operand("cond", pred))
  with graph.graph_of(pred).as_default() as outer:
    branches = FuncGraph("cond_true", outer), FuncGraph("cond_false", outer)
    returned = []
    for branch, function in zip(branches, (true_fn, false_fn)):
      with branch.as_default():
        returned.append(function())
    leaves = [func_graph.tensors_in(x) for x in returned]
    if nest.outline(returned[0]) != nest.outline(returned[1]) or len(leaves[0]) != len(leaves[1]):
      raise ValueError(f"cond: the branches return {returned[0]!r} and {returned[1]!r}")
    for branch, own, others in zip(branches, leaves, leaves[::-1]):
      with branch.as_default():
        branch.set_results([_like("cond", x, other) for x, other in zip(own, others)])
    op = add_if(pred, branches, name or "cond")
  return func_graph.with_tensors(returned[0], op.outputs, op)


def _like(what: str, value: Any, model: Any) -> Tensor:
  """Converts a Python or NumPy value to the type of `model`, if that is a tensor."""
  follows = isinstance(model, Operators) and not isinstance(value, Operators)
  return graph.operand(what, value, dtype=model.dtype if follows else None)


def add_if(pred: Tensor, branches: Sequence[FuncGraph], name: str) -> Operation:
  pairs = list(zip(branches[0].results, branches[1].results, strict=True))
  for i, (a, b) in enumerate(pairs):
    if a.dtype != b.dtype:
      raise TypeError(f"cond: the branches differ in the type of result {i}: {a!r} and {b!r}")
  captures = func_graph.joint_captures(branches)
  op = func_graph.add_caller(
    "If" if any(branch.stateful for branch in branches) else "StatelessIf",
    branches,
    [pred, *captures],
    name,
    then_branch=branches[0].finish(captures),
    else_branch=branches[1].finish(captures),
    Tout=tuple(a.dtype for a, _ in pairs),
  )
  for output, (a, b) in zip(op.outputs, pairs):
    output.element_dtype = a.element_dtype
    output.set_shape(a.shape.most_specific_compatible_shape(b.shape))
  return op


def while_loop(
  cond: Callable[..., Any],
  body: Callable[..., Any],
  loop_vars: Sequence[Any],
  shape_invariants: Sequence[Any] | None = None,
  *,
  maximum_iterations: Any = None,
  name: str | None = None,
) -> Any:
  """Repeats `loop_vars = body(*loop_vars)` while `cond(*loop_vars)`, and returns them.

  Args:
    cond: Gives a scalar bool.
    body: Gives values of the structure and types of `loop_vars`.
    loop_vars: A list or tuple of tensors and TensorArrays, which may be nested.
    shape_invariants: A TensorShape for each, if shapes change from one iteration to the next.
    maximum_iterations: Also stops the loop.
    name: Of the While op.
  """
  if not callable(cond) or not callable(body):
    raise TypeError("while_loop: cond and body must be callable")
  if not isinstance(loop_vars, list | tuple) or not loop_vars:
    raise TypeError("while_loop: loop_vars must be a list or tuple, and not empty")
  leaves = func_graph.tensors_in(loop_vars)
  with graph.graph_of([leaves, maximum_iterations]).as_default():
    initial = [graph.operand("while_loop", x) for x in leaves]
    shapes = _invariants(initial, shape_invariants)
    while True:
      step = _trace_body(body, loop_vars, initial, shapes)
      relaxed = _relax(shapes, step.results)
      if relaxed == shapes:
        break
      shapes = relaxed  # The body was traced on shapes that later iterations may not have.
    test = _loop_function("while_cond", initial, shapes)
    with test.as_default():
      proceed = cond(*func_graph.with_tensors(loop_vars, test.arguments))
      proceed = _check_predicate("while_loop: cond", graph.operand("while_loop", proceed))
    if maximum_iterations is not None:
      limit = graph.operand("while_loop", maximum_iterations)
      initial.append(graph.convert_to_tensor(0, limit.dtype, "loop_counter"))
      count_iterations(step, initial[-1])
      with test.as_default():
        proceed = (test.add_argument(initial[-1], "counter") < limit) & proceed
    test.set_results([proceed])
    op = add_while(test, step, initial, name or "while")
  return func_graph.with_tensors(loop_vars, op.outputs)


def _invariants(initial: Sequence[Tensor], given: Sequence[Any] | None) -> list[TensorShape]:
  if given is None:
    return [x.shape for x in initial]
  shapes = nest.flatten(given)
  if len(shapes) != len(initial) or not all(isinstance(s, TensorShape) for s in shapes):
    raise ValueError("while_loop: shape_invariants needs one TensorShape for each loop variable")
  for x, shape in zip(initial, shapes):
    if not shape.is_compatible_with(x.shape):
      raise ValueError(f"while_loop: {x!r} doesn't fit its shape invariant, {shape}")
  return shapes


def _loop_function(
  name: str, initial: Sequence[Tensor], shapes: Sequence[TensorShape]
) -> FuncGraph:
  function = FuncGraph(name, graph.get_default_graph())
  for x, shape in zip(initial, shapes):
    function.add_argument(x).describe_like(x, shape)
  return function


def _trace_body(
  body: Callable[..., Any], loop_vars: Any, initial: Sequence[Tensor], shapes: Sequence[TensorShape]
) -> FuncGraph:
  step = _loop_function("while_body", initial, shapes)
  with step.as_default():
    returned = body(*func_graph.with_tensors(loop_vars, step.arguments))
    if len(loop_vars) == 1 and nest.outline(returned) != nest.outline(loop_vars):
      returned = [returned]
    leaves = func_graph.tensors_in(returned)
    if nest.outline(returned) != nest.outline(loop_vars) or len(leaves) != len(initial):
      raise ValueError(f"while_loop: the body takes {loop_vars!r}, but returns {returned!r}")
    step.set_results([_like("while_loop", x, model) for x, model in zip(leaves, initial)])
  for i, (before, after) in enumerate(zip(step.arguments, step.results)):
    if before.dtype != after.dtype:
      raise TypeError(f"while_loop: loop variable {i} enters as {before!r} and leaves as {after!r}")
  return step


def _relax(shapes: Sequence[TensorShape], results: Sequence[Tensor]) -> list[TensorShape]:
  for i, (shape, result) in enumerate(zip(shapes, results)):
    if not shape.is_compatible_with(result.shape):
      raise ValueError(
        f"while_loop: loop variable {i} enters with the shape {shape} and leaves with"
        f" {result.shape}: give shape_invariants"
      )
  return [shape.most_specific_compatible_shape(x.shape) for shape, x in zip(shapes, results)]


def count_iterations(body: FuncGraph, zero: Tensor) -> Tensor:
  """Adds a loop variable that counts up from `zero`, and returns its argument."""
  with body.as_default():
    counter = body.add_argument(zero, "counter")
    body.results.append(counter + 1)
  return counter


def add_while(test: FuncGraph, body: FuncGraph, initial: Sequence[Tensor], name: str) -> Operation:
  """Captures become further loop variables, which the body returns unchanged."""
  captures = func_graph.joint_captures([test, body])
  body.results += [body.argument_for(x) for x in captures]
  op = func_graph.add_caller(
    "While" if test.stateful or body.stateful else "StatelessWhile",
    [test, body],
    [*initial, *captures],
    name,
    cond=test.finish(captures),
    body=body.finish(captures),
  )
  for output, argument, result in zip(op.outputs, body.arguments + captures, body.results):
    # A list's first write may be what shows the shape of its elements.
    output.describe_like(result if result.dtype == dtypes.variant else argument)
  return op
