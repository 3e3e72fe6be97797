"""Starts hlox as a platform of JAX."""

import importlib
from typing import Any
import warnings

import jax

from hlox.xla.python import distributed
from hlox.xla.python import gpu_client
from hlox.xla.python import plugin_compiler
from hlox.xla.service import flags

_OLDEST, _NEWEST = (0, 10), (0, 12)


def make_client(platform: str) -> Any:
  version = jax.__version_info__[:2]
  tested = f"hlox works with jax {_OLDEST[0]}.{_OLDEST[1]} to {_NEWEST[0]}.{_NEWEST[1]}"
  if version < _OLDEST:
    raise RuntimeError(f"{tested}, but this is {jax.__version__}")
  try:
    internals = importlib.import_module("hlox.xla.python.jax_plugin.internals")
    internals.install(platform)
  except (AttributeError, ImportError, KeyError) as error:
    raise RuntimeError(f"{tested}, and jax {jax.__version__} has changed: {error!r}") from error
  if version > _NEWEST:
    warnings.warn(f"{tested}, and has not been tested with {jax.__version__}", stacklevel=1)

  options: dict[str, Any]
  if platform == internals.CPU:
    service, world = importlib.import_module("hlox.xla.service.cpu"), distributed.current()
    count = jax.config.jax_num_cpu_devices
    options = {
      "device_count": count if count > 0 else flags.current().host_device_count,
      "asynchronous": internals.dispatches_asynchronously(),
    }
  else:
    service, world = importlib.import_module("hlox.xla.service.gpu"), gpu_client.job()
    settings = gpu_client.prepare(gpu_client.allocator_from_environment(), world)
    options = {"gpu": True, **settings._asdict()}
  options["version"] = f"hlox {service.build_id()}"  # A part of the persistent cache's key.
  if world:
    options["num_nodes"] = world.size
  return internals.make_client(platform, plugin_compiler.LIBRARY, options)
