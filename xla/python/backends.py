"""Finds a back end by name, and starts it on first use."""

from collections.abc import Callable
import threading

from hlox.xla.python import gpu_client
from hlox.xla.python import platforms
from hlox.xla.python.client import Client


def _gpu_backend_factory() -> Client:
  config, world = gpu_client.allocator_from_environment(), gpu_client.job()
  node_id = 0 if world is None else world.rank
  return platforms.get_gpu_client(
    allocator_config=config, distributed_client=world, node_id=node_id
  )


# In rising priority.
_factories: dict[str, Callable[[], Client]] = {
  "interpreter": platforms.get_interpreter_client,
  "cpu": platforms.get_cpu_client,
  "gpu": _gpu_backend_factory,
  "tpu": platforms.get_tpu_client,
}
_started: dict[str, Client | str] = {}  # For one that could not start, the reason.
_lock = threading.RLock()


def register_local_backend_factory(name: str, factory: Callable[[], Client]) -> None:
  """A new name has the highest priority, and a known one keeps its own."""
  with _lock:
    _factories[name] = factory
    _started.pop(name, None)


def get_local_backend(name: str | None = None) -> Client:
  """The back end of that name, or else the one of highest priority that starts."""
  with _lock:
    for candidate in reversed(list(_factories)) if name is None else [name]:
      if name is None and _factories[candidate] is _gpu_backend_factory:
        # It is behind XLA on large programs, so it starts only by name. Its settings are checked.
        gpu_client.allocator_from_environment()
      elif not isinstance(backend := _start(candidate), str):
        return backend
    available = [known for known in list(_factories) if not isinstance(_start(known), str)]
    reason = f". It cannot start: {_started[name]}" if name in _started else ""
    raise RuntimeError(f"Unknown backend {name}. Available: {available}{reason}")


def _start(name: str) -> Client | str:
  if name in _factories and name not in _started:
    try:
      _started[name] = _factories[name]()
    except RuntimeError as error:
      if name == "cpu":
        raise
      _started[name] = str(error)
  return _started.get(name, "")
