"""Sorts rows in place with a bitonic network. Their length is a power of two, and nothing ties.

Level n of the network merges runs into ones of 2^n elements. It has a step for each of the low n
bits of an index, highest first, which orders the pairs that differ in that bit. In one round, a
thread does the steps of three bits on eight elements in its registers. Rounds that stay within a
tile run in shared memory; each of the others is a launch.
"""

from collections.abc import Sequence
import math
from typing import NamedTuple

from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import combiner

_ROUND_BITS = 3
MIN_TILE = 1 << _ROUND_BITS


class Phase(NamedTuple):
  """One launch. Both kernels take the arrays, and then a pointer to the three numbers.

  Attributes:
    bits: How many steps of the level `first` remain.
  """

  in_tiles: bool
  first: int
  last: int
  bits: int


def largest_tile(types: Sequence[et.ElementType], machine: Machine) -> int:
  room = machine.shared_array_bytes // sum(kind.bytes for kind in types)
  return min(1 << room.bit_length() - 1, machine.tuning.gpu.kernels.max_sort_tile)


def _tile(sort: Instruction, machine: Machine) -> int:
  types = [operand.shape.type for operand in sort.operands]
  return math.gcd(sort.operands[0].shape.size, largest_tile(types, machine))


def phases(sort: Instruction, machine: Machine) -> list[Phase]:
  levels = sort.operands[0].shape.dims[-1].bit_length() - 1
  tile_bits = _tile(sort, machine).bit_length() - 1
  found = [Phase(True, 1, min(levels, tile_bits), 1)]
  for level in range(tile_bits + 1, levels + 1):
    tops = range(level, tile_bits, -_ROUND_BITS)
    found += [Phase(False, level, level, bits) for bits in tops]
    found.append(Phase(True, level, level, tops[-1] - _ROUND_BITS))
  return found


def write(module: ll.Module, sort: Instruction, *, in_tiles: bool) -> Function:
  network = _Network(module, sort)
  if in_tiles:
    network.in_tiles()
  else:
    network.across_tiles()
  return network.function


class _Network:
  def __init__(self, module: ll.Module, sort: Instruction) -> None:
    shape, self._tile = sort.operands[0].shape, _tile(sort, module.machine)
    self._length, self._comparator = shape.dims[-1], sort.attrs["to_apply"]
    self._types = [operand.shape.type for operand in sort.operands]
    function = self.function = Function(module, shape.size // self._tile, self._tile // MIN_TILE)
    b = self._b = function.builder
    self._arrays = list(map(function.argument, range(len(self._types))))
    numbers = function.argument(len(self._types))
    kind = et.U32 if shape.size < 1 << 31 else et.U64
    self._thread, self._block, self._first, self._last, self._bits = (
      Expr(b, *value).cast("zext", kind)
      for value in (
        function.thread,
        function.block,
        *(memory.load(b, et.U32, memory.offset(b, numbers, et.U32, n)) for n in range(3)),
      )
    )

  def across_tiles(self) -> None:
    worker, lowest = self._block * self.function.threads + self._thread, self._bits - _ROUND_BITS
    places = _places(worker, lowest)
    elements = [self._load(self._arrays, place) for place in places]
    self._round(elements, places, self._first, None)
    for element, place in zip(elements, places, strict=True):
      self._store(element, self._arrays, place)

  def in_tiles(self) -> None:
    function, origin = self.function, self._block * self._tile
    padded = self._tile + self._tile // MIN_TILE
    shared = [function.shared(padded * kind.bytes) for kind in self._types]
    own = [self._thread + first for first in range(0, self._tile, function.threads)]
    for element, place in zip([self._load(self._arrays, origin + p) for p in own], own):
      self._store(element, shared, _spread(place))
    phis = control.Phis(self._b)
    level, bits = (Expr(self._b, *phis.add(x.value)) for x in (self._first, self._bits))
    with phis.loop() as leave_unless:
      function.barrier(function.threads)
      leave_unless((level <= self._last).value)
      lowest = bits.intrinsic("umax", _ROUND_BITS) - _ROUND_BITS
      places = _places(self._thread, lowest)
      slots = list(map(_spread, places))
      elements = [self._load(shared, slot) for slot in slots]
      self._round(elements, [origin + place for place in places], level, bits)
      for element, slot in zip(elements, slots, strict=True):
        self._store(element, shared, slot)
      is_done = lowest.eq(0)
      phis.set_next([select(is_done, level + 1, x).ref for x in (level, lowest)])
    for place in own:
      self._store(self._load(shared, _spread(place)), self._arrays, origin + place)

  def _round(
    self, elements: list[list[Value]], places: list[Expr], level: Expr, bits: Expr | None
  ) -> None:
    """Where fewer than three `bits` remain, the first steps do nothing."""
    b, direction_bit = self._b, (level.like(1) << level) & (self._length - 1)
    for bit in reversed(range(_ROUND_BITS)):
      for low in (n for n in range(MIN_TILE) if not n >> bit & 1):
        first, second = elements[low], elements[low + (1 << bit)]
        arguments = [value for pair in zip(second, first, strict=True) for value in pair]
        (precedes,) = combiner.evaluate_scalar(
          self._comparator, arguments, combining.operation_on(b), ll.constant
        )
        swaps = Expr(b, *precedes) ^ (places[low] & direction_bit).ne(0)
        swaps = swaps if bits is None else swaps & (bits > bit)
        elements[low] = combining.choose(b, swaps.value, second, first)
        elements[low + (1 << bit)] = combining.choose(b, swaps.value, first, second)

  def _load(self, arrays: Sequence[str], place: Expr) -> list[Value]:
    pairs = zip(self._types, arrays, strict=True)
    return [memory.load(self._b, t, memory.offset(self._b, a, t, place.value)) for t, a in pairs]

  def _store(self, element: Sequence[Value], arrays: Sequence[str], place: Expr) -> None:
    for value, array in zip(element, arrays, strict=True):
      memory.store(self._b, value, memory.offset(self._b, array, value.type, place.value))


def _places(worker: Expr, lowest: Expr) -> list[Expr]:
  """A worker's eight indices: its number, with three bits put in above the `lowest`."""
  step = lowest.like(1) << lowest
  base = (worker >> lowest << lowest << _ROUND_BITS) | (worker & (step - 1))
  return [base + step * n for n in range(MIN_TILE)]


def _spread(place: Expr) -> Expr:
  """Leaves gaps, so that threads which take eight neighbours each use different banks."""
  return place + (place >> _ROUND_BITS)
