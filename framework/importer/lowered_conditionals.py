"""Raises conditionals of Switch, _SwitchN and Merge to If and Case nodes."""

from __future__ import annotations

from collections.abc import Sequence

from hlox.framework.core import defs
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.importer import outlining

_SWITCHES = ("Switch", "_SwitchN")
# Lowering leaves these in a branch even where nothing needs them.
_SCAFFOLDING = frozenset({"Identity", "IdentityN", "NoOp", "Const", *_SWITCHES})


class _Branch:
  """The tensors that have values under the same conditions. The outermost has no fork."""

  def __init__(self, fork: _Fork | None) -> None:
    self.fork = fork
    self.path: tuple[_Branch, ...] = (*fork.parent.path, self) if fork else (self,)

  def holds(self, other: _Branch) -> bool:
    return other.path[len(self.path) - 1 : len(self.path)] == (self,)


class _Fork:
  """The switches of one branch that have the same selector, and the merges that undo them."""

  def __init__(self, parent: _Branch, switch: NodeDef) -> None:
    self.parent = parent
    self.first = switch
    self.branches = [_Branch(self) for _ in switch.output_types]
    self.merges: list[NodeDef] = []


def raise_conditionals(nodes: list[NodeDef], functions: outlining.Functions) -> list[NodeDef]:
  """Raises all the conditionals of a graph without loops, or none if one of them is not plain.

  Raises:
    ValueError: They can't be raised, and there is a _SwitchN, which the executor lacks.
  """
  if not any(node.op in _SWITCHES for node in nodes):
    return nodes
  raiser = _Raiser(nodes, functions)
  try:
    raised = raiser.run()
  except ValueError as error:
    for node in nodes:
      if node.op == "_SwitchN":
        raise ValueError(f"node '{node.name}' (_SwitchN) can't become a Case: {error}") from None
    return nodes
  functions.made |= raiser.made
  return raised


