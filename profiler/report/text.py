"""The report that `hlox profile` prints."""

from collections.abc import Iterator, Mapping, Sequence
import dataclasses
import textwrap

from hlox.profiler.convert import call_tree
from hlox.profiler.convert import op_stats
from hlox.profiler.convert.arenas import Arrays
from hlox.profiler.convert.compile_stats import Function
from hlox.profiler.convert.memory_stats import Holder
from hlox.profiler.convert.op_stats import Totals
from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings import ranking
from hlox.profiler.report import sources
from hlox.profiler.report import units
from hlox.profiler.report.columns import Column
from hlox.profiler.report.columns import lay_out
from hlox.xla.service import user_code

_TITLES = {
  "source": "source line",
  "scope": "scope",
  "framework": "framework op",
  "category": "category",
  "program": "program",
}
TABLES = ("op", "stack", "compile", *_TITLES)
_FEW = 5
_PROSE_WIDTH = 100
_LEAST_OPENED = 0.05  # Of the peak, for a temp's arrays to be listed.


@dataclasses.dataclass(frozen=True)
class Layout:
  """What to print.

  Attributes:
    by: Some of `TABLES`. If none, the ops, and the first few source lines and framework ops.
    ops: The names of ops to describe in full, in place of any table that `by` doesn't ask for.
    top: The most rows in a table.
    width: The terminal's, if names should be cut to fit it.
    code: The text of source lines, by "file:line".
  """

  by: Sequence[str] = ()
  top: int = 12
  width: int | None = None
  code: Mapping[str, str] = dataclasses.field(default_factory=dict)
  ops: Sequence[str] = ()


def render(summary: Summary, layout: Layout | None = None) -> str:
  layout = layout or Layout()
  few = dataclasses.replace(layout, top=min(layout.top, _FEW))
  sections = [_findings(summary, layout), _wall_time(summary, layout), _programs(summary, few)]
  if "compile" in layout.by:
    sections.append(_recompiles(summary.functions, layout) or ["Nothing was compiled again."])
  else:
    sections.append(_recompiles([f for f in summary.functions if not f.is_eager], few))
  if not summary.ops:
    sections.append(["No op ran while the profiler was on."])
  elif layout.by or layout.ops:
    sections += [_table(summary, by, layout) for by in layout.by if by != "compile"]
    sections += [_op_in_full(summary, name, layout) for name in layout.ops]
  else:
    known = [by for by in ("source", "framework") if any(map(op_stats.GROUPINGS[by], summary.ops))]
    sections += [_ops(summary, layout), *(_table(summary, by, few) for by in known)]
  sections += [_python(summary, layout), *_memory(summary, few)]
  sections.append([f"warning: {units.printable(line)}" for line in summary.warnings[: _FEW * 2]])
  return _join(sections)


def render_times(summary: Summary) -> str:
  """Only compiling against running."""
  return _join([_wall_time(summary, Layout()), _programs(summary, Layout(top=_FEW))])


def _join(sections: Sequence[Sequence[str]]) -> str:
  return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _findings(summary: Summary, layout: Layout) -> list[str]:
  findings = ranking.findings(summary)
  shown = findings[: max(layout.top, _FEW)]
  lines = [_heading("Findings", len(shown), len(findings)) if shown else "Findings: none"]
  width = min(layout.width or _PROSE_WIDTH, _PROSE_WIDTH)
  for rank, finding in enumerate(shown, 1):
    title = f"Up to {units.duration(finding.saving)} to save: {finding.title}"
    place = f"{sources.short(finding.source)}  {layout.code.get(finding.source, '')}".strip()
    lines.append(f"{rank:3}. {units.printable(title)}")
    lines += [f"     {units.printable(place)}"] if place else []
    for prose in finding.evidence, finding.advice:
      lines += textwrap.wrap(
        units.printable(prose), width, initial_indent=" " * 5, subsequent_indent=" " * 5
      )
  return lines


def _wall_time(summary: Summary, layout: Layout) -> list[str]:
  times = summary.times
  passes = ", ".join(f"{name} {units.duration(time)}" for name, time in times.passes[:3])
  rows = [
    ("compiling", "", times.compiling, passes and f"most in {passes}"),
    ("running", "", times.running, ""),
    *[("both at once", "-", times.both, "counted twice above")] * bool(times.both),
    ("other", "", times.other, "Python, input, or waiting"),
  ]
  columns = [
    Column("", "name", [name for name, *_ in rows]),
    Column("", "number", [sign + units.duration(time) for _, sign, time, _ in rows]),
    Column("", "number", [f"{sign}{time / (times.total or 1):.1%}" for _, sign, time, _ in rows]),
    Column("", "name", [note for *_, note in rows]),
  ]
  return [f"Wall time: {units.duration(times.total)}", *lay_out(columns, layout.width)]


def _programs(summary: Summary, layout: Layout) -> list[str]:
  programs = summary.times.programs
  if not programs:
    return []
  rows = summary.times.table(layout.top)
  columns = [
    Column("compiles", "number", [f"{p.compiles:,}" if p.compiles else "" for p in rows]),
    Column("compiling", "number", [_duration(p.compile_time) for p in rows]),
    Column("runs", "number", [f"{p.runs:,}" for p in rows]),
    Column("running", "number", [_duration(p.run_time) for p in rows]),
    Column("each run", "number", [_duration(p.run_durations / max(p.runs, 1)) for p in rows]),
    Column("program", "name", [p.name for p in rows]),
  ]
  heading = _heading("Programs", min(layout.top, len(programs)), len(programs))
  return [heading, *lay_out(columns, layout.width)]


