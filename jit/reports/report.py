"""What a session clustered and compiled, as data. The classes mirror those of jit_state.h."""

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

from hlox.jit import _jit


class Node(NamedTuple):
  """A node, and where it went.

  Attributes:
    inputs: Indices of nodes, control inputs included.
    cluster: Its name, or "".
    reason: Why it is in none. Feeds, fetches and constants need no reason.
  """

  name: str
  op: str
  inputs: tuple[int, ...]
  cluster: str
  reason: str


class Clustering(NamedTuple):
  """One set of feeds and fetches, or one function that runs outside any cluster."""

  name: str
  microseconds: int
  nodes: Sequence[Node]

  def clusters(self) -> dict[str, list[Node]]:
    members = collections.defaultdict(list)
    for node in self.nodes:
      if node.cluster:
        members[node.cluster].append(node)
    return dict(members)

  def left_out(self) -> list[Node]:
    return [node for node in self.nodes if node.reason]


class Change(NamedTuple):
  """An argument that differs from that of the compilation before."""

  argument: str
  before: str
  after: str


class Compilation(NamedTuple):
  number: int
  microseconds: int
  changes: Sequence[Change]
  failure: str
  partitioning: str = ""  # The partitioner's report, if it runs on several devices.
  symbolic_sizes: str = ""  # Such as "x is float32[n0,64]".
  hot: bool = False  # Whether it was for sizes that a symbolic program already served.


class Function(NamedTuple):
  """A cluster, or one op that runs alone. `compilations` has the first, and the latest ones."""

  name: str
  runs: int
  fallbacks: int
  evictions: int
  megamorphic: bool
  compilations: Sequence[Compilation]


class Report(NamedTuple):
  clusterings: Sequence[Clustering]
  functions: Sequence[Function]
  single_ops: Sequence[Function]
  cache_entries: int
  cache_bytes: int


def of_runtime(runtime: object) -> Report:
  clusterings, functions, single_ops, entries, size = _jit.report(runtime)
  return Report(
    [Clustering(name, time, list(map(Node._make, nodes))) for name, time, nodes in clusterings],
    [_function(*fields) for fields in functions],
    [_function(*fields) for fields in single_ops],
    entries,
    size,
  )


def _function(*fields: Any) -> Function:
  compilations = [
    Compilation(number, time, list(map(Change._make, changes)), *texts)
    for number, time, changes, *texts in fields[-1]
  ]
  return Function._make((*fields[:-1], compilations))
