"""Finds a back end by name, and starts it on first use."""

from collections.abc import Callable
import os
import threading

from hlox.xla.python import platforms
from hlox.xla.python.client import Client
from hlox.xla.python.platforms import GpuAllocatorConfig


def _gpu_backend_factory() -> Client:
  config = GpuAllocatorConfig()
  kind = os.environ.get("XLA_PYTHON_CLIENT_ALLOCATOR", "default")
  if kind.upper() not in GpuAllocatorConfig.Kind.__members__:
    raise ValueError(
      f'XLA_PYTHON_CLIENT_ALLOCATOR env var must be "default", "platform", or "bfc", got "{kind}"'
    )
  config.kind = GpuAllocatorConfig.Kind[kind.upper()]
  if fraction := os.environ.get("XLA_PYTHON_CLIENT_MEM_FRACTION"):
    config.memory_fraction = float(fraction)
  preallocate = os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE")
  config.preallocate = preallocate not in ("0", "false", "False")
  return platforms.get_gpu_client(asynchronous=True, allocator_config=config)


# In rising priority.
_factories: dict[str, Callable[[], Client]] = {
  "interpreter": platforms.get_interpreter_client,
  "cpu": platforms.get_cpu_client,
  "gpu": _gpu_backend_factory,
  "tpu": platforms.get_tpu_client,
}
_started: dict[str, Client | None] = {}  # None for one that could not start.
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
      if (backend := _start(candidate)) is not None:
        return backend
    available = [known for known in list(_factories) if _start(known) is not None]
    raise RuntimeError(f"Unknown backend {name}. Available: {available}")


def _start(name: str) -> Client | None:
  if name in _factories and name not in _started:
    try:
      _started[name] = _factories[name]()
    except RuntimeError:
      if name == "cpu":
        raise
      _started[name] = None
  return _started.get(name)
