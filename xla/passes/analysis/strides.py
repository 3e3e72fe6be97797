"""Where the elements of a view lie in some other order, such as that of the array beneath it.

A reshape may merge dimensions that are not neighbours there, so each dimension is a list of pieces.
Functions give None where no strides can describe the result.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ir import Instruction

VIEWS = frozenset({"broadcast", "reshape", "slice", "transpose"})


class Piece(NamedTuple):
  size: int
  stride: int


# For each dimension, from the major piece to the minor. No piece has size 1, and none could merge.
Strides = tuple[tuple[Piece, ...], ...]


def merged(pieces: Iterable[Piece]) -> tuple[Piece, ...]:
  found: list[Piece] = []
  for size, stride in pieces:
    if found and found[-1].stride == size * stride:
      found[-1] = Piece(found[-1].size * size, stride)
    elif size != 1:
      found.append(Piece(size, stride))
  return tuple(found)


def row_major(dims: Sequence[int], unit: int = 1) -> Strides:
  pairs = zip(dims, shapes.strides(dims), strict=True)
  return tuple(merged([Piece(size, stride * unit)]) for size, stride in pairs)


def select(strides: Strides, axes: Iterable[int]) -> Strides:
  return tuple(strides[axis] for axis in axes)


def are_nested(a: int, b: int) -> bool:
  """Whether one divides the other, whatever any symbolic sizes are."""
  return a % b == 0 or b % a == 0


def reshaped(strides: Strides, dims: Sequence[int]) -> Strides | None:
  left = list(merged(piece for pieces in strides for piece in pieces))
  result = []
  for wanted in reversed(dims):
    taken: list[Piece] = []
    while wanted != 1:
      size, stride = left.pop() if left else (0, 0)
      if not size or not are_nested(size, wanted):
        return None
      if wanted % size != 0:
        left.append(Piece(size // wanted, stride * wanted))
        size = wanted
      taken.insert(0, Piece(size, stride))
      wanted //= size
    result.append(tuple(taken))
  return tuple(reversed(result))


def of_result(view: Instruction, strides: Strides) -> Strides | None:
  """Given those of the view's operand."""
  dims = view.shape.dims
  if view.opcode == "reshape":
    return reshaped(strides, dims)
  if view.opcode == "transpose":
    return select(strides, view.attrs["dimensions"])
  if view.opcode == "broadcast":
    own = dict(zip(view.attrs["dimensions"], strides, strict=True))
    return tuple(own.get(axis) or merged([Piece(size, 0)]) for axis, size in enumerate(dims))
  result = []
  for pieces, part, size, whole in zip(
    strides, view.attrs["slice"], dims, view.operands[0].shape.dims, strict=True
  ):
    if size != whole and len(pieces) > 1:
      return None
    result.append(
      pieces if size == whole else merged([Piece(size, pieces[0].stride * part.stride)])
    )
  return tuple(result)


def of_operand(view: Instruction, strides: Strides) -> Strides | None:
  """Given those of a reshape, a transpose or a broadcast."""
  dims = view.operands[0].shape.dims
  if view.opcode == "reshape":
    return reshaped(strides, dims)
  axes = view.attrs["dimensions"]
  if view.opcode == "transpose":
    return select(strides, map(axes.index, range(len(axes))))
  return tuple(strides[axis] if size != 1 else () for axis, size in zip(axes, dims, strict=True))


def chain(x: Instruction, most: int | None = None) -> list[Instruction]:
  """An array, and then up to `most` views of it that lead to `x`."""
  links = [x]
  while links[-1].opcode in VIEWS and len(links) - 1 != most:
    links.append(links[-1].operands[0])
  return links[::-1]


def when_read(links: Sequence[Instruction]) -> tuple[int, Strides] | None:
  """The offset and strides of the end of a chain, within its start."""
  offset, strides = 0, row_major(links[0].shape.dims)
  for view in links[1:]:
    if (following := of_result(view, strides)) is None:
      return None
    if view.opcode == "slice":
      parts = zip(view.attrs["slice"], strides, strict=True)
      offset += sum(part.start * pieces[0].stride for part, pieces in parts if part.start)
    strides = following
  return offset, strides


def when_written(links: Sequence[Instruction]) -> Strides | None:
  """The strides of the start of a chain of reshapes and transposes, within its end."""
  strides: Strides | None = row_major(links[-1].shape.dims)
  for view in reversed(links[1:]):
    strides = None if strides is None else of_operand(view, strides)
  return strides
