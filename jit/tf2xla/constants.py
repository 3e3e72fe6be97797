"""Traces the inputs that must be known at compile time back to a function's arguments."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hlox.framework.core import op_defs
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla import functions

_NONE: frozenset[int] = frozenset()


class Needs(NamedTuple):
  """The inputs or arguments whose values are needed, and why they aren't enough, if they aren't."""

  inputs: frozenset[int]
  obstacle: str = ""


class Tracer:
  """With `bounds`, also asks for the bounds of slices, unless they plainly don't decide a shape."""

  def __init__(self, library: functions.Library, *, bounds: bool) -> None:
    self._library, self._bounds = library, bounds
    self._calls = functions.CallStack()
    self._traced: dict[tuple[str, frozenset[int]], Needs] = {}

  def of_function(self, function: FunctionDef, results: frozenset[int] = _NONE) -> Needs:
    """What it takes to compile a function, and to know its `results`."""
    key = (function.name, results)
    if key not in self._traced:
      with self._calls.inside(function):
        self._traced[key] = self._trace(function, results)
    return self._traced[key]

  def of_node(
    self, node: NodeDef, outputs: frozenset[int] = _NONE, literals: Mapping[str, Any] | None = None
  ) -> Needs:
    """What it takes to compile a node, and to know its `outputs`. `literals` has Consts by name."""
    callees = self._library.callees(node)
    if node.op in functions.LOOPS:
      return self._of_loop(node, callees[0], callees[1], outputs)
    if callees:
      first = 0 if node.op in functions.CALLS else 1  # A conditional's first input picks a branch.
      traced = [self.of_function(callee, outputs) for callee in callees]
      inputs = {first + i for needs in traced for i in needs.inputs}
      selector = {0} if first and outputs else set()
      return Needs(frozenset(inputs | selector), max(needs.obstacle for needs in traced))
    args = op_defs.lookup(node.op).input_args(len(node.inputs))
    wanted = {"const"}
    if self._bounds and not _has_fixed_size(node, literals or {}):
      wanted.add("bound")
    obstacle = ""
    if outputs and node.op == "IdentityN":
      return Needs(outputs)
    if outputs and op_defs.lookup(node.op).stateful and any(arg.need != "shape" for arg in args):
      obstacle = "its value is needed at compile time, but changes from run to run"
    elif outputs:
      wanted.update(("bound", ""))
    return Needs(frozenset(i for i, arg in enumerate(args) if arg.need in wanted), obstacle)

  def _trace(self, function: FunctionDef, results: frozenset[int]) -> Needs:
    literals = {node.name: node.attrs["value"] for node in function.nodes if node.op == "Const"}
    wanted: dict[str, set[int]] = {}
    arguments, obstacle = set(), ""
    for node in reversed(function.nodes):
      inputs = _NONE
      if node.op == "_Retval":
        inputs = frozenset([0] if node.attrs["index"] in results else [])
      elif node.op != "_Arg":
        inputs, reason = self.of_node(node, frozenset(wanted.get(node.name, ())), literals)
        obstacle = f"node '{node.name}' ({node.op}): {reason}" if reason else obstacle
      elif node.name in wanted:
        arguments.add(node.attrs["index"])
      for position in inputs:
        source = node.inputs[position]
        wanted.setdefault(source.node, set()).add(source.number)
    return Needs(frozenset(arguments), obstacle)

  def _of_loop(
    self, node: NodeDef, condition: FunctionDef, body: FunctionDef, outputs: frozenset[int]
  ) -> Needs:
    needed = self.of_function(condition).inputs | self.of_function(body).inputs
    invariants = self._library.invariants(body)
    obstacle = ""
    if changing := needed - invariants:
      obstacle = f"loop variable {min(changing)} is needed at compile time, but the loop changes it"
    if not outputs <= invariants:
      return Needs(frozenset(range(len(node.inputs))), obstacle)
    return Needs(needed & invariants | outputs, obstacle)


def _has_fixed_size(node: NodeDef, literals: Mapping[str, Any]) -> bool:
  """Whether a slice has the same size wherever it starts, as `x[i]` and `x[:, i]` do."""
  if node.op == "Slice":
    sizes = literals.get(node.inputs[2].node)
    return sizes is not None and -1 not in sizes
  if node.op not in ("StridedSlice", "StridedSliceGrad") or node.inputs[3].node not in literals:
    return False
  attrs = node.attrs
  fixed = attrs["shrink_axis_mask"] | attrs["new_axis_mask"] | attrs["ellipsis_mask"]
  fixed |= attrs["begin_mask"] & attrs["end_mask"]
  return all(fixed >> i & 1 for i in range(literals[node.inputs[3].node].size))
