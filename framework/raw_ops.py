"""Every registered op under its own name: `raw_ops.Select(condition=c, t=x, e=y)`.

The keywords are the op's inputs and attributes, and `name`.
"""

from collections.abc import Callable
from typing import Any

from hlox.framework.api import graph
from hlox.framework.api.tensor_shape import TensorShape
from hlox.framework.core import op_defs


def __getattr__(op_type: str) -> Callable[..., Any]:
  if op_type not in op_defs.OPS:
    raise AttributeError(f"there is no op '{op_type}'")
  op_def = op_defs.OPS[op_type]

  def add(name: str | None = None, **keywords: Any) -> Any:
    inputs = []
    for arg in op_def.inputs:
      if arg.name not in keywords:
        raise TypeError(f"{op_type}: the input '{arg.name}' is missing")
      value = keywords.pop(arg.name)
      inputs += [value] if arg.count is None else list(value)
    attrs = {key: _attribute(key, value) for key, value in keywords.items()}
    op = graph.add_op(op_type, inputs, name, **attrs)
    if len(op_def.outputs) == 1 and op_def.outputs[0].count is None:
      return op.outputs[0]
    return list(op.outputs) if op_def.outputs else op

  return add


def _attribute(key: str, value: Any) -> Any:
  if key == "shape":
    return TensorShape(value).as_static_shape()
  return tuple(value) if isinstance(value, list) else value


def __dir__() -> list[str]:
  return sorted(name for name in op_defs.OPS if not name.startswith("_"))
