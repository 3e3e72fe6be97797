"""Registers the functions that programs name in custom calls."""

from hlox.xla.pjrt.common import custom_call_targets
from hlox.xla.pjrt.ffi import _registry
from hlox.xla.pjrt.ffi import handlers
from hlox.xla.python import _runtime


def register(name: bytes | str, function: object, platform: str, api_version: int) -> None:
  """`platform` is XLA's name for it. `api_version` is 1 for the typed FFI, and otherwise 0."""
  target = name if isinstance(name, bytes) else name.encode(errors="surrogateescape")
  if api_version == 1:
    handlers.register(platform, target, function)
  elif api_version != 0:
    raise ValueError(f"api_version must be 0 or 1, but is {api_version!r}")
  elif platform == "Host":
    text = target.decode(errors="surrogateescape")
    custom_call_targets.register(text, handlers.address(function))
  elif platform == "CUDA":
    _runtime.gpu_register_target(target, handlers.address(function))


def register_unless_known(name: str, function: object) -> None:
  """For the host. A dictionary is a typed handler, and a capsule is a function that is not."""
  if not _registry.has_handlers("Host", name.encode()):
    register(name, function, "Host", api_version=int(isinstance(function, dict)))
