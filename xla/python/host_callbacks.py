"""The Python functions that programs call through the custom call `HostCallback`."""

from collections.abc import Callable, Sequence
import ctypes
import dataclasses
import itertools
import traceback
from typing import Any
import weakref

from hlox.xla.backends.cpu.library import host_callback
from hlox.xla.hlo import ir
from hlox.xla.pjrt.cpu import _symbols

TARGET = host_callback.TARGET

# As `Handler` in xla/pjrt/c_api/plugin/host_callbacks.cc.
_Fail = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_char_p)
_Handler = ctypes.CFUNCTYPE(
  None, ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_int64), ctypes.c_void_p, _Fail
)

_numbers = itertools.count(1)
_registered: weakref.WeakValueDictionary[int, "Callback"] = weakref.WeakValueDictionary()


@dataclasses.dataclass(eq=False)
class Callback:
  """A function that programs can name by `number`, for as long as this object lives.

  `function` takes the memory of the operands and that of the results, which it fills. That memory
  is valid only until it returns.
  """

  name: str
  function: Callable[[Sequence[memoryview], Sequence[memoryview]], None]
  number: int = dataclasses.field(default_factory=lambda: next(_numbers))

  def __post_init__(self) -> None:
    _registered[self.number] = self


def used_by(module: ir.Module) -> list[Callback | None]:
  """What an executable must keep alive, since a run may outlast whatever started it."""
  if not _registered:
    return []
  calls = (i for c in module.computations() for i in c.instructions if host_callback.handles(i))
  return [_registered.get(host_callback.number(call)) for call in calls]


def _view(address: int, size: int) -> memoryview:
  memory = (ctypes.c_uint8 * size).from_address(address) if size else bytearray()
  return memoryview(memory).cast("B")


def _handle(buffers: Any, settings: Any, context: int, fail: Any) -> None:
  number, operands, count = settings[:3]
  callback = _registered.get(number)
  if callback is None:
    fail(context, b"it calls a Python function that is not in this process")
    return
  try:
    views = [_view(buffers[k], settings[3 + k]) for k in range(count)]
    callback.function(views[:operands], views[operands:])
  except BaseException:
    message = f"the callback {callback.name} raised an exception:\n{traceback.format_exc()}"
    fail(context, message.replace("\0", "").encode(errors="replace"))


_handler = _Handler(_handle)
_symbols.register("hlox_host_callback_handler", ctypes.cast(_handler, ctypes.c_void_p).value or 0)
