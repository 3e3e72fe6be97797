"""Every use of JAX's private names and tables. No function of JAX's is replaced.

Each is looked up as this is imported, so a JAX that has moved one is noticed at the start.
"""

import atexit
import functools
from typing import Any

from jax._src import xla_bridge
from jax._src.custom_partitioning import _custom_partitioning_partition
from jax._src.dispatch import BACKEND_COMPILE_EVENT
from jax._src.dispatch import wait_for_tokens
from jax._src.interpreters import mlir
from jax._src.interpreters.mlir import _platform_specific_lowerings
from jax._src.interpreters.mlir import JaxIrContext
from jax._src.interpreters.mlir import make_ir_context
from jax._src.lax.linalg import hessenberg_p
from jax._src.lax.linalg import schur_p
from jax._src.xla_bridge import _backends
from jax._src.xla_bridge import make_pjrt_c_api_client
from jaxlib._jax import custom_call_targets
from jaxlib._jax import encode_inspect_sharding_callback
from jaxlib._jax import register_custom_call_target
from jaxlib._jax import register_custom_type
from jaxlib._profiler import register_plugin_profiler
from jaxlib.xla_client import HloSharding
from jaxlib.xla_client import load_pjrt_plugin_dynamically
from jaxlib.xla_client import pjrt_plugin_loaded
from jaxlib.xla_client import register_custom_call_handler
from jaxlib.xla_client import register_custom_type_handler
from jaxlib.xla_client import Shape

from hlox.xla.pjrt.ffi import handlers
from hlox.xla.python import custom_calls

__all__ = ["BACKEND_COMPILE_EVENT", "HloSharding", "JaxIrContext", "Shape", "make_ir_context"]

encode_inspector = encode_inspect_sharding_callback
partition_custom_call = _custom_partitioning_partition


def install() -> None:
  if not isinstance(_backends, dict):
    raise TypeError("its table of back ends is not a dictionary")
  if not hasattr(mlir, "global_thread_pool"):
    raise TypeError("it has no pool of threads for MLIR")
  # JAX has the same hook, but hlox's own, which cancels runs, would come first.
  atexit.register(wait_for_tokens)


def make_client(name: str, library: str, options: dict[str, Any]) -> Any:
  if not pjrt_plugin_loaded(name):
    is_first = not any(map(pjrt_plugin_loaded, ("hlox", "hlox_gpu")))
    api = load_pjrt_plugin_dynamically(name, library)
    if is_first:  # One profiler serves both platforms.
      register_plugin_profiler(api)
  return make_pjrt_c_api_client(name, options)


def add_names(client: Any, *names: str) -> None:
  """For `jax.devices(name)`. It is called while JAX starts its back ends, under its lock."""
  xla_bridge._backends.update(dict.fromkeys(names, client))  # Clearing makes a new table.


def clients() -> list[Any]:
  return list(xla_bridge._backends.values())


def replace_mlir_threads(pool: Any) -> Any:
  """Gives MLIR's future contexts another pool, and returns the one that they would have had."""
  old, mlir.global_thread_pool = mlir.global_thread_pool, pool
  return old


def lend_lowerings_to_cuda() -> None:
  """JAX lowers these only for the CPU, and hlox runs that form on a GPU too."""
  for primitive in (hessenberg_p, schur_p):
    rule = _platform_specific_lowerings["cpu"][primitive]
    _platform_specific_lowerings["cuda"].setdefault(primitive, rule)


def registered_handlers() -> dict[str, Any]:
  """The handlers that jaxlib has for the host, without their stage `instantiate`."""
  return dict(custom_call_targets("Host"))


def listen_for_handlers(platform: str) -> None:
  """Takes what libraries have registered, and will. jaxlib's CPU still gets its share."""
  is_shared = platform == "Host"
  for spelling in (platform, platform.lower()):
    # Types first: a handler with state is refused until its type is known.
    register_custom_type_handler(spelling, functools.partial(_on_type, is_shared))
    register_custom_call_handler(spelling, functools.partial(_on_handler, platform, is_shared))


def _on_handler(
  platform: str, is_shared: bool, name: str, function: Any, _: str, api_version: int, traits: int
) -> None:
  if is_shared:
    register_custom_call_target(name, function, platform, api_version, traits)
  custom_calls.register(name, function, platform, api_version)


def _on_type(is_shared: bool, name: str, registration: Any) -> None:
  if is_shared:  # First, since both must use the id that jaxlib chooses.
    register_custom_type(name, registration)
  handlers.register_type(name, registration)
