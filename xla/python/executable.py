"""Compiled programs."""

import functools
from typing import Any

from hlox.xla.client.computation import HloModule
from hlox.xla.client.computation import XlaComputation
from hlox.xla.python import _runtime
from hlox.xla.python import traceback as tracebacks
from hlox.xla.python.device import Device


class Executable(_runtime.Launcher):
  """A program that is ready to run: see `execute` and `execute_on_local_devices`."""

  def __init__(self, client: Any, native: _runtime.LoadedExecutable) -> None:
    self.client = client
    self.name = native.name()
    self.num_replicas = native.num_replicas()
    self.num_partitions = native.num_partitions()
    devices, ids = client.devices(), native.device_ids()
    self._participants = native.local_participants()
    self._devices: tuple[Device, ...] = tuple(devices[ids[place]] for place in self._participants)
    self._native: _runtime.LoadedExecutable | None = native
    self._traceback = _runtime.RawTraceback.capture()
    self._fingerprint: bytes | None = None
    native.arm(self, self._devices)

  def _loaded(self) -> _runtime.LoadedExecutable:
    if (native := self._native) is None:
      raise _runtime.XlaRuntimeError(
        f"Invalid argument: The executable {self.name} has been deleted"
      )
    return native

  @property
  def traceback(self) -> tracebacks.Traceback | None:
    return tracebacks.from_raw(self._traceback)

  @property
  def fingerprint(self) -> bytes:
    """Equal for equal programs and options, in any process."""
    self._fingerprint = self._fingerprint or self._loaded().fingerprint()
    return self._fingerprint

  def local_devices(self) -> list[Device]:
    return list(self._devices)

  def local_logical_device_ids(self) -> list[tuple[int, int]]:
    """The (replica, partition) of each of `local_devices`."""
    return [divmod(place, self.num_partitions) for place in self._participants]

  def size_of_generated_code_in_bytes(self) -> int:
    return self._loaded().code_bytes()

  def hlo_modules(self) -> list[HloModule]:
    """The optimised program of each partition."""
    read = functools.cache(XlaComputation)  # Partitions share one program, so it is read once.
    return [read(proto).as_hlo_module() for proto in self._loaded().module_protos()]

  def get_compiled_memory_stats(self) -> _runtime.CompiledMemoryStats:
    return self._loaded().memory_stats()

  def serialize(self) -> bytes:
    """What `Client.deserialize_executable` takes."""
    return self._loaded().serialize()

  def delete(self) -> None:
    """Frees the code, once the runs that have been started are over."""
    self._disarm()
    self._native = None

  def is_deleted(self) -> bool:
    return self._native is None

  def __repr__(self) -> str:
    return f"<Executable {self.name}>"
