"""Names the arrays in a run's `temp`: the one block, or arena, that holds all its temporaries."""

import collections
from collections.abc import Sequence
import itertools
from typing import NamedTuple

from hlox.profiler.convert import hlo_index
from hlox.xla import hlo_pb2

_Event = hlo_pb2.HeapSimulatorTrace.Event
_MOST_PADDING = 256


class Arrays(NamedTuple):
  """Temporaries that have one shape and one source line. `op` made the first of them."""

  bytes: int
  number: int
  contents: str
  op: str
  source: str


def at_fullest(index: hlo_index.HloIndex, program_name: str, size: int) -> list[Arrays]:
  """What is live when most of it is in use, the largest first. Empty if the profile doesn't say."""
  for program in index.named(program_name):
    sizes = {allocation.index: allocation.size for allocation in program.buffers.buffer_allocations}
    for trace in program.buffers.heap_simulator_traces:
      if sizes.get(trace.buffer_allocation_index) == size:
        return _group(program, _live_at_peak(program.buffers, trace))
  return []


def _live_at_peak(
  assignment: hlo_pb2.BufferAssignmentProto, trace: hlo_pb2.HeapSimulatorTrace
) -> list[hlo_pb2.LogicalBufferProto]:
  buffers = {buffer.id: buffer for buffer in assignment.logical_buffers if buffer.size > 0}
  signs = {_Event.ALLOC: 1, _Event.FREE: -1}
  events = [event for event in trace.events if event.buffer_id in buffers and event.kind in signs]
  in_use = list(itertools.accumulate(signs[e.kind] * buffers[e.buffer_id].size for e in events))
  before_peak = events[: in_use.index(max(in_use)) + 1] if events else []
  last_events = {event.buffer_id: event.kind for event in before_peak}
  return [buffers[number] for number, kind in last_events.items() if kind == _Event.ALLOC]


def _group(
  program: hlo_index.Program, buffers: Sequence[hlo_pb2.LogicalBufferProto]
) -> list[Arrays]:
  alike = collections.defaultdict(list)
  for buffer in buffers:
    origin = buffer.defined_at
    maker, shape, size = program.array(origin.instruction_name, next(iter(origin.shape_index), -1))
    # An op's working memory is listed under the op, like its result.
    contents = shape if 0 <= buffer.size - size < _MOST_PADDING else "scratch"
    alike[contents, program.find(maker).source].append((buffer.size, maker))
  groups = [
    Arrays(sum(size for size, _ in own), len(own), contents, own[0][1], source)
    for (contents, source), own in alike.items()
  ]
  return sorted(groups, key=lambda arrays: -arrays.bytes)
