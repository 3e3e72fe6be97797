"""Writes a CPU's ops again as those of a device, so that xprof fills its pages about HLO.

xprof makes its HLO op stats, op profile and roofline only from a plane named after a GPU or a TPU,
and only for a TPU does it take the counts of FLOPs and bytes, and the peaks, as they are given.
"""

from collections.abc import Mapping
from typing import Any

from hlox.profiler.convert import summary as summaries
from hlox.profiler.convert.op_stats import Op
from hlox.profiler.convert.profile import Value
from hlox.profiler.protos import xplane_pb2
from hlox.xla.service import user_code

PLANE = "/device:TPU:0"

_FIELDS = {int: "uint64_value", float: "double_value", str: "str_value", bytes: "bytes_value"}
_LARGEST = 2**63 - 1
_READ = 1
_MAIN_MEMORY = 1


def add(data: bytes, summary: summaries.Summary) -> bytes:
  """`data` is the profile that `summary` sums up. One that has a device is left as it is."""
  if any(plane.is_device for plane in summary.profile.planes):
    return data
  space = xplane_pb2.XSpace()
  plane = space.planes.add(id=len(summary.planes), name=PLANE)
  stats: dict[str, Value] = {
    "device_type_string": "CPU, shown as a TPU",
    "total_profile_duration_ps": summary.times.running,
    "repeats_host": 1,
  }
  if peaks := summary.peaks.get(summaries.HOST_PLANE):
    stats[summaries.PEAK_FLOPS_STAT] = peaks.gigaflops_per_second / 1e3
    stats[summaries.PEAK_BANDWIDTH_STAT] = float(peaks.gigabytes_per_second)
  keys: dict[str, int] = {}
  _add_stats(plane, stats, keys)
  ops = [op for op in summary.ops if op.is_hlo and op.totals.time and op.totals.calls >= 1]
  for number, op in enumerate(ops, 1):
    name = f"%{op.name} = {op.shape} {op.instruction.opcode}({', '.join(op.instruction.operands)})"
    metadata = plane.event_metadata[number]
    metadata.MergeFrom(xplane_pb2.XEventMetadata(id=number, name=name, display_name=op.name))
    _add_stats(metadata, _op_stats(op, number), keys)
    calls, time = _whole(op.totals.calls), _whole(op.totals.time)
    # xprof would take the totals of one line to be inside each other.
    line = plane.lines.add(id=number, name="XLA Ops")
    event = line.events.add(metadata_id=number, num_occurrences=calls, duration_ps=time)
    _add_stats(event, {"min_duration_ps": _whole(op.fastest)}, keys)
  for name, key in keys.items():
    plane.stat_metadata[key].MergeFrom(xplane_pb2.XStatMetadata(id=key, name=name))
  return data + space.SerializeToString()  # This merges them.


def _op_stats(op: Op, number: int) -> dict[str, Value]:
  flops, traffic = (_whole(total / op.totals.calls) for total in (op.totals.flops, op.totals.bytes))
  access = {"operation_type": _READ, "memory_space": _MAIN_MEMORY, "bytes_accessed": traffic}
  breakdown = xplane_pb2.MemoryAccessBreakdown(memory_accessed=[access])
  return {
    "program_id": _whole(int(op.program_id[:18])) if op.program_id.isdecimal() else 0,
    "symbol_id": number,
    "hlo_category": op.category,
    "tf_op": f"{op.framework_op}:{op.framework_type}",
    "flops": flops,
    "model_flops": flops,
    "bytes_accessed": traffic,
    "memory_access_breakdown": breakdown.SerializeToString(),
    "source": op.source,
    "source_stack": "\n".join(map(user_code.place, op.stack)),
  }


def _whole(number: float) -> int:
  return min(round(number), _LARGEST)


def _add_stats(holder: Any, stats: Mapping[str, Value], keys: dict[str, int]) -> None:
  for name, value in stats.items():
    if value != "":
      key = keys.setdefault(name, len(keys) + 1)
      holder.stats.add(metadata_id=key, **{_FIELDS[type(value)]: value})
