"""A row of the table of ops, and what it is given to emit one device's share of an op."""

from collections.abc import Callable, Sequence
import dataclasses
from typing import Any, NamedTuple

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.declaration import Record
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.spmd import halos
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.factors import Choice
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.splits import Groups
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.tiling import Tiling


@dataclasses.dataclass
class Site:
  """One op, with a plan.

  Attributes:
    e: The emitter.
    op: The instruction over global arrays.
    rule: Its factors.
    choice: The split of each factor.
    operands: This device's shards.
    tilings: Those of the operands, and then those of the results.
    reduced: The splits of the REDUCED factors, as one.
    manual: Devices in different parts of this must exchange nothing.
  """

  e: DeviceEmitter
  op: Instruction
  rule: Rule
  choice: Choice
  operands: list[Instruction]
  tilings: list[Tiling]
  reduced: Split
  manual: Split

  @property
  def tiling(self) -> Tiling:
    """That of the first result."""
    return self.tilings[self.rule.operands]

  @property
  def shape(self) -> Shape:
    """That of this device's results."""
    leaves = (
      leaf.with_dims(tilings.local_dims(leaf.dims, tiling))
      for leaf, tiling in zip(self.op.shape.leaves(), self.tilings[self.rule.operands :])
    )
    return tuples.nest(self.op.shape, leaves, shapes.tuple_of)

  def clone(
    self, operands: Sequence[Instruction] | None = None, shape: Shape | None = None, **attrs: Any
  ) -> Instruction:
    """The same op, by default on the shards as they are."""
    if operands is None:
      leaves = iter(self.operands)
      operands = [tuples.nest(x.shape, leaves, self.e.tuple_of) for x in self.op.operands]
    op = rewrite.with_attrs(self.op, operands, **attrs) if attrs else self.op.clone(operands)
    op.shape = shape or self.shape
    return self.e.append(op)

  def apply(
    self, record: Record, operands: Sequence[Instruction], shape: Shape | None = None
  ) -> Instruction:
    """`clone`, for an op that has typed attributes."""
    return self.clone(operands, shape, **vars(record))

  def split_axes(self, array: int, role: Role) -> list[tuple[int, Split]]:
    """The dimensions of an array whose factors have that role, and are split."""
    tiling = self.rule.tiling(array, self.choice)
    return [
      (k, s) for k, s in enumerate(tiling) if s.parts > 1 and self.rule.role(array, k) is role
    ]

  def line(self, array: int, axis: int, size: int | None = None) -> halos.Line:
    tiling = self.tilings[array]
    return halos.Line(
      self.e,
      axis,
      self.rule.dims[array][axis] if size is None else size,
      tiling[axis],
      self.rule.tiling(array, self.choice)[axis],
      (*tiling[:axis], *tiling[axis + 1 :], self.manual),
    )

  def masked(self, array: int, value: Instruction | complex) -> Instruction:
    """An operand, with `value` as the padding of the dimensions that are reduced."""
    x = self.operands[array]
    for axis, split in self.split_axes(array, Role.REDUCED):
      x = self.e.mask(x, axis, self.rule.dims[array][axis], split, value)
    return x

  def reducing_groups(self) -> Groups:
    return splits.groups(self.reduced, *self.tiling, self.manual)


class Row(NamedTuple):
  """How to partition one kind of op.

  Attributes:
    describe: Adds the op's factors to an empty rule.
    emit: Gives this device's result, or its term of the result. It is called only if something is
      split.
  """

  describe: Callable[[Instruction, Rule], None]
  emit: Callable[[Site], Instruction] = Site.clone
