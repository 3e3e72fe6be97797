"""The axes of attention, whatever order and grouping a program gives its dimensions."""

from collections.abc import Mapping, Sequence
import enum
import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.analysis.strides import Piece
from hlox.xla.passes.analysis.strides import Strides


class Axis(enum.IntEnum):
  BATCH = 0  # Heads too.
  GROUP = 1  # The heads that share keys.
  QUERY = 2
  KEY = 3
  WIDTH = 4  # Along one query, key or value.


SCORES = (Axis.BATCH, Axis.GROUP, Axis.QUERY, Axis.KEY)
BY_QUERY = (Axis.BATCH, Axis.GROUP, Axis.QUERY)
QUERY_ROWS = (*BY_QUERY, Axis.WIDTH)
KEY_ROWS = (Axis.BATCH, Axis.GROUP, Axis.KEY, Axis.WIDTH)
SHARED_KEY_ROWS = (Axis.BATCH, Axis.KEY, Axis.WIDTH)


class Placed(NamedTuple):
  """An array, and its strides through a row-major [width, batch, group, query, key]."""

  array: Instruction
  strides: Strides
  width: int = 1

  def moved(self, array: Instruction, strides: Strides) -> "Placed":
    return Placed(array, strides, self.width)


class Part(NamedTuple):
  """A piece of one axis, whose stride counts along that axis."""

  axis: Axis
  size: int
  stride: int


class Space(NamedTuple):
  """The sizes of the scores. Each array has a width of its own."""

  batches: int
  group: int
  queries: int
  keys: int

  @property
  def size(self) -> int:
    return math.prod(self)

  @property
  def has_ordered_sizes(self) -> bool:
    """Whether any symbolic ones are plain products, never empty, whose divisors are all smaller."""
    return all(map(sizes.is_plain_product, self))

  def whole(self, *axes: Axis) -> tuple[Piece, ...]:
    """The pieces that cover some axes of the scores."""
    return striding.merged(Piece(self[axis], math.prod(self[axis + 1 :])) for axis in axes)

  def arranged(self, array: Instruction, axes: Sequence[Axis]) -> Placed:
    """Places an array that has a dimension for each of `axes`."""
    width = array.shape.dims[-1] if Axis.WIDTH in axes else 1
    along = striding.row_major([width], self.size)[0]
    strides = tuple(along if axis is Axis.WIDTH else self.whole(axis) for axis in axes)
    return Placed(array, strides, width)

  def axes(self, strides: Strides) -> set[Axis]:
    return {part.axis for part in self.parts(strides)}

  def suits(self, strides: Strides) -> bool:
    """Whether the pieces can be cut where one axis ends and the next begins."""
    ends = [math.prod(self[axis:]) for axis in SCORES]
    spans = [(stride, size * stride) for pieces in strides for size, stride in pieces if stride]
    # Typical sizes are in the right order only if one divides the other.
    return all(
      striding.are_nested(end, edge)
      for span in spans
      for end in ends
      for edge in span
      if sizes.any_symbolic((end, *span)) or span[0] < end < span[1]
    )

  def parts(self, strides: Strides) -> list[Part]:
    units = {Axis.WIDTH: self.size} | {axis: math.prod(self[axis + 1 :]) for axis in SCORES}
    parts = []
    for size, stride in (piece for pieces in strides for piece in pieces):
      top = size * stride
      for axis, unit in units.items():
        if top > (bottom := max(unit, stride)):
          parts.append(Part(axis, top // bottom, bottom // unit))
          top = bottom
    return parts

  def arrange(self, x: Placed, axes: Sequence[Axis]) -> Instruction:
    """Views `x` with a dimension for each of `axes`, which include all that it varies along."""
    parts = self.parts(x.strides)
    extents = (*self, x.width)
    present = sorted(self.axes(x.strides))
    filled = []  # With the pieces along which it is repeated.
    for axis in present:
      top = extents[axis]
      for part in sorted((p for p in parts if p.axis is axis), key=_major_first):
        below = part.size * part.stride
        filled += [Part(axis, top // below, below), part]
        top = part.stride
      filled.append(Part(axis, top, 1))
    filled = [part for part in filled if part.size > 1]
    pieces = make.reshape(x.array, [part.size for part in parts])
    spread = make.spread(pieces, [part.size for part in filled], list(map(filled.index, parts)))
    compact = make.reshape(spread, [extents[axis] for axis in present])
    return make.broadcast(compact, [extents[axis] for axis in axes], map(axes.index, present))

  def restore(self, arranged: Instruction, like: Placed) -> Instruction:
    """Undoes an `arrange` that repeated nothing."""
    parts = self.parts(like.strides)
    ordered = sorted(parts, key=_major_first)
    pieces = make.reshape(arranged, [part.size for part in ordered])
    return make.reshape(make.transpose(pieces, map(ordered.index, parts)), like.array.shape.dims)

  def beneath_views(self, x: Placed) -> Placed:
    """The array that `x` reshapes, transposes or broadcasts."""
    while x.array.opcode in ("broadcast", "reshape", "transpose"):
      strides = striding.of_operand(x.array, x.strides)
      if strides is None or not self.suits(strides):
        break
      x = x.moved(x.array.operands[0], strides)
    if x.array.opcode == "iota" and x.array.shape.rank > 1:
      shape, axis = x.array.shape, x.array.attrs["iota_dimension"]
      return x.moved(make.iota(shape.type, (shape.dims[axis],)), (x.strides[axis],))
    return x

  def follow(self, view: Instruction, strides: Strides) -> Strides | None:
    """The strides of a reshape or a transpose, given those of its operand."""
    result = striding.of_result(view, strides)
    return result if result is not None and self.suits(result) else None

  def orders(
    self, result: Placed, users: Mapping[Instruction, Sequence[Instruction]]
  ) -> list[Placed]:
    """A sink's result, and before it each view or rounding that is the only user of the next."""
    found = [result]
    while len(own := users.get(found[0].array, ())) == 1:
      (user,), strides = own, found[0].strides
      if user.opcode in ("reshape", "transpose"):
        if (moved := self.follow(user, strides)) is None:
          break
        strides = moved
      elif user.opcode != "convert" or any(x.array.shape.type is not et.F32 for x in found):
        break
      found.insert(0, result.moved(user, strides))
    return found


def _major_first(part: Part) -> tuple[int, int]:
  return part.axis, -part.stride
