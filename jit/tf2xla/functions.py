"""Questions about the structure of functions, and of the nodes that call them."""

from collections.abc import Iterator, Mapping
import contextlib

from hlox.framework.core import op_defs
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.core.op_defs import OpError

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
LOOPS = ("While", "StatelessWhile")
IFS = ("If", "StatelessIf")
CASES = ("Case", "StatelessCase")

_MAX_DEPTH = 64


def live_nodes(function: FunctionDef) -> list[NodeDef]:
  """Those that the executor would run. The checks of the others must not fail the call."""
  needed: set[str] = set()
  live = []
  for node in reversed(function.nodes):
    if node.name in needed or _may_have_effects(node):
      live.append(node)
      needed.update(node.control_inputs, (x.node for x in node.inputs))
  return live[::-1]


def _may_have_effects(node: NodeDef) -> bool:
  always_runs = node.op in (*CALLS, *LOOPS, *IFS, *CASES, "CheckNumerics")
  return always_runs or not node.output_types or op_defs.lookup(node.op).stateful


class CallStack:
  """The functions that a walk has entered."""

  def __init__(self) -> None:
    self._entered: list[str] = []

  @contextlib.contextmanager
  def inside(self, function: FunctionDef) -> Iterator[None]:
    """Guards a walk into a function's body against recursion."""
    if function.name in self._entered:
      raise OpError(f"the function '{function.name}' calls itself")
    if len(self._entered) == _MAX_DEPTH:
      raise OpError(f"calls are nested more than {_MAX_DEPTH} deep")
    self._entered.append(function.name)
    try:
      yield
    finally:
      self._entered.pop()


class Library:
  """The functions that nodes may call."""

  def __init__(self, functions: Mapping[str, FunctionDef]) -> None:
    self._functions = functions
    self._passed_through: dict[str, dict[int, int]] = {}
    self._calls = CallStack()

  def callees(self, node: NodeDef) -> list[FunctionDef]:
    """A loop's condition and body, the branches of a conditional, or a call's function."""
    attrs = node.attrs
    if node.op in CALLS:
      names = [attrs["f"]]
    elif node.op in LOOPS:
      names = [attrs["cond"], attrs["body"]]
    elif node.op in IFS:
      names = [attrs["then_branch"], attrs["else_branch"]]
    else:
      names = list(attrs["branches"]) if node.op in CASES else []
    for name in names:
      if name.name not in self._functions:
        raise OpError(f"the function '{name.name}' isn't in the library")
    return [self._functions[name.name] for name in names]

  def invariants(self, body: FunctionDef) -> set[int]:
    """The loop variables that a body returns unchanged."""
    return {i for i, argument in self._passes_through(body).items() if i == argument}

  def _passes_through(self, function: FunctionDef) -> dict[int, int]:
    """Maps each result that is just an argument to that argument."""
    if function.name not in self._passed_through:
      with self._calls.inside(function):
        self._passed_through[function.name] = self._trace_arguments(function)
    return self._passed_through[function.name]

  def _trace_arguments(self, function: FunctionDef) -> dict[int, int]:
    origins: dict[Output, int] = {}
    results = {}
    for node in function.nodes:
      if node.op == "_Arg":
        origins[Output(node.name)] = node.attrs["index"]
      elif node.op == "_Retval" and node.inputs[0] in origins:
        results[node.attrs["index"]] = origins[node.inputs[0]]
      for output, position in self._forwarded(node).items():
        if position < len(node.inputs) and node.inputs[position] in origins:
          origins[Output(node.name, output)] = origins[node.inputs[position]]
    return results

  def _forwarded(self, node: NodeDef) -> dict[int, int]:
    if node.op in ("Identity", "IdentityN", "StopGradient"):
      return {i: i for i in range(len(node.inputs))}
    if node.op in LOOPS:
      return {i: i for i in self.invariants(self.callees(node)[1])}
    return self._passes_through(self.callees(node)[0]) if node.op in CALLS else {}
