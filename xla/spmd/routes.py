"""Finds the cheapest way from one tiling of an array to another, by a shortest-path search."""

from collections.abc import Iterator
import functools
import heapq
import itertools
import math
from typing import NamedTuple

from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE
from hlox.xla.spmd.tiling import Dims
from hlox.xla.spmd.tiling import Tiling

# Costs are in bytes that a device receives. Starting a collective counts as this many.
LATENCY = 256


class State(NamedTuple):
  """A tiling, of which the devices in different parts of `terms` hold terms yet to be combined."""

  tiling: Tiling
  terms: Split = WHOLE


class Step(NamedTuple):
  """A collective's opcode or "slice", and the state that it leads to."""

  kind: str
  state: State


class Route(NamedTuple):
  cost: float
  steps: tuple[Step, ...]


@functools.lru_cache(maxsize=1 << 12)
def find(start: State, target: Tiling, dims: Dims, element_bytes: int, manual: Split) -> Route:
  """No step exchanges anything between the parts of `manual`."""
  search, order = _Search(target, dims, element_bytes, manual), itertools.count()
  heap: list[tuple[float, int, int, State, tuple[Step, ...]]] = [(0, 0, 0, start, ())]
  done = set()
  while True:
    cost, _, _, state, steps = heapq.heappop(heap)
    if state == (target, WHOLE):
      return Route(cost, steps)
    if state not in done:
      done.add(state)
      for price, step in search.moves(state):
        if step.state not in done:
          entry = cost + price, len(steps), next(order), step.state, (*steps, step)
          heapq.heappush(heap, entry)


class _Search:
  def __init__(self, target: Tiling, dims: Dims, element_bytes: int, manual: Split) -> None:
    self._target, self._dims, self._bytes, self._manual = target, dims, element_bytes, manual

  def moves(self, state: State) -> Iterator[tuple[float, Step]]:
    size = math.prod(tilings.local_dims(self._dims, state.tiling)) * self._bytes
    slices = list(self._towards_target(state))
    for tiling, _ in slices:
      if splits.independent(*tiling, state.terms, self._manual):
        yield 0, Step("slice", State(tiling, state.terms))
    if state.terms.parts > 1:
      share = 1 - 1 / state.terms.parts
      yield LATENCY + 2 * size * share, Step("all-reduce", State(state.tiling))
      for tiling, piece in slices:
        if (rest := splits.without(state.terms, piece)) is not None:
          yield LATENCY + size * (1 - 1 / piece.parts), Step("reduce-scatter", State(tiling, rest))
      return
    for tiling in self._spare_slices(state.tiling):
      yield 0, Step("slice", State(tiling))
    if (permuted := self._permuted(state.tiling)) is not None:
      yield LATENCY + size, Step("collective-permute", State(permuted))
    joins = [list(self._joins(axis, split)) for axis, split in enumerate(state.tiling)]
    gathered = [tilings.replaced(state.tiling, k, s) for k, some in enumerate(joins) for s in some]
    gathered.append(tuple(self._nearest(k, s, joins[k]) for k, s in enumerate(state.tiling)))
    for tiling in gathered:
      parts = splits.count(state.tiling) // splits.count(tiling)
      if parts > 1:
        yield LATENCY + size * (parts - 1), Step("all-gather", State(tiling))
    for tiling, parts in self._exchanges(state.tiling, joins):
      yield LATENCY + size * (1 - 1 / parts), Step("all-to-all", State(tiling))

  def _nests(self, axis: int, coarse: Split, fine_parts: int) -> bool:
    """Whether each coarse shard is just some fine ones, which padding may prevent."""
    size = self._dims[axis]
    return (
      coarse.parts == 1 or tilings.chunk(size, coarse) * coarse.parts == size + -size % fine_parts
    )

  def _on_the_way(self, axis: int, split: Split) -> bool:
    target = self._target[axis]
    return splits.refines(target, split) and self._nests(axis, split, target.parts)

  def _towards_target(self, state: State) -> Iterator[tuple[Tiling, Split]]:
    for axis, (split, target) in enumerate(zip(state.tiling, self._target)):
      if self._on_the_way(axis, split):
        for more in splits.divisors(target.parts // split.parts):
          finer = splits.major(target, split.parts * more)
          if self._nests(axis, split, finer.parts) and self._on_the_way(axis, finer):
            yield tilings.replaced(state.tiling, axis, finer), splits.minor(finer, more)

  def _spare_slices(self, tiling: Tiling) -> Iterator[Tiling]:
    """Cuts by devices that hold copies, so that less is sent by a later step."""
    devices = max(len(split.held) for split in (*tiling, *self._target, WHOLE))
    spare = splits.spare(devices, *tiling, self._manual)
    for axis, (split, target) in enumerate(zip(tiling, self._target)):
      more = math.gcd(target.parts // split.parts, spare.parts)
      divides = target.parts % split.parts == 0
      if divides and more > 1 and self._nests(axis, split, split.parts * more):
        yield tilings.replaced(tiling, axis, splits.compose(split, splits.major(spare, more)))

  def _permuted(self, tiling: Tiling) -> Tiling | None:
    """The target, or a finer tiling from which it can be gathered, with the same shard shape."""
    if any(split.parts % target.parts for split, target in zip(tiling, self._target)):
      return None
    spare = splits.spare(max(len(split.held) for split in tiling), *self._target, self._manual)
    result = []
    for split, target in zip(tiling, self._target):
      more = split.parts // target.parts
      result.append(splits.compose(target, splits.major(spare, more)))
      spare = splits.minor(spare, spare.parts // more)
    return tuple(result)

  def _joins(self, axis: int, split: Split) -> Iterator[Split]:
    """The coarser splits of a dimension that is not yet on its way, coarsest first."""
    if not self._on_the_way(axis, split):
      for fewer in splits.divisors(split.parts):
        if self._nests(axis, coarser := splits.major(split, split.parts // fewer), split.parts):
          yield coarser

  def _nearest(self, axis: int, split: Split, joins: list[Split]) -> Split:
    return next(s for s in (split, *reversed(joins)) if self._on_the_way(axis, s))

  def _exchanges(self, tiling: Tiling, joins: list[list[Split]]) -> Iterator[tuple[Tiling, int]]:
    for source, axis in itertools.permutations(range(len(tiling)), 2):
      for coarser in joins[source]:
        parts = tiling[source].parts // coarser.parts
        finer = splits.compose(tiling[axis], splits.minor(tiling[source], parts))
        divides = self._target[axis].parts % finer.parts == 0
        if divides and self._nests(axis, tiling[axis], finer.parts):
          yield tilings.replaced(tilings.replaced(tiling, source, coarser), axis, finer), parts
