"""Writes profiles for tests. Times are in microseconds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.profile import Value
from hlox.profiler.convert.summary import Summary
from hlox.profiler.protos import xplane_pb2
from hlox.xla import hlo_pb2
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import proto_writer

# Separators of TraceMe's old encoding, markup, terminal escapes, and far corners of Unicode.
AWKWARD = (
  'a,b#c=d# </script><img src=x onerror="alert(1)"> [bold]$x \\ \x1b[2J\n\u202e \u6f22\U0001f600'
)

_FIELDS = {int: "int64_value", float: "double_value", str: "str_value", bytes: "bytes_value"}


class Event(NamedTuple):
  name: str
  start: float
  duration: float
  stats: Mapping[str, Value]


def event(name: str, start: float, duration: float, /, **stats: Value) -> Event:
  return Event(name, start, duration, stats)


def op(name: str, start: float, duration: float, /, **stats: Value) -> Event:
  return Event(name, start, duration, {"hlo_op": name, "hlo_module": "m", "program_id": 1, **stats})


def memory(time: float, address: int, size: int, in_use: int, **stats: Value) -> Event:
  """A negative size frees."""
  name = "MemoryAllocation" if size > 0 else "MemoryDeallocation"
  sizes = {"addr": address, "allocation_bytes": abs(size), "bytes_allocated": in_use}
  return Event(name, time, 0, {"allocator_name": "cpu", **sizes, **stats})


def plane(name: str, lines: Mapping[str, Sequence[Event]], **stats: Value) -> xplane_pb2.XPlane:
  result = xplane_pb2.XPlane(name=name)
  event_keys: dict[str, int] = {}
  stat_keys: dict[str, int] = {}

  def add_stats(holder: Any, values: Mapping[str, Value]) -> None:
    for stat, value in values.items():
      key = stat_keys.setdefault(stat, len(stat_keys) + 1)
      holder.stats.add(metadata_id=key, **{_FIELDS[type(value)]: value})

  add_stats(result, stats)
  for number, (title, events) in enumerate(lines.items()):
    line = result.lines.add(id=number, name=title)
    for one in events:
      key = event_keys.setdefault(one.name, len(event_keys) + 1)
      times = {"offset_ps": round(one.start * 1e6), "duration_ps": round(one.duration * 1e6)}
      add_stats(line.events.add(metadata_id=key, **times), one.stats)
  for text, key in event_keys.items():
    result.event_metadata[key].MergeFrom(xplane_pb2.XEventMetadata(id=key, name=text))
  for text, key in stat_keys.items():
    result.stat_metadata[key].MergeFrom(xplane_pb2.XStatMetadata(id=key, name=text))
  return result


def host(*events: Event, **stats: Value) -> xplane_pb2.XPlane:
  return plane("/host:CPU", {"main": events}, **stats)


def serialize(*planes: xplane_pb2.XPlane, warnings: Sequence[str] = ()) -> bytes:
  return xplane_pb2.XSpace(planes=planes, warnings=warnings, hostnames=["here"]).SerializeToString()


def summarize(*planes: xplane_pb2.XPlane) -> Summary:
  return Summary(xplane_reader.read(serialize(*planes)))


def example(**plane_stats: Value) -> xplane_pb2.XPlane:
  """1,000 us: 200 of compiling, 100 of nothing, and a run of 700 that has a loop in it."""
  return host(
    event("compile", 0, 200, hlo_compile=1, hlo_module="m"),
    event("simplify", 10, 150, hlo_pass="simplify"),
    memory(290, 1, 4096, 5120, hlo_module="m", shape="f32[1024]"),
    event("m", 300, 700, hlo_module="m", program_id=1, run_id=1),
    op("dot.1", 300, 400, flops=8_000_000, bytes_accessed=400_000, **_origin("dot", 7)),
    op("while.2", 700, 300, **_origin("while", 9)),
    op("tanh.3", 700, 200, flops=100_000, bytes_accessed=2_000_000, occurrences=50, sampled=1,
       **_origin("tanh", 10)),
    op("add.4", 900, 70, flops=7_000, bytes_accessed=140_000, **_origin("add", 10)),
    memory(1000, 1, -4096, 1024),
    **plane_stats,
  )  # fmt: skip


def metadata(proto: bytes) -> xplane_pb2.XPlane:
  """The plane that holds the program of `op`'s events, a serialized HloProto."""
  result = xplane_pb2.XPlane(name="/host:metadata")
  result.stat_metadata[1].name = "Hlo Proto"
  result.event_metadata[1].name = "m(1)"
  result.event_metadata[1].stats.add(metadata_id=1, bytes_value=proto)
  return result


