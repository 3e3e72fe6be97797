"""An emitter for the code of one device: it can tell which device that is, and reach the others."""

from collections.abc import Iterable, Sequence
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.splits import Groups
from hlox.xla.spmd.splits import Split

_WITH_GLOBAL_IDS = ("all-reduce", "all-gather", "reduce-scatter")


class DeviceEmitter(Emitter):
  """Emits one computation.

  Attributes:
    partitions: The number of devices in a replica.
    index_type: Wide enough for any position in any array.
    exchanges: The collectives made here, which unlike a program's own may be moved or dropped.
  """

  def __init__(self, name: str, partitions: int, replicas: int, index_type: et.ElementType) -> None:
    super().__init__(name)
    self.partitions, self.index_type = partitions, index_type
    self.exchanges: set[Instruction] = set()
    self._replicas = replicas
    self._tables: dict[tuple[int, ...], Instruction] = {}
    self._reducers: dict[tuple[str, et.ElementType], ir.Computation] = {}
    self._partition: Instruction | None = None

  def number(self, value: int) -> Instruction:
    return self.per_device([value])

  def per_device(self, values: Iterable[int]) -> Instruction:
    """The scalar that is `values[d]` on device `d`."""
    table = tuple(values)
    if len(set(table)) == 1:
      table = table[:1]
    if table not in self._tables:
      value = self.constant(table if len(table) > 1 else table[0], self.index_type)
      if len(table) > 1:
        self._partition = self._partition or self.op("partition-id")
        value = self.reshape(self.dynamic_slice(value, [self._partition], (1,)), ())
      self._tables[table] = value
    return self._tables[table]

  def per_part(self, split: Split, values: Sequence[int]) -> Instruction:
    """The scalar that is `values[k]` on the holders of part `k`."""
    return self.per_device([values[part] for part in split.held or (0,)])

  def offset(self, split: Split, chunk: int) -> Instruction:
    """Where this device's part starts."""
    return self.per_part(split, range(0, split.parts * chunk, chunk))

  def is_first(self, split: Split) -> Instruction:
    return self.eq(self.offset(split, 1), 0)

  def positions(self, dims: Sequence[int], axis: int, start: Instruction) -> Instruction:
    return self.add(self.iota(self.index_type, dims, axis), start)

  def within(self, x: Instruction, low: Operand, limit: Operand) -> Instruction:
    return self.and_(self.ge(x, low), self.lt(x, limit))

  def slice_at(self, x: Instruction, axis: int, start: Instruction, size: int) -> Instruction:
    """A slice along one axis, which must lie within the array."""
    if size == x.shape.dims[axis]:
      return x
    if start.opcode == "constant":
      first = int(start.attrs["literal"])
      return self.slice_axis(x, axis, first, first + size)
    starts = [start if k == axis else self.number(0) for k in range(x.shape.rank)]
    return self.dynamic_slice(x, starts, resized(x.shape.dims, axis, size))

  def pad_axis(self, x: Instruction, axis: int, value: Operand, *padding: int) -> Instruction:
    return self.pad(x, value, [padding if k == axis else (0, 0) for k in range(x.shape.rank)])

  def fit(self, x: Instruction, axis: int, size: int) -> Instruction:
    """Cuts or pads the end of an axis."""
    if size < x.shape.dims[axis]:
      return self.slice_axis(x, axis, 0, size)
    return self.pad_axis(x, axis, 0, 0, size - x.shape.dims[axis])

  def mask(self, x: Instruction, axis: int, size: int, split: Split, value: Operand) -> Instruction:
    """Sets the padding of a shard, along an axis whose whole length is `size`."""
    if size % split.parts == 0:
      return x
    start = self.offset(split, tilings.chunk(size, split))
    return self.select(self.lt(self.positions(x.shape.dims, axis, start), size), x, value)

  def reducer(self, opcode: str, element_type: et.ElementType) -> ir.Computation:
    if (opcode, element_type) not in self._reducers:
      self._reducers[opcode, element_type] = emitter.scalar_computation(opcode, element_type)
    return self._reducers[opcode, element_type]

  def collective(
    self, opcode: str, x: Instruction, groups: Groups, shape: Shape | None = None, **attrs: Any
  ) -> Instruction:
    """`groups` holds partitions, or for a permute pairs of them."""
    if opcode in _WITH_GLOBAL_IDS:
      firsts = range(0, self._replicas * self.partitions, self.partitions)
      groups = tuple(tuple(first + k for k in group) for first in firsts for group in groups)
      attrs["use_global_device_ids"] = True
    attrs["source_target_pairs" if opcode == "collective-permute" else "replica_groups"] = groups
    result = self.op(opcode, x, shape=shape, channel_id=1, **attrs)
    self.exchanges.add(result)
    return result

  def all_gather(self, x: Instruction, axis: int, groups: Groups) -> Instruction:
    dims = resized(x.shape.dims, axis, x.shape.dims[axis] * len(groups[0]))
    return self.collective("all-gather", x, groups, x.shape.with_dims(dims), dimensions=(axis,))

  def stacked(self, x: Instruction, groups: Groups) -> Instruction:
    """The values of the whole group, along a new first axis."""
    return self.all_gather(self.reshape(x, (1, *x.shape.dims)), 0, groups)


def resized(dims: Sequence[int], axis: int, *sizes: int) -> tuple[int, ...]:
  return (*dims[:axis], *sizes, *dims[axis + 1 :])
