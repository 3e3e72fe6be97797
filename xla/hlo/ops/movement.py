"""Ops that move elements by a pattern known at compile time."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape


def _iota(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_axes("iota_dimension", (attrs["iota_dimension"],), declared.rank, declared)
  return declared


def _size(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  if declared not in (Shape(et.S32), Shape(et.S64)):
    raise HloError(f"the result must be s32[] or s64[], but is {declared}")
  least, greatest = declared.type.integer_range
  if not sizes.may_ascend(least, attrs["value"], greatest):
    raise HloError(f"{attrs['value']} doesn't fit an {declared.type}")
  return declared


def _broadcast(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,), dimensions = operands, attrs["dimensions"]
  if dimensions or shape.dims:
    checks.expect_one_each("dimensions", dimensions, shape)
    checks.expect_axes("dimensions", dimensions, declared.rank, declared)
  for axis, target in enumerate(dimensions):
    if shape.dims[axis] != declared.dims[target]:
      raise HloError(
        f"dimensions differ: {shape} has {shape.dims[axis]} at {axis}, "
        f"{declared} has {declared.dims[target]} at {target}"
      )
  return Shape(shape.type, declared.dims)


def _reshape(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,) = operands
  if not sizes.may_equal(shape.size, declared.size):
    raise HloError(f"{shape} has {shape.size} elements, but {declared} has {declared.size}")
  return Shape(shape.type, declared.dims)


def _bitcast(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,) = operands
  checks.expect_array("the result", declared)
  if shape.bytes != declared.bytes:
    raise HloError(f"{shape} has {shape.bytes} bytes, but {declared} has {declared.bytes}")
  return declared


def _transpose(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,), dimensions = operands, attrs["dimensions"]
  checks.expect_one_each("dimensions", dimensions, shape)
  checks.expect_axes("dimensions", dimensions, shape.rank, shape)
  return shape.with_dims(shape.dims[axis] for axis in dimensions)


def _reverse(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_axes("dimensions", attrs["dimensions"], operands[0].rank, operands[0])
  return operands[0]


def _slice(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,) = operands
  checks.expect_one_each("slice", attrs["slice"], shape)
  dims = []
  for axis, (start, limit, stride) in enumerate(attrs["slice"]):
    if not sizes.may_ascend(0, start, limit, shape.dims[axis]):
      raise HloError(f"[{start}:{limit}] is not a range within dimension {axis} of {shape}")
    if stride < 1:
      raise HloError(f"the stride of dimension {axis} must be positive, but is {stride}")
    dims.append(-((start - limit) // stride))
  return shape.with_dims(dims)


def _pad(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape, value = operands
  checks.expect_shape("the padding value", value, Shape(shape.type))
  checks.expect_one_each("padding", attrs["padding"], shape)
  dims = []
  for axis, (low, high, interior) in enumerate(attrs["padding"]):
    size = shape.dims[axis]
    if interior < 0:
      raise HloError(f"the interior padding of dimension {axis} is negative: {interior}")
    amounts = (abs(low), abs(high), interior * sizes.maximum(size, 1))
    if not all(sizes.may_ascend(amount, limits.MAX_ARRAY_BYTES) for amount in amounts):
      raise HloError(f"the padding of dimension {axis} is too large")
    dims.append(low + size + sizes.maximum(size - 1, 0) * interior + high)
    if not sizes.may_ascend(0, dims[-1]):
      raise HloError(f"padding {low}_{high} removes more than all of dimension {axis} of {shape}")
  return shape.with_dims(dims)


def _concatenate(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  first = operands[0]
  axis = checks.single_axis(attrs["dimensions"], first)
  before, after = first.dims[:axis], first.dims[axis + 1 :]
  for other in operands:
    checks.expect_same_type(first, other)
    if other.rank != first.rank or other.dims[:axis] != before or other.dims[axis + 1 :] != after:
      raise HloError(f"{first} and {other} differ outside dimension {axis}")
  return first.with_dims((*before, sum(operand.dims[axis] for operand in operands), *after))


OPS = (
  # hlox's own: the value that a symbolic size has in this run.
  Op("size", 0, _size, Attribute("value", syntax.SIZE, "dimensions"), shaped=True),
  Op("iota", 0, _iota, Attribute("iota_dimension", syntax.INTEGER, "dimensions"), shaped=True),
  Op(
    "broadcast",
    1,
    _broadcast,
    checks.DIMENSIONS._replace(default=(), always_printed=True),
    shaped=True,
  ),
  Op("reshape", 1, _reshape, shaped=True),
  Op("bitcast", 1, _bitcast, shaped=True),
  Op("transpose", 1, _transpose, checks.DIMENSIONS),
  Op("reverse", 1, _reverse, checks.DIMENSIONS),
  Op("slice", 1, _slice, Attribute("slice", syntax.SLICE, "slice_dimensions")),
  Op("pad", 2, _pad, Attribute("padding", syntax.PADDING, "padding_config", ())),
  Op("concatenate", None, _concatenate, checks.DIMENSIONS),
)
