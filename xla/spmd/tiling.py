"""Which piece of an array each device holds, and how HLO's shardings spell that.

A shard has ceil(size / parts) elements along each dimension. Where that overshoots, the last shards
end in padding, which may hold anything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hlox.xla.hlo import sharding as shardings
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.spmd import splits
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE

Dims = tuple[int, ...]
Tiling = tuple[Split, ...]  # An independent split for each dimension.


class Placement(NamedTuple):
  """What an annotation asks of one array.

  Attributes:
    tiling: The least that each dimension is split.
    open: The dimensions that propagation may split further.
    manual: Devices in different parts of this hold unrelated arrays.
    device: The one device that holds it, if it is maximal.
    group: Arrays with the same number are to be tiled alike.
    terms: Devices in different parts of this hold terms, and the array is their sum.
  """

  tiling: Tiling
  open: frozenset[int] = frozenset()
  manual: Split = WHOLE
  device: int | None = None
  group: int | None = None
  terms: Split = WHOLE


def whole(rank: int) -> Tiling:
  return (WHOLE,) * rank


def undecided(rank: int) -> Placement:
  return Placement(whole(rank), frozenset(range(rank)))


def replaced(tiling: Tiling, axis: int, split: Split) -> Tiling:
  return (*tiling[:axis], split, *tiling[axis + 1 :])


def chunk(size: int, split: Split) -> int:
  return -(-size // split.parts)


def local_dims(dims: Sequence[int], tiling: Tiling) -> Dims:
  return tuple(map(chunk, dims, tiling))


def from_sharding(sharding: Sharding, rank: int, partitions: int) -> Placement:
  group = None if sharding.group is None else sharding.group[1]
  if sharding.kind == "unknown":
    return undecided(rank)._replace(group=group)
  if sharding.kind == "tiled":
    return _from_tiles(sharding, rank, partitions, group)
  if sharding.kind == "maximal":
    _check_devices(sharding, partitions)
    return Placement(whole(rank), device=sharding.devices[0], group=group)
  if sharding.kind not in shardings.UNTILED_KINDS:
    raise HloError(f"an array cannot have the sharding {shardings.to_text(sharding)}")
  return _with_subgroups(whole(rank), [(sharding.kind, splits.each_device(partitions))], group)


def _with_subgroups(tiling: Tiling, cuts: list[tuple[str, Split]], group: int | None) -> Placement:
  manual, terms = (
    splits.compose(*(cut for kind, cut in cuts if kind == wanted))
    for wanted in ("manual", "unreduced")
  )
  return Placement(tiling, manual=manual, group=group, terms=terms)


def _check_devices(sharding: Sharding, partitions: int) -> None:
  text, devices = shardings.to_text(sharding), sharding.devices
  if unknown := [device for device in devices if not 0 <= device < partitions]:
    raise HloError(
      f"the sharding {text} names device {unknown[0]}, but there are {partitions} partitions"
    )
  if sharding.kind == "tiled" and len(devices) < partitions:
    missing = min(set(range(partitions)) - set(devices))
    raise HloError(f"the sharding {text} is missing device {missing} of {partitions}")


def _from_tiles(sharding: Sharding, rank: int, partitions: int, group: int | None) -> Placement:
  if (given := len(sharding.tiles) - len(sharding.subgroups)) != rank:
    raise HloError(
      f"the sharding {shardings.to_text(sharding)} has the wrong rank: it tiles {given} "
      f"dimension{'s' * (given != 1)}, but the array has rank {rank}"
    )
  _check_devices(sharding, partitions)
  places = np.unravel_index(np.argsort(sharding.devices), sharding.tiles)
  cuts = [splits.of(parts, held.tolist()) for parts, held in zip(sharding.tiles, places)]
  return _with_subgroups(tuple(cuts[:rank]), list(zip(sharding.subgroups, cuts[rank:])), group)


def to_sharding(placement: Placement, partitions: int) -> Sharding:
  tiling, manual, terms = placement.tiling, placement.manual, placement.terms
  if placement.device is not None:
    return Sharding("maximal", devices=(placement.device,))
  copies = splits.spare(partitions, *tiling, manual, terms)
  named = {"manual": manual, "unreduced": terms, "replicated": copies}
  subgroups = {kind: split for kind, split in named.items() if split.parts > 1}
  if splits.count(tiling) == 1 and len(subgroups) <= 1:
    return Sharding(next(iter(subgroups), "replicated"))
  cuts = (*tiling, *subgroups.values())
  devices = sorted(range(partitions), key=splits.compose(*cuts).held.__getitem__)
  return Sharding("tiled", tuple(cut.parts for cut in cuts), tuple(devices), tuple(subgroups))


def shard_dims(sharding: Sharding, dims: Dims) -> Dims:
  """The dimensions of each device's shard, padding included."""
  counts = sharding.tiles[: len(dims)] if sharding.kind == "tiled" else (1,) * len(dims)
  return tuple(-(-size // count) for size, count in zip(dims, counts, strict=True))


def shard_slices(sharding: Sharding, dims: Dims, partitions: int) -> list[tuple[slice, ...]]:
  """For each partition, the part of the array that its shard starts with. The rest is padding."""
  tiling = from_sharding(sharding, len(dims), partitions).tiling

  def part(size: int, split: Split, device: int) -> slice:
    start = split.held[device] * chunk(size, split) if split.held else 0
    return slice(min(start, size), min(start + chunk(size, split), size))

  return [tuple(part(*pair, device) for pair in zip(dims, tiling)) for device in range(partitions)]
