"""The data of xprof's pages, under xprof's column and field names.

Tables are in the JSON form of Google Charts' DataTable. A column that hlox can't fill is left out.
Times are in microseconds unless their name says otherwise.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
import html
from typing import Any

from hlox.profiler.convert import memory_stats
from hlox.profiler.convert import op_stats
from hlox.profiler.convert.op_stats import Op
from hlox.profiler.convert.summary import Summary

_Row = Mapping[str, str | float]
_MOST_OVERVIEW_OPS = 10


def overview_page(summaries: Sequence[Summary]) -> Any:
  """Four tables: the top ops, the programs, the hosts, and warnings."""
  top: list[dict[str, str | float]] = [
    {
      "selfTimePercent": share,
      "cumulativeTimePercent": cumulative,
      "category": group.ops[0].framework_type or group.ops[0].category,
      "operation": group.key,
      "flopRate": group.totals.gigaflops_per_second,
    }
    for group, share, cumulative in _ranked(_framework_groups(_ops(summaries)))
  ]
  times = {
    f"{name}_time_ms": str(sum(getattr(summary.times, field) for summary in summaries) / 1e9)
    for name, field in (("total", "total"), ("compile", "compiling"), ("run", "running"))
  }
  programs: list[dict[str, str | float]] = [
    {
      "program": program.name,
      "compiles": program.compiles,
      "compileTimeMs": program.compile_time / 1e9,
      "runs": program.runs,
      "runTimeMs": program.run_time / 1e9,
    }
    for summary in summaries
    for program in summary.times.programs
  ]
  hosts = [{"host_id": summary.profile.host} for summary in summaries]
  warnings = [{"severity": "WARNING", "message": line} for s in summaries for line in s.warnings]
  return [
    _table(top[:_MOST_OVERVIEW_OPS], times),
    _table(programs),
    _table(hosts, {"host_count": str(len(hosts))}),
    _table(warnings),
  ]


def framework_op_stats(summaries: Sequence[Summary]) -> Any:
  """xprof's tables with and without idle time, which are the same here."""
  rows: list[_Row] = []
  for place in ("device", "host"):
    ops = [op for op in _ops(summaries) if op.device.startswith("/device:") == (place == "device")]
    for group, share, cumulative in _ranked(_framework_groups(ops)):
      on_device = place == "device"
      row = {
        "rank": len(rows) + 1,
        "host_or_device": place.title(),
        "type": group.ops[0].framework_type or group.ops[0].category,
        "operation": group.key,
        **_time_columns(group.totals, max(op.totals.calls for op in group.ops), group.totals.time),
        "device_total_self_time_percent": share * on_device,
        "device_cumulative_total_self_time_percent": cumulative * on_device,
        "host_total_self_time_percent": share * (not on_device),
        "Host_cumulative_total_self_time_percent": cumulative * (not on_device),
        **_rate_columns(group),
      }
      rows.append(row)
  return [_table(rows)] * 2


def hlo_stats(summaries: Sequence[Summary]) -> Any:
  ops = [op for op in _ops(summaries) if op.is_hlo]
  groups = op_stats.group(ops, lambda op: repr((op.program, op.program_id, op.name)))
  return _table(
    [
      {
        "rank": rank,
        "program_id": (op := group.ops[0]).program_id,
        "category": op.category,
        "hlo_op_name": op.name,
        "hlo_op_expression": f"%{op.name} = {op.shape}" if op.shape else "",
        "tf_op_name": op.framework_op,
        **_time_columns(group.totals, group.totals.calls, sum(o.inclusive_time for o in group.ops)),
        "total_self_time_percent": share,
        "cumulative_total_self_time_percent": cumulative,
        **_rate_columns(group),
        "source_info": op.source,
      }
      for rank, (group, share, cumulative) in enumerate(_ranked(groups), 1)
    ]
  )


