"""Raises the frames that TensorFlow lowers loops to back to While nodes.

Each variable of a loop takes this path, and a constant of the loop is an Enter alone:

  Enter -> Merge -> Switch -> (false) Exit
             ^        ^  `--> (true) the body -> NextIteration -> the Merge
             `-> the condition -> LoopCond
"""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from typing import Any

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.importer import lowered_conditionals
from hlox.framework.importer import outlining

# These are read, but never run, so the registry of ops lacks them.
OPS = frozenset({"Enter", "Exit", "NextIteration", "LoopCond", "_SwitchN"})
_MOST_BRANCHES = 1 << 16


def output_types(
  op: str, attrs: Mapping[str, Any], input_types: Sequence[DataType]
) -> tuple[DataType, ...]:
  """Checks a node of one of `OPS`."""
  if op == "_SwitchN":
    count = attrs.get("num_outs")
    if type(count) is not int or not 0 < count <= _MOST_BRANCHES:
      raise ValueError("attribute 'num_outs' must be a count")
    if list(input_types[1:]) != [DataType.INT32]:
      raise ValueError("it takes a tensor and an int32 index")
    return (input_types[0],) * count
  if len(input_types) != 1:
    raise ValueError(f"it takes one input, not {len(input_types)}")
  if op == "LoopCond" and input_types[0] != DataType.BOOL:
    raise ValueError("its input must be bool")
  if op == "Enter" and type(attrs.get("frame_name")) is not str:
    raise ValueError("attribute 'frame_name' must be a string")
  return (input_types[0],)


class _Frame:
  """One loop. `parts` has, by op, the nodes that make it a loop, as opposed to those it runs."""

  def __init__(self, name: str, parent: _Frame | None) -> None:
    self.name = name
    self.parent = parent
    self.depth: int = parent.depth + 1 if parent else 0
    self.parts: dict[str, list[NodeDef]] = collections.defaultdict(list)

  def __str__(self) -> str:
    return f"the loop '{self.name}'" if self.parent else "no loop"


def raise_control_flow(nodes: list[NodeDef], functions: outlining.Functions) -> list[NodeDef]:
  """Raises loops, then conditionals. Only a NextIteration may be listed after a node that uses it.

  Raises:
    ValueError: A loop is malformed.
  """
  if any(node.op in OPS for node in nodes):
    graph = outlining.Outliner(nodes)
    outside, frames = _find_frames(graph)
    for frame in reversed(frames):  # Inner ones come first.
      try:
        _raise_loop(graph, frame, functions)
      except ValueError as error:
        raise ValueError(f"{frame} of '{frame.parts['Enter'][0].name}': {error}") from None
    nodes = graph.needed(outside, lambda _: True)
  return lowered_conditionals.raise_conditionals(nodes, functions)


def _find_frames(graph: outlining.Outliner) -> tuple[list[str], list[_Frame]]:
  """Returns the nodes whose results are in no loop, and the loops, each after its parent."""
  nodes, top = graph.nodes, _Frame("", None)
  frames: dict[tuple[_Frame, str], _Frame] = {}
  places: dict[str, _Frame] = {}
  for node in nodes.values():
    sources = list(outlining.sources(node))
    forward = [name for name in sources if nodes[name].op != "NextIteration"]
    closes_loop = len(forward) < len(sources)
    if closes_loop and node.op != "Merge":
      raise ValueError(f"node '{node.name}' ({node.op}) follows a NextIteration, but is no Merge")
    frame = places[forward[0]] if forward else top
    for name in forward:
      if places[name] is not frame:
        raise ValueError(
          f"node '{node.name}' ({node.op}) has the input '{forward[0]}' from {frame}, "
          f"and '{name}' from {places[name]}"
        )
    if node.op == "Enter":
      key = (frame, node.attrs["frame_name"])
      frame = frames.setdefault(key, _Frame(key[1], frame))
      if frame.depth > outlining.DEEPEST:
        raise ValueError(f"node '{node.name}': loops are nested more than {outlining.DEEPEST} deep")
    places[node.name] = frame
    tests_loop = node.op == "Switch" and nodes[node.inputs[1].node].op == "LoopCond"
    if closes_loop or tests_loop or (node.op in OPS and node.op != "_SwitchN"):
      if frame.parent is None:
        raise ValueError(f"node '{node.name}' ({node.op}) is in no loop: no Enter leads to it")
      frame.parts[node.op].append(node)
      if node.op == "Exit":
        places[node.name] = frame.parent
  return [name for name, frame in places.items() if frame is top], list(frames.values())


