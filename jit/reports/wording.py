"""The sentences that the text and the picture of an explanation share."""

import collections
from collections.abc import Iterable, Sequence

from hlox.jit.reports import report

_MAX_CHANGES = 4


def count(number: int, noun: str) -> str:
  return f"{number:,} {noun}{'' if number == 1 else 's'}"


def histogram(ops: Iterable[str]) -> str:
  counts = sorted(collections.Counter(ops).items(), key=lambda item: (-item[1], item[0]))
  return ", ".join(op if number == 1 else f"{op} ({number:,})" for op, number in counts)


def heading(clustering: report.Clustering) -> str:
  clusters = clustering.clusters()
  inside = count(sum(map(len, clusters.values())), "op")
  return (
    f"{clustering.name}: {inside} in {count(len(clusters), 'cluster')}, "
    f"{len(clustering.left_out()):,} outside"
  )


def cluster_title(name: str, nodes: Sequence[report.Node], function: report.Function | None) -> str:
  parts = [count(len(nodes), "op")]
  if function is None or not function.runs:
    parts.append("not run yet")
  else:
    parts.append(count(function.runs, "run"))
    if function.fallbacks:
      parts.append(f"{function.fallbacks:,} of them uncompiled")
    if function.evictions:
      parts.append(count(function.evictions, "eviction"))
  return f"{name}: {', '.join(parts)}"


def history(function: report.Function | None) -> list[str]:
  """A line for each compilation, which says what caused it."""
  if function is None:
    return []
  lines, expected = [], 1
  for compilation in function.compilations:
    if compilation.number > expected:
      lines.append(f"({count(compilation.number - expected, 'more compile')})")
    expected = compilation.number + 1
    line = f"compile {compilation.number}, {compilation.microseconds / 1000:.0f} ms: "
    lines.append(line + _cause(compilation))
    if compilation.symbolic_sizes:
      lines.append(f"symbolic: {compilation.symbolic_sizes}")
    if compilation.failure:
      lines.append(f"it failed: {compilation.failure}")
  if function.megamorphic:
    lines.append("megamorphic: signatures change too often, so only a hot one is compiled")
  return lines


def _cause(compilation: report.Compilation) -> str:
  changes = compilation.changes
  if not (changes or compilation.hot):
    return "the first signature" if compilation.number == 1 else "the same signature"
  causes = ["its sizes were hot"] * compilation.hot
  causes += [f"{c.argument} went from {c.before} to {c.after}" for c in changes[:_MAX_CHANGES]]
  if len(changes) > _MAX_CHANGES:
    causes.append(f"and {count(len(changes) - _MAX_CHANGES, 'more argument')}")
  return "; ".join(causes)
