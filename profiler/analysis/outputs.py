"""Writes a view as a table, a timeline or a pprof profile."""

from collections.abc import Callable, Iterable, Iterator, Sequence
import gzip
import json
import pathlib

from hlox.profiler.analysis import options as options_lib
from hlox.profiler.analysis.figures import GraphNode
from hlox.profiler.analysis.options import Options
from hlox.profiler.analysis.views import Row
from hlox.xla.python import pprof
from hlox.xla.python.traceback import Frame

_DEEPEST_INDENT = 30
_MOST_LISTED = 3


def write(root: Row, everything: Sequence[GraphNode], options: Options) -> None:
  """`everything` includes the nodes that aren't shown."""
  path = pathlib.Path(options.path)
  notes = "".join(f"{note}\n" for note in doubts(everything) if "float_ops" in options.select)
  if options.output == "stdout":
    print(_table(root, options.select) + notes, end="")
  elif options.output == "file":
    path.write_text(_table(root, options.select) + notes, encoding="utf-8")
  elif options.output == "timeline":
    path.write_text(_timeline(_nodes(root)), encoding="utf-8")
  elif options.output == "pprof":
    path.write_bytes(gzip.compress(_pprof(_nodes(root), options.select), mtime=0))


def _table(root: Row, select: Sequence[str]) -> str:
  """Each figure is the row's total."""
  rows = list(root.walk())
  names = ["  " * min(depth, _DEEPEST_INDENT) + _printable(row.name) for row, depth in rows]
  columns = [_padded(["name", *names], str.ljust)]
  for attribute in select:
    if attribute in options_lib.DESCRIPTIONS:
      cells = [_described(row.graph_nodes, attribute) for row, _ in rows]
      columns.append(_padded([attribute, *cells], str.ljust))
    for field in _fields([attribute]):
      digits = 1 if field.endswith("micros") else 0
      cells = [f"{getattr(row.total, field):,.{digits}f}" for row, _ in rows]
      columns.append(_padded([field, *cells], str.rjust))
  return "".join("  ".join(cells).rstrip() + "\n" for cells in zip(*columns))


def doubts(nodes: Iterable[GraphNode]) -> Iterator[str]:
  """A sentence for each reason why counts of operations may be too low."""
  by_doubt: dict[str, list[str]] = {}
  for node in nodes:
    if node.doubt:
      by_doubt.setdefault(node.doubt, []).append(_printable(node.name))
  for doubt, names in by_doubt.items():
    yield f"Not counted in full, because {doubt}: {_listed(names)}"


def _fields(select: Sequence[str]) -> list[str]:
  fields = [options_lib.FIGURES[name] for name in select if name in options_lib.FIGURES]
  return fields + ["extra_float_ops"] * ("float_ops" in select)


def _padded(cells: Sequence[str], justify: Callable[[str, int], str]) -> list[str]:
  width = max(map(len, cells))
  return [justify(cell, width) for cell in cells]


def _printable(text: str) -> str:
  return text if text.isprintable() else repr(text)[1:-1]


def _listed(texts: Sequence[str]) -> str:
  hidden = len(texts) - _MOST_LISTED
  return ", ".join(texts[:_MOST_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def _described(nodes: Sequence[GraphNode], attribute: str) -> str:
  def describe(node: GraphNode) -> str:
    if attribute == "input_shapes":
      return " ".join("?" if dims is None else str(list(dims)) for dims in node.input_shapes)
    return node.device if attribute == "device" else "|".join(node.types)

  return _listed(sorted({*map(describe, nodes)} - {""}))


def _nodes(root: Row) -> list[GraphNode]:
  return [node for row, _ in root.walk() for node in row.graph_nodes]


def _timeline(nodes: Sequence[GraphNode]) -> str:
  """All the runs of a node are one event, and the nodes of a cluster follow one another."""
  starts = {node: node.start_micros for node in nodes if node.start_micros is not None}
  origin, events = min(starts.values(), default=0), []
  devices = sorted({node.device for node in starts})
  ends = dict.fromkeys(devices, 0.0)
  for number, device in enumerate(devices):
    place = {"pid": 0, "tid": number}
    events.append({"ph": "M", "name": "thread_name", "args": {"name": device}, **place})
  for node in sorted(starts, key=starts.__getitem__):
    start, figures = max(starts[node] - origin, ends[node.device]), node.figures
    ends[node.device] = start + figures.exec_micros
    span = {"pid": 0, "tid": devices.index(node.device), "ts": start, "dur": figures.exec_micros}
    details = {"op": node.op, "runs": figures.run_count, "bytes": figures.requested_bytes}
    events.append({"ph": "X", "name": node.name, "args": details, **span})
  return json.dumps({"traceEvents": events})


def _pprof(nodes: Sequence[GraphNode], select: Sequence[str]) -> bytes:
  fields = _fields(select) or ["definition_count"]
  units = [
    "nanoseconds" if "micros" in field else "bytes" if "bytes" in field else "count"
    for field in fields
  ]

  def sample(node: GraphNode) -> pprof.Sample:
    calls = [Frame(f.file, f.function, 0, f.line) for f in reversed(node.traceback)]
    values = [round(getattr(node.figures, f) * (1000 if "micros" in f else 1)) for f in fields]
    return pprof.Sample([Frame("", node.op, 0, 0), *calls], values, {"node": node.name})

  return pprof.encode(list(zip(fields, units)), [s for s in map(sample, nodes) if any(s.values)])