def memory_profile(summaries: Sequence[Summary]) -> Any:
  """In the JSON form of a proto, where 64-bit integers are strings."""
  allocators = {
    f"{summary.profile.host} {allocator.name}" if len(summaries) > 1 else allocator.name: allocator
    for summary in summaries
    for allocator in summary.allocators
  }
  return {
    "memoryProfilePerAllocator": {name: _allocator(one) for name, one in allocators.items()},
    "numHosts": len(summaries),
    "memoryIds": list(allocators),
    "version": 1,
  }


def _ops(summaries: Sequence[Summary]) -> list[Op]:
  return [op for summary in summaries for op in summary.ops]


def _framework_groups(ops: Iterable[Op]) -> list[op_stats.Group]:
  return op_stats.group(ops, lambda op: op.framework_op or op.name)


def _ranked(groups: Sequence[op_stats.Group]) -> Iterator[tuple[op_stats.Group, float, float]]:
  """Each group with its fraction of the time, and that of the groups so far."""
  total = sum(group.totals.time for group in groups) or 1
  so_far = 0.0
  for group in groups:
    so_far += group.totals.time
    yield group, group.totals.time / total, so_far / total


def _time_columns(totals: op_stats.Totals, calls: float, inclusive: float) -> _Row:
  return {
    "occurrences": calls,
    "total_time": inclusive / 1e6,
    "avg_time": inclusive / 1e6 / max(calls, 1),
    "total_self_time": totals.time / 1e6,
    "avg_self_time": totals.time / 1e6 / max(calls, 1),
  }


def _rate_columns(group: op_stats.Group) -> _Row:
  return {
    "model_flop_rate": group.totals.gigaflops_per_second,
    "measured_memory_bw": group.totals.gigabytes_per_second * 1e9 / 2**30,  # xprof's is in GiB/s.
    "operational_intensity": group.totals.intensity,
  }


def _table(rows: Sequence[_Row], properties: Mapping[str, str] | None = None) -> Any:
  columns = [
    {"id": name, "label": name, "type": "string" if isinstance(value, str) else "number"}
    for name, value in (rows[0].items() if rows else ())
  ]
  cells = [{"c": [_cell(value) for value in row.values()]} for row in rows]
  return {"cols": columns, "rows": cells, "p": properties or {}}


def _cell(value: str | float) -> Any:
  """A chart that allows HTML shows the formatted value `f`, if there is one."""
  shown = html.escape(value) if isinstance(value, str) else value
  return {"v": value} if shown == value else {"v": value, "f": shown}


def _allocator(allocator: memory_stats.Allocator) -> Any:
  snapshots = [_snapshot(change) for change in allocator.changes]
  peak = allocator.peak
  lifetime = max(change.kind.stats.amount("peak_bytes_in_use") for change in allocator.changes)
  return {
    "memoryProfileSnapshots": snapshots,
    "profileSummary": {
      "peakBytesUsageLifetime": str(max(int(lifetime), peak.in_use)),
      "peakStats": snapshots[allocator.peak_index]["aggregationStats"],
      "peakStatsTimePs": str(peak.time),
      "memoryCapacity": str(peak.in_use + int(peak.kind.stats.amount("bytes_available"))),
    },
    "activeAllocations": [
      {
        "snapshotIndex": str(holder.changes[0]),
        "specialIndex": "-1",
        "numOccurrences": str(len(holder.changes)),
      }
      for holder in allocator.holders
    ],
  }


def _snapshot(change: memory_stats.Change) -> Any:
  stats = change.kind.stats
  return {
    "timeOffsetPs": str(change.time),
    "aggregationStats": {
      "heapAllocatedBytes": str(change.in_use),
      "freeMemoryBytes": str(int(stats.amount("bytes_available"))),
      "peakBytesInUse": str(int(stats.amount("peak_bytes_in_use"))),
    },
    "activityMetadata": {
      "memoryActivity": "ALLOCATION" if change.is_allocation else "DEALLOCATION",
      "requestedBytes": str(int(stats.amount("requested_bytes"))),
      "allocationBytes": str(int(stats.amount("allocation_bytes"))),
      "address": stats.text("addr"),
      "tfOpName": change.owner,
      "regionType": stats.text("region_type"),
      "tensorShape": stats.text("shape"),
    },
  }
