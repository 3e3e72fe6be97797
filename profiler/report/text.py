"""The report that `hlox profile` prints."""

from collections.abc import Iterator, Mapping, Sequence
import dataclasses
import os

from hlox.profiler.convert import op_stats
from hlox.profiler.convert.op_stats import Totals
from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import units
from hlox.profiler.report.columns import Column
from hlox.profiler.report.columns import lay_out

_TITLES = {
  "source": "source line",
  "framework": "framework op",
  "category": "category",
  "program": "program",
}
TABLES = ("op", *_TITLES)
_FEW = 5


@dataclasses.dataclass(frozen=True)
class Layout:
  """What to print.

  Attributes:
    by: Some of `TABLES`. If none, the ops, and the first few source lines and framework ops.
    top: The most rows in a table.
    width: The terminal's, if names should be cut to fit it.
    code: The text of source lines, by "file:line".
  """

  by: Sequence[str] = ()
  top: int = 12
  width: int | None = None
  code: Mapping[str, str] = dataclasses.field(default_factory=dict)


def render(summary: Summary, layout: Layout | None = None) -> str:
  layout = layout or Layout()
  sections = [_wall_time(summary, layout), _programs(summary, layout)]
  if not summary.ops:
    sections.append(["No op ran while the profiler was on."])
  elif layout.by:
    sections += [_table(summary, by, layout) for by in layout.by]
  else:
    few = dataclasses.replace(layout, top=min(layout.top, _FEW))
    known = [by for by in ("source", "framework") if any(map(op_stats.GROUPINGS[by], summary.ops))]
    sections += [_ops(summary, layout), *(_table(summary, by, few) for by in known)]
  sections += [_python(summary, layout), *_memory(summary, layout)]
  sections.append([f"warning: {units.printable(line)}" for line in summary.warnings[: _FEW * 2]])
  return _join(sections)


def render_times(summary: Summary) -> str:
  """Only the report's start: compiling against running."""
  return _join([_wall_time(summary, Layout()), _programs(summary, Layout())])


def _join(sections: Sequence[Sequence[str]]) -> str:
  return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _wall_time(summary: Summary, layout: Layout) -> list[str]:
  times = summary.times
  parts = [times.compiling, times.running, times.other]
  passes = ", ".join(f"{name} {units.duration(time)}" for name, time in times.passes[:3])
  columns = [
    Column("", "name", ["compiling", "running", "other"]),
    Column("", "number", [units.duration(part) for part in parts]),
    Column("", "number", [f"{part / (times.total or 1):.1%}" for part in parts]),
    Column("", "name", [passes and f"most in {passes}", "", "Python, input, or waiting"]),
  ]
  return [f"Wall time: {units.duration(times.total)}", *lay_out(columns, layout.width)]


def _programs(summary: Summary, layout: Layout) -> list[str]:
  programs = summary.times.programs
  if not programs:
    return []
  shown = programs[: min(layout.top, _FEW)]
  columns = [
    Column("compiles", "number", [f"{p.compiles:,}" if p.compiles else "" for p in shown]),
    Column("compiling", "number", [_duration(p.compile_time) for p in shown]),
    Column("runs", "number", [f"{p.runs:,}" for p in shown]),
    Column("running", "number", [_duration(p.run_time) for p in shown]),
    Column("each run", "number", [_duration(p.run_time / max(p.runs, 1)) for p in shown]),
    Column("program", "name", [p.name for p in shown]),
  ]
  return [_heading("Programs", len(shown), len(programs)), *lay_out(columns, layout.width)]


def _table(summary: Summary, by: str, layout: Layout) -> list[str]:
  if by == "op":
    return _ops(summary, layout)
  groups = op_stats.group(summary.ops, op_stats.GROUPINGS[by])
  shown = groups[: layout.top]
  keys = [_short_source(group.key) if by == "source" else group.key for group in shown]
  columns = [
    *_costs(summary, [group.totals for group in shown], [len(g.ops) for g in shown], "ops"),
    Column(_TITLES[by], "path", [key or "(unknown)" for key in keys]),
    Column("code", "name", [layout.code.get(g.key, "") for g in shown] if by == "source" else []),
  ]
  return [_heading(f"By {_TITLES[by]}", len(shown), len(groups)), *lay_out(columns, layout.width)]


