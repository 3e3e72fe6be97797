"""Listeners, which hear of each clustering and compilation in the process.

The classes mirror the messages of TensorFlow's xla_activity.proto.
"""

from collections.abc import Callable, Iterator, Sequence
import contextlib
import enum
from typing import Any, NamedTuple

from hlox.jit import _jit


class Cluster(NamedTuple):
  name: str
  size: int
  op_histogram: dict[str, int]


class AutoClusteringSummary(NamedTuple):
  unclustered_node_count: int
  clustered_node_count: int
  clusters: Sequence[Cluster]
  unclustered_op_histogram: dict[str, int]


class AutoClusteringActivity(NamedTuple):
  global_jit_level: int
  cpu_global_jit_enabled: bool
  summary: AutoClusteringSummary


class JitCompilationActivity(NamedTuple):
  cluster_name: str
  compile_count: int
  compile_time_us: int
  cumulative_compile_time_us: int
  used_persistent_cache: bool
  symbolic_sizes: str = ""  # hlox's own, such as "x is float32[n0,64]".


class RemarkKind(enum.IntEnum):
  UNIMPLEMENTED_OPERATION = 3
  MEGAMORPHIC_FUNCTION = 5


class OptimizationRemark(NamedTuple):
  warning: RemarkKind
  debug_information: str


Activity = AutoClusteringActivity | JitCompilationActivity | OptimizationRemark

_listeners: list[Callable[[Activity], object]] = []


@contextlib.contextmanager
def listening(listener: Callable[[Activity], object]) -> Iterator[None]:
  """Any thread may call `listener`. An exception from it is printed, and doesn't fail the run."""
  _listeners.append(listener)
  _jit.set_listener(_broadcast)
  try:
    yield
  finally:
    _listeners.remove(listener)
    if not _listeners:
      _jit.set_listener(None)


def _broadcast(kind: str, *fields: Any) -> None:
  activity: Activity
  if kind == "compilation":
    activity = JitCompilationActivity(*fields)
  elif kind == "remark":
    activity = OptimizationRemark(RemarkKind(fields[0]), fields[1])
  else:
    level, on_cpu, outside, inside, clusters, histogram = fields
    clusters = [Cluster(name, size, dict(ops)) for name, size, ops in clusters]
    summary = AutoClusteringSummary(outside, inside, clusters, dict(histogram))
    activity = AutoClusteringActivity(level, on_cpu, summary)
  for listener in tuple(_listeners):
    listener(activity)
