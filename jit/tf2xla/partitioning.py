"""Turns a module with shardings into the one that each device runs, and says who holds what."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import shardings
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.service import flags
from hlox.xla.spmd import pipeline
from hlox.xla.spmd import tiling

_ENTER, _LEAVE = "SPMDFullToShardShape", "SPMDShardToFullShape"


class Layout(NamedTuple):
  """The fields of ShardLayout in framework/core/sharded_tensor.h."""

  dims: tuple[int, ...]
  shard_dims: tuple[int, ...]
  offsets: tuple[tuple[int, ...], ...]


class Partitioning(NamedTuple):
  """How a program is spread. The rest is empty if there is one device."""

  devices: int = 1
  parameters: tuple[Layout, ...] = ()
  outputs: tuple[Layout, ...] = ()
  report: str = ""


def partition(
  module: ir.Module,
  met: Sequence[tuple[str, Sharding]],
  read: Mapping[ir.Instruction, bytes],
  written: Mapping[int, bytes],
) -> tuple[ir.Module, Partitioning]:
  """Takes a module whose parameters are arrays, and whose result is a flat tuple.

  Args:
    module: It is annotated in place.
    met: The shardings in it, each with who asked for it.
    read: The serialized sharding of each parameter that is a variable's value.
    written: Likewise for results, by position.
  """
  if not (met or any(read.values()) or any(written.values())):
    return module, Partitioning()
  entry, met = module.entry, list(met)
  _check_regions_are_closed(entry)

  def choose(shape: Shape, variable: bytes | None) -> Sharding:
    if variable is None:
      return Sharding("unknown") if shape.rank else shardings.REPLICATED
    owner = f"a variable of {shape}"
    try:
      sharding = shardings.parse(variable, shape.rank)
    except OpError as error:
      raise OpError(f"{owner}: {error}") from None
    if "manual" in (sharding.kind, *sharding.subgroups):
      raise OpError(f"{owner} can't have a manual sharding")
    met.append((owner, sharding))
    return sharding if sharding.kind == "tiled" else shardings.REPLICATED

  parameters = [choose(x.shape, read.get(x)) for x in entry.parameters]
  results = [choose(shape, written.get(i)) for i, shape in enumerate(entry.root.shape.elements)]
  devices = _device_count(met)
  if devices == 1:
    return rewrite.rewrite_module(module, _drop_sharding_call), Partitioning()

  for parameter, sharding in zip(entry.parameters, parameters, strict=True):
    parameter.annotations = {"sharding": sharding}
  entry.root.annotations = {"sharding": Sharding("tuple", elements=tuple(results))}
  try:
    split = pipeline.partition(module, devices)
  except HloError as error:
    raise OpError(f"'{module.name}' can't be partitioned: {error}") from error
  return split.module, Partitioning(
    devices,
    tuple(_layouts([x.shape for x in entry.parameters], split.parameters, devices)),
    tuple(_layouts(entry.root.shape.elements, split.results, devices)),
    str(split.report),
  )


def _device_count(met: Sequence[tuple[str, Sharding]]) -> int:
  """The number of devices that all tilings agree on."""
  available = flags.current().host_device_count
  tiled = [(owner, len(s.devices)) for owner, s in met if s.kind == "tiled"]
  first, count = tiled[0] if tiled else ("", 1)
  for owner, sharding in met:
    needed = max(sharding.devices, default=0) + 1
    if needed > available:
      raise OpError(
        f"{owner} needs {needed} devices, but there {'is' if available == 1 else 'are'} "
        f"{available}: set XLA_FLAGS=--xla_force_host_platform_device_count={needed}"
      )
    if tiled and (needed > count or (sharding.kind == "tiled" and needed != count)):
      raise OpError(
        f"{owner} needs {needed} devices, but {first} is spread over {count}: "
        "what is compiled together must use the same devices"
      )
  return count


def _target(instruction: ir.Instruction) -> str:
  return instruction.attrs["custom_call_target"] if instruction.opcode == "custom-call" else ""


def _drop_sharding_call(instruction: ir.Instruction) -> ir.Instruction | None:
  is_hint = _target(instruction) in ("Sharding", _ENTER, _LEAVE)
  return instruction.operands[0] if is_hint else None


def _check_regions_are_closed(entry: ir.Computation) -> None:
  """A tensor has one value, so none can leave compiled code with a value for each device."""
  entrances: dict[ir.Instruction, ir.Instruction] = {}
  for x in entry.instructions:
    if _target(x) == _ENTER:
      entrances[x] = x
    elif _target(x) != _LEAVE and (inside := [entrances[y] for y in x.operands if y in entrances]):
      entrances[x] = inside[0]
  if (entrance := entrances.get(entry.root)) and entrance.metadata:
    raise OpError(
      f"a value leaves the manual region that '{entrance.metadata.op_name}' enters: a region must "
      "be compiled whole, and end in manual_to_auto_spmd_partition"
    )


def _layouts(shapes: Sequence[Shape], chosen: Sequence[Sharding], devices: int) -> Iterator[Layout]:
  for shape, sharding in zip(shapes, chosen, strict=True):
    pieces = tiling.shard_slices(sharding, shape.dims, devices)
    offsets = tuple(tuple(part.start for part in piece) for piece in pieces)
    if sharding.kind == "maximal":  # The other devices hold only padding.
      offsets = tuple(offsets[d] if d in sharding.devices else shape.dims for d in range(devices))
    yield Layout(shape.dims, tiling.shard_dims(sharding, shape.dims), offsets)
