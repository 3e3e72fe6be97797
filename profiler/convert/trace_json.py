"""Writes the Trace Event JSON that Perfetto and chrome://tracing open."""

from collections.abc import Iterator, Sequence
import json
import math
from typing import Any

from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.profile import Value
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role
from hlox.profiler.convert.summary import Summary

_EVENTS_PER_PIECE = 10_000


def pieces(summaries: Sequence[Summary]) -> Iterator[bytes]:
  """The file, a piece at a time. Each profile's times count from its own start."""
  warnings = [line for summary in summaries for line in summary.warnings]
  yield f'{{"displayTimeUnit":"ns","metadata":{_json({"warnings": warnings})},'.encode()
  yield b'"traceEvents":['
  separator = "\n"
  for events in _batches(summaries):
    yield (separator + ",\n".join(events)).encode()
    separator = ",\n"
  yield b"\n]}\n"


def _batches(summaries: Sequence[Summary]) -> Iterator[list[str]]:
  process = 0
  for summary in summaries:
    host = summary.profile.host if len(summaries) > 1 else ""
    for cast in summary.planes:
      if cast.plane.lines:
        process += 1
        yield [_label("process_name", process, 0, f"{host} {cast.plane.name}".lstrip())]
        yield from _plane_events(cast, process)
    if summary.allocators:
      process += 1
      yield [_label("process_name", process, 0, f"{host} Memory".lstrip())]
    for allocator in summary.allocators:
      head = f'{{"ph":"C","pid":{process},"name":{_json(allocator.name)}'
      yield [
        f'{head},"ts":{change.time / 1e6},"args":{{"bytes in use":{change.in_use}}}}}'
        for change in allocator.changes
      ]


def _plane_events(cast: CastPlane, process: int) -> Iterator[list[str]]:
  tails = [_tail(kind, Role(role)) for kind, role in zip(cast.plane.kinds, cast.roles.tolist())]
  for thread, line in enumerate(cast.plane.lines, 1):
    yield [_label("thread_name", process, thread, line.name)]
    head = f'{{"ph":"X","pid":{process},"tid":{thread}'
    for first in range(0, len(line.kinds), _EVENTS_PER_PIECE):
      part = slice(first, first + _EVENTS_PER_PIECE)
      columns = line.kinds[part], line.starts[part] / 1e6, line.durations[part] / 1e6
      yield [
        f'{head},"ts":{start},"dur":{duration},{tails[kind]}'
        for kind, start, duration in zip(*(column.tolist() for column in columns))
      ]


def _tail(kind: Kind, role: Role) -> str:
  arguments = {name: _argument(value) for name, value in kind.stats.items()}
  return _json({"name": kind.name, "cat": role.name.lower(), "args": arguments})[1:]


def _argument(value: Value) -> int | float | str:
  """As text, what JSON or JavaScript's numbers can't hold."""
  if isinstance(value, bytes):
    return f"<{len(value)} bytes>"
  if isinstance(value, str) or (math.isfinite(value) and abs(value) <= 1 << 53):
    return value
  return str(value)


def _label(what: str, process: int, thread: int, name: str) -> str:
  return _json({"ph": "M", "pid": process, "tid": thread, "name": what, "args": {"name": name}})


def _json(value: Any) -> str:
  return json.dumps(value, separators=(",", ":"))
