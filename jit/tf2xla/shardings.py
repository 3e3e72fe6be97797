"""Reads the serialized OpShardings that graphs carry, and checks that they fit their tensors."""

from google.protobuf.message import DecodeError

from hlox.framework.core.op_defs import OpError
from hlox.xla import xla_data_pb2
from hlox.xla.hlo import sharding as hlo_sharding
from hlox.xla.hlo.sharding import Sharding

ATTRIBUTE = "_XlaSharding"
REPLICATED = Sharding("replicated")


def as_bytes(attribute: str | bytes) -> bytes:
  """An attribute that happens to be UTF-8 comes as text."""
  if not isinstance(attribute, str | bytes):
    raise OpError(f"a sharding is a serialized OpSharding, not {attribute!r:.60}")
  return attribute.encode() if isinstance(attribute, str) else attribute


def parse(attribute: str | bytes, rank: int | None, output: int = 0) -> Sharding:
  """The sharding of one of a node's outputs, whose rank may be unknown."""
  message = xla_data_pb2.OpSharding()
  try:
    message.ParseFromString(as_bytes(attribute))
  except DecodeError:
    raise OpError(f"the sharding {attribute!r:.60} is not a serialized OpSharding") from None
  if message.type == message.TUPLE:
    if output >= len(message.tuple_shardings):
      raise OpError(f"the tuple of shardings has none for output {output}")
    message = message.tuple_shardings[output]
  _check_devices(list(message.tile_assignment_devices), message.type == message.OTHER)
  try:
    sharding = hlo_sharding.from_message(message)
  except ValueError as error:
    raise OpError(f"the sharding is malformed: {error}") from None
  if sharding.kind in ("tuple", "unreduced"):
    raise OpError(f"a tensor's sharding can't be {hlo_sharding.to_text(sharding)}")
  tiles = sharding.tiles[: len(sharding.tiles) - len(sharding.subgroups)]
  if sharding.kind == "tiled" and rank not in (None, len(tiles)):
    raise OpError(f"the tiling {list(tiles)} has rank {len(tiles)}, but the tensor has rank {rank}")
  return sharding


def _check_devices(devices: list[int], is_tiled: bool) -> None:
  seen = set()
  for device in devices:
    if device < 0:
      raise OpError(f"there is no device {device}")
    if device in seen:
      raise OpError(f"device {device} is repeated in the tiling {devices}")
    seen.add(device)
  if is_tiled and (missing := set(range(len(devices))) - seen):
    raise OpError(f"device {min(missing)} is missing from the tiling {devices}")
