"""Packs blocks of memory with known lifetimes into one arena."""

import bisect
from collections.abc import Sequence
import dataclasses
import heapq

from hlox.xla.hlo import sizes

ALIGNMENT = 64
# Arrays whose addresses differ by a multiple of the page size compete for the same cache sets.
_STAGGER = 5
_PAGE = 4096


def pack(
  blocks: Sequence[tuple[int, int, int]], alignment: int = ALIGNMENT
) -> tuple[list[int], int]:
  """Returns the offset of each (size, first step, last step), and the arena's size."""
  offsets = [0] * len(blocks)
  space = _FreeSpace()
  live: list[tuple[int, int, int]] = []
  fixed = [n for n, block in enumerate(blocks) if not sizes.is_symbolic(block[0])]
  for number in sorted(fixed, key=lambda n: (blocks[n][1], -blocks[n][0])):
    size, first, last = blocks[number]
    size = -(-size // alignment) * alignment
    size += _STAGGER * alignment if size % _PAGE == 0 and size >= 8 * _PAGE else 0
    while live and live[0][0] < first:
      space.give_back(*heapq.heappop(live)[1:])
    offsets[number] = space.take(size)
    heapq.heappush(live, (last, offsets[number], size))
  end = space.end
  for shelf in _shelves(blocks) if len(fixed) < len(blocks) else ():
    for number in shelf.blocks:
      offsets[number] = end
    end += (-(-shelf.size // alignment) + _STAGGER) * alignment
  return offsets, end


@dataclasses.dataclass(eq=False)
class _Shelf:
  """Memory for blocks of symbolic sizes, one at a time. None is ever larger than `size`."""

  size: int
  blocks: list[int]


def _shelves(blocks: Sequence[tuple[int, int, int]]) -> list[_Shelf]:
  """A block takes the free shelf that is nearest in size, of those that every run orders alike."""
  shelves: list[_Shelf] = []
  free: dict[int, list[_Shelf]] = {}  # By size, so that few proofs are tried.
  live: list[tuple[int, int, _Shelf]] = []
  symbolic = [n for n, block in enumerate(blocks) if sizes.is_symbolic(block[0])]
  for number in sorted(symbolic, key=lambda n: (blocks[n][1], -sizes.typical(blocks[n][0]))):
    size, first, last = blocks[number]
    while live and live[0][0] < first:
      shelf = heapq.heappop(live)[2]
      free.setdefault(shelf.size, []).append(shelf)
    offered = sorted((s for s in free if free[s]), key=sizes.typical)
    larger = (s for s in offered if sizes.at_most(size, s))
    smaller = (s for s in reversed(offered) if sizes.at_most(s, size))
    if (chosen := next(larger, None) or next(smaller, None)) is None:
      shelves.append(shelf := _Shelf(size, []))
    else:
      shelf = free[chosen].pop()
    shelf.size = sizes.maximum(shelf.size, size)
    shelf.blocks.append(number)
    heapq.heappush(live, (last, number, shelf))
  return shelves


class _FreeSpace:
  """The gaps below `end`. The smallest that fits is taken, and neighbours are joined."""

  def __init__(self) -> None:
    self.end = 0
    self._by_size: list[tuple[int, int]] = []
    self._size_at: dict[int, int] = {}
    self._start_before: dict[int, int] = {}

  def take(self, size: int) -> int:
    found = bisect.bisect_left(self._by_size, (size, 0))
    if found < len(self._by_size):
      start = self._by_size[found][1]
      if left := self._remove(start) - size:
        self.give_back(start + size, left)
      return start
    start = self._start_before.get(self.end, self.end)
    if start < self.end:
      self._remove(start)
    self.end = start + size
    return start

  def give_back(self, start: int, size: int) -> None:
    if start + size in self._size_at:
      size += self._remove(start + size)
    if start in self._start_before:
      start = self._start_before[start]
      size += self._remove(start)
    bisect.insort(self._by_size, (size, start))
    self._size_at[start], self._start_before[start + size] = size, start

  def _remove(self, start: int) -> int:
    size = self._size_at.pop(start)
    del self._start_before[start + size]
    del self._by_size[bisect.bisect_left(self._by_size, (size, start))]
    return size
