"""Checkers, each of which reads a model's figures and says what deserves a look."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hlox.framework.api import run_metadata
from hlox.profiler.analysis import outputs
from hlox.profiler.analysis.figures import GraphNode

_TOP = 3
_NOTABLE_SHARE = 0.2
# The nodes that run a cluster, or that do no work for a cluster to take over.
_PLUMBING = (*run_metadata.LAUNCHES, "_XlaCompile", "_XlaMerge", "Switch", "VarHandleOp")


class Checker(NamedTuple):
  reports: Sequence[str]


class Advice(NamedTuple):
  checkers: Mapping[str, Checker]

  def __str__(self) -> str:
    return "".join(
      f"{name}:\n" + "".join(f"  {report}\n" for report in checker.reports)
      for name, checker in self.checkers.items()
      if checker.reports
    )


def check(nodes: Sequence[GraphNode], names: Sequence[str]) -> Advice:
  for name in names:
    if name not in CHECKERS:
      raise ValueError(f"{name!r} is no checker: choose from {', '.join(CHECKERS)}")
  return Advice({name: Checker(list(CHECKERS[name](nodes))) for name in names})


def _shares(
  nodes: Sequence[GraphNode], attribute: str, key: Callable[[GraphNode], str]
) -> list[tuple[str, float]]:
  """The largest first. Nodes whose key is empty count only towards the whole."""
  amounts: dict[str, float] = {}
  for node in nodes:
    amounts[key(node)] = amounts.get(key(node), 0) + node.figures.of(attribute)
  whole = sum(amounts.values())
  shares = [(name, amount / whole) for name, amount in amounts.items() if name and amount]
  return sorted(shares, key=lambda share: -share[1])


def _top(shares: Sequence[tuple[str, float]]) -> str:
  return ", ".join(f"{name} ({share:.0%})" for name, share in shares[:_TOP])


def _expensive(nodes: Sequence[GraphNode]) -> Iterator[str]:
  is_timed = any(node.figures.exec_micros for node in nodes)
  attribute, noun = ("micros", "time") if is_timed else ("float_ops", "arithmetic")
  groupings: dict[str, Callable[[GraphNode], str]] = {
    "op types": lambda node: node.op,
    "nodes": lambda node: node.name,
    "lines": lambda node: node.traceback[-1].place if node.traceback else "",
  }
  for title, key in groupings.items():
    if shares := _shares(nodes, attribute, key):
      yield f"The {title} with the most {noun}: {_top(shares)}"


def _compilation(nodes: Sequence[GraphNode]) -> Iterator[str]:
  if dict(_shares(nodes, "micros", lambda node: node.op)).get("_XlaCompile", 0) > 0.5:
    yield "Most of the time went on compiling. Measure a later step, whose shapes were seen before"
  alone = _shares(
    nodes,
    "micros",
    lambda node: node.op if node.device == run_metadata.HOST and node.op not in _PLUMBING else "",
  )
  if (share := sum(share for _, share in alone)) > _NOTABLE_SHARE:
    yield f"{share:.0%} of the time is outside clusters, and explain() says why: {_top(alone)}"


CHECKERS: dict[str, Callable[[Sequence[GraphNode]], Iterator[str]]] = {
  "ExpensiveOperationChecker": _expensive,
  "CompilationChecker": _compilation,
  "OperationChecker": outputs.doubts,
}
