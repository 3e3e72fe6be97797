"""Decides, before any shape is known, what can be compiled and which values that takes."""

from collections.abc import Iterable, Mapping

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla import constants
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import ops  # noqa: F401


class Analysis:
  """Answers questions about the functions of one library, and remembers the answers by name."""

  def __init__(self, library: Mapping[str, FunctionDef]) -> None:
    self._library = functions.Library(library)
    self._calls = functions.CallStack()
    # A slice's bounds are asked for, but it may compile without them, so they are no obstacle.
    self._wanted = constants.Tracer(self._library, bounds=True)
    self._required = constants.Tracer(self._library, bounds=False)
    self._obstacles: dict[str, str] = {}
    self._stateful: dict[str, bool] = {}

  def constant_arguments(self, function: FunctionDef) -> frozenset[int]:
    """The arguments whose values must be known to compile the function."""
    return self._wanted.of_function(function).inputs

  def constant_inputs(self, node: NodeDef, outputs: Iterable[int] = ()) -> list[int]:
    """The inputs whose values must be known to compile the node, and to know those `outputs`."""
    return sorted(self._wanted.of_node(node, frozenset(outputs)).inputs)

  def obstacle(self, node: NodeDef) -> str:
    """Why a node can't be compiled, or "" if it can."""
    try:
      if node.op not in context.LOWERINGS:
        return op_defs.lookup(node.op).uncompilable
      if reason := _type_obstacle(node):
        return reason
      if node.attrs.get("resize_if_index_out_of_bounds"):
        return "its list may grow"
      callees = self._library.callees(node)
      for callee in callees:
        if reason := self.function_obstacle(callee):
          return f"in the function '{callee.name}', {reason}"
      return self._required.of_node(node).obstacle if callees else ""
    except op_defs.OpError as error:
      return str(error)

  def function_obstacle(self, function: FunctionDef) -> str:
    """Why a function can't be compiled, or "" if it can."""
    if function.name not in self._obstacles:
      with self._calls.inside(function):
        reason = next(
          (
            f"node '{node.name}' ({node.op}): {found}"
            for node in function.nodes
            if node.op not in ("_Arg", "_Retval") and (found := self.obstacle(node))
          ),
          "",
        )
      self._obstacles[function.name] = reason or self._required.of_function(function).obstacle
    return self._obstacles[function.name]

  def is_stateful(self, node: NodeDef) -> bool:
    """Whether the node, or any that it calls, has an effect or reads what may change."""
    callees = self._library.callees(node)
    if not callees:
      return node.op not in op_defs.OPS or op_defs.OPS[node.op].stateful
    for callee in callees:
      if callee.name not in self._stateful:
        self._stateful[callee.name] = True  # The answer for a function that calls itself.
        self._stateful[callee.name] = any(map(self.is_stateful, callee.nodes))
    return any(self._stateful[callee.name] for callee in callees)


def _type_obstacle(node: NodeDef) -> str:
  lowering = context.LOWERINGS[node.op]
  for arg in (*lowering.op_def.inputs, *lowering.op_def.outputs):
    found = node.attrs.get(arg.type)
    for data_type in found if isinstance(found, tuple) else (found,):
      if data_type is DataType.STRING:
        return "strings can't be compiled"
      if data_type in (DataType.RESOURCE, DataType.VARIANT) and not lowering.takes_handles:
        return f"{node.op} of a {data_type.name.lower()} can't be compiled"
  return ""
