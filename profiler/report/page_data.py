"""What the HTML page knows, packed for page/data.js to unpack.

The bytes are the length of a JSON text, that text, and then one long array of doubles: for each
line its events' gaps, durations and kinds, and for each allocator its changes' gaps and bytes in
use. A gap is the time since the one before. The doubles' first bytes come first, then their second
bytes, and so on, which compresses several times better.
"""

from collections.abc import Mapping
import dataclasses
import gzip
import json
from typing import Any

import numpy as np

from hlox.profiler.convert import call_tree
from hlox.profiler.convert import memory_stats
from hlox.profiler.convert import op_stats
from hlox.profiler.convert.profile import Stats
from hlox.profiler.convert.roles import Role
from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings import ranking
from hlox.profiler.findings.finding import Finding
from hlox.xla.service import user_code

# These differ from event to event, and tell a reader nothing.
_BOOKKEEPING = frozenset(["run_id", "correlation_id", "hlo_pass", "hlo_compile", "identity"])
_NOT_IN_OP_TABLE = ("occurrences", "sampled")
_MOST_ROWS = 200


def pack(summary: Summary, title: str, code: Mapping[str, str]) -> bytes:
  kinds, lines, columns = _timeline(summary)
  for allocator in summary.allocators:
    times = [change.time for change in allocator.changes]
    columns += [np.diff(times, prepend=0), [float(change.in_use) for change in allocator.changes]]
  facts = _facts(summary) | {
    "title": title,
    "code": [*code.items()],
    "kinds": kinds,
    "lines": lines,
  }
  text = json.dumps(facts).encode()
  doubles = np.concatenate([[], *columns]).astype("<f8")
  shuffled = doubles.view(np.uint8).reshape(-1, 8).T.tobytes()
  return gzip.compress(len(text).to_bytes(4, "little") + text + shuffled, 3, mtime=0)


def _facts(summary: Summary) -> dict[str, Any]:
  times = summary.times
  numbers = {op: number for number, op in enumerate(summary.ops)}
  stacks = {stack: number for number, stack in enumerate({op.stack: 0 for op in summary.ops})}
  return {
    "host": summary.profile.host,
    "eventCount": summary.profile.event_count,
    "warnings": summary.warnings[:_MOST_ROWS],
    "duration": times.total,
    "compiling": times.compiling,
    "running": times.running,
    "both": times.both,
    "findings": [_finding(finding, numbers) for finding in ranking.findings(summary)[:_MOST_ROWS]],
    "programs": list(map(dataclasses.astuple, times.table(_MOST_ROWS - 1))) * bool(times.programs),
    "recompiles": [
      [function.name, again.duration, again.source, again.reason]
      for function in summary.functions
      for again in function.repeats
    ],
    "passes": times.passes[:_MOST_ROWS],
    "python": times.python[:_MOST_ROWS],
    "ops": [_op(op) | {"stack": stacks[op.stack]} for op in summary.ops],
    "stacks": [[_frame(f.function, user_code.place(f)) for f in stack] for stack in stacks],
    "ownCalls": _calls(call_tree.build(summary.ops, with_libraries=False), numbers),
    "allCalls": _calls(call_tree.build(summary.ops, with_libraries=True), numbers),
    "peaks": list(summary.peaks.items()),
    "allocators": [_allocator(allocator) for allocator in summary.allocators],
  }


def _op(op: op_stats.Op) -> dict[str, Any]:
  return {
    "name": op.name,
    "device": op.device,
    "program": op.program,
    "category": op.category,
    "framework": op.framework_op,
    "source": op.source,
    "shape": op.shape,
    "scope": op.scope,
    "operands": op.instruction.operands,
    "parts": op.instruction.parts,
    "inclusive": op.inclusive_time,
    **vars(op.totals),
  }


def _finding(finding: Finding, numbers: Mapping[op_stats.Op, int]) -> dict[str, Any]:
  return finding._asdict() | {"ops": [numbers[op] for op in finding.ops]}


def _frame(name: str, source: str) -> dict[str, Any]:
  return {"name": name, "source": source, "isLibrary": user_code.is_library(source)}


def _calls(tree: call_tree.Node, numbers: Mapping[op_stats.Op, int]) -> list[dict[str, Any]]:
  return [
    _frame(node.name, node.source)
    | {"depth": depth, "time": node.totals.time, "ops": [numbers[op] for op in node.ops]}
    for depth, node in tree.walk()
  ]


def _allocator(allocator: memory_stats.Allocator) -> dict[str, Any]:
  return {
    "name": allocator.name,
    "count": len(allocator.changes),
    "peak": allocator.peak.in_use,
    "peakTime": allocator.peak.time,
    "unexplained": allocator.unexplained,
    "holders": [
      [h.bytes, len(h.changes), h.contents, h.owner, h.arrays[:_MOST_ROWS], h.gaps]
      for h in allocator.holders
    ],
  }


def _timeline(summary: Summary) -> tuple[list[Any], list[Any], list[Any]]:
  """Kinds of event as (name, role, op, stats), lines, and the lines' columns."""
  op_numbers = {place: number for number, op in enumerate(summary.ops) for place in op.kinds}
  kinds: dict[tuple[Any, ...], int] = {}
  lines: list[Any] = []
  columns: list[Any] = []
  for plane_number, cast in enumerate(summary.planes):
    drawn = ~cast.having(Role.MEMORY)
    renumbered = np.zeros(len(drawn), np.int64)
    for number in np.flatnonzero(drawn).tolist():
      kind, op = cast.plane.kinds[number], op_numbers.get((plane_number, number), -1)
      name = summary.ops[op].name if op >= 0 else kind.name
      key = name, int(cast.roles[number]), op, _shown_stats(kind.stats, op >= 0)
      renumbered[number] = kinds.setdefault(key, len(kinds))
    for line in (line.where(drawn) for line in cast.plane.lines):
      lines.append({"plane": cast.plane.name, "name": line.name, "count": len(line.kinds)})
      columns += [np.diff(line.starts, prepend=0), line.durations, renumbered[line.kinds]]
  return list(kinds), lines, columns


def _shown_stats(stats: Stats, is_op: bool) -> tuple[tuple[str, str], ...]:
  if is_op:
    return tuple((name, stats.text(name)) for name in _NOT_IN_OP_TABLE if name in stats)
  return tuple((n, stats.text(n)) for n in stats if n not in _BOOKKEEPING and n[:1] != "_")
