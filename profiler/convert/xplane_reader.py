"""Reads a serialized XSpace, whoever wrote it: hlox, JAX or TensorFlow."""

from collections.abc import Iterable, Sequence
import dataclasses
from typing import Any, NamedTuple

from google.protobuf import message
import numpy as np

from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.profile import Line
from hlox.profiler.convert.profile import Plane
from hlox.profiler.convert.profile import Profile
from hlox.profiler.convert.profile import Stats
from hlox.profiler.convert.profile import Value
from hlox.profiler.protos import raw_xplane_pb2

_LONGEST_PS = 1 << 61  # 26 days. A few such times can be added without overflow.
# A small file can refer to one long text, or one long list of stats, many times.
_LONGEST_TEXT = 4000
_MOST_STATS = 200


class ProfileError(ValueError):
  """The bytes are not a sound profile."""


def read(data: bytes) -> Profile:
  """Raises ProfileError, and nothing else, if `data` is corrupt."""
  if not data:
    raise ProfileError("the profile is empty")
  if data.startswith(b"\x1f\x8b"):
    raise ProfileError("this is a compressed file, not an XPlane profile")
  try:
    space = raw_xplane_pb2.RawSpace.FromString(data)
    warnings = [_text(line) for line in (*space.errors, *space.warnings)]
    if not space.planes:
      raise ProfileError(f"the profile has no planes{f': {warnings[0]!r}' if warnings else ''}")
    readers = [_PlaneReader(plane) for plane in space.planes]
    # Such a plane is only for xprof. See xprof_device.py.
    readers = [r for r in readers if "repeats_host" not in r.plane_stats()] or readers
    programs = {name: proto for reader in readers for name, proto in reader.programs()}
    lines = [reader.lines() for reader in readers]
    first, last = _span([line for of_plane in lines for line in of_plane])
    recorded = max(reader.recording_time() for reader in readers)
    if 0 <= first <= last <= recorded <= _LONGEST_PS:  # Then times count from the profiler's start.
      first, last = 0, recorded
    planes = [
      Plane(reader.name, reader.plane_stats(), reader.kinds, [_shift(one, first) for one in own])
      for reader, own in zip(readers, lines)
    ]
  except message.DecodeError:
    raise ProfileError("this is not an XPlane profile, or it is cut short or damaged") from None
  if totals := sum(reader.totals for reader in readers):
    warnings.append(f"Left out {totals:,} events that are totals, with no place in time")
  host = _text(space.hostnames[0]) if space.hostnames else ""
  return Profile(planes, programs, host, warnings, last - first)


class _LocalLine(NamedTuple):
  """A line whose times still count from its own origin."""

  origin: int
  line: Line


def _span(lines: Sequence[_LocalLine]) -> tuple[int, int]:
  first = min((origin + int(line.starts[0]) for origin, line in lines), default=0)
  last = max((origin + int(line.ends.max()) for origin, line in lines), default=0)
  if last - first > _LONGEST_PS:
    raise ProfileError(f"the profile's events lie {(last - first) // 86400e12:,.0f} days apart")
  return first, last


def _shift(local: _LocalLine, first: int) -> Line:
  return dataclasses.replace(local.line, starts=local.line.starts + (local.origin - first))


def _text(data: bytes) -> str:
  text = data[: 4 * _LONGEST_TEXT + 1].decode(errors="replace")
  return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."


class _PlaneReader:
  """Looks up a plane's names, and numbers its kinds of event."""

  def __init__(self, plane: raw_xplane_pb2.RawPlane) -> None:
    self.name = _text(plane.name)
    self.kinds: list[Kind] = []
    self.totals = 0
    self._plane = plane
    self._strings = {key: _text(value.name) for key, value in plane.stat_metadata.items()}
    self._stats: dict[bytes, tuple[str, Value]] = {}
    self._numbers: dict[int | tuple[int | bytes, ...], int] = {}
    self._metadata = {
      key: Kind(_text(value.name), _text(value.display_name), self._read_stats(value.stats))
      for key, value in plane.event_metadata.items()
    }

  def plane_stats(self) -> Stats:
    return self._read_stats(self._plane.stats)

  def recording_time(self) -> int:
    """For how many picoseconds the profiler was on, if this plane says. Otherwise 0."""
    start, stop = map(self.plane_stats().get, ("profile_start_time", "profile_stop_time"))
    return (stop - start) * 1000 if isinstance(start, int) and isinstance(stop, int) else 0

  def programs(self) -> Iterable[tuple[str, bytes]]:
    for kind in self._metadata.values():
      if isinstance(proto := kind.stats.get("Hlo Proto"), bytes):
        yield kind.name, proto

  def lines(self) -> list[_LocalLine]:
    lines = [_LocalLine(line.timestamp_ns * 1000, self._line(line)) for line in self._plane.lines]
    return [local for local in lines if len(local.line.kinds)]

  def _line(self, line: raw_xplane_pb2.RawLine) -> Line:
    name = _text(line.display_name or line.name) or f"line {line.id}"
    numbers = self._numbers
    cells: list[int] = []
    for event in line.events:
      if event.num_occurrences:
        self.totals += 1
        continue
      stats = event.stats
      key: Any = (event.metadata_id, *stats[:]) if stats else event.metadata_id
      number = numbers.get(key)
      if number is None:
        number = numbers[key] = self._add_kind(event)
      cells += (number, event.offset_ps, event.duration_ps)
    kinds, starts, durations = np.array(cells, np.int64).reshape(-1, 3).T
    if (durations < 0).any():
      raise self._error(f"an event of line {name!r} has a negative duration")
    if ((durations > _LONGEST_PS) | (starts > _LONGEST_PS) | (starts < -_LONGEST_PS)).any():
      raise self._error(f"an event of line {name!r} has an impossible time")
    order = np.lexsort((-durations, starts))
    return Line(name, kinds[order], starts[order], durations[order])

  def _add_kind(self, event: raw_xplane_pb2.RawEvent) -> int:
    kind = self._metadata.get(event.metadata_id)
    if kind is None:
      raise self._error(f"an event has the name numbered {event.metadata_id}, which is missing")
    if event.stats:
      kind = Kind(kind.name, kind.display_name, self._read_stats(event.stats, kind.stats))
    self.kinds.append(kind)
    return len(self.kinds) - 1

  def _read_stats(self, serialized: Sequence[bytes], inherited: Stats | None = None) -> Stats:
    if len(serialized) > _MOST_STATS:
      raise self._error(f"{len(serialized):,} stats stand together; the limit is {_MOST_STATS}")
    stats = Stats(inherited or ())
    known = self._stats
    stats.update([known.get(data) or self._read_stat(data) for data in serialized[:]])
    return stats

  def _read_stat(self, data: bytes) -> tuple[str, Value]:
    stat = raw_xplane_pb2.RawStat.FromString(data)
    field = stat.WhichOneof("value")
    value: Value = getattr(stat, field) if field else ""
    if field == "ref_value":
      value = self._string(stat.ref_value)
    elif field == "str_value":
      value = _text(stat.str_value)
    pair = self._stats[data] = self._string(stat.metadata_id), value
    return pair

  def _string(self, key: int) -> str:
    if key not in self._strings:
      raise self._error(f"a stat uses the text numbered {key}, which is missing")
    return self._strings[key]

  def _error(self, fault: str) -> ProfileError:
    return ProfileError(f"the profile is damaged: in plane {self.name!r}, {fault}")
