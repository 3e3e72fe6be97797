"""Terse ways for rules to build and recognise instructions. No-ops are never built."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.attributes import SliceDimension
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape


def op(opcode: str, *operands: Instruction, **attrs: Any) -> Instruction:
  return op_table.make(opcode, operands, **attrs)


def constant(element_type: et.ElementType, value: Any) -> Instruction:
  literal = np.asarray(value, element_type.dtype)
  return Instruction("constant", Shape(element_type, literal.shape), (), {"literal": literal})


def full(shape: Shape, value: Any) -> Instruction:
  """An array with the same value everywhere."""
  return broadcast(constant(shape.type, value), shape.dims, ())


def wrapped(shape: Shape, number: int) -> Instruction:
  """`full`, for a whole number that an integer type may not hold."""
  if not shape.type.is_integer:
    return full(shape, number)
  least, greatest = shape.type.integer_range
  return full(shape, (number - least) % (greatest - least + 1) + least)


def iota(shape: Shape, axis: int) -> Instruction:
  return Instruction("iota", shape, (), {"iota_dimension": axis})


def parameter(number: int, shape: Shape, name: str = "") -> Instruction:
  result = op_table.make("parameter", (), shape, number=number)
  result.name = name or result.name
  return result


def tuple_of(elements: Iterable[Instruction]) -> Instruction:
  operands = tuple(elements)
  return Instruction("tuple", Shape(et.TUPLE, (), None, tuple(o.shape for o in operands)), operands)


def element(x: Instruction, index: int) -> Instruction:
  return Instruction("get-tuple-element", x.shape.elements[index], (x,), {"index": index})


def leaves(x: Instruction) -> list[Instruction]:
  """The arrays and tokens of a value, depth first."""
  if not x.shape.is_tuple:
    return [x]
  parts = (
    x.operands if x.opcode == "tuple" else [element(x, k) for k in range(len(x.shape.elements))]
  )
  return [leaf for part in parts for leaf in leaves(part)]


def convert(x: Instruction, element_type: et.ElementType) -> Instruction:
  if x.shape.type is element_type:
    return x
  return Instruction("convert", Shape(element_type, x.shape.dims), (x,))


def compare(direction: str, a: Instruction, b: Instruction) -> Instruction:
  return op("compare", a, b, direction=direction)


def broadcast(x: Instruction, dims: Iterable[int], axes: Iterable[int] = ()) -> Instruction:
  """Repeats `x` to fill `dims`, of which its own become the increasing `axes`."""
  dims = tuple(dims)
  if len(dims) == len(x.shape.dims):
    return x
  return Instruction("broadcast", Shape(x.shape.type, dims), (x,), {"dimensions": tuple(axes)})


def spread(x: Instruction, dims: Iterable[int], axes: Sequence[int]) -> Instruction:
  """A broadcast whose `axes` may be in any order."""
  order = sorted(range(len(axes)), key=axes.__getitem__)
  return broadcast(transpose(x, order), dims, sorted(axes))


def reshape(x: Instruction, dims: Iterable[int]) -> Instruction:
  dims = tuple(dims)
  return x if dims == x.shape.dims else Instruction("reshape", Shape(x.shape.type, dims), (x,))


def transpose(x: Instruction, order: Iterable[int]) -> Instruction:
  order = tuple(order)
  if is_increasing(order):
    return x
  shape = Shape(x.shape.type, tuple(x.shape.dims[axis] for axis in order))
  return Instruction("transpose", shape, (x,), {"dimensions": order})


def reverse(x: Instruction, axes: Iterable[int]) -> Instruction:
  axes = tuple(sorted(axes))
  return Instruction("reverse", x.shape, (x,), {"dimensions": axes}) if axes else x


def window(x: Instruction, starts: Iterable[int], sizes: Iterable[int]) -> Instruction:
  """A slice without strides."""
  return strided(x, starts, sizes, [1] * len(x.shape.dims))


def strided(
  x: Instruction, starts: Iterable[int], sizes: Iterable[int], strides: Iterable[int]
) -> Instruction:
  """A slice that is not empty, in the one spelling that makes equal slices compare equal."""
  sizes = tuple(sizes)
  if sizes == x.shape.dims:
    return x
  ranges = tuple(
    SliceDimension(start, start + (size - 1) * stride + 1, stride if size > 1 else 1)
    for start, size, stride in zip(starts, sizes, strides, strict=True)
  )
  return Instruction("slice", Shape(x.shape.type, sizes), (x,), {"slice": ranges})


def pad(x: Instruction, value: Instruction, padding: Iterable[PaddingDimension]) -> Instruction:
  padding = tuple(padding)
  return op("pad", x, value, padding=padding) if any(map(any, padding)) else x


def concatenate(parts: Sequence[Instruction], axis: int) -> Instruction:
  return parts[0] if len(parts) == 1 else op("concatenate", *parts, dimensions=(axis,))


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
    found.append(min(max(value, 0), length - size))
  return found


def as_broadcast(x: Instruction) -> tuple[Instruction, tuple[int, ...]] | None:
  """The source and axes of a broadcast. An iota is a broadcast of a vector."""
  if x.opcode == "broadcast":
    return x.operands[0], x.attrs["dimensions"]
  if x.opcode == "iota" and len(x.shape.dims) > 1:
    axis = x.attrs["iota_dimension"]
    return iota(Shape(x.shape.type, (x.shape.dims[axis],)), 0), (axis,)
  return None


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