def _variables(graph: outlining.Outliner, frame: _Frame) -> list[tuple[NodeDef, NodeDef]]:
  """The Enter and the NextIteration of each Merge."""
  parts = {node.name: node for op in ("Enter", "NextIteration") for node in frame.parts[op]}
  variables = []
  for merge in frame.parts["Merge"]:
    ends = {parts[x.node].op: parts[x.node] for x in merge.inputs if x.node in parts}
    if len(merge.inputs) != 2 or len(ends) != 2:
      raise ValueError(f"the Merge '{merge.name}' must join an Enter and a NextIteration of it")
    enter, step = ends["Enter"], ends["NextIteration"]
    if graph.type_of(enter.inputs[0]) != graph.type_of(step.inputs[0]):
      raise ValueError(f"'{enter.name}' and '{step.name}' have different types")
    variables.append((enter, step))
  return variables


def _without_waiting(node: NodeDef) -> NodeDef:
  """A ControlTrigger waits for nodes that may be skipped. A function runs their effects anyway."""
  return node._replace(op="NoOp", control_inputs=()) if node.op == "ControlTrigger" else node


def _raise_loop(graph: outlining.Outliner, frame: _Frame, functions: outlining.Functions) -> None:
  parts = frame.parts
  variables = _variables(graph, frame)
  if len(parts["LoopCond"]) != 1:
    names = [node.name for node in parts["LoopCond"][:8]]
    raise ValueError(f"it must have one LoopCond, but has {names or 'none'}")
  (test,) = parts["LoopCond"]
  constants = [enter for enter in parts["Enter"] if enter.attrs.get("is_constant") is True]
  # The tensors that are the state of the loop, as the condition, the body and the exits see it.
  tested = {Output(node.name): i for i, node in enumerate(parts["Merge"] + constants)}
  stepped, final = dict(tested), {}
  for switch in parts["Switch"]:
    if switch.inputs[0] not in tested:
      raise ValueError(f"the Switch '{switch.name}' must take a Merge of the loop")
    final[Output(switch.name, 0)] = stepped[Output(switch.name, 1)] = tested[switch.inputs[0]]
  initial = [enter.inputs[0] for enter, _ in variables] + [node.inputs[0] for node in constants]
  types = [graph.type_of(x) for x in initial]
  boundary = {node.name for op, nodes in parts.items() for node in nodes}

  def gather(
    role: str, ends: Sequence[NodeDef], controls: Sequence[str], known: Mapping[Output, int]
  ) -> list[NodeDef]:
    roots = [*controls, *(name for node in ends for name in outlining.sources(node))]
    nodes = graph.needed(roots, lambda name: name not in boundary)
    for node in (*nodes, *ends):
      for x in node.inputs:
        if x.node in boundary and x not in known:
          raise ValueError(f"node '{node.name}' of its {role} can't use '{x.node}:{x.number}'")
    return nodes

  waiting = parts["Merge"] + parts["Switch"] + parts["Exit"]
  controls = [name for node in waiting for name in node.control_inputs]
  condition = gather("condition", [test], controls, tested)
  steps = [step for _, step in variables]
  body = gather("body", steps, (), stepped)
  # The body computes again whatever it uses of the condition.
  effects = {node.name for node in condition if outlining.is_stateful([node])}
  for node in body:
    if node.name in effects:
      raise ValueError(f"its condition and its body share the stateful node '{node.name}'")

  def define(
    role: str, nodes: Sequence[NodeDef], known: Mapping[Output, int], results: Sequence[Output]
  ) -> object:
    function = graph.function_nodes(nodes, types, known, results)
    function = list(map(_without_waiting, function))
    function = lowered_conditionals.raise_conditionals(function, functions)
    return functions.add(f"{frame.name}_{role}", function)

  following = [step.inputs[0] for step in steps] + [Output(node.name) for node in constants]
  attrs = {
    "cond": define("cond", condition, tested, test.inputs),
    "body": define("body", body, stepped, following),
  }
  op = "While" if effects or outlining.is_stateful(body) else "StatelessWhile"
  controls = [name for enter in parts["Enter"] for name in enter.control_inputs]
  base = parts["Enter"][0].name.rpartition("/")[0] or "loop"
  loop = graph.add(f"{base}/While", op, initial, attrs, controls)
  for node in parts["Exit"]:
    if node.inputs[0] not in final:
      raise ValueError(f"the Exit '{node.name}' must take the false output of a Switch of the loop")
    graph.forward(node.name, Output(loop, final[node.inputs[0]]))
