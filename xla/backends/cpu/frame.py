"""The arrays of a program while its code is being emitted, and how to reach them."""

import dataclasses
from typing import NamedTuple

from hlox.xla.backends.cpu import abi
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import registers as registers_lib
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.registers import Lanes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.shape import Shape

# What each function of a program's control flow calls the context, its table and the arena.
CONTEXT = "%context"
BUFFERS = "%buffers"
ARENA = "%arena"


class Address(NamedTuple):
  """`base` plus `offset` bytes, or if `indirect`, entry `offset` of the table at `base`.

  It is worked out anew at each use, which is cheaper than keeping thousands of pointers alive.
  """

  base: str
  offset: int = 0
  indirect: bool = False

  @property
  def is_everywhere(self) -> bool:
    """Whether it means the same in every function."""
    return self.base in (BUFFERS, ARENA) or self.base.startswith("@")

  def pointer(self, b: Builder) -> str:
    if self.indirect:
      return abi.table_entry(b, self.base, self.offset)
    return memory.offset(b, self.base, et.U8, self.offset)


@dataclasses.dataclass
class Array:
  """A value in memory, or if it is small, in registers or both. Neither copy ever changes."""

  shape: Shape
  address: Address | None = None
  lanes: Lanes | None = None

  @property
  def has_data(self) -> bool:
    return self.shape.is_array and self.shape.size != 0


class SpillArea:
  """The end of the arena, where each small array that needs memory has a place of its own."""

  def __init__(self, start: int) -> None:
    self.end = start

  def allocate(self, size: int) -> Address:
    alignment = min(64, 1 << max(size - 1, 0).bit_length())
    start = -(-self.end // alignment) * alignment
    self.end = start + size
    return Address(ARENA, start)


class Frame:
  """Moves small arrays between registers and memory on demand, in one stretch of code."""

  def __init__(self, b: Builder, spills: SpillArea, outer: "Frame | None" = None) -> None:
    self.builder, self.spills = b, spills
    visible = outer.registers if outer else None
    self.registers: registers_lib.Registers = registers_lib.Registers(b, visible)

  def nested(self) -> "Frame":
    """For a loop or a branch. It must be given copies of arrays, as it adds to them."""
    return Frame(self.builder, self.spills, self)

  def lanes(self, array: Array) -> Lanes:
    if array.lanes is None:
      offsets = registers_lib.row_major(array.shape.dims)
      array.lanes = self.registers.load(array.shape.type, self.pointer(array), offsets)
    return array.lanes

  def address(self, array: Array) -> Address:
    if array.address is None:
      array.address = self.copy(array).address if array.has_data else Address(ARENA)
    assert array.address
    return array.address

  def pointer(self, array: Array) -> str:
    return self.address(array).pointer(self.builder)

  def allocate(self, shape: Shape) -> Array:
    return Array(shape, self.spills.allocate(shape.bytes))

  def copy(self, array: Array) -> Array:
    """The same elements in new memory, which may be changed before the result is used."""
    result = self.allocate(array.shape)
    self.write(array, self.address(result))
    return result

  def write(self, array: Array, target: Address) -> None:
    b = self.builder
    if array.lanes is not None:
      self.registers.store(
        array.lanes, target.pointer(b), registers_lib.row_major(array.shape.dims)
      )
    elif array.has_data:
      memory.copy(b, target.pointer(b), self.pointer(array), array.shape.bytes)
