"""Ops that exchange values between devices."""

from collections.abc import Sequence

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape

CHANNEL = Attribute("channel_id", syntax.INTEGER, "channel_id", None)
_GROUPS = Attribute("replica_groups", syntax.REPLICA_GROUPS, "replica_groups", (), True)
_COMMON = (CHANNEL, _GROUPS, checks.flag("constrain_layout"))
_GLOBAL_IDS = checks.flag("use_global_device_ids")
_DYNAMIC_ROOT = checks.flag("has_dynamic_root")


def _expect_devices(what: str, devices: Sequence[int]) -> None:
  if any(not 0 <= device < limits.MAX_DEVICES for device in devices):
    raise HloError(f"{what} names a device that is out of range")
  if len(set(devices)) != len(devices):
    raise HloError(f"{what} names a device twice")


def _group_size(attrs: Attrs) -> int | None:
  """Checks the groups. Returns their size, if all have one that the attributes alone tell."""
  groups, global_ids = attrs["replica_groups"], attrs.get("use_global_device_ids")
  _expect_devices("replica_groups", [device for group in groups for device in group])
  if not all(groups):
    raise HloError("replica_groups holds an empty group")
  if global_ids and (attrs["channel_id"] is None or not groups):
    raise HloError("use_global_device_ids needs a channel_id and replica_groups")
  sizes = set(map(len, groups))
  spans_partitions = attrs["channel_id"] is not None and global_ids is False
  return sizes.pop() if len(sizes) == 1 and not spans_partitions else None


def _expect_shard_count(attrs: Attrs, count: int | None) -> None:
  size = _group_size(attrs)
  if len(set(map(len, attrs["replica_groups"]))) > 1:
    raise HloError("replica_groups holds groups of different sizes")
  if None not in (size, count) and size != count:
    raise HloError(f"the shapes imply groups of {count}, but replica_groups has groups of {size}")


def _all_reduce(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  _group_size(attrs)
  for operand in operands:
    checks.expect_reducer("the reducer", attrs["to_apply"], (operand,))
  return checks.one_or_tuple(operands)


def _expect_shards(shards: Shapes, wholes: Shapes, attrs: Attrs) -> None:
  """Checks that each whole is the same number of its shard, joined along one dimension."""
  checks.expect_operands(shards, 1)
  if len(shards) != len(wholes):
    raise HloError("needs one result for each operand")
  count = None
  for shard, whole in zip(shards, wholes):
    axis = checks.single_axis(attrs["dimensions"], shard)
    dims = list(shard.dims)
    if dims[axis] and whole.rank == shard.rank:
      count = count or max(whole.dims[axis] // dims[axis], 1)
      dims[axis] *= count
    if not checks.compatible(whole, shard.with_dims(dims)):
      raise HloError(f"{whole} doesn't split into pieces of {shard} along dimension {axis}")
  _expect_shard_count(attrs, count)


def _all_gather(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  _expect_shards(operands, declared.elements if len(operands) > 1 else (declared,), attrs)
  return declared


def _reduce_scatter(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  _all_reduce(operands, attrs, declared)
  _expect_shards(declared.elements if len(operands) > 1 else (declared,), operands, attrs)
  return declared


def _all_to_all(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  first = operands[0]
  if not attrs["dimensions"]:  # One operand for each device.
    for operand in operands:
      checks.expect_shape("each operand", operand, first)
    _expect_shard_count(attrs, len(operands))
    return shapes.tuple_of(operands)
  if len(operands) != 1:
    raise HloError(f"splits one operand along a dimension, but has {len(operands)}")
  axis = checks.single_axis(attrs["dimensions"], first)
  _expect_shard_count(attrs, None)
  if first.dims[axis] % (size := _group_size(attrs) or 1):
    raise HloError(f"dimension {axis} of {first} doesn't divide among {size} devices")
  return first


def _collective_permute(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  pairs = attrs["source_target_pairs"]
  if any(len(pair) != 2 for pair in pairs):
    raise HloError("source_target_pairs must hold pairs")
  _expect_devices("the list of sources", [source for source, _ in pairs])
  _expect_devices("the list of targets", [target for _, target in pairs])
  return checks.one_or_tuple(operands)


def _without_roots(operands: Shapes, attrs: Attrs) -> Shapes:
  """A last operand may give, for each of the others, its root's place in the group."""
  checks.expect_operands(operands, 1 + attrs["has_dynamic_root"])
  if not attrs["has_dynamic_root"]:
    return operands
  checks.expect_shape("the roots", operands[-1], Shape(et.S32, (len(operands) - 1,)))
  _expect_shard_count(attrs, None)
  return operands[:-1]


def _collective_broadcast(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  _group_size(attrs)
  return checks.one_or_tuple(_without_roots(operands, attrs))


def _collective_reduce(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  _expect_shard_count(attrs, None)
  return _all_reduce(_without_roots(operands, attrs), attrs, declared)


def _ragged_all_to_all(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  """Takes the input, the output, and for each message its two offsets and two sizes."""
  data, output, *lists = operands
  if not data.dims or data.dims[1:] != output.dims[1:] or not output.dims:
    raise HloError(f"{data} and {output} must have rows of one shape")
  checks.expect_same_type(data, output)
  checks.expect_same_dims(lists)
  _expect_shard_count(attrs, None)
  is_even = lists[0].rank == 1 and not lists[0].size % (_group_size(attrs) or 1)
  if not is_even or not all(each.type.is_integer for each in lists):
    raise HloError(f"needs lists of integers, with as many for each device, but has {lists}")
  return output


def _device_number(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return Shape(et.U32)


# Every device of a group must take part, so a collective runs even where its result is unused.
OPS = (
  Op(
    "all-reduce",
    None,
    _all_reduce,
    *_COMMON,
    _GLOBAL_IDS,
    checks.callee("to_apply"),
    side_effect=True,
  ),
  Op(
    "all-gather",
    None,
    _all_gather,
    *_COMMON,
    checks.DIMENSIONS,
    _GLOBAL_IDS,
    shaped=True,
    side_effect=True,
  ),
  Op(
    "reduce-scatter",
    None,
    _reduce_scatter,
    *_COMMON,
    _GLOBAL_IDS,
    checks.DIMENSIONS,
    checks.callee("to_apply"),
    shaped=True,
    side_effect=True,
  ),
  Op(
    "all-to-all",
    None,
    _all_to_all,
    *_COMMON,
    checks.DIMENSIONS._replace(default=()),
    side_effect=True,
  ),
  Op(
    "collective-permute",
    None,
    _collective_permute,
    CHANNEL,
    Attribute("source_target_pairs", syntax.PAIRS, "source_target_pairs"),
    side_effect=True,
  ),
  Op(
    "collective-broadcast",
    None,
    _collective_broadcast,
    CHANNEL,
    _GROUPS,
    _DYNAMIC_ROOT,
    side_effect=True,
  ),
  Op(
    "collective-reduce",
    None,
    _collective_reduce,
    *_COMMON,
    _GLOBAL_IDS,
    _DYNAMIC_ROOT,
    checks.callee("to_apply"),
    side_effect=True,
  ),
  Op("ragged-all-to-all", 6, _ragged_all_to_all, CHANNEL, _GROUPS, side_effect=True),
  Op("replica-id", 0, _device_number),
  Op("partition-id", 0, _device_number),
)
