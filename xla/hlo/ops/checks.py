"""Checks and attributes that several families of ops share."""

from collections.abc import Sequence

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape

DIMENSIONS = Attribute("dimensions", syntax.INTEGERS, "dimensions")
WINDOW = Attribute("window", syntax.WINDOW, "window", ())
PRED_SCALAR = Shape(et.PRED)


def callee(name: str) -> Attribute:
  return Attribute(name, syntax.COMPUTATION, "called_computation_ids")


def flag(name: str, field: str = "") -> Attribute:
  return Attribute(name, syntax.BOOL, field or name, False)


def compatible(a: Shape, b: Shape) -> bool:
  """Whether two shapes are equal apart from their layouts."""
  if a.type is not b.type or a.dims != b.dims:
    return False
  if a.elements == b.elements:
    return True
  return len(a.elements) == len(b.elements) and all(map(compatible, a.elements, b.elements))


def one_or_tuple(results: Shapes) -> Shape:
  """The result of a variadic op, which is a tuple only if it has several values."""
  return results[0] if len(results) == 1 else shapes.tuple_of(results)


def expect_shape(what: str, actual: Shape, expected: Shape) -> None:
  if not compatible(actual, expected):
    raise HloError(f"{what} must be {expected.without_layout()}, but is {actual}")


def expect_array(what: str, shape: Shape) -> None:
  if not shape.is_array:
    raise HloError(f"{what} must be an array, but is {shape}")


def expect_operands(operands: Shapes, minimum: int) -> None:
  if len(operands) < minimum:
    raise HloError(f"needs {minimum} or more operands, but has {len(operands)}")


def expect_same_type(a: Shape, b: Shape) -> None:
  if a.type is not b.type:
    raise HloError(f"element types differ: {a} and {b}")


def expect_same_dims(operands: Shapes) -> None:
  for other in operands[1:]:
    if other.dims != operands[0].dims:
      raise HloError(f"dimensions differ: {operands[0]} and {other}")


def expect_inexact(shape: Shape) -> None:
  if not (shape.type.is_float or shape.type.is_complex):
    raise HloError(f"needs floating-point or complex values, but has {shape}")


def expect_axes(what: str, axes: Sequence[int], rank: int, owner: Shape | str) -> None:
  """Checks that `axes` are distinct dimensions of something of that rank."""
  for axis in axes:
    if not 0 <= axis < rank:
      raise HloError(f"dimension {axis} in {what} is out of range for {owner}")
  if len(set(axes)) != len(axes):
    raise HloError(f"a dimension is repeated in {what}: {syntax.print_list(axes)}")


def expect_one_each(what: str, values: Sequence[object], shape: Shape) -> None:
  if len(values) != len(shape.dims):
    raise HloError(f"{what} has {len(values)} entries, but {shape} has rank {shape.rank}")


def single_axis(dimensions: Sequence[int], shape: Shape) -> int:
  if len(dimensions) != 1:
    raise HloError(f"dimensions must name one dimension, but is {syntax.print_list(dimensions)}")
  expect_axes("dimensions", dimensions, shape.rank, shape)
  return dimensions[0]


def expect_signature(
  what: str, computation: ir.Computation, parameters: Shapes, result: Shape | None = None
) -> Shape:
  """Checks what a callee takes, and what it returns if `result` is given. Returns the latter."""
  if len(computation.parameters) != len(parameters):
    raise HloError(
      f"{what} {computation.name} takes {len(computation.parameters)} parameters, "
      f"but is given {len(parameters)}"
    )
  for number, (parameter, given) in enumerate(zip(computation.parameters, parameters)):
    if not compatible(parameter.shape, given):
      raise HloError(
        f"parameter {number} of {what} {computation.name} is {parameter.shape}, "
        f"but is given {given}"
      )
  if result is not None:
    expect_shape(f"the result of {what} {computation.name}", computation.root.shape, result)
  return computation.root.shape


def expect_reducer(what: str, computation: ir.Computation, operands: Shapes) -> None:
  """Checks a callee that combines two sets of elements of `operands` into one."""
  scalars = [Shape(operand.type) for operand in operands]
  expect_signature(what, computation, scalars * 2, one_or_tuple(scalars))


def window_positions(size: int, window: attributes.WindowDimension) -> int:
  """How many times a window fits along a dimension, after dilation and padding."""
  for field in ("size", "stride", "window_dilation", "base_dilation"):
    if not sizes.may_ascend(1, getattr(window, field)):
      raise HloError(f"the window's {field} must be positive, but is {getattr(window, field)}")
  dilated = sizes.maximum((size - 1) * window.base_dilation + 1, 0)
  extent = (window.size - 1) * window.window_dilation + 1
  if not all(sizes.may_ascend(abs(x), limits.MAX_ARRAY_BYTES) for x in (dilated, extent, *window)):
    raise HloError(f"the window {syntax.WINDOW.print((window,))} is too large")
  padded = window.padding_low + dilated + window.padding_high
  return sizes.maximum((padded - extent) // window.stride + 1, 0)


def element_at(shape: Shape, index: Sequence[int]) -> Shape:
  """The part of a nested tuple that a path of element numbers leads to."""
  part = shape
  for number in index:
    if not 0 <= number < len(part.elements):
      raise HloError(f"{shape} has no element {syntax.print_list(index)}")
    part = part.elements[number]
  return part
