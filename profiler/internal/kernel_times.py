"""Times the graph nodes inside compiled code, for the framework's RunMetadata."""

from collections.abc import Iterator
import contextlib

from hlox.profiler.convert import summary
from hlox.profiler.convert import xplane_reader
from hlox.profiler.internal import _pywrap_profiler


@contextlib.contextmanager
def recording() -> Iterator[dict[str, dict[tuple[str, str], tuple[int, int]]]]:
  """Gives a `run_metadata.KernelTimes`, which stays empty if another profiler is running."""
  times: dict[str, dict[tuple[str, str], tuple[int, int]]] = {}
  with contextlib.ExitStack() as cleanup:
    profiles: list[bytes] = []
    with contextlib.suppress(RuntimeError):
      session = _pywrap_profiler.ProfilerSession()
      session.start("", {"host_tracer_level": 1, "device_tracer_level": 0})
      cleanup.callback(lambda: profiles.append(session.stop()))
    yield times
  for op in summary.Summary(xplane_reader.read(profiles[0])).ops if profiles else ():
    if op.is_hlo and op.framework_op:
      nodes, key = times.setdefault(op.program, {}), (op.framework_op, op.framework_type)
      runs, nanos = nodes.get(key, (0, 0))
      nodes[key] = max(runs, round(op.totals.calls)), nanos + round(op.totals.time / 1000)
