"""How a value is spread over devices, in text (`{devices=[2,1]0,1}`) and as an OpSharding."""

import collections
import math
import re
from typing import Any, NamedTuple

from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax

_FLAT = rf'[^{{}}"]|{syntax.STRING_PATTERN}'
_METADATA = re.compile(rf"metadata=\{{(?:{_FLAT}|\{{(?:{_FLAT})*+\}})*+\}}")
_ELEMENT = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_GROUP = re.compile(r"\s*shard_(as|like)\s+(\d+)")
_TILED = re.compile(
  r"devices=\[([\d, ]+)\](.*?)\s*(?:(last_tile_dim_replicate)|last_tile_dims=\{([\w, ]*)\})?"
)
UNTILED_KINDS = ("replicated", "manual", "unknown", "unreduced")
# By their numbers in OpSharding.
_KINDS = ("replicated", "maximal", "tuple", "tiled", "manual", "unknown", "unreduced")
_GROUP_KINDS = ("as", "like")


class Sharding(NamedTuple):
  """The sharding of one array, or of each leaf of a tuple.

  Attributes:
    kind: One of `UNTILED_KINDS`; "maximal" (all on one device); "tiled"; "tuple"; or "named", the
      form in terms of a mesh's axes, which is only kept as `text`.
    tiles: The number of tiles along each dimension of the array, and then along `subgroups`.
    devices: The device of each tile, in row-major order.
    subgroups: What each trailing dimension of `tiles` means, such as "replicated".
    elements: For a tuple, the sharding of each leaf.
    group: ("as" or "like", number), which ties it to the other shardings with that number.
    text: The spelling of a "named" sharding.
  """

  kind: str
  tiles: tuple[int, ...] = ()
  devices: tuple[int, ...] = ()
  subgroups: tuple[str, ...] = ()
  elements: tuple["Sharding", ...] = ()
  group: tuple[str, int] | None = None
  text: str = ""


class TilingError(HloError, ValueError):
  """A tiling is well spelt, but makes no sense."""


def tiled(tiles: tuple[int, ...], devices: tuple[int, ...], subgroups: tuple[str, ...]) -> Sharding:
  """Raises TilingError unless there is one distinct device for each tile."""
  if not tiles or min(tiles) < 1:
    raise TilingError(f"the tiling {list(tiles)} must have at least one tile along each dimension")
  if (count := math.prod(tiles)) != len(devices):
    problem = "is missing a device" if count > len(devices) else "has too many devices"
    raise TilingError(f"the tiling {problem}: tiles {list(tiles)} need {count}, not {len(devices)}")
  device, uses = collections.Counter(devices).most_common(1)[0]
  if uses > 1:
    raise TilingError(f"the tiling repeats device {device}: each tile needs a distinct one")
  if min(devices) < 0:
    raise TilingError(f"the tiling names the negative device {min(devices)}")
  if len(subgroups) > len(tiles) or not set(subgroups) <= {*UNTILED_KINDS, "maximal"}:
    raise TilingError(f"tiles {list(tiles)} cannot end in {list(subgroups)}")
  return Sharding("tiled", tiles, devices, subgroups)


def parse(text: str) -> Sharding:
  if "mesh[" in text:
    return Sharding("named", text=text)
  inside = syntax.unbrace(_METADATA.sub("", text))
  if inside and not inside.startswith("{"):
    return _parse_leaf(inside)
  leaves = (_parse_leaf(syntax.unbrace(leaf)) for leaf in syntax.find_all(_ELEMENT, inside))
  return Sharding("tuple", elements=tuple(leaves))


def _parse_leaf(text: str) -> Sharding:
  group = None
  if found := _GROUP.search(text):
    group, text = (found[1], syntax.integer(found[2])), _GROUP.sub("", text).strip()
  if text in UNTILED_KINDS:
    return Sharding(text, group=group)
  if found := re.fullmatch(r"maximal\s+device=(-?\d+)", text):
    return Sharding("maximal", devices=(syntax.integer(found[1]),), group=group)
  if not (found := _TILED.fullmatch(text)):
    raise ValueError(text)
  subgroups = ("replicated",) if found[3] else tuple(syntax.items_of(found[4] or ""))
  tiles = syntax.integers(syntax.items_of(found[1]))
  return tiled(tiles, syntax.parse_device_order(found[2]), subgroups)._replace(group=group)


def to_text(sharding: Sharding) -> str:
  if sharding.kind == "named":
    return sharding.text
  if sharding.kind == "tuple":
    return "{" + ", ".join(map(to_text, sharding.elements)) + "}"
  words = [sharding.kind]
  if sharding.kind == "maximal":
    words.append(f"device={sharding.devices[0]}")
  elif sharding.kind == "tiled":
    words = [
      f"devices=[{','.join(map(str, sharding.tiles))}]{','.join(map(str, sharding.devices))}"
    ]
  if sharding.subgroups == ("replicated",):
    words.append("last_tile_dim_replicate")
  elif sharding.subgroups:
    words.append(f"last_tile_dims={{{', '.join(sharding.subgroups)}}}")
  if sharding.group:
    words.append(f"shard_{sharding.group[0]} {sharding.group[1]}")
  return "{" + " ".join(words) + "}"


def to_message(sharding: Sharding, message: Any) -> None:
  """Fills an OpSharding. A "named" sharding becomes one that leaves the choice open."""
  message.type = _KINDS.index("unknown" if sharding.kind == "named" else sharding.kind)
  message.tile_assignment_dimensions.extend((1,) if sharding.kind == "maximal" else sharding.tiles)
  message.tile_assignment_devices.extend(sharding.devices)
  if sharding.subgroups == ("replicated",):
    message.replicate_on_last_tile_dim = True
  else:
    message.last_tile_dims.extend(map(_KINDS.index, sharding.subgroups))
  for element in sharding.elements:
    to_message(element, message.tuple_shardings.add())
  if sharding.group:
    message.is_shard_group = True
    message.shard_group_type = _GROUP_KINDS.index(sharding.group[0])
    message.shard_group_id = sharding.group[1]


def from_message(message: Any) -> Sharding:
  """Reads an OpSharding, or anything with those of its fields that matter. Raises ValueError."""
  kind = syntax.choice(_KINDS, message.type)
  if kind == "tuple":
    parts = map(from_message, message.tuple_shardings)
    leaves = (leaf for p in parts for leaf in (p.elements if p.kind == "tuple" else (p,)))
    return Sharding(kind, elements=tuple(leaves))
  sharding = Sharding(kind)
  if kind == "maximal":
    if len(message.tile_assignment_devices) != 1:
      raise ValueError("a maximal sharding needs one device")
    sharding = Sharding(kind, devices=syntax.integers(message.tile_assignment_devices))
  elif kind == "tiled":
    if len(getattr(message, "iota_reshape_dims", ())):
      devices = syntax.iota_order(message.iota_reshape_dims, message.iota_transpose_perm)
    else:
      devices = syntax.integers(message.tile_assignment_devices)
    subgroups = tuple(syntax.choice(_KINDS, k) for k in getattr(message, "last_tile_dims", ()))
    if getattr(message, "replicate_on_last_tile_dim", False):
      subgroups = ("replicated",)
    sharding = tiled(syntax.integers(message.tile_assignment_dimensions), devices, subgroups)
  if getattr(message, "is_shard_group", False):
    group = syntax.choice(_GROUP_KINDS, message.shard_group_type), message.shard_group_id
    return sharding._replace(group=group)
  return sharding


SYNTAX = syntax.Syntax("{replicated}, {maximal device=0} or {devices=[2,1]0,1}", parse, to_text)
