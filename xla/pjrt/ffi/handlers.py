"""Registers FFI handlers and their types, in the forms in which libraries give them to JAX."""

from collections.abc import Mapping
import ctypes

from hlox.xla.pjrt.ffi import _registry

_STAGES = ("instantiate", "prepare", "initialize", "execute")

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(
  ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
  ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# A capsule may own its function, and a program may be running one that has since been replaced.
_capsules: list[object] = []


def address(capsule: object) -> int:
  """What a capsule of any name points to, which stays alive."""
  if type(capsule).__name__ != "PyCapsule":
    raise TypeError(f"expected a capsule, but got {capsule!r}")
  _capsules.append(capsule)
  return int(_capsule_pointer(capsule, _capsule_name(capsule)))


def register(platform: str, target: bytes, handler: object) -> None:
  """`handler` is a capsule, or a dictionary of one for each stage, of which `execute` is needed."""
  stages = handler if isinstance(handler, Mapping) else {"execute": handler}
  if "execute" not in stages:
    raise ValueError(f"the FFI handler {target!r} has no stage 'execute'")
  addresses = tuple(address(stages[name]) if name in stages else 0 for name in _STAGES)
  _registry.add_handlers(platform, target, addresses)


def register_type(name: str, registration: object) -> None:
  """Takes the capsule of the type's id, or a dictionary with `type_id` and `type_info`."""
  parts = registration if isinstance(registration, Mapping) else {"type_id": registration}
  info = address(parts["type_info"]) if "type_info" in parts else 0
  _registry.add_type(name, address(parts["type_id"]), info)
