"""Declares an op: its signature, its attributes' defaults and its lowering, in one place."""

from collections.abc import Callable
from typing import Any, TypeVar

from hlox.framework.core import op_defs
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import shape_inference

_Emit = TypeVar("_Emit", bound=Callable[..., Any])


def op(
  names: str,
  signature: str,
  /,
  *,
  stateful: bool = False,
  takes_handles: bool = False,
  takes_sizes: bool = False,
  shape_function: op_defs.ShapeFunction | None = shape_inference.infer,
  **attrs: Any,
) -> Callable[[_Emit], _Emit]:
  """Makes a function the lowering of each op in `names`. See `op_defs` and `context.Lowering`."""

  def register(emit: _Emit) -> _Emit:
    for name in names.split():
      op_def = op_defs.declare(
        name, signature, attrs, stateful=stateful, shape_function=shape_function
      )
      context.LOWERINGS[name] = context.Lowering(op_def, emit, takes_handles, takes_sizes)
    return emit

  return register
