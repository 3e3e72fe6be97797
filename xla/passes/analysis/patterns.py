"""Recognises the small shapes of HLO that many rules look for."""

from collections.abc import Iterable, Sequence
from typing import Any

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.sizes import minimum


def uniform_value(x: Instruction) -> Any:
  """The Python number in every element of a scalar constant or its broadcast, or None."""
  if x.opcode == "broadcast":
    x = x.operands[0]
  if x.opcode == "constant" and not x.shape.dims:
    return x.attrs["literal"].item()
  return None


def known_starts(
  starts: Sequence[Instruction], dims: Sequence[int], sizes: Sequence[int]
) -> list[int] | None:
  """Where a dynamic slice or update begins after clamping, if that is known."""
  found = []
  for start, length, size in zip(starts, dims, sizes, strict=True):
    if (value := 0 if size == length else uniform_value(start)) is None:
      return None
    found.append(minimum(max(value, 0), length - size))
  return found


def as_broadcast(x: Instruction) -> tuple[Instruction, tuple[int, ...]] | None:
  """The source and axes of a broadcast. An iota is a broadcast of a vector."""
  if x.opcode == "broadcast":
    return x.operands[0], x.attrs["dimensions"]
  if x.opcode == "iota" and len(x.shape.dims) > 1:
    axis = x.attrs["iota_dimension"]
    return make.iota(x.shape.type, (x.shape.dims[axis],)), (axis,)
  return None


def before_reshapes(x: Instruction) -> Instruction:
  while x.opcode == "reshape":
    x = x.operands[0]
  return x


def is_fixed(x: Instruction) -> bool:
  """Whether `x` is a constant, an iota, or a broadcast of one."""
  if x.opcode == "broadcast":
    x = x.operands[0]
  return x.opcode == "constant" or x.opcode == "iota"


def without_units(dims: Iterable[int]) -> tuple[int, ...]:
  return tuple([size for size in dims if size != 1])


def is_unit_reshape(x: Instruction) -> bool:
  """Whether `x` is a reshape that only adds and removes dimensions of size 1."""
  if x.opcode != "reshape":
    return False
  return without_units(x.shape.dims) == without_units(x.operands[0].shape.dims)


def is_increasing(axes: Sequence[int]) -> bool:
  return list(axes) == sorted(axes)


def others(rank: int, *groups: Sequence[int]) -> list[int]:
  """The axes that are in none of `groups`."""
  return [axis for axis in range(rank) if not any(axis in group for group in groups)]