def _ops(summary: Summary, layout: Layout) -> list[str]:
  # An op that only holds others has no time of its own.
  ops = [op for op in summary.ops if op.totals.time or not op.inclusive_time]
  shown = ops[: layout.top]
  several_programs = len({(op.program, op.program_id) for op in summary.ops}) > 1
  several_devices = len({op.device for op in summary.ops}) > 1
  columns = [
    *_costs(summary, [op.totals for op in shown], [op.totals.calls for op in shown], "calls"),
    Column("op", "name", [op.name for op in shown]),
    Column("fused from", "name", [_fused_from(op) for op in shown]),
    Column("program", "name", [op.program * several_programs for op in shown]),
    Column("device", "name", [op.device.partition(":")[2] * several_devices for op in shown]),
    Column("source line", "path", [_short_source(op.source) for op in shown]),
  ]
  heading = _heading("Ops", len(shown), len(ops))
  share = sum(summary.share(op.totals) for op in shown)
  lines = [f"{heading}: {share:.1%} of {units.duration(summary.op_time)}"]
  lines += lay_out(columns, layout.width)
  if any(op.totals.sampled for op in shown):
    lines.append("  ~ estimated by sampling")
  return lines


def _fused_from(op: op_stats.Op) -> str:
  """A fusion has the name of its last op, which may be its least."""
  if len(op.parts) < 2:
    return ""
  return f"{op.framework_type or op.parts[-1].opcode} +{len(op.parts) - 1}"


def _costs(
  summary: Summary, rows: Sequence[Totals], counts: Sequence[float], counted: str
) -> list[Column]:
  return [
    Column("time", "number", ["~" * row.sampled + units.duration(row.time) for row in rows]),
    Column("share", "number", [f"{summary.share(row):.1%}" for row in rows]),
    Column(counted, "number", [f"{count:,.0f}" for count in counts]),
    Column("GFLOP/s", "number", [_rate(row.gigaflops_per_second) for row in rows]),
    Column("GB/s", "number", [_rate(row.gigabytes_per_second) for row in rows]),
  ]


def _python(summary: Summary, layout: Layout) -> list[str]:
  functions = summary.times.python
  if not functions:
    return []
  shown = functions[: layout.top]
  columns = [
    Column("self time", "number", [units.duration(time) for _, time in shown]),
    Column("function", "name", [name for name, _ in shown]),
  ]
  return [_heading("Python", len(shown), len(functions)), *lay_out(columns, layout.width)]


def _memory(summary: Summary, layout: Layout) -> Iterator[list[str]]:
  for allocator in summary.allocators[:_FEW]:
    shown = allocator.holders[: min(layout.top, _FEW)]
    rest = allocator.holders[len(shown) :]
    rows = [(h.bytes, len(h.changes), h.contents, h.owner or "(copied in)") for h in shown]
    if rest:
      buffers = sum(len(holder.changes) for holder in rest)
      rows.append((sum(holder.bytes for holder in rest), buffers, "", "(others)"))
    if allocator.unexplained:
      rows.append((allocator.unexplained, 0, "", "(allocated before the profile began)"))
    columns = [
      Column("size", "number", [units.size(row[0]) for row in rows]),
      Column("buffers", "number", [f"{row[1]:,}" if row[1] else "" for row in rows]),
      Column("contents", "name", [row[2] for row in rows]),
      Column("allocated by", "path", [row[3] for row in rows]),
    ]
    peak = allocator.peak
    place = f" in {units.printable(allocator.name)}" if allocator.name else ""
    heading = f"Peak memory{place}: {units.size(peak.in_use)}, at {units.duration(peak.time)}"
    yield [heading, *lay_out(columns, layout.width)]


def _heading(title: str, shown: int, total: int) -> str:
  return title if shown == total else f"{title} (top {shown:,} of {total:,})"


def _duration(picoseconds: float) -> str:
  return units.duration(picoseconds) if picoseconds else ""


def _rate(rate: float) -> str:
  return units.figure(rate) if rate else ""


def _short_source(source: str) -> str:
  return source.rpartition("/site-packages/")[2].removeprefix(os.path.join(os.getcwd(), ""))