def model() -> bytes:
  """A program with call stacks, a one-hot product and temporaries, which was compiled twice."""
  module = parser.parse_module("""HloModule m
    FileNames 1 "net.py" 2 "/site-packages/lib.py"
    FunctionNames 1 "main" 2 "block" 3 "dense"
    FileLocations
    1 {file_name_id=1 function_name_id=1 line=9}
    2 {file_name_id=1 function_name_id=2 line=3}
    3 {file_name_id=2 function_name_id=3 line=7}
    4 {file_name_id=1 function_name_id=2 line=4}
    StackFrames
    1 {file_location_id=1 parent_frame_id=1}
    2 {file_location_id=2 parent_frame_id=2}
    3 {file_location_id=3 parent_frame_id=3}
    4 {file_location_id=4 parent_frame_id=2}
    ENTRY e {
      x = f32[16,8] parameter(0)
      w = f32[8,32] parameter(1)
      up = f32[16,32] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0},
        frontend_attributes={hlox_sparse_operand="one-hot operand"},
        metadata={op_name="jit(f)/transpose(jvp(Net))/up/dot_general" stack_frame_id=3}
      down = f32[16,32] tanh(up), metadata={op_name="jit(f)/tanh" stack_frame_id=4}
    }""")
  proto = hlo_pb2.HloProto(hlo_module=proto_writer.write_module(module, {}))
  buffers = proto.buffer_assignment
  buffers.buffer_allocations.add(size=4096)
  for number, (name, size) in enumerate([("up", 2048), ("down", 1024), ("down", 2048)]):
    buffers.logical_buffers.add(id=number, size=size).defined_at.instruction_name = name
  trace, kinds = buffers.heap_simulator_traces.add(), hlo_pb2.HeapSimulatorTrace.Event
  for kind, number in (kinds.ALLOC, 0), (kinds.ALLOC, 1), (kinds.FREE, 0), (kinds.FREE, 1):
    trace.events.add(kind=kind, buffer_id=number)
  trace.events.add(kind=kinds.ALLOC, buffer_id=2)
  again = {"hlo_module": "m", "identity": "m", "source": "net.py:9", "reason": "x grew"}
  events = host(
    event("compile", 0, 1000, hlo_compile=1, **again),
    memory(1000, 1, 4096, 4096, hlo_module="m", region_type="temp", requested_bytes=4096),
    event("m", 1000, 80_000, hlo_module="m", program_id=1),
    op("up", 1000, 60_000),
    op("down", 61_000, 20_000),
  )
  return serialize(events, metadata(proto.SerializeToString()))


def awkward() -> bytes:
  """A profile in which every text is `AWKWARD`."""
  names = dict.fromkeys(["hlo_module", "hlo_category", "tf_op", "source", "shape"], AWKWARD)
  events = [
    event(AWKWARD, 0, 10, hlo_compile=1, identity=AWKWARD, reason=AWKWARD, **names),
    event(AWKWARD, 0, 5, hlo_pass=AWKWARD),
    event(f"${AWKWARD}", 10, 5, **{AWKWARD: AWKWARD}),
    op(AWKWARD, 20, 80, flops=100, bytes_accessed=10, **names),
    op("plain", 100, 1, hlo_module="other"),
    memory(20, 1, 8, 8, allocator_name=AWKWARD, **names),
  ]
  space = xplane_pb2.XSpace(
    planes=[plane(f"/host:{AWKWARD}", {AWKWARD: events})], warnings=[AWKWARD], hostnames=[AWKWARD]
  )
  return space.SerializeToString()


def _origin(kind: str, line: int) -> dict[str, Value]:
  return {"hlo_category": kind, "tf_op": f"net/{kind}:{kind.title()}", "source": f"net.py:{line}"}
