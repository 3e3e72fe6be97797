"""Lets a forked child compile. jaxlib would wait there for threads that only the parent has."""

import ctypes
import gc
import os

import jax
from jaxlib.mlir import ir

from hlox.xla.python.jax_plugin import internals

# Older ones hand each compilation to a pool inside the client, which can't be renewed.
_OLDEST_THAT_CAN = (0, 12, 2)


def install() -> None:
  os.register_at_fork(after_in_child=_leave_the_parents_threads)


def _leave_the_parents_threads() -> None:
  for owner in (internals.replace_mlir_threads(ir.ThreadPool()), *internals.clients()):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))  # Freeing it would join its threads.
  # Contexts keep the pool that they were made with. `gc.freeze` may have hidden the current one.
  for context in (internals.make_ir_context(), *gc.get_referrers(internals.JaxIrContext)):
    if isinstance(context, ir.Context):
      context.enable_multithreading(False)
  if jax.__version_info__ < _OLDEST_THAT_CAN:
    jax.monitoring.register_scalar_listener(_refuse_to_compile)


def _refuse_to_compile(event: str, value: float, **_: object) -> None:
  if event == internals.BACKEND_COMPILE_EVENT:
    raise RuntimeError(
      f"jax {jax.__version__} cannot compile in a forked process, which lacks jaxlib's threads. "
      "Call the function once before the fork, start the process with multiprocessing's 'spawn', "
      f"or use jax {'.'.join(map(str, _OLDEST_THAT_CAN))}"
    )