class _Raiser:
  def __init__(self, nodes: Sequence[NodeDef], functions: outlining.Functions) -> None:
    self.made: dict[str, defs.FunctionDef] = {}
    self._functions = functions
    self._nodes = nodes
    self._graph = outlining.Outliner(nodes)
    self._top = _Branch(None)
    self._places: dict[str, _Branch] = {}
    self._forks: dict[tuple[_Branch, Output, str, int], _Fork] = {}
    self._fork_of: dict[str, _Fork] = {}  # For each switch.
    self._originals: dict[Output, Output] = {}  # For the result of each Identity.
    self._moved: set[str] = set()

  def run(self) -> list[NodeDef]:
    for node in self._nodes:
      self._place(node)
    for fork in reversed(self._forks.values()):  # Inner ones come first.
      if not fork.merges and fork.parent is self._top:
        raise ValueError(f"no Merge joins the branches of '{fork.first.name}'")
      for merges in self._conditionals(fork):
        self._raise(fork, merges)
    kept = []
    for node in self._nodes:
      if self._places[node.name] is self._top and node.op not in _SWITCHES:
        kept.append(node.name)
      elif node.name not in self._moved and node.op not in _SCAFFOLDING:
        raise ValueError(f"node '{node.name}' is in a branch, but leads to no Merge")
    return self._graph.needed(kept, lambda _: True)

  def _branch_of(self, x: Output) -> _Branch:
    fork = self._fork_of.get(x.node)
    return fork.branches[x.number] if fork else self._places[x.node]

  def _place(self, node: NodeDef) -> None:
    if any(x.number and self._graph.nodes[x.node].op == "Merge" for x in node.inputs):
      raise ValueError(f"node '{node.name}' uses the index of a Merge")
    if any(name in self._fork_of for name in node.control_inputs):
      raise ValueError(f"node '{node.name}' has a switch as a control input")
    found = [self._branch_of(x) for x in node.inputs]
    controls = [self._places[name] for name in node.control_inputs]
    if node.op == "Merge":
      fork = found[0].fork if found else None
      if not fork or len(found) != len(fork.branches) or set(found) != set(fork.branches):
        raise ValueError(f"the Merge '{node.name}' doesn't have one input from each branch")
      fork.merges.append(node)
      place, found = fork.parent, [branch for branch in controls if branch.fork is not fork]
    else:
      found += controls
      place = max(found, key=lambda branch: len(branch.path), default=self._top)
    if not all(branch.holds(place) for branch in found):
      raise ValueError(f"node '{node.name}' has inputs from different branches")
    self._places[node.name] = place
    if node.op == "Identity":
      self._originals[Output(node.name)] = self._originals.get(node.inputs[0], node.inputs[0])
    elif node.op in _SWITCHES:
      if len(place.path) > outlining.DEEPEST:
        raise ValueError(f"'{node.name}' is nested more than {outlining.DEEPEST} deep")
      selector = self._originals.get(node.inputs[1], node.inputs[1])
      key = (place, selector, node.op, len(node.output_types))
      if key not in self._forks:
        self._forks[key] = _Fork(place, node)
      self._fork_of[node.name] = self._forks[key]

  def _is_in(self, name: str, fork: _Fork) -> bool:
    return self._places[name].fork is fork and name not in self._fork_of

  def _conditionals(self, fork: _Fork) -> list[list[NodeDef]]:
    """Groups the merges that share nodes. One group may need another, on the same selector."""
    leaders = list(range(len(fork.merges)))

    def leader(i: int) -> int:
      while leaders[i] != i:
        leaders[i] = leaders[leaders[i]]
        i = leaders[i]
      return i

    owners: dict[str, int] = {}
    for i, merge in enumerate(fork.merges):
      waiting = list(outlining.sources(merge))
      while waiting:
        name = waiting.pop()
        if name in owners:
          leaders[leader(i)] = leader(owners[name])
        elif self._is_in(name, fork):
          owners[name] = i
          waiting += outlining.sources(self._graph.nodes[name])
    groups: dict[int, list[NodeDef]] = {}
    for i, merge in enumerate(fork.merges):
      groups.setdefault(leader(i), []).append(merge)
    return list(groups.values())

  def _raise(self, fork: _Fork, merges: Sequence[NodeDef]) -> None:
    graph = self._graph
    roots = [name for merge in merges for name in outlining.sources(merge)]
    inside = graph.needed(roots, lambda name: self._is_in(name, fork))
    bodies: dict[_Branch, list[NodeDef]] = {branch: [] for branch in fork.branches}
    results: dict[_Branch, list[Output]] = {branch: [] for branch in fork.branches}
    for node in inside:
      bodies[self._places[node.name]].append(node)
      self._moved.add(node.name)
    for merge in merges:
      for x in merge.inputs:
        results[self._branch_of(x)].append(x)

    inputs: dict[Output, int] = {}
    arguments: dict[Output, int] = {}
    controls: list[str] = []
    selectors: list[Output] = []  # Equal, but some may be an Identity of another.
    for node in (*inside, *merges):
      controls += [name for name in node.control_inputs if not self._is_in(name, fork)]
      for x in node.inputs:
        if x in arguments or self._is_in(x.node, fork):
          continue
        outer = x
        if self._fork_of.get(x.node) is fork:
          switch = graph.nodes[x.node]
          outer, selector = switch.inputs
          controls += switch.control_inputs
          selectors.append(selector)
        arguments[x] = inputs.setdefault(outer, len(inputs))
    selector = selectors[0] if selectors else fork.first.inputs[1]
    controls += [x.node for x in selectors if x != selector and x in self._originals]

    base = merges[0].name.rpartition("/")[0] or merges[0].name
    types = [graph.type_of(x) for x in inputs]
    callees = []
    for number, branch in enumerate(fork.branches):
      callees.append(self._functions.name(f"{base}_branch{number}"))
      nodes = graph.function_nodes(bodies[branch], types, arguments, results[branch])
      self.made[callees[-1].name] = defs.FunctionDef(callees[-1].name, nodes)
    attrs: dict[str, object] = {"Tout": tuple(merge.output_types[0] for merge in merges)}
    if fork.first.op == "Switch":
      op, attrs = "If", attrs | {"else_branch": callees[0], "then_branch": callees[1]}
    else:
      op, attrs = "Case", attrs | {"branches": tuple(callees)}
    prefix = "" if outlining.is_stateful(inside) else "Stateless"
    name = graph.add(f"{base}/{op}", prefix + op, [selector, *inputs], attrs, controls)
    self._places[name] = fork.parent
    for number, merge in enumerate(merges):
      graph.forward(merge.name, Output(name, number))
