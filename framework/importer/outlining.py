"""Moves parts of a graph into functions of their own."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
import itertools
from typing import Any

import numpy as np

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output

# Compiling a function, or calling it, recurses into the functions that it calls.
DEEPEST = 32
CALLERS = frozenset(
  {"PartitionedCall", "StatefulPartitionedCall"}
  | {prefix + op for prefix in ("", "Stateless") for op in ("If", "Case", "While")}
)


class Names:
  """Makes names that are not yet taken."""

  def __init__(self, taken: Iterable[str]) -> None:
    self._taken = set(taken)
    self._numbers = itertools.count(1)

  def fresh(self, base: str) -> str:
    name = base
    while name in self._taken:
      name = f"{base}_{next(self._numbers)}"
    self._taken.add(name)
    return name


def sources(node: NodeDef) -> Iterator[str]:
  """The nodes that must run before this one."""
  return itertools.chain((x.node for x in node.inputs), node.control_inputs)


def is_stateful(nodes: Iterable[NodeDef]) -> bool:
  return any(node.op in op_defs.OPS and op_defs.OPS[node.op].stateful for node in nodes)


def may_have_effects(node: NodeDef) -> bool:
  """Whether it runs in a function even if no result needs it."""
  always_runs = node.op in CALLERS or node.op == "CheckNumerics"
  return always_runs or not node.output_types or op_defs.lookup(node.op).stateful


def upstream(nodes: Sequence[NodeDef], roots: Iterable[str]) -> list[NodeDef]:
  """The roots and what they need, in the order of `nodes`."""
  needed = set(roots)
  for node in reversed(nodes):
    if node.name in needed:
      needed.update(sources(node))
  return [node for node in nodes if node.name in needed]


def constant(name: str, value: np.ndarray[Any, Any]) -> NodeDef:
  data_type = op_defs.data_type(value.dtype)
  return NodeDef(name, "Const", (), (data_type,), {"value": value, "dtype": data_type})


class Outliner:
  """The nodes of a graph that is being rewritten, by name."""

  def __init__(self, nodes: Iterable[NodeDef]) -> None:
    self.nodes = {node.name: node for node in nodes}
    self._names = Names(self.nodes)

  def type_of(self, x: Output) -> DataType:
    return self.nodes[x.node].output_types[x.number]

  def needed(self, roots: Iterable[str], is_inside: Callable[[str], bool]) -> list[NodeDef]:
    """The roots and what they need, each after its inputs, leaving out what is not inside."""
    order = []
    finished: dict[str, bool] = {}
    stack = [("", iter(roots))]
    while stack:
      name = next(stack[-1][1], None)
      if name is None:
        name = stack.pop()[0]
        if stack:
          finished[name] = True
          order.append(self.nodes[name])
      elif name not in finished:
        if is_inside(name):
          finished[name] = False
          stack.append((name, sources(self.nodes[name])))
      elif not finished[name]:
        raise ValueError(f"node '{name}' needs its own result, by way of '{stack[-1][0]}'")
    return order

  def function_nodes(
    self,
    body: Sequence[NodeDef],
    types: Sequence[DataType],
    arguments: Mapping[Output, int],
    results: Sequence[Output],
  ) -> list[NodeDef]:
    """Makes `body` a function. `arguments` numbers each tensor that it takes from outside."""
    inside = {node.name for node in body}
    nodes = [
      NodeDef(self._names.fresh("_arg"), "_Arg", (), (data_type,), {"index": i, "T": data_type})
      for i, data_type in enumerate(types)
    ]

    def inner(x: Output) -> Output:
      return x if x.node in inside else Output(nodes[arguments[x]].name)

    for node in body:
      controls = tuple(name for name in node.control_inputs if name in inside)
      nodes.append(node._replace(inputs=tuple(map(inner, node.inputs)), control_inputs=controls))
    for i, x in enumerate(results):
      attrs = {"index": i, "T": self.type_of(x)}
      nodes.append(NodeDef(self._names.fresh("_result"), "_Retval", (inner(x),), (), attrs))
    return nodes

  def add(
    self,
    base: str,
    op: str,
    inputs: Sequence[Output],
    attrs: Mapping[str, object],
    controls: Iterable[str],
  ) -> str:
    """Adds a node, and returns its name."""
    op_def, name = op_defs.lookup(op), self._names.fresh(base)
    done = op_def.complete(attrs, [self.type_of(x) for x in inputs])
    self.nodes[name] = NodeDef(
      name, op, tuple(inputs), op_def.output_types(done), done, tuple(dict.fromkeys(controls))
    )
    return name

  def forward(self, name: str, x: Output) -> None:
    """Replaces a node by an Identity of `x`, so that it can still be used and fetched."""
    self.nodes[name] = NodeDef(name, "Identity", (x,), (self.type_of(x),), {"T": self.type_of(x)})


class Functions:
  """The functions that have been made, whose names differ from those of a library."""

  def __init__(self, library: Collection[str]) -> None:
    self.made: dict[str, defs.FunctionDef] = {}
    self._names = Names(library)

  def name(self, base: str) -> defs.FunctionName:
    return defs.FunctionName(self._names.fresh(base.replace("/", "_")))

  def add(self, base: str, nodes: Sequence[NodeDef]) -> defs.FunctionName:
    function = self.name(base)
    self.made[function.name] = defs.FunctionDef(function.name, nodes)
    return function
