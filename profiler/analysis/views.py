"""Arranges a graph's nodes as a tree of rows, and keeps the rows that the options ask for."""

import collections
from collections.abc import Callable, Hashable, Iterator, Sequence
import itertools
from typing import Any

from hlox.profiler.analysis import figures
from hlox.profiler.analysis.figures import Figures
from hlox.profiler.analysis.figures import GraphNode
from hlox.profiler.analysis.options import Options

ROOT = "_TFProfRoot"


class Row:
  """One line of a view. Each field of `Figures` is an attribute, and so is `total_` before it.

  Attributes:
    graph_nodes: Those that it stands for itself.
    own: Their figures.
    total: With those of the rows below it.
  """

  def __init__(self, name: str, graph_nodes: Sequence[GraphNode] = ()) -> None:
    self.name = name
    self.graph_nodes = list(graph_nodes)
    self.children: list[Row] = []
    self.own = self.total = Figures()

  def __getattr__(self, name: str) -> Any:
    field = name.removeprefix("total_")
    if field not in Figures._fields:
      raise AttributeError(f"a row has no attribute {name!r}")
    return getattr(self.own if field == name else self.total, field)

  def walk(self) -> Iterator[tuple["Row", int]]:
    """Itself and every row below, in the order in which they are shown, with their depths."""
    pending = [(self, 0)]
    while pending:
      row, depth = pending.pop()
      yield row, depth
      pending += ((child, depth + 1) for child in reversed(row.children))

  def __repr__(self) -> str:
    return f"<Row {self.name!r} with {len(self.children)} children>"


def build(view: str, nodes: Sequence[GraphNode], options: Options) -> Row:
  if view not in _VIEWS:
    raise ValueError(f"{view!r} is no view: choose from {', '.join(_VIEWS)}")
  root = _VIEWS[view](nodes)
  for row, _ in root.walk():
    row.graph_nodes = [node for node in row.graph_nodes if options.account.match(*node.types)]
    row.own = figures.total(node.figures for node in row.graph_nodes)
  _add_up(root)
  _filter(root, options)
  if options.displayed_only:
    _add_up(root)
  for row, _ in root.walk():
    row.children.sort(key=lambda child: child.name)
    if options.order_by != "name":
      row.children.sort(key=lambda child: -child.total.of(options.order_by))
  return root


def _add_up(root: Row) -> None:
  for row, _ in reversed(list(root.walk())):
    row.total = figures.total([row.own, *(child.total for child in row.children)])


def _filter(root: Row, options: Options) -> None:
  """The children of a row that is hidden move up to take its place."""
  pending = [(child, root, 1, options.start.match(root.name)) for child in root.children]
  root.children = []
  while pending:
    row, parent, depth, started = pending.pop()
    started = started or options.start.match(row.name)
    children, row.children = row.children, []
    if started and depth <= options.max_depth and _is_shown(row, options):
      parent.children.append(row)
      parent = row
    if not options.trim.match(row.name):
      pending += ((child, parent, depth + started, started) for child in children)


def _is_shown(row: Row, options: Options) -> bool:
  if not row.total.definition_count:
    return False
  # A node inside compiled code takes time but allocates nothing by itself.
  is_compiled = row.total.exec_micros > 0 and not row.total.requested_bytes
  return (
    options.show.match(row.name)
    and not options.hide.match(row.name)
    and all(
      row.total.of(name) >= least or (name == "bytes" and least <= 1 and is_compiled)
      for name, least in options.minima.items()
    )
  )


def _by_path(nodes: Sequence[GraphNode], path: Callable[[GraphNode], Sequence[str]]) -> Row:
  root = Row(ROOT)
  rows: dict[Hashable, Row] = {}
  for node in nodes:
    row = root
    for name in path(node):
      if (row, name) not in rows:
        rows[row, name] = Row(name)
        row.children.append(rows[row, name])
      row = rows[row, name]
    row.graph_nodes.append(node)
  return root


def _by_scope(nodes: Sequence[GraphNode]) -> Row:
  def path(node: GraphNode) -> list[str]:
    parts = node.name.split("/")
    return ["/".join(parts[: i + 1]) for i in range(len(parts))]

  return _by_path(nodes, path)


def _by_op(nodes: Sequence[GraphNode]) -> Row:
  return _by_path(nodes, lambda node: [node.op])


def _by_code(nodes: Sequence[GraphNode]) -> Row:
  """It starts at the innermost call that all nodes share."""
  levels = zip(*{node.traceback for node in nodes if node.traceback})
  shared = itertools.takewhile(lambda frames: len(set(frames)) == 1, levels)
  first = max(len(list(shared)) - 1, 0)

  def path(node: GraphNode) -> list[str]:
    frames = node.traceback[first:]
    return [f"{f.place}:{f.function}".rstrip(":") for f in frames] or ["(no source)"]

  return _by_path(nodes, path)


def _by_inputs(nodes: Sequence[GraphNode]) -> Row:
  """Under each node are its inputs. One that several use is listed once, as near the top as any."""
  unplaced = {node.name: Row(node.name, [node]) for node in nodes}
  used = {name for node in nodes for name in node.inputs}
  root = Row(ROOT)
  pending = collections.deque([(root, [name for name in unplaced if name not in used])])
  while pending:
    row, names = pending.popleft()
    row.children = [unplaced.pop(name) for name in names if name in unplaced]
    pending += ((child, list(child.graph_nodes[0].inputs)) for child in row.children)
  root.children += unplaced.values()  # The names of a loop's condition and body may form a cycle.
  return root


_VIEWS = {"scope": _by_scope, "op": _by_op, "graph": _by_inputs, "code": _by_code}
