"""Passes arrays between a running program and one of JAX's callbacks."""

from collections.abc import Callable, Mapping, Sequence
import functools
import traceback
from typing import Any

import numpy as np

from hlox.xla.backends.common.library import ffi
from hlox.xla.hlo import element_type as et
from hlox.xla.pjrt.ffi import _registry
from hlox.xla.pjrt.ffi import handlers
from hlox.xla.python import _runtime

# An array's memory, which is valid only during the call, its element type's number, and its dims.
_Array = tuple[memoryview, int, list[int]]


def serve(jaxlib_handlers: Mapping[str, Any]) -> None:
  own = handlers.address(jaxlib_handlers["xla_ffi_python_cpu_callback"]["execute"])
  handler = _runtime.serve_python_callbacks(own, _run)
  for target in ffi.PYTHON_CALLBACKS:
    _registry.add_handlers(ffi.HOST, target.encode(), (0, 0, 0, handler))


def _run(
  function: Callable[..., Any], operands: Sequence[_Array], results: Sequence[_Array]
) -> str | None:
  """Returns the text of an error. JAX's wrapper checks the results, and None stands for a token."""
  try:
    # The callback may keep its arguments, and the program will reuse their memory.
    values = function(*(None if x is None else x.copy() for x in map(_view, operands)))
    for result, value in zip(map(_view, results), values, strict=True):
      if result is not None:
        result[...] = value
  except BaseException:
    message = f"the callback {_name(function)} raised an exception:\n{traceback.format_exc()}"
    return message.replace("\0", "").encode(errors="replace").decode()
  return None


def _view(array: _Array) -> np.typing.NDArray[Any] | None:
  memory, number, dims = array
  element_type = et.BY_NUMBER[number]
  return (
    None if element_type is et.TOKEN else np.frombuffer(memory, element_type.dtype).reshape(dims)
  )


def _name(function: Any) -> str:
  """The name of the user's function, which JAX has wrapped in closures and partials."""
  for _ in range(8):
    cells = getattr(function, "__closure__", None) or ()
    is_wrapper = cells and function.__module__.startswith("jax.")
    closure = dict(zip(function.__code__.co_freevars, cells)) if is_wrapper else {}
    if inner := closure.get("callback_without_token") or closure.get("callback"):
      function = inner.cell_contents
    elif isinstance(function, functools.partial):
      function = function.func
    else:
      function = getattr(function, "callback_func", function)
  return str(getattr(function, "__qualname__", type(function).__name__))
