"""Starts hlox as a platform of JAX."""

from collections.abc import Sequence
import functools
import importlib
from types import ModuleType
from typing import Any
import warnings

import jax

from hlox.xla.backends.common.library import ffi
from hlox.xla.python import custom_calls
from hlox.xla.python import distributed
from hlox.xla.python import gpu_client
from hlox.xla.python import plugin_compiler
from hlox.xla.python.jax_plugin import callbacks
from hlox.xla.service import flags

_OLDEST, _NEWEST = (0, 10, 2), (0, 12, 2)
_TESTED = "hlox works with jax {}.{}.{} to {}.{}.{}".format(*_OLDEST, *_NEWEST)

_early_errors: list[Exception] = []


def listen_for_handlers(*, on_gpu: bool) -> None:
  """JAX keeps libraries' FFI handlers for the first back end to ask, so this precedes all."""
  try:
    _internals().listen_for_handlers(ffi.HOST)
    if on_gpu:
      _internals().listen_for_handlers(ffi.CUDA)
  except Exception as error:  # JAX would only log it, and go on.
    _early_errors.append(error)


def start(name: str, asked: Sequence[str]) -> Any:
  """Makes a client, and gives it the names that no other back end has been `asked` for under."""
  if _early_errors:
    raise _early_errors[0]
  internals = _internals()
  if name == "hlox":
    client = _cpu_client()
    internals.add_names(client, "hlox", *([] if "cpu" in asked else ["cpu"]))
    return client
  client = _gpu_client()
  if "cuda" not in asked:
    internals.add_names(client, "cuda")
    internals.lend_lowerings_to_cuda()
  if not {"cpu", "hlox"} & set(asked):  # JAX gives callbacks their arguments on a CPU device.
    internals.add_names(_cpu_client(), "cpu", "hlox")
  return client


@functools.cache
def _internals() -> ModuleType:
  if jax.__version_info__ < _OLDEST:
    raise RuntimeError(f"{_TESTED}, but this is {jax.__version__}")
  try:
    internals = importlib.import_module("hlox.xla.python.jax_plugin.internals")
    callbacks.serve(internals.registered_handlers())
    internals.install()
    importlib.import_module("hlox.xla.python.jax_plugin.forks").install()
    partitioning = importlib.import_module("hlox.xla.python.jax_plugin.partitioning")
    plugin_compiler.jax_host = partitioning.JaxHost()
  except (AttributeError, ImportError, KeyError, TypeError) as error:
    raise RuntimeError(f"{_TESTED}, and jax {jax.__version__} has changed: {error!r}") from error
  if jax.__version_info__ > _NEWEST:
    warnings.warn(f"{_TESTED}, and has not been tested with {jax.__version__}", stacklevel=1)
  return internals


def _cpu_client() -> Any:
  for target, handler in _internals().registered_handlers().items():
    custom_calls.register_unless_known(target, handler)
  count = jax.config.jax_num_cpu_devices
  options = {
    "platform": "cpu",
    "device_count": count if count > 0 else flags.current().host_device_count,
    "asynchronous": bool(jax.config.values["jax_cpu_enable_async_dispatch"]),
  }
  service = importlib.import_module("hlox.xla.service.cpu")
  return _client("hlox", service, distributed.current(), options)


def _gpu_client() -> Any:
  service, world = importlib.import_module("hlox.xla.service.gpu"), gpu_client.job()
  settings = gpu_client.prepare(gpu_client.allocator_from_environment(), world)
  options = {"platform": "cuda", "gpu": True, **settings._asdict()}
  if (visible := jax.config.values["jax_cuda_visible_devices"]) != "all":
    if not all(number.strip().isdecimal() for number in visible.split(",")):
      raise ValueError(f'jax_cuda_visible_devices must be "all" or such as "0,2", not {visible!r}')
    options["visible_devices"] = list(map(int, visible.split(",")))
  return _client("hlox_gpu", service, world, options)


def _client(
  name: str, service: ModuleType, world: distributed.World | None, options: dict[str, Any]
) -> Any:
  # The version is a part of the persistent cache's key. JAX's DLPack looks for "cuda" in it.
  options["version"] = f"hlox {service.build_id()}" + (" cuda" if "gpu" in options else "")
  if world:
    options["num_nodes"] = world.size
  return _internals().make_client(name, plugin_compiler.LIBRARY, options)
