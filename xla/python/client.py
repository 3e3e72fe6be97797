"""A back end: its devices, its buffers and its compiler."""

import dataclasses
import enum
import importlib
import itertools
from typing import Any
import weakref

from hlox.xla.client import shape as client_shape
from hlox.xla.client.computation import XlaComputation
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.python import _runtime
from hlox.xla.python import compile_options as options_module
from hlox.xla.python import compiler_bridge
from hlox.xla.python import distributed
from hlox.xla.python import host_values
from hlox.xla.python.buffer import Buffer
from hlox.xla.python.buffer import HostBufferSemantics
from hlox.xla.python.buffer import is_immutable
from hlox.xla.python.compile_options import CompileOptions
from hlox.xla.python.device import Device
from hlox.xla.python.executable import Executable
from hlox.xla.service import layouts
from hlox.xla.service.request import Request


class ChannelType(enum.IntEnum):
  CHANNEL_TYPE_INVALID = 0
  DEVICE_TO_DEVICE = 1
  DEVICE_TO_HOST = 2
  HOST_TO_DEVICE = 3


@dataclasses.dataclass(frozen=True)
class ChannelHandle:
  """What a collective takes as its `channel_id`."""

  handle: int
  type: ChannelType


class Client:
  """Get one from `get_local_backend`. Any thread may call any method."""

  _world: distributed.World | None = None

  def __init__(
    self,
    platform: str,
    device_count: int,
    asynchronous: bool,
    world: distributed.World | None = None,
  ) -> None:
    self._world = world
    peers = None if world is None else world._native
    self._attach(_runtime.Client(platform, device_count, bool(asynchronous), peers))

  def _attach(self, native: _runtime.Client) -> None:
    self._native = native
    self.platform = native.platform()
    self._devices = [Device(self, native.device(index)) for index in range(native.device_count())]
    self._local_devices = [d for d in self._devices if d.host_id == native.host_id()]
    self._executables: weakref.WeakSet[Executable] = weakref.WeakSet()
    self._channels = itertools.count(1)

  def devices(self) -> list[Device]:
    """Those of all processes."""
    return list(self._devices)

  def device_count(self) -> int:
    return len(self._devices)

  def local_devices(self) -> list[Device]:
    return list(self._local_devices)

  def local_device_count(self) -> int:
    return len(self._local_devices)

  def host_id(self) -> int:
    return self._native.host_id()

  def get_default_device_assignment(
    self, replicas: int, partitions: int | None = None
  ) -> list[Device] | list[list[Device]]:
    """Indexed `[replica][partition]`, or `[replica]` if `partitions` isn't given."""
    ids = self._native.assign_devices(Request(replicas, 1 if partitions is None else partitions))
    devices = [self._devices[id_] for id_ in ids]
    if partitions is None:
      return devices
    return [devices[start : start + partitions] for start in range(0, len(devices), partitions)]

  def create_channel_handle(self) -> ChannelHandle:
    return ChannelHandle(next(self._channels), ChannelType.DEVICE_TO_DEVICE)

  def create_device_to_host_channel_handle(self) -> ChannelHandle:
    return ChannelHandle(next(self._channels), ChannelType.DEVICE_TO_HOST)

  def create_host_to_device_channel_handle(self) -> ChannelHandle:
    return ChannelHandle(next(self._channels), ChannelType.HOST_TO_DEVICE)

  def buffer_from_pyval(
    self,
    argument: Any,
    device: Device | None = None,
    force_copy: bool = False,
    host_buffer_semantics: HostBufferSemantics | None = None,
  ) -> Buffer:
    """By default, the array is copied unless nothing can write to it."""
    if device is None:
      device = self._local_devices[0]
    elif not isinstance(device, Device):
      raise TypeError(f"device must be a Device, but is {device!r}")
    elif device.client is not self:
      raise _runtime.XlaRuntimeError(
        f"Invalid argument: Cannot copy value to device '{device}' with '{self.platform}' backend: "
        "it belongs to another client"
      )
    if not isinstance(host_buffer_semantics, HostBufferSemantics | None):
      raise TypeError(f"expected a HostBufferSemantics, but got {host_buffer_semantics!r}")
    array, element_type = host_values.to_array(argument)
    if host_buffer_semantics is None:
      may_share = not force_copy and is_immutable(array)
    else:
      may_share = not force_copy and host_buffer_semantics is HostBufferSemantics.ZERO_COPY
    buffer: Buffer = _runtime.buffer_from_array(array, element_type.number, device, may_share)
    return buffer

  def live_buffers(self) -> list[Buffer]:
    """Those that are not deleted, newest first."""
    return [buffer for buffer in _runtime.live_buffers() if buffer.client is self]

  def compile(
    self, computation: XlaComputation, compile_options: CompileOptions | None = None
  ) -> Executable:
    options = CompileOptions() if compile_options is None else compile_options
    if not isinstance(computation, XlaComputation):
      raise TypeError(f"expected an XlaComputation, but got {type(computation).__name__}")
    if not isinstance(options, CompileOptions):
      raise TypeError(f"expected CompileOptions, but got {type(options).__name__}")
    request = options_module.to_request(options)
    self._native.assign_devices(request)  # It is better to fail before compiling.
    module = _with_layouts(computation.module, options)
    if options.executable_build_options.use_spmd_partitioning and request.num_partitions > 1:
      module = importlib.import_module("hlox.xla.python.sharded").partition(module, request)
    return self._adopt(self._compile(module, request))

  def _compile(self, module: ir.Module, request: Request) -> _runtime.LoadedExecutable:
    return self._native.load(compiler_bridge.COMPILERS[self.platform].compile(module, request))

  def deserialize_executable(self, serialized: bytes) -> Executable:
    """Loads what `Executable.serialize` gave. That is native code, so it must be trusted."""
    if not isinstance(serialized, bytes | bytearray | memoryview):
      raise TypeError(f"expected bytes, but got {type(serialized).__name__}")
    return self._adopt(self._native.deserialize(bytes(serialized)))

  def heap_profile(self) -> bytes:
    """Live buffers and executables by where they were made: a pprof profile, not compressed."""
    writer = importlib.import_module("hlox.xla.python.heap_profile")  # It loads protobuf.
    executables = [each for each in self._executables.copy() if not each.is_deleted()]
    return bytes(writer.encode(self.live_buffers(), executables))

  def memory_stats(self, reset_peak: bool = False) -> dict[str, int]:
    """The counts of the allocator, which all clients share. It may then start a new peak."""
    return _runtime.memory_stats(reset_peak)

  def _adopt(self, native: _runtime.LoadedExecutable) -> Executable:
    executable = Executable(self, native)
    self._executables.add(executable)
    return executable

  def __repr__(self) -> str:
    return f"<Client {self.platform}>"


def _with_layouts(module: ir.Module, options: CompileOptions) -> ir.Module:
  arguments, result = None, options.executable_build_options.result_layout
  if options.argument_layouts is not None:
    arguments = [client_shape.unwrap(shape) for shape in options.argument_layouts]
    if options.parameter_is_tupled_arguments and [s.is_tuple for s in arguments] != [True]:
      arguments = [shapes.tuple_of(arguments)]
  return layouts.apply(module, arguments, None if result is None else client_shape.unwrap(result))
