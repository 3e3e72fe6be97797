"""Measures what one call costs, and whether memory stays flat when the caller never blocks."""

import argparse
from collections.abc import Callable, Sequence
import time
from typing import Any

import jax
import numpy as np

from hlox.benchmarks import machine
from hlox.benchmarks import measurement
from hlox.benchmarks import timing
from hlox.xla.python import xla_client

_BATCH = 1_000  # Calls are timed in batches, since reading the clock costs a good part of one.
_SAMPLES = 10


def main(argv: Sequence[str] | None = None) -> None:
  parser = argparse.ArgumentParser(prog="dispatch", description=__doc__)
  parser.add_argument("--executions", type=int, default=1_000_000, help="default: a million")
  executions = parser.parse_args(argv).executions
  if executions < _SAMPLES:
    parser.error(f"--executions must be at least {_SAMPLES}")
  jax.config.update("jax_platforms", "cpu")

  zero = np.float32(0)
  jitted = jax.jit(lambda x: x + 1)
  backend = xla_client.get_local_backend("cpu")
  text = measurement.hlo_text(jitted.lower(zero))
  execute = backend.compile(xla_client.XlaComputation.from_hlo_text(text)).execute
  array, buffers = jax.device_put(zero), [backend.buffer_from_pyval(zero)]

  calls = [
    lambda: _chain(jitted, array, _BATCH).block_until_ready(),
    lambda: _chain(execute, buffers, _BATCH)[0].block_until_ready(),
  ]
  theirs, ours = timing.race(calls, timing.Effort())
  print(f"{machine.describe()}.\n\nOne call of x + 1 on a scalar")
  print(f"  jitted JAX function  {theirs / _BATCH * 1e6:6.2f} us")
  print(f"  hlox execute         {ours / _BATCH * 1e6:6.2f} us, {ours / theirs:.2f} of JAX's")
  _watch_memory(execute, buffers, executions // _SAMPLES)


def _watch_memory(execute: Callable[[Any], Any], buffers: Any, stride: int) -> None:
  print("\nResident memory over executions that never block")
  resident = [machine.resident_bytes()]
  start = time.perf_counter()
  for _ in range(_SAMPLES):
    buffers = _chain(execute, buffers, stride)
    resident.append(machine.resident_bytes())
  count, seconds = float(buffers[0].to_py()), time.perf_counter() - start
  for number, size in enumerate(resident):
    print(f"  {number * stride:11,}  {size / 2**20:8.1f} MiB")
  growth = (max(resident) - resident[0]) / 2**20
  print(f"It grew by {growth:.1f} MiB at most, counting to {count:,.0f} in {seconds:.2f} s.")


def _chain(call: Callable[[Any], Any], value: Any, count: int) -> Any:
  """Feeds each call's result to the next, as a training loop does."""
  for _ in range(count):
    value = call(value)
  return value


if __name__ == "__main__":
  main()
