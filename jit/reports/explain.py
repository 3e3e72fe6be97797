"""Says what a session compiled, why each other op stayed out, and what caused each recompile."""

import collections
from collections.abc import Iterator
import dataclasses
import textwrap

from hlox.framework.api import session as session_lib
from hlox.jit.reports import picture
from hlox.jit.reports import report
from hlox.jit.reports import wording

_WIDTH = 100


@dataclasses.dataclass(frozen=True, repr=False)
class Explanation:
  """It prints as text, and a notebook shows it as a picture. `report` has the same as data."""

  report: report.Report

  def __repr__(self) -> str:
    if not self.report.clusterings:
      return "Nothing has run yet. A graph is clustered when it first runs."
    functions = {function.name: function for function in self.report.functions}
    sections = ["\n".join(_section(c, functions)) for c in self.report.clusterings]
    return "\n\n".join([*sections, "\n".join(_summary(self.report))])

  def __contains__(self, text: str) -> bool:
    return text in str(self)

  def svg(self) -> str:
    """A self-contained picture."""
    return picture.draw(self.report)

  _repr_svg_ = svg


def explain(session: session_lib.Session) -> Explanation:
  return Explanation(report.of_runtime(session.runtime))


def _section(clustering: report.Clustering, functions: dict[str, report.Function]) -> Iterator[str]:
  yield wording.heading(clustering)
  for name, nodes in clustering.clusters().items():
    yield "  " + wording.cluster_title(name, nodes, functions.get(name))
    yield _wrap(wording.histogram(node.op for node in nodes))
    yield from map(_wrap, wording.history(functions.get(name)))
    yield from _partitioning(functions.get(name))
  by_reason = collections.defaultdict(list)
  for node in clustering.left_out():
    by_reason[node.reason].append(f"{node.name} ({node.op})")
  for reason, names in by_reason.items():
    yield f"  outside, because {reason}:"
    yield from ("    " + name for name in names)


def _summary(whole: report.Report) -> Iterator[str]:
  clustered = {name for clustering in whole.clusterings for name in clustering.clusters()}
  for function in whole.functions:
    if function.name not in clustered:
      yield f"XlaLaunch of {function.name}: {wording.count(function.runs, 'run')}"
      yield from map(_wrap, wording.history(function))
      yield from _partitioning(function)
  if alone := [op.name for op in whole.single_ops if op.compilations]:
    yield _wrap(f"Compiled alone: {wording.histogram(alone)}", indent="")
  if interpreted := [op.name for op in whole.single_ops if op.runs and not op.compilations]:
    yield _wrap(f"Interpreted until hot: {wording.histogram(interpreted)}", indent="")
  programs = wording.count(whole.cache_entries, "program")
  yield f"Cache: {programs}, {whole.cache_bytes / 1024:,.0f} KiB"


def _partitioning(function: report.Function | None) -> list[str]:
  """The partitioner's report on the latest compilation."""
  latest = function.compilations[-1].partitioning if function and function.compilations else ""
  return ["    " + line for line in latest.splitlines() if line]


def _wrap(text: str, indent: str = "    ") -> str:
  return textwrap.fill(
    text,
    _WIDTH,
    initial_indent=indent,
    subsequent_indent=indent + "  ",
    break_long_words=False,
    break_on_hyphens=False,
  )
