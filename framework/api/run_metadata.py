"""The time and memory of each node of a run. See docs/model_analyzer.md."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
import contextlib
import dataclasses
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hlox.framework.api import static_values
from hlox.framework.core import defs
from hlox.framework.python import _host

HOST = "/device:CPU:0"
COMPILED = "/device:XLA_CPU:0"
LAUNCHES = ("_XlaRun", "XlaLaunch")

# By a program's name, and then by a node's name and op: the runs and nanoseconds of its kernels.
KernelTimes = Mapping[str, Mapping[tuple[str, str], tuple[int, int]]]
KernelTimer = Callable[[], contextlib.AbstractContextManager[KernelTimes]]

_kernel_timers: list[KernelTimer] = []


def set_kernel_timer(timer: KernelTimer) -> None:
  """Lets whoever links a profiler in time compiled code. The times are filled in on exit."""
  _kernel_timers[:] = [timer]


@dataclasses.dataclass
class RunOptions:
  """SOFTWARE_TRACE measures a compiled cluster as one node. The levels above it look inside."""

  NO_TRACE: ClassVar[int] = 0
  SOFTWARE_TRACE: ClassVar[int] = 1
  HARDWARE_TRACE: ClassVar[int] = 2
  FULL_TRACE: ClassVar[int] = 3

  trace_level: int = 0


class TensorDescription(NamedTuple):
  dtype: defs.DataType
  shape: tuple[int, ...]


class NodeStats(NamedTuple):
  """What one node cost, over all its runs in a step.

  Attributes:
    node_name: For a node of a function, the names of its callers come first.
    start_nanos: Of its first run, since the epoch.
    nanos: Without the time of the nodes that it called, or that it ran compiled.
    requested_bytes: The memory that it allocated, for outputs and temporaries.
    peak_bytes: The most of that in one run.
    outputs: Those of its last run, with None for a branch not taken. Compiled nodes have none.
  """

  node_name: str
  op: str
  run_count: int
  start_nanos: int
  nanos: int
  requested_bytes: int = 0
  peak_bytes: int = 0
  outputs: tuple[TensorDescription | None, ...] = ()


class DeviceStats(NamedTuple):
  device: str
  node_stats: Sequence[NodeStats]


class StepStats(NamedTuple):
  """The nodes that ran by themselves, on HOST, and those that ran in clusters, on COMPILED."""

  dev_stats: Sequence[DeviceStats] = ()


@dataclasses.dataclass
class RunMetadata:
  """`Session.run` replaces what it holds.

  Attributes:
    feed_shapes: By the tensor's name.
    feed_values: Likewise, for the few integers that may decide a shape or the length of a loop.
  """

  step_stats: StepStats = dataclasses.field(default_factory=StepStats)
  feed_shapes: dict[str, tuple[int, ...]] = dataclasses.field(default_factory=dict)
  feed_values: dict[str, np.ndarray[Any, Any]] = dataclasses.field(default_factory=dict)


def trace_level(options: RunOptions | None, metadata: RunMetadata | None) -> int:
  if not (isinstance(options, RunOptions | None) and isinstance(metadata, RunMetadata | None)):
    raise TypeError(f"expected RunOptions and RunMetadata, not {options!r:.60}, {metadata!r:.60}")
  return RunOptions.FULL_TRACE if options is None else options.trace_level


def measure(
  plan: _host.Plan, feeds: Mapping[str, Any], level: int, metadata: RunMetadata
) -> list[Any]:
  """Runs a plan, and returns its results."""
  looks_inside = level > RunOptions.SOFTWARE_TRACE and _kernel_timers
  with _kernel_timers[0]() if looks_inside else contextlib.nullcontext({}) as kernels:
    results, records = _host.run_measured(plan, *feeds.values())
  by_device = collections.defaultdict(list)
  for device, stats in _nodes(records, dict(kernels)):
    by_device[device].append(stats)
  metadata.step_stats = StepStats([DeviceStats(*entry) for entry in sorted(by_device.items())])
  arrays = {name: np.asarray(value) for name, value in feeds.items()}
  metadata.feed_shapes = {name: array.shape for name, array in arrays.items()}
  metadata.feed_values = {
    name: array.copy()
    for name, array in arrays.items()
    if array.dtype.kind in "biu" and array.size <= static_values.MAX_SIZE
  }
  return results


def _nodes(
  records: Sequence[tuple[Any, ...]], kernels: dict[str, Mapping[tuple[str, str], tuple[int, int]]]
) -> Iterator[tuple[str, NodeStats]]:
  for record in records:
    scope, name, op, program = (text.decode(errors="replace") for text in (*record[:3], record[-1]))
    runs, start, nanos, requested, peak, outputs = record[3:-1]
    inside = kernels.pop(program, {}) if op in LAUNCHES else {}
    for (inner_name, inner_op), (inner_runs, inner_nanos) in inside.items():
      yield COMPILED, NodeStats(scope + inner_name, inner_op, inner_runs, start, inner_nanos)
      nanos = max(nanos - inner_nanos, 0)
    described = tuple(
      TensorDescription(defs.DataType(dtype), shape.dims) if dtype else None
      for dtype, shape in outputs
    )
    yield HOST, NodeStats(scope + name, op, runs, start, nanos, requested, peak, described)