def _recompiles(functions: Sequence[Function], layout: Layout) -> list[str]:
  rows = [(function.name, again) for function in functions for again in function.repeats]
  shown = rows[: layout.top]
  if not shown:
    return []
  columns = [
    Column("time", "number", [units.duration(again.duration) for _, again in shown]),
    Column("program", "name", [name for name, _ in shown]),
    Column("called at", "path", [sources.short(again.source) for _, again in shown]),
    Column("because", "prose", [again.reason for _, again in shown]),
  ]
  return [_heading("Compiled again", len(shown), len(rows)), *lay_out(columns, layout.width)]


def _table(summary: Summary, by: str, layout: Layout) -> list[str]:
  if by == "op":
    return _ops(summary, layout)
  if by == "stack":
    return _stacks(summary, layout)
  groups = op_stats.group(summary.ops, op_stats.GROUPINGS[by])
  shown = groups[: layout.top]
  keys = [sources.short(group.key) if by == "source" else group.key for group in shown]
  columns = [
    *_costs(summary, [group.totals for group in shown], [len(g.ops) for g in shown], "ops"),
    Column(
      _TITLES[by], "path", [key or ("(none)" if by == "scope" else "(unknown)") for key in keys]
    ),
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
    Column("source line", "path", [sources.short(op.source) for op in shown]),
  ]
  heading = _heading("Ops", len(shown), len(ops))
  share = sum(summary.share(op.totals) for op in shown)
  lines = [f"{heading}: {share:.1%} of {units.duration(summary.op_time)}"]
  if summary.op_time > 1.01 * summary.times.running:
    lines[0] += ", which counts each of the devices or threads that ran side by side"
  lines += lay_out(columns, layout.width)
  if any(op.totals.sampled for op in shown):
    lines.append("  ~ estimated by sampling")
  return lines


def _fused_from(op: op_stats.Op) -> str:
  """A fusion has the name of its last op, which may be its least."""
  parts = op.instruction.parts
  return f"{op.framework_type or parts[-1].opcode} +{len(parts) - 1}" if len(parts) > 1 else ""


def _stacks(summary: Summary, layout: Layout) -> list[str]:
  """The dearest lines of the user's, each under those that called it."""
  tree = call_tree.build(summary.ops, with_libraries=False)
  calls = [(depth, node) for depth, node in tree.walk() if node.source]
  # A caller is no cheaper than its callee and comes before it, so it is kept if that is.
  kept = sorted(range(len(calls)), key=lambda index: -calls[index][1].totals.time)[: layout.top]
  rows = [calls[index] for index in sorted(kept)]
  columns = [
    *_costs(summary, [node.totals for _, node in rows], [], "")[:2],
    Column("function", "name", ["  " * depth + node.name for depth, node in rows]),
    Column("source line", "path", [sources.short(node.source) for _, node in rows]),
    Column("code", "name", [layout.code.get(node.source, "") for _, node in rows]),
  ]
  return [_heading("By call stack", len(rows), len(calls)), *lay_out(columns, layout.width)]


def _op_in_full(summary: Summary, name: str, layout: Layout) -> list[str]:
  """The dearest of that name, if several programs have one."""
  op = next((op for op in summary.ops if op.name == name), None)
  if op is None:
    return [f"No op is named {units.printable(name)}."]
  facts = {
    "time": f"{units.duration(op.totals.time)} in {units.count(op.totals.calls, 'call')}",
    "result": op.shape,
    "operands": ", ".join(op.instruction.operands),
    "fuses": ", ".join(dict.fromkeys(part.opcode for part in op.instruction.parts)),
    "scope": op.scope,
    "framework op": op.framework_op,
  }
  places = [user_code.place(frame) for frame in op.stack]
  stack = [
    Column("", "number", [">" * (place == op.source) for place in places]),
    Column("called from", "path", [sources.short(place) for place in places]),
    Column("function", "name", [frame.function for frame in op.stack]),
    Column("code", "name", [layout.code.get(place, "") for place in places]),
  ]
  return [
    units.printable(f"{op.name} ({op.category}) of {op.program}"),
    *(f"  {label:14}{units.printable(text)}" for label, text in facts.items() if text),
    *lay_out(stack, layout.width),
  ]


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
    shown = allocator.holders[: layout.top]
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
    yield from (
      _temporaries(holder, layout)
      for holder in shown
      if holder.arrays and holder.bytes >= _LEAST_OPENED * peak.in_use
    )


def _temporaries(holder: Holder, layout: Layout) -> list[str]:
  shown, rest = holder.arrays[: layout.top], holder.arrays[layout.top :]
  rows = list(shown)
  if rest:
    rows.append(Arrays(sum(a.bytes for a in rest), sum(a.number for a in rest), "(others)", "", ""))
  if holder.gaps:
    rows.append(Arrays(holder.gaps, 0, "(gaps)", "", ""))
  columns = [
    Column("size", "number", [units.size(row.bytes) for row in rows]),
    Column("arrays", "number", [f"{row.number:,}" if row.number else "" for row in rows]),
    Column("contents", "name", [row.contents for row in rows]),
    Column("made by", "name", [row.op for row in rows]),
    Column("source line", "path", [sources.short(row.source) for row in rows]),
    Column("code", "name", [layout.code.get(row.source, "") for row in rows]),
  ]
  owner = units.printable(holder.owner)
  heading = f"In the {units.size(holder.bytes)} of temp, when {owner} uses most of it"
  return [heading, *lay_out(columns, layout.width)]


def _heading(title: str, shown: int, total: int) -> str:
  return title if shown == total else f"{title} (top {shown:,} of {total:,})"


def _duration(picoseconds: float) -> str:
  return units.duration(picoseconds) if picoseconds else ""


def _rate(rate: float) -> str:
  return units.figure(rate) if rate else ""
