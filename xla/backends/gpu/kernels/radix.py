"""The two kernels of a pass of a radix sort, which orders rows by one byte of their keys, stably.

Each block takes a tile of a row. The first kernel counts the tile's digits. Given where the tile's
run of each digit is to start, the second moves the keys and their places there.
"""

from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.backends.gpu.target import WARP
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.passes.fusion.combiner import Combiner

COUNT = "radix_count"  # keys [rows, length], shift -> counts [rows, DIGITS, tiles]
MOVE = "radix_move"  # keys, places, starts [rows, DIGITS, tiles], shift -> keys, places

DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS  # Also the threads of a block.
_ITEMS = 16  # For each thread. A tile's keys and places then fill most of the shared memory.
TILE = DIGITS * _ITEMS


def write(module: ll.Module, function: str, rows: int, length: int) -> Function:
  """Every array has 32 bits an element, and fewer than 2^31 elements."""
  tile = _Tile(module, rows, length // TILE, shift_argument=1 if function == COUNT else 3)
  if function == COUNT:
    tile.count()
  else:
    tile.move()
  return tile.function


class _Tile:
  def __init__(self, module: ll.Module, rows: int, tiles: int, shift_argument: int) -> None:
    function = self.function = Function(module, rows * tiles, DIGITS)
    self._b = function.builder
    self._thread, block = (
      Expr(self._b, *x).bitcast(et.U32) for x in (function.thread, function.block)
    )
    row, number = block.apply("udiv", tiles), block.apply("urem", tiles)
    self._origin, self._row_origin = block * TILE, row * (tiles * TILE)
    self._own_count = (row * DIGITS + self._thread) * tiles + number  # Of the thread's digit.
    self._shift = self._load(Function.argument(shift_argument), self._thread.like(0))

  def count(self) -> None:
    counts = self.function.shared(4 * DIGITS)
    self._store(self._thread.like(0), counts, self._thread)
    keys = [self._load(Function.argument(0), self._origin + place) for place in self._striped()]
    self.function.barrier(DIGITS)
    for key in keys:
      pointer = memory.offset(self._b, counts, et.U32, self._digit(key).value)
      self._b.assign(f'atomicrmw add ptr {pointer}, i32 1 syncscope("block") monotonic')
    self.function.barrier(DIGITS)
    self._store(self._load(counts, self._thread), Function.argument(2), self._own_count)

  def move(self) -> None:
    """It sorts the tile in shared memory first, so that neighbours write to neighbouring places."""
    function, warps = self.function, DIGITS // WARP
    keys_in, places_in, starts, _, keys_out, places_out = map(Function.argument, range(6))
    counts, shifts = function.shared(4 * DIGITS * warps), function.shared(4 * DIGITS)
    sorted_keys, sorted_places = function.shared(4 * TILE), function.shared(4 * TILE)
    of_digit = [self._thread + warp * DIGITS for warp in range(warps)]
    for place in of_digit:
      self._store(place.like(0), counts, place)
    warp, lane = self._thread.apply("udiv", WARP), self._thread & WARP - 1
    # Each warp takes a stretch of the tile, so that the order of warps is that of their keys.
    own = [self._origin + warp * (WARP * _ITEMS) + lane + n * WARP for n in range(_ITEMS)]
    keys = [self._load(keys_in, place) for place in own]
    function.barrier(DIGITS)
    ranks = [self._rank_in_warp(key, counts, warp, lane) for key in keys]
    function.barrier(DIGITS)
    first = self._counts_to_starts(counts, of_digit)
    self._store(
      self._load(starts, self._own_count) + self._row_origin - first, shifts, self._thread
    )
    function.barrier(DIGITS)
    for key, rank, place in zip(keys, ranks, own, strict=True):
      slot = self._load(counts, warp * DIGITS + self._digit(key)) + rank
      self._store(key, sorted_keys, slot)
      self._store(self._load(places_in, place), sorted_places, slot)
    function.barrier(DIGITS)
    for slot in self._striped():
      key = self._load(sorted_keys, slot)
      target = self._load(shifts, self._digit(key)) + slot
      self._store(key, keys_out, target)
      self._store(self._load(sorted_places, slot), places_out, target)

  def _rank_in_warp(self, key: Expr, counts: str, warp: Expr, lane: Expr) -> Expr:
    """How many of the warp's earlier keys have this one's digit. It adds them all to its counts."""
    digit, peers = self._digit(key), key.like(-1)
    for bit in range(DIGIT_BITS):
      is_set = (digit & 1 << bit).ne(0)
      votes = Expr(self._b, *self.function.ballot(is_set.value))
      peers &= select(is_set, votes, ~votes)
    before = (peers & (key.like(1) << lane) - 1).intrinsic("ctpop")
    earlier = self._load(counts, warp * DIGITS + digit)
    self.function.barrier(WARP)
    with control.only_if(self._b, before.eq(0).value):
      self._store(earlier + peers.intrinsic("ctpop"), counts, warp * DIGITS + digit)
    self.function.barrier(WARP)
    return earlier + before

  def _counts_to_starts(self, counts: str, places: list[Expr]) -> Expr:
    """Takes each warp's place for the thread's digit, and gives where that digit starts."""
    each = [self._load(counts, place) for place in places]
    total = sum(each[1:], start=each[0])
    add = Combiner(emitter.scalar_computation("add", et.U32))
    team = Team.of_block(Thread(self.function, {}))
    (before,), _ = team.prefix([add], [total.like(0).value], [total.value])
    first = start = Expr(self._b, *before)
    for place, count in zip(places, each, strict=True):
      self._store(start, counts, place)
      start += count
    return first

  def _striped(self) -> list[Expr]:
    return [self._thread + first for first in range(0, TILE, DIGITS)]

  def _digit(self, key: Expr) -> Expr:
    return key >> self._shift & DIGITS - 1

  def _load(self, array: str, place: Expr) -> Expr:
    pointer = memory.offset(self._b, array, et.U32, place.value)
    return Expr(self._b, *memory.load(self._b, et.U32, pointer))

  def _store(self, value: Expr, array: str, place: Expr) -> None:
    memory.store(self._b, value.value, memory.offset(self._b, array, et.U32, place.value))
