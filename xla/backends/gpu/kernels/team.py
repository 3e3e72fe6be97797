"""Threads that share work: a whole grid, a block, some lanes of a warp, or one thread alone."""

from collections.abc import Callable, Sequence
import dataclasses

from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.backends.gpu.target import WARP
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.passes.fusion.combiner import Combiner

# Does one thread's turn. It takes the places, whether they count (None if they surely do), and the
# values that the turns carry, and returns the next ones.
Turn = Callable[[list[ix.Index], Value | None, list[Value]], list[Value]]


@dataclasses.dataclass(frozen=True)
class Team:
  """`size` threads, among which `thread` is number `rank`.

  Attributes:
    stride: How far apart in the block neighbouring ranks are. To combine values, size and stride
      must be powers of two, and every thread of the block that hasn't exited must take part.
  """

  thread: Thread
  size: int
  rank: ix.Index
  stride: int = 1

  @classmethod
  def of_block(cls, thread: Thread) -> "Team":
    return cls(thread, thread.function.threads, thread.rank)

  def split(self, inner: int) -> tuple["Team", "Team"]:
    """The team across groups of `inner` neighbours, and the team within one."""
    across = Team(self.thread, self.size // inner, self.rank // inner, self.stride * inner)
    return across, Team(self.thread, inner, self.rank % inner, self.stride)

  def in_every_block(self) -> "Team":
    size, rank = self.size * self.thread.blocks, self.thread.block * self.size + self.rank
    return Team(self.thread, size, rank)

  def leads(self) -> Value | None:
    return self.thread.below(self.rank, 1)

  def share(
    self,
    count: int,
    turn: Turn,
    carried: Sequence[Value] = (),
    *,
    width: int = 1,
    unroll: int = 1,
    together: bool = True,
  ) -> list[Value]:
    """Deals out the places up to `count` in order, `width` neighbours to a thread at a time.

    Args:
      unroll: How many turns may be written out in a row.
      together: Whether a thread that has nothing left to do repeats the last places, so that all
        threads take one path. Otherwise it skips the turn, and nothing may be carried.
    """
    thread, totals = self.thread, list(carried)
    groups, left_over = divmod(count, width)
    turns, rest = divmod(groups, self.size)

    def places(group: ix.Index) -> list[ix.Index]:
      return [group * width + n for n in range(width)]

    looped = turns // unroll * unroll if turns >= 2 * unroll else 0
    if looped:
      var = ix.Var(turns // unroll)
      with thread.loop(var, totals) as loop:
        for n in range(unroll):
          group = (ix.of(var) * unroll + n) * self.size + self.rank
          totals = loop.carried = turn(places(group), None, loop.carried)
    for n in range(looped, turns):
      totals = turn(places(self.rank + n * self.size), None, totals)
    if rest and together:
      group = thread.clamped(self.rank, rest) + turns * self.size
      totals = turn(places(group), thread.below(self.rank, rest), totals)
    elif rest:
      with thread.only_below(self.rank, rest) as rank:
        turn(places(rank + turns * self.size), None, [])
    if not left_over:
      return totals

    def last(at: list[ix.Index], counts: Value | None, totals: list[Value]) -> list[Value]:
      return turn([at[0] + groups * width], counts, totals)

    return self.share(left_over, last, totals, together=together)

  @property
  def _lanes(self) -> int:
    """How many of its threads one warp has."""
    return min(max(WARP // self.stride, 1), self.size)

  def total(self, combiners: Sequence[Combiner], parts: list[Value]) -> list[Value]:
    """Gives every thread the same total of all their parts, combined in any order."""
    b, warps = self.thread.builder, self.size // self._lanes
    parts = self._butterfly(combiners, parts, self._lanes)
    if warps == 1:
      return parts
    if self.stride == 1:
      (own,) = self._between_warps(parts, [self.rank % warps])
      return self._butterfly(combiners, own, warps)
    total, *others = self._between_warps(parts, list(map(ix.constant, range(warps))))
    for other in others:
      total = combining.combine_parts(b, combiners, total, other)
    return total

  def _butterfly(
    self, combiners: Sequence[Combiner], parts: list[Value], lanes: int
  ) -> list[Value]:
    for bit in range(lanes.bit_length() - 1):
      other = self._shuffled("bfly", parts, ll.constant(et.S32, self.stride << bit))
      parts = combining.combine_parts(self.thread.builder, combiners, parts, other)
    return parts

  def prefix(
    self, combiners: Sequence[Combiner], start: list[Value], parts: list[Value]
  ) -> tuple[list[Value], list[Value]]:
    """`start` combined, in order, with the parts of all lower ranks, and with those of all."""
    thread, b, lanes = self.thread, self.thread.builder, self._lanes
    lane, warp = self.rank % lanes, self.rank // lanes
    for bit in range(lanes.bit_length() - 1):
      earlier = self._shuffled("up", parts, ll.constant(et.S32, self.stride << bit))
      combined = combining.combine(b, combiners, earlier, parts)
      parts = combining.choose(b, (thread.number(lane) < 1 << bit).value, parts, combined)
    if lanes < self.size:
      ends = self._between_warps(parts, list(map(ix.constant, range(self.size // lanes))))
    else:
      last = thread.number(thread.rank + (lane * -1 + (lanes - 1)) * self.stride) & WARP - 1
      ends = [self._shuffled("idx", parts, last.value)]
    before = total = start
    for number, end in enumerate(ends):
      if number:
        before = combining.choose(b, thread.number(warp).eq(number).value, total, before)
      total = combining.combine(b, combiners, total, end)
    if lanes > 1:
      earlier = self._shuffled("up", parts, ll.constant(et.S32, self.stride))
      combined = combining.combine(b, combiners, before, earlier)
      before = combining.choose(b, thread.number(lane).eq(0).value, before, combined)
    return before, total

  def _shuffled(self, mode: str, values: Sequence[Value], lane: Value) -> list[Value]:
    return [self.thread.function.shuffle(mode, value, lane) for value in values]

  def _between_warps(self, values: list[Value], warps: Sequence[ix.Index]) -> list[list[Value]]:
    """The values of the team's last thread in each of `warps`, through shared memory."""
    thread, b, function = self.thread, self.thread.builder, self.thread.function
    lanes, stride = self._lanes, self.stride
    slots = function.threads // lanes
    first = thread.rank // (stride * self.size) * (stride * self.size // lanes)
    starts = [0]
    for value in values:
      starts.append(starts[-1] + -(-slots * value.type.bytes // 8) * 8)
    base = function.exchange(starts[-1])

    def pointers(warp: ix.Index) -> list[str]:
      slot = thread.number(first + warp * stride + thread.rank % stride).value
      arrays = [memory.offset(b, base, et.U8, start) for start in starts]
      return [memory.offset(b, array, v.type, slot) for array, v in zip(arrays, values)]

    with thread.only_if(thread.below((self.rank % lanes) * -1 + (lanes - 1), 1)):
      for value, pointer in zip(values, pointers(self.rank // lanes), strict=True):
        memory.store(b, value, pointer)
    function.barrier(function.threads)
    read = [[memory.load(b, v.type, p) for v, p in zip(values, pointers(warp))] for warp in warps]
    function.barrier(function.threads)
    return read
