"""The back end for NVIDIA's GPUs: how it is configured and started."""

import dataclasses
import enum
import os
from typing import NamedTuple

from hlox.xla.pjrt.gpu import nvidia_libraries
from hlox.xla.python import _runtime
from hlox.xla.python import distributed
from hlox.xla.python.client import Client


@dataclasses.dataclass(slots=True)
class GpuAllocatorConfig:
  """BFC is the default. It takes `memory_fraction` of what is free: at once, or as needed."""

  class Kind(enum.Enum):
    DEFAULT = 0
    PLATFORM = 1
    BFC = 2

  kind: Kind = Kind.DEFAULT
  memory_fraction: float = 0.9
  preallocate: bool = True


def allocator_from_environment() -> GpuAllocatorConfig:
  config = GpuAllocatorConfig()
  kind = os.environ.get("XLA_PYTHON_CLIENT_ALLOCATOR", "default")
  if kind.upper() not in GpuAllocatorConfig.Kind.__members__:
    raise ValueError(
      f'XLA_PYTHON_CLIENT_ALLOCATOR env var must be "default", "platform", or "bfc", got "{kind}"'
    )
  config.kind = GpuAllocatorConfig.Kind[kind.upper()]
  for name in ("XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"):  # The newer one wins.
    if fraction := os.environ.get(name):
      try:
        config.memory_fraction = float(fraction)
      except ValueError:
        raise ValueError(f'{name} env var must be a number, got "{fraction}"') from None
  preallocate = os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE")
  config.preallocate = preallocate not in ("0", "false", "False")
  return config


class Settings(NamedTuple):
  """What the native client takes, and under these names the PJRT plugin. -1 is for all cards."""

  bfc: bool
  memory_fraction: float
  preallocate: bool
  only_card: int


def prepare(config: GpuAllocatorConfig, world: distributed.World | None) -> Settings:
  """Also tells the runtime where NVIDIA's libraries are."""
  if not isinstance(config, GpuAllocatorConfig):
    raise TypeError(f"expected a GpuAllocatorConfig, but got {type(config).__name__}")
  nvidia_libraries.tell_runtime()
  only_card = -1
  # Processes that share a machine would take each other's memory, so each gets one GPU.
  if world is not None and any(world.all_gather(b"shared" if world.local_rank else b"")):
    only_card = world.local_rank
  bfc = GpuAllocatorConfig.Kind(config.kind) is not GpuAllocatorConfig.Kind.PLATFORM
  return Settings(bfc, float(config.memory_fraction), bool(config.preallocate), only_card)


def job() -> distributed.World | None:
  """The processes that `mpiexec` started, which are not waited for if there is no driver."""
  return distributed.current() if _runtime.gpu_has_driver() else None


class GpuClient(Client):
  """Its buffers are in the GPUs' memory, and reading one on the host copies it."""

  def __init__(
    self, asynchronous: bool, config: GpuAllocatorConfig, world: distributed.World | None
  ) -> None:
    self._world = world
    peers = None if world is None else world._native
    self._attach(_runtime.gpu_client(bool(asynchronous), peers, *prepare(config, world)))

  def memory_stats(self, reset_peak: bool = False) -> dict[str, int]:
    """The sums over this process's devices. It may then start new peaks."""
    each = [_runtime.gpu_memory_stats(d._native, reset_peak) for d in self.local_devices()]
    return {name: sum(stats[name] for stats in each) for name in each[0]}
