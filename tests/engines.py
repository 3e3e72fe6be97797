"""Runs HLO text on one of hlox's back ends, through the public client, or on jaxlib's XLA."""

from collections.abc import Callable, Sequence
import functools
import importlib
from typing import Any

import numpy as np

from hlox.xla.python import xla_client

Array = np.ndarray[Any, Any]

BACK_ENDS = ("interpreter", "cpu")
FAST_TIER = "cpu_level_0"
GPU = "gpu"  # On the driver that HLOX_CUDA_DRIVER names, which may be the simulator.
PEER = "jaxlib"
PEER_DUMP = "jaxlib_dump"  # What XLA's optimiser makes of the program, run on hlox's CPU back end.
PEERS = (PEER, PEER_DUMP)


def run(engine: str, text: str, inputs: Sequence[Array]) -> list[Array]:
  """The leaves of the module's result. `engine` is one of the names above."""
  if engine == PEER:
    return _run_on_jaxlib(text, inputs)
  if engine == PEER_DUMP:
    return run("cpu", _optimized_by_jaxlib(text), inputs)
  return compile(engine, text)(inputs)


def compile(engine: str, text: str) -> Callable[[Sequence[Array]], list[Array]]:
  """The function that runs the module on one of hlox's back ends."""
  backend = xla_client.get_local_backend("cpu" if engine == FAST_TIER else engine)
  options = xla_client.CompileOptions()
  if engine == FAST_TIER:
    options.executable_build_options.debug_options.xla_backend_optimization_level = 0
  executable = backend.compile(xla_client.XlaComputation.from_hlo_text(text), options)
  return functools.partial(_execute, executable)


def _execute(executable: Any, inputs: Sequence[Array]) -> list[Array]:
  buffers = [executable.client.buffer_from_pyval(x, force_copy=True) for x in inputs]
  results = [np.array(result.to_py()) for result in executable.execute(buffers)]
  for number, (buffer, x) in enumerate(zip(buffers, inputs)):
    if not buffer.is_deleted() and buffer.to_py().tobytes() != x.tobytes():
      raise AssertionError(f"the run changed argument {number}, which was not donated")
  return results


@functools.cache
def _jax() -> Any:
  jax = importlib.import_module("jax")  # Takes a second, and most users of this file need none.
  jax.config.update("jax_enable_x64", True)
  jax.config.update("jax_platforms", "cpu")
  return jax


def _compile_on_jaxlib(text: str) -> Any:
  device, peer = _jax().devices()[0], importlib.import_module("jaxlib.xla_client")
  proto = peer.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
  module = peer._xla.mlir.xla_computation_to_mlir_module(peer.XlaComputation(proto))
  options = peer.CompileOptions()
  options.env_option_overrides = [("xla_allow_excess_precision", False)]
  return device.client.compile_and_load(module, [device], options)


def _run_on_jaxlib(text: str, inputs: Sequence[Array]) -> list[Array]:
  arguments = [_jax().device_put(x, _jax().devices()[0]) for x in inputs]
  return [np.array(x) for x in _compile_on_jaxlib(text).execute(arguments)]


def _optimized_by_jaxlib(text: str) -> str:
  options = importlib.import_module("jaxlib.xla_client").hlo.HloPrintOptions()
  options.print_large_constants = True
  return str(_compile_on_jaxlib(text).hlo_modules()[0].to_string(options))
