"""Makes the client of each platform, and registers functions for their custom calls."""

import atexit
import os
from typing import Any

from hlox.xla.python import _runtime
from hlox.xla.python import custom_calls
from hlox.xla.python import distributed
from hlox.xla.python import gpu_client
from hlox.xla.python import plugin_client
from hlox.xla.python.client import Client
from hlox.xla.python.gpu_client import GpuAllocatorConfig
from hlox.xla.service import flags

_TARGET_CAPSULE = "xla._CUSTOM_CALL_TARGET"

# Runs finish, or are cancelled, while Python still works.
atexit.register(distributed.shut_down)


def get_cpu_client(asynchronous: bool = True) -> Client:
  """Under `mpiexec`, every process must call this, and the client has the devices of all."""
  return Client("cpu", flags.current().host_device_count, asynchronous, distributed.current())


def get_interpreter_client() -> Client:
  return Client("interpreter", flags.current().host_device_count, asynchronous=True)


def get_gpu_client(
  asynchronous: bool = True,
  allocator_config: GpuAllocatorConfig | None = None,
  distributed_client: Any = None,
  node_id: int = 0,
) -> Client:
  """`distributed_client` is a client made under `mpiexec`, and `node_id` this process's number.

  Every process must then call this, and the client has the GPUs of all.
  """
  world = distributed.of(distributed_client)
  if world is not None and node_id != world.rank:
    raise _runtime.XlaRuntimeError(
      f"Invalid argument: node_id is {node_id!r}, but this is process {world.rank}"
    )
  config = GpuAllocatorConfig() if allocator_config is None else allocator_config
  return gpu_client.GpuClient(asynchronous, config, world)


def get_tpu_client(asynchronous: bool = True) -> Client:
  """The client of the libtpu that `TPU_LIBRARY_PATH` names. Its runs are always asynchronous."""
  if not (path := os.environ.get("TPU_LIBRARY_PATH")):
    raise _runtime.XlaRuntimeError("Not found: there is no TPU, since TPU_LIBRARY_PATH is not set")
  return get_plugin_client(path)


def get_plugin_client(
  path: str | os.PathLike[str], options: plugin_client.Options | None = None
) -> Client:
  """The client of any PJRT plugin. What `options` means is up to the plugin."""
  return plugin_client.PluginClient(path, options)


def register_custom_call_target(
  name: bytes | str, fn: object, platform: str, api_version: int = 0
) -> None:
  """`platform` is XLA's name for it. Any but "Host" and "CUDA" has no effect."""
  is_typed = api_version == 1
  if not isinstance(name, bytes | str) or not (is_typed or type(fn).__name__ == "PyCapsule"):
    raise TypeError(f"expected a name and a capsule, but got {name!r} and {fn!r}")
  if not is_typed and (capsule_name := _runtime.capsule_contents(fn)[0]) != _TARGET_CAPSULE:
    raise _runtime.XlaRuntimeError(
      f"Invalid argument: a custom-call target must be a capsule named {_TARGET_CAPSULE}, "
      f"but this one is named {capsule_name}"
    )
  custom_calls.register(name, fn, platform, api_version)
