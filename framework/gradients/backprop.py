"""Reverse-mode differentiation: walks a graph backwards, applying each op's rule.

The gradient for a variable's handle has the variable's type and shape. That for a tensor list is
one tensor, with a row for each element.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from hlox.framework import variables
from hlox.framework.api import array_ops
from hlox.framework.api import dtypes
from hlox.framework.api import func_graph
from hlox.framework.api import graph
from hlox.framework.api import math_ops
from hlox.framework.api import tensor_array
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.core import defs

Gradient = Tensor | None
# Takes an op, the gradient of each output, and whether each input needs one.
Rule = Callable[[Operation, Sequence[Gradient], Sequence[bool]], Sequence[Gradient]]

RULES: dict[str, Rule] = {}

# Ops whose results stay the same when their inputs change a little, or are said to.
_CONSTANT = frozenset(
  "StopGradient ZerosLike OnesLike Floor Ceil Round Rint Sign FloorDiv".split()  # noqa: SIM905
)


def rule(op_types: str) -> Callable[[Rule], Rule]:
  """Registers a rule for the ops that `op_types` names."""

  def register(function: Rule) -> Rule:
    RULES.update(dict.fromkeys(op_types.split(), function))
    return function

  return register


def partials(op_types: str, *functions: Callable[..., Tensor] | None) -> None:
  """Registers ops of one output by a function for each of the first inputs.

  Each takes the output's gradient, the output, and all inputs.
  """

  @rule(op_types)
  def _(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
    found: list[Gradient] = [None] * len(wanted)
    for i, function in enumerate(functions):
      if function is not None and wanted[i]:
        found[i] = function(grads[0], op.outputs[0], *op.inputs)
    return found


def shape_of(x: Tensor) -> Any:
  """The shape as a constant if it is known, so that the gradient doesn't need `x` for it."""
  return x.shape.as_list() if x.shape.is_fully_defined() else array_ops.shape(x)


def zeros_for(x: Tensor) -> Tensor:
  """A gradient of zero."""
  if x.dtype == dtypes.variant:
    return array_ops.zeros_like(tensor_array.stack(x, None))
  if x.shape.is_fully_defined():
    return array_ops.zeros(x.shape.as_list(), x.element_dtype or x.dtype)
  return array_ops.zeros_like(variables.read(x) if x.dtype == dtypes.resource else x)


def or_zeros(grads: Iterable[Gradient], tensors: Iterable[Tensor]) -> list[Tensor]:
  return [zeros_for(x) if grad is None else grad for grad, x in zip(grads, tensors)]


def is_differentiable(x: Tensor) -> bool:
  held = x.element_dtype or x.dtype
  if held in (dtypes.complex64, dtypes.complex128):
    raise TypeError(f"gradients: {x!r} is complex, and only real gradients are supported")
  return dtypes.is_floating(held) or held in (dtypes.variant, dtypes.resource)


def _sources(op: Operation) -> Sequence[Tensor]:
  """What an op's outputs are computed from. For a function's capture, that is the outer tensor."""
  if op.type == "_Arg" and isinstance(op.graph, func_graph.FuncGraph):
    outer = op.graph.captured.get(op.outputs[0])
    return () if outer is None else (outer,)
  return () if op.type in _CONSTANT else op.inputs


def dependents(
  ys: Iterable[Tensor], xs: Iterable[Tensor], stops: Collection[Tensor] = ()
) -> tuple[list[Operation], set[Tensor]]:
  """The ops on paths from `xs` to `ys`, each after its inputs, and the tensors that vary."""
  varying = {x for x in xs if is_differentiable(x)}
  between: list[Operation] = []
  seen: set[Operation] = set()
  stack = [(y.op, False) for y in ys]
  while stack:
    op, expanded = stack.pop()
    if expanded:
      if any(x in varying for x in _sources(op)):
        between.append(op)
        varying.update(y for y in op.outputs if y not in stops and is_differentiable(y))
    elif op not in seen:
      seen.add(op)
      stack += [(op, True), *((x.op, False) for x in _sources(op))]
  return between, varying


def backpropagate(
  seeds: Sequence[tuple[Tensor, Tensor]], xs: Sequence[Tensor], stops: Collection[Tensor] = ()
) -> list[Gradient]:
  """Adds to the default graph the gradients of `xs`, given pairs of a tensor and its gradient."""
  between, varying = dependents([y for y, _ in seeds], xs, stops)
  terms: dict[Tensor, list[Tensor]] = {}
  for y, grad in seeds:
    if y in varying:
      terms.setdefault(y, []).append(grad)

  def total(x: Tensor) -> Gradient:
    if len(terms.get(x, ())) > 1:
      terms[x] = [math_ops.add_n(terms[x])]
    return terms[x][0] if x in terms else None

  target = graph.get_default_graph()
  for op in reversed(between):
    grads = [None if y in stops else total(y) for y in op.outputs]
    if all(grad is None for grad in grads):
      continue
    sources = _sources(op)
    wanted = [x in varying for x in sources]
    if op.type not in RULES:
      raise LookupError(f"{op.type} '{op.name}' has no gradient: use stop_gradient to go round it")
    scoped = {key: op.attrs[key] for key in ("_XlaCompile", "_XlaScope") if key in op.attrs}
    source = {defs.SOURCE: op.attrs[defs.SOURCE]} if defs.SOURCE in op.attrs else {}
    with (
      graph.blame(f"the gradient of {op.type}", op.name),
      target.name_scope(op.name + "_grad"),
      target.annotate({**(scoped or target.annotations), **source}),
      target.attributed_to(op.traceback),
    ):
      for x, is_wanted, found in zip(sources, wanted, RULES[op.type](op, grads, wanted)):
        if is_wanted and found is not None:
          if x.dtype != dtypes.variant:
            found.set_shape(x.shape)
          terms.setdefault(x, []).append(found)
  return [total(x) for x in xs]
