"""Products whose operands come in groups, or with scales for their blocks, or compressed."""

import enum

from hlox.xla.hlo import attributes
from hlox.xla.hlo import limits
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops import linear
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.shape import Shape


class Ragged(enum.Enum):
  """The part that the dimension which is cut into groups plays in a ragged-dot."""

  FREE = enum.auto()  # Each group of rows meets its own rhs.
  CONTRACTING = enum.auto()  # Each group gives a result of its own.
  BATCH = enum.auto()  # The groups change nothing.


def ragged_axes(attrs: Attrs, lhs: Shape) -> tuple[Ragged, tuple[int, ...]]:
  """The kind of a ragged-dot, and the axes of `lhs` that its group sizes go with.

  The ragged axis is the last. The sizes may vary along the others.
  """
  ragged = checks.single_axis(attrs["lhs_ragged_dims"], lhs)
  dot = Dot.of(attrs)
  batch, contracting = dot.lhs_batch_dims, dot.lhs_contracting_dims
  if ragged in batch:
    kind, axes = Ragged.BATCH, batch
  elif ragged in contracting:
    kind, axes = Ragged.CONTRACTING, batch + contracting
  else:
    kind, axes = Ragged.FREE, batch + dot.free(0, lhs.rank)
  return kind, axes[: axes.index(ragged) + 1]


def dot_of_one_group(attrs: Attrs) -> Dot:
  """The dot that a ragged-dot is, once rhs has lost its dimension of groups."""
  groups = attrs["rhs_group_dims"]
  return Dot.of(attrs).renumbered(1, lambda axis: axis - sum(axis > group for group in groups))


def _ragged_dot(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  lhs, rhs, sizes = operands
  linear.dot_shape((lhs, rhs), attrs, declared)
  kind, axes = ragged_axes(attrs, lhs)
  leading = tuple(lhs.dims[axis] for axis in axes[:-1])
  if not sizes.type.is_integer or not sizes.dims or sizes.dims[:-1] not in ((), leading):
    raise HloError(f"the group sizes must be integers [g] or {[*leading, 'g']}, but are {sizes}")
  groups = attrs["rhs_group_dims"]
  if len(groups) != (kind is Ragged.FREE):
    raise HloError("rhs has one group dimension if a free dimension is ragged, and otherwise none")
  if groups:
    used = Dot.of(attrs).batch(1) + Dot.of(attrs).contracting(1) + groups
    checks.expect_axes("the rhs dimensions", used, rhs.rank, rhs)
    if rhs.dims[groups[0]] != sizes.dims[-1]:
      raise HloError(f"{rhs} has {rhs.dims[groups[0]]} groups, but the sizes are {sizes}")
    rhs = rhs.with_dims(size for axis, size in enumerate(rhs.dims) if axis not in groups)
  result = linear.dot_shape((lhs, rhs), vars(dot_of_one_group(attrs)), declared)
  return result.with_dims((sizes.dims[-1], *result.dims)) if kind is Ragged.CONTRACTING else result


def blocks(x: Shape, scales: Shape, scaling: attributes.BlockScaling) -> list[attributes.Blocks]:
  """How each dimension of `x` is shared out among the scales. Raises HloError if it cannot be."""
  checks.expect_one_each("the shape of the scales", scales.dims, x)
  lists = [
    values or (0,) * x.rank for values in (scaling.block_sizes, scaling.strides, scaling.steps)
  ]
  for values in lists:
    checks.expect_one_each("a list in block_scaling_config", values, x)
  found = []
  for length, count, size, stride, step in zip(x.dims, scales.dims, *lists):
    is_even = bool(size) or not (length % count if count else length)
    size = size or max(length // max(count, 1), 1)
    stride, step = stride or size, step or size
    fits = is_even and min(size, stride, step) > 0 and not size % step and not stride % step
    if not fits or -(-length // (size // step * stride)) * (stride // step) > count:
      raise HloError(f"the blocks of {x} don't match the scales {scales}")
    if size // step * stride > max(2 * length, 1 << 16):
      raise HloError(f"the blocks of {x} are much larger than it is")
    found.append(attributes.Blocks(size, stride, step))
  return found


def _scaled_dot(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  for x, scales in zip(operands[:2], operands[2:]):
    if scales.dims:
      blocks(x, scales, attributes.BlockScaling())
  return linear.dot_shape(operands[:2], attrs, declared)


def _extra_operand(operands: Shapes, number: int) -> Shape:
  if not 2 <= number < len(operands):
    raise HloError(f"has no extra operand {number}")
  return operands[number]


def _dot_general(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 2)
  dense = []
  for x, scaling, sparsity in zip(
    operands, attrs["block_scaling_config"], attrs["sparsity_config"]
  ):
    if scaling:
      scales = _extra_operand(operands, scaling.scale_idx)
      blocks(x, scales, scaling)
      if scaling.zero_idx:
        checks.expect_same_dims((scales, _extra_operand(operands, scaling.zero_idx)))
    dense.append(_dense(x, _extra_operand(operands, sparsity.idx), sparsity) if sparsity else x)
  return linear.dot_shape(dense, attrs, declared)


def _dense(x: Shape, slots: Shape, sparsity: attributes.Sparsity) -> Shape:
  checks.expect_same_dims((x, slots))
  axis = checks.single_axis((sparsity.dimension,), x)
  if sparsity.num_non_zero != 1:
    raise HloError("only sparsity that keeps one element of each group is supported")
  is_valid = slots.type.is_integer and min(sparsity.block_size, sparsity.stride) > 0
  if not is_valid or x.dims[axis] % sparsity.stride:
    raise HloError(f"sparsity_config doesn't fit {x} and its indices {slots}")
  dense = x.with_dims(n * sparsity.block_size if k == axis else n for k, n in enumerate(x.dims))
  limits.check_shape(dense)
  return dense


_DOT = Dot.row()
*_DIMENSIONS, _PRECISION, _ALGORITHM = _DOT
_RAGGED = "ragged_dot_dimension_numbers"

OPS = (
  Op(
    "ragged-dot",
    3,
    _ragged_dot,
    *(each._replace(field=f"{_RAGGED}.{each.field}") for each in _DIMENSIONS),
    Attribute("lhs_ragged_dims", syntax.INTEGERS, f"{_RAGGED}.lhs_ragged_dimensions"),
    Attribute("rhs_group_dims", syntax.INTEGERS, f"{_RAGGED}.rhs_group_dimensions", ()),
    _PRECISION,
    _ALGORITHM,
  ),
  # The operands are lhs, rhs, and the scales of each. A scalar scales the whole operand.
  Op("scaled-dot", 4, _scaled_dot, *_DOT),
  Op(
    "dot-general",
    None,
    _dot_general,
    *_DOT,
    Attribute("sparsity_config", syntax.SPARSITY, "sparsity_config", (None, None)),
    Attribute("block_scaling_config", syntax.BLOCK_SCALING, "block_scaling_config", (None, None)),
  ),
)
