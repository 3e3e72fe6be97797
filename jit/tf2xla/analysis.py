"""Decides, before any shape is known, what can be compiled and which values that takes."""

from collections.abc import Iterable, Mapping

from hlox.framework import op_defs
from hlox.framework.defs import DataType
from hlox.framework.defs import FunctionDef
from hlox.framework.defs import NodeDef
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import ops  # noqa: F401

_NONE: frozenset[int] = frozenset()


class Analysis:
  """Answers questions about the functions of one library, and remembers the answers by name."""

  def __init__(self, library: Mapping[str, FunctionDef]) -> None:
    self._library = functions.Library(library)
    self._calls = functions.CallStack()
    self._constants: dict[tuple[str, frozenset[int]], tuple[frozenset[int], str]] = {}
    self._obstacles: dict[str, str] = {}
    self._stateful: dict[str, bool] = {}

  def constant_arguments(self, function: FunctionDef) -> frozenset[int]:
    """The arguments whose values must be known to compile the function."""
    return self._trace_constants(function, _NONE)[0]

  def constant_inputs(self, node: NodeDef, outputs: Iterable[int] = ()) -> list[int]:
    """The inputs whose values must be known to compile the node, and to know those `outputs`."""
    return sorted(self._needs(node, frozenset(outputs))[0])

  def obstacle(self, node: NodeDef) -> str:
    """Why a node can't be compiled, or "" if it can."""
    try:
      if node.op not in context.LOWERINGS:
        return op_defs.lookup(node.op).uncompilable
      if reason := _type_obstacle(node):
        return reason
      callees = self._library.callees(node)
      for callee in callees:
        if reason := self.function_obstacle(callee):
          return f"in the function '{callee.name}', {reason}"
      return self._needs(node, _NONE)[1] if callees else ""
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
      self._obstacles[function.name] = reason or self._trace_constants(function, _NONE)[1]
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

  def _trace_constants(
    self, function: FunctionDef, results: frozenset[int]
  ) -> tuple[frozenset[int], str]:
    """The arguments needed to compile and to know `results`, and why that's impossible, if so."""
    key = (function.name, results)
    if key not in self._constants:
      wanted: dict[str, set[int]] = {}
      arguments, obstacle = set(), ""
      with self._calls.inside(function):
        for node in reversed(function.nodes):
          inputs: Iterable[int] = ()
          if node.op == "_Retval":
            inputs = [0] if node.attrs["index"] in results else []
          elif node.op != "_Arg":
            inputs, reason = self._needs(node, frozenset(wanted.get(node.name, ())))
            obstacle = (reason and f"node '{node.name}' ({node.op}): {reason}") or obstacle
          elif node.name in wanted:
            arguments.add(node.attrs["index"])
          for position in inputs:
            source = node.inputs[position]
            wanted.setdefault(source.node, set()).add(source.number)
      self._constants[key] = (frozenset(arguments), obstacle)
    return self._constants[key]

  def _needs(self, node: NodeDef, outputs: frozenset[int]) -> tuple[set[int], str]:
    callees = self._library.callees(node)
    if node.op in functions.LOOPS:
      return self._loop_needs(node, callees[0], callees[1], outputs)
    if callees:
      first = 0 if node.op in functions.CALLS else 1  # A conditional's first input picks a branch.
      traced = [self._trace_constants(callee, outputs) for callee in callees]
      inputs = {first + i for arguments, _ in traced for i in arguments}
      return inputs | ({0} if first and outputs else set()), max(reason for _, reason in traced)
    op_def, count = op_defs.lookup(node.op), len(node.inputs)
    if outputs and op_def.stateful and count != len(op_def.shape_inputs(count)):
      reason = "its value is needed at compile time, but changes from run to run"
      return set(op_def.constant_inputs(count)), reason
    if not outputs:
      return set(op_def.constant_inputs(count)), ""
    if node.op == "IdentityN":
      return set(outputs), ""
    return set(range(count)).difference(op_def.shape_inputs(count)), ""

  def _loop_needs(
    self, node: NodeDef, condition: FunctionDef, body: FunctionDef, outputs: frozenset[int]
  ) -> tuple[set[int], str]:
    inputs = set(self.constant_arguments(condition) | self.constant_arguments(body))
    invariants = self._library.invariants(body)
    if changing := inputs - invariants:
      reason = f"loop variable {min(changing)} is needed at compile time, but the loop changes it"
      return inputs & invariants, reason
    return inputs | outputs if outputs <= invariants else set(range(len(node.inputs))), ""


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
