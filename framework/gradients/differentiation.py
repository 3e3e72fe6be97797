"""`gradients`, with the rules of all ops loaded."""

from typing import Any

from hlox.framework import variables
from hlox.framework.api import array_ops
from hlox.framework.api import graph
from hlox.framework.api.graph import Tensor
from hlox.framework.gradients import array_gradients  # noqa: F401
from hlox.framework.gradients import backprop
from hlox.framework.gradients import function_gradients  # noqa: F401
from hlox.framework.gradients import math_gradients  # noqa: F401
from hlox.framework.gradients import nn_gradients  # noqa: F401
from hlox.framework.gradients import sharding_gradients  # noqa: F401


def _as_list(values: Any) -> list[Any]:
  return list(values) if isinstance(values, list | tuple) else [values]


def _sources(values: Any) -> list[Tensor]:
  sources = [x.handle if isinstance(x, variables.Variable) else x for x in _as_list(values)]
  for x in sources:
    if not isinstance(x, Tensor):
      raise TypeError(f"gradients: {x!r:.60} is not a tensor or a variable")
  return sources


def gradients(
  ys: Any,
  xs: Any,
  grad_ys: Any = None,
  name: str = "gradients",
  *,
  stop_gradients: Any = (),
  unconnected_gradients: str = "none",
) -> list[Tensor | None]:
  """Returns the derivative of the sum of `ys` for each of `xs`, which are tensors or variables.

  Args:
    ys: A tensor, or a list of them.
    xs: Likewise.
    grad_ys: The weight of each element of `ys`; ones by default.
    name: The scope of the new ops.
    stop_gradients: Tensors to treat as constants.
    unconnected_gradients: What an x that `ys` don't depend on gets: "none" or "zero".

  Raises:
    LookupError: An op between `xs` and `ys` has no gradient.
  """
  if unconnected_gradients not in ("none", "zero"):
    raise ValueError(f"gradients: unconnected_gradients can't be {unconnected_gradients!r}")
  weights = [None] * len(_as_list(ys)) if grad_ys is None else _as_list(grad_ys)
  if len(weights) != len(_as_list(ys)):
    raise ValueError(f"gradients: {len(weights)} grad_ys were given for {len(_as_list(ys))} ys")
  sources = _sources(xs)
  with graph.graph_of([ys, sources]).as_default() as target, target.name_scope(name):
    seeds = []
    for value, weight in zip(_as_list(ys), weights):
      y = graph.operand("gradients", value)
      if weight is None:
        seed = array_ops.ones(backprop.shape_of(y), y.dtype)
      else:
        seed = graph.operand("gradients", weight, dtype=y.dtype)
      if not seed.shape.is_compatible_with(y.shape):
        raise ValueError(f"gradients: grad_ys has the shape {seed.shape} for {y!r}")
      seed.set_shape(y.shape)
      seeds.append((y, seed))
    found = backprop.backpropagate(seeds, sources, set(_sources(stop_gradients or ())))
    return list(backprop.or_zeros(found, sources)) if unconnected_gradients == "zero" else found
