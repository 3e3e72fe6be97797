"""Passes arrays between a running program and one of JAX's callbacks."""

from collections.abc import Callable, Sequence
import functools
from typing import Any

import jax
import numpy as np

from hlox.xla.python import host_callbacks


def register(
  function: Callable[..., Any], operands: Sequence[Any], results: Sequence[Any], *, has_token: bool
) -> host_callbacks.Callback:
  """`operands` and `results` have shapes and dtypes. A token comes before each, and is skipped."""
  first = int(has_token)

  def call(inputs: Sequence[memoryview], outputs: Sequence[memoryview]) -> None:
    # The callback may keep its arguments, and the program will reuse their memory.
    arguments = [_array(*pair).copy() for pair in zip(inputs[first:], operands, strict=True)]
    values = function(*arguments)
    if len(values) != len(results):
      raise RuntimeError(
        "Mismatched number of outputs from callback. "
        f"Expected: {len(results)}, Actual: {len(values)}"
      )
    for index, (memory, result) in enumerate(zip(outputs[first:], results, strict=True)):
      _array(memory, result)[...] = _checked(index, np.asarray(values[index]), result)

  return host_callbacks.Callback(_name(function), call)


def _array(memory: memoryview, like: Any) -> np.typing.NDArray[Any]:
  return np.frombuffer(memory, like.dtype).reshape(like.shape)


def _checked(index: int, value: np.typing.NDArray[Any], expected: Any) -> np.typing.NDArray[Any]:
  """The messages begin as JAX's own do, since programs match them."""
  dtype = jax.dtypes.canonicalize_dtype(value.dtype)
  for what, want, got in (("shape", expected.shape, value.shape), ("dtype", expected.dtype, dtype)):
    if want != got:
      raise RuntimeError(
        f"Incorrect output {what} for return value #{index}: Expected: {want}, Actual: {got}"
      )
  return value


def _name(function: Any) -> str:
  """The name of the user's function, which JAX has wrapped in closures and partials."""
  for _ in range(8):
    cells = getattr(function, "__closure__", None) or ()
    is_wrapper = cells and function.__module__.startswith("jax.")
    closure = dict(zip(function.__code__.co_freevars, cells)) if is_wrapper else {}
    if "callback" in closure:
      function = closure["callback"].cell_contents
    elif isinstance(function, functools.partial):
      function = function.func
    else:
      function = getattr(function, "callback_func", function)
  return str(getattr(function, "__qualname__", type(function).__name__))
