"""Which piece of an array each partition holds, from either way of spelling a sharding."""

from collections.abc import Mapping
import math
import re
from typing import NamedTuple

import numpy as np

from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.sharding import Sharding

_MESH = r"mesh<\[(?P<axes>[^\]]*)\](?:, device_ids=\[(?P<devices>[^\]]*)\])?>"
_VALUE = re.compile(rf"<(?:@(?P<name>[\w.$-]+)|{_MESH}), \[(?P<dims>[^\]]*)\](?P<rest>[^>]*)>")
_AXIS = r'"(?:[^"\\]|\\.)*"'


class Tiling(NamedTuple):
  """An array cut into equal tiles.

  Attributes:
    counts: The number of tiles along each dimension.
    groups: Lists of partitions. Each holds the whole array, one tile each in row-major order.
  """

  counts: tuple[int, ...]
  groups: tuple[tuple[int, ...], ...]

  @property
  def is_whole(self) -> bool:
    return math.prod(self.counts) == 1

  def tile_of_each_partition(self) -> list[int]:
    tiles = {partition: tile for group in self.groups for tile, partition in enumerate(group)}
    return [tiles[partition] for partition in range(len(tiles))]

  def places_like(self, other: "Tiling") -> bool:
    same_tiles = self.tile_of_each_partition() == other.tile_of_each_partition()
    return self.counts == other.counts and same_tiles

  def to_sharding(self) -> Sharding:
    if self.is_whole:
      return Sharding("replicated")
    devices = tuple(partition for holders in zip(*self.groups) for partition in holders)
    if len(self.groups) == 1:
      return Sharding("tiled", self.counts, devices)
    return Sharding("tiled", (*self.counts, len(self.groups)), devices, ("replicated",))


def whole(rank: int, partitions: int) -> Tiling:
  return Tiling((1,) * rank, tuple((partition,) for partition in range(partitions)))


def from_sharding(sharding: Sharding, rank: int, partitions: int) -> Tiling:
  """Reads HLO's own spelling."""
  if sharding.kind in ("replicated", "maximal", "unknown"):
    return whole(rank, partitions)
  if (
    sharding.kind != "tiled"
    or set(sharding.subgroups) - {"replicated"}
    or len(sharding.tiles) != rank + len(sharding.subgroups)
    or sorted(sharding.devices) != list(range(partitions))
  ):
    raise HloError(f"cannot spread an array of rank {rank} over {partitions} devices as {sharding}")
  return _from_table(sharding.tiles[:rank], np.array(sharding.devices))


def named_meshes(text: str) -> dict[str, re.Match[str]]:
  """Reads a module's attribute `xla.sdy.meshes`."""
  return {
    found["name"]: found for found in re.finditer(rf"(?P<name>[\w.$-]+) = #sdy\.{_MESH}", text)
  }


def from_shardy(text: str, manual_axes: str, meshes: Mapping[str, re.Match[str]]) -> list[Tiling]:
  """Reads a `sdy.sharding_per_value`. Only the manual axes cut the arrays."""
  manual = set(re.findall(_AXIS, manual_axes))
  tilings = []
  for value in _VALUE.finditer(text):
    mesh = meshes.get(value["name"]) if value["name"] else value
    if mesh is None or "unreduced" in value["rest"] or '":(' in value["dims"]:
      raise HloError(f"the sharding {value[0]} is not supported")
    sizes = {axis: int(size) for axis, size in re.findall(rf"({_AXIS})=(\d+)", mesh["axes"])}
    devices = np.arange(math.prod(sizes.values()))
    if mesh["devices"]:
      devices = np.array([int(device) for device in mesh["devices"].split(",")])
    cuts = [
      [axis for axis in re.findall(_AXIS, dimension) if axis in manual]
      for dimension in re.findall(r"\{[^}]*\}", value["dims"])
    ]
    used, axes = [axis for cut in cuts for axis in cut], list(sizes)
    order = [axes.index(axis) for axis in used + [axis for axis in axes if axis not in used]]
    counts = tuple(math.prod(sizes[axis] for axis in cut) for cut in cuts)
    tilings.append(_from_table(counts, devices.reshape(list(sizes.values())).transpose(order)))
  return tilings


def _from_table(counts: tuple[int, ...], devices: np.typing.NDArray[np.int64]) -> Tiling:
  """`devices` lists the holders of the first tile, then those of the second, and so on."""
  groups = devices.reshape(math.prod(counts), -1).T
  return Tiling(counts, tuple(map(tuple, groups.tolist())))


def shard_dims(sharding: Sharding, dims: tuple[int, ...]) -> tuple[int, ...]:
  """The dimensions of each device's shard, padding included."""
  counts = sharding.tiles[: len(dims)] if sharding.kind == "tiled" else (1,) * len(dims)
  return tuple(-(-size // count) for size, count in zip(dims, counts, strict=True))


def shard_slices(
  sharding: Sharding, dims: tuple[int, ...], partitions: int
) -> list[tuple[slice, ...]]:
  """For each partition, the part of the array that its shard starts with. The rest is padding."""
  cut, sizes = from_sharding(sharding, len(dims), partitions), shard_dims(sharding, dims)
  return [
    tuple(
      slice(min(int(k) * size, whole), min((int(k) + 1) * size, whole))
      for k, size, whole in zip(np.unravel_index(tile, cut.counts), sizes, dims)
    )
    for tile in cut.tile_of_each_partition()
  ]
