"""Follows each allocator's bytes in use, and finds what held them at their peak."""

import collections
from collections.abc import Sequence
import dataclasses
from typing import NamedTuple

from hlox.profiler.convert import arenas
from hlox.profiler.convert.hlo_index import HloIndex
from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role


class Change(NamedTuple):
  """An allocation or a deallocation, its time in picoseconds, and the bytes in use after it."""

  time: int
  in_use: int
  kind: Kind

  @property
  def is_allocation(self) -> bool:
    return self.kind.name == "MemoryAllocation"

  @property
  def owner(self) -> str:
    return self.kind.stats.text("tf_op") or self.kind.stats.text("hlo_module")

  @property
  def contents(self) -> str:
    """Such as "output f32[8,128]"."""
    return f"{self.kind.stats.text('region_type')} {self.kind.stats.text('shape')}".strip()


class Holder(NamedTuple):
  """Allocations of one owner and kind that were live at the peak.

  Attributes:
    changes: Their indices among the allocator's.
    arrays: For a run's `temp`, what is in it. Those of several runs are counted together.
  """

  owner: str
  contents: str
  bytes: int
  changes: Sequence[int]
  arrays: Sequence[arenas.Arrays]

  @property
  def gaps(self) -> int:
    """Bytes of a `temp` that lie between its arrays."""
    return max(0, self.bytes - sum(arrays.bytes for arrays in self.arrays))


@dataclasses.dataclass(frozen=True)
class Allocator:
  """One allocator's story.

  Attributes:
    name: As its events give it.
    changes: In order of time; at least one.
    peak_index: The first change after which the most was in use.
    holders: The largest first.
  """

  name: str
  changes: Sequence[Change]
  peak_index: int
  holders: Sequence[Holder]

  @property
  def peak(self) -> Change:
    return self.changes[self.peak_index]

  @property
  def unexplained(self) -> int:
    """Bytes of the peak whose allocation the profile didn't see."""
    return max(0, self.peak.in_use - sum(holder.bytes for holder in self.holders))


def measure(planes: Sequence[CastPlane], programs: HloIndex) -> list[Allocator]:
  """Every allocator, the one with the highest peak first."""
  changes = collections.defaultdict(list)
  for cast in planes:
    chosen = cast.having(Role.MEMORY)
    for line in cast.plane.lines:
      memory = line.where(chosen)
      for number, time in zip(memory.kinds.tolist(), memory.starts.tolist()):
        kind = cast.plane.kinds[number]
        change = Change(time, int(kind.stats.amount("bytes_allocated")), kind)
        changes[kind.stats.text("allocator_name")].append(change)
  allocators = [_follow(name, own, programs) for name, own in changes.items()]
  return sorted(allocators, key=lambda allocator: -allocator.peak.in_use)


def _follow(name: str, changes: list[Change], programs: HloIndex) -> Allocator:
  changes.sort(key=lambda change: change.time)
  peak_index = max(range(len(changes)), key=lambda index: changes[index].in_use)
  live = {}
  for index, change in enumerate(changes[: peak_index + 1]):
    address = change.kind.stats.get("addr")
    if change.is_allocation:
      live[address] = index
    else:
      live.pop(address, None)
  alike = collections.defaultdict(list)
  for index in live.values():
    alike[changes[index].owner, changes[index].contents].append(index)
  holders = []
  for (owner, contents), indices in alike.items():
    size = sum(_size(changes, index) for index in indices)
    arrays = _temporaries([changes[i] for i in indices], programs) if contents == "temp" else []
    holders.append(Holder(owner, contents, size, indices, arrays))
  return Allocator(name, changes, peak_index, sorted(holders, key=lambda holder: -holder.bytes))


def _temporaries(allocations: Sequence[Change], programs: HloIndex) -> list[arenas.Arrays]:
  runs = collections.Counter(
    (change.kind.stats.text("hlo_module"), int(change.kind.stats.amount("requested_bytes")))
    for change in allocations
  )
  return [
    arrays._replace(bytes=arrays.bytes * count, number=arrays.number * count)
    for (name, size), count in runs.items()
    for arrays in arenas.at_fullest(programs, name, size)
  ]


def _size(changes: Sequence[Change], index: int) -> int:
  """Some allocators count what was asked for as in use, and others what it was rounded up to."""
  stats = changes[index].kind.stats
  rounded = int(stats.amount("allocation_bytes"))
  if index and changes[index].in_use - changes[index - 1].in_use == rounded:
    return rounded
  return int(stats.amount("requested_bytes", rounded))
