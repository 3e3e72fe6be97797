"""Runs HLO text on one of hlox's back ends, through the public client, or on jaxlib's XLA."""

from collections.abc import Sequence
import functools
import importlib
from typing import Any

import numpy as np

from hlox.xla.python import xla_client

Array = np.ndarray[Any, Any]

BACK_ENDS = ("interpreter", "cpu")
PEER = "jaxlib"


def run(engine: str, text: str, inputs: Sequence[Array]) -> list[Array]:
  """The leaves of the module's result. `engine` is a back end's name, or `PEER`."""
  if engine == PEER:
    return _run_on_jaxlib(text, inputs)
  backend = xla_client.get_local_backend(engine)
  executable = backend.compile(xla_client.XlaComputation.from_hlo_text(text))
  buffers = [backend.buffer_from_pyval(x, force_copy=True) for x in inputs]
  return [np.array(result.to_py()) for result in executable.execute(buffers)]


@functools.cache
def _jax() -> Any:
  jax = importlib.import_module("jax")  # Takes a second, and most users of this file need none.
  jax.config.update("jax_enable_x64", True)
  jax.config.update("jax_platforms", "cpu")
  return jax


def _run_on_jaxlib(text: str, inputs: Sequence[Array]) -> list[Array]:
  jax, peer = _jax(), importlib.import_module("jaxlib.xla_client")
  proto = peer.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
  module = peer._xla.mlir.xla_computation_to_mlir_module(peer.XlaComputation(proto))
  options = peer.CompileOptions()
  options.env_option_overrides = [("xla_allow_excess_precision", False)]
  device = jax.devices()[0]
  executable = device.client.compile_and_load(module, [device], options)
  return [np.array(x) for x in executable.execute([jax.device_put(x, device) for x in inputs])]
