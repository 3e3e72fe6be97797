"""A checked profile, as `xplane_reader.read` gives it.

Events are held as columns of numbers. What they say is held once for each distinct `Kind`, so
Python looks at each kind and NumPy at each event.
"""

from collections.abc import Mapping, Sequence
import dataclasses
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

Integers = npt.NDArray[np.int64]
Value = int | float | str | bytes

_LARGEST_AMOUNT = 1e30  # So that no sum or rate overflows.


class Stats(dict[str, Value]):
  """Any writer may give any stat any type, so these getters check it."""

  def text(self, name: str) -> str:
    value = self.get(name, "")
    return "" if isinstance(value, bytes) else str(value)

  def amount(self, name: str, default: float = 0) -> float:
    """A count, size or rate: finite, and not negative."""
    value = self.get(name)
    if value is None:
      return default
    try:
      number = float(value)
    except ValueError:
      return default
    return number if 0 <= number <= _LARGEST_AMOUNT else default


class Kind(NamedTuple):
  """All that an event says but its time."""

  name: str
  display_name: str
  stats: Stats


@dataclasses.dataclass(frozen=True)
class Line:
  """A thread or a stream. Its events are in order of start, an outer one before those inside it.

  Attributes:
    name: For people to read.
    kinds: For each event, an index into its plane's `kinds`.
    starts: In picoseconds since the profile's start.
    durations: In picoseconds.
  """

  name: str
  kinds: Integers
  starts: Integers
  durations: Integers

  @property
  def ends(self) -> Integers:
    return self.starts + self.durations

  def where(self, chosen_kinds: npt.NDArray[np.bool_]) -> "Line":
    """Only the events whose kind is chosen."""
    kept = chosen_kinds[self.kinds]
    return Line(self.name, self.kinds[kept], self.starts[kept], self.durations[kept])


@dataclasses.dataclass(frozen=True)
class Plane:
  """A host or a device. Each of its lines has at least one event."""

  name: str
  stats: Stats
  kinds: Sequence[Kind]
  lines: Sequence[Line]

  @property
  def is_device(self) -> bool:
    return self.name.startswith("/device:")


@dataclasses.dataclass(frozen=True)
class Profile:
  """One host's profile.

  Attributes:
    planes: In the file's order.
    programs: Serialized `HloProto`s, by "NAME(PROGRAM_ID)".
    host: The machine's name, if known.
    warnings: The writer's errors and warnings, and the reader's.
    duration: Picoseconds for which the profiler was on, or else that its events span.
  """

  planes: Sequence[Plane]
  programs: Mapping[str, bytes]
  host: str
  warnings: Sequence[str]
  duration: int

  @property
  def event_count(self) -> int:
    return sum(len(line.kinds) for plane in self.planes for line in plane.lines)

  @property
  def dropped_events(self) -> int:
    return sum(int(plane.stats.amount("dropped_events")) for plane in self.planes)
