"""Checks the attributes of an imported node, which unlike those of a built one may be anything."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType

Types = tuple[DataType, ...]
Signature = tuple[Types, Types]  # Of a function's arguments and results.

_MOST_OUTPUTS = 1 << 20
_FUNCTION_ATTRS = ("f", "function", "cond", "body", "then_branch", "else_branch")


def complete(
  op_def: op_defs.OpDef, attrs: Mapping[str, Any], input_types: Sequence[DataType]
) -> tuple[dict[str, Any], Types]:
  """Returns a node's attributes with the defaults filled in, and its output types."""
  for key, value in attrs.items():
    default = op_def.attrs.get(key, op_defs.REQUIRED)
    if key in _FUNCTION_ATTRS:
      _expect(key, type(value) is defs.FunctionName, "a function")
    elif key == "branches":
      _expect(key, _is_list(value, defs.FunctionName) and len(value) > 0, "a list of functions")
    elif default is not op_defs.REQUIRED and default is not None:
      allowed = (str, bytes) if isinstance(default, str | bytes) else (type(default),)
      _expect(key, type(value) in allowed, f"of the same type as {default!r}")
  for arg in op_def.inputs + op_def.outputs:
    if arg.type in attrs and arg.count == "":
      _expect(arg.type, _is_list(attrs[arg.type], DataType), "a list of types")
    elif arg.type in attrs:
      _expect(arg.type, type(attrs[arg.type]) is DataType, "a type")
    if arg.count and arg.count in attrs:
      count = attrs[arg.count]
      _expect(arg.count, type(count) is int and 0 <= count <= _MOST_OUTPUTS, "a count")
  done = op_def.complete(attrs, input_types)
  output_types = op_def.output_types(done)
  if op_def.name == "Const":
    value = done.get("value")
    fits = isinstance(value, np.ndarray) and op_defs.data_type(value.dtype) == output_types[0]
    _expect("value", fits, f"a {output_types[0].name.lower()} tensor")
  return done, output_types


def check_calls(
  node: defs.NodeDef, input_types: Sequence[DataType], signature_of: Callable[[str], Signature]
) -> None:
  """Checks that the functions that a node names exist, and fit its inputs and outputs."""
  for name in callees([node]):
    arguments, results = signature_of(name)
    is_branch = node.op.endswith(("If", "Case"))
    given = tuple(input_types[is_branch:])
    if arguments != given:
      raise ValueError(f"function '{name}' takes {_spell(arguments)}, but gets {_spell(given)}")
    if node.op.endswith("While") and name != node.attrs["body"].name:
      if len(results) != 1:
        raise ValueError(f"the condition '{name}' must have one result, not {len(results)}")
    elif results != node.output_types:
      raise ValueError(
        f"function '{name}' returns {_spell(results)}, not {_spell(node.output_types)}"
      )


def callees(nodes: Iterable[defs.NodeDef]) -> list[str]:
  """The functions that the nodes call. Attributes that begin with an underscore are only hints."""
  return [
    item.name
    for node in nodes
    for key, value in node.attrs.items()
    if not key.startswith("_")
    for item in (value if type(value) is tuple else (value,))
    if type(item) is defs.FunctionName
  ]


def _is_list(value: Any, item_type: type) -> bool:
  return type(value) is tuple and all(type(item) is item_type for item in value)


def _expect(key: str, holds: bool, wanted: str) -> None:
  if not holds:
    raise ValueError(f"attribute '{key}' must be {wanted}")


def _spell(types: Types) -> str:
  return f"({', '.join(data_type.name.lower() for data_type in types)})"
