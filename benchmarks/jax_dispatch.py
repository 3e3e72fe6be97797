"""Times JAX on hlox and on its CPU back end: a trivial call, and the first call of an op."""

import argparse
from collections.abc import Callable, Sequence
import functools
import statistics
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks import machine
from hlox.benchmarks import timing

_PLATFORMS = ("cpu", "hlox")
_BATCH = 1_000  # Calls are timed in batches, since reading the clock costs a good part of one.
_FIRST_SIDE = 20

_EAGER_OPS: dict[str, Callable[[Any], Any]] = {
  "x + x": lambda x: x + x,
  "sin(x)": jnp.sin,
  "where(x > 0, x, 0)": lambda x: jnp.where(x > 0, x, 0),
  "x.astype(int)": lambda x: x.astype(int),
  "x.sum()": jnp.sum,
  "x.T": jnp.transpose,
  "x[1]": lambda x: x[1],
  "concatenate([x, x])": lambda x: jnp.concatenate([x, x]),
  "x @ x": lambda x: x @ x,
  "sort(x)": jnp.sort,
}


def main(argv: Sequence[str] | None = None) -> None:
  parser = argparse.ArgumentParser(prog="jax_dispatch", description=__doc__)
  parser.add_argument("--shapes", type=int, default=15, help="first calls of each op; default: 15")
  shapes = parser.parse_args(argv).shapes
  if shapes < 1:
    parser.error("--shapes must be at least 1")
  jax.config.update("jax_platforms", "hlox,cpu")
  devices = [jax.devices(platform)[0] for platform in _PLATFORMS]

  print(f"{machine.describe()}.\n\n{'':32}{'CPU':>8}{'hlox':>8}{'ratio':>8}")
  jitted = jax.jit(lambda x: x + 1)
  calls = [functools.partial(_chain, jitted, jax.device_put(np.float32(0), d)) for d in devices]
  seconds = timing.race(calls, timing.Effort())
  _print("A jitted x + 1, in us", [batch / _BATCH * 1e6 for batch in seconds])

  print("The first call of an op, in ms")
  rows = [_first_calls(op, devices, shapes) for op in _EAGER_OPS.values()]
  for name, row in zip(_EAGER_OPS, rows):
    _print(f"  {name}", row)
  _print("  geometric mean", [statistics.geometric_mean(column) for column in zip(*rows)])


def _chain(function: Callable[[Any], Any], value: Any) -> None:
  for _ in range(_BATCH):
    value = function(value)
  value.block_until_ready()


def _first_calls(op: Callable[[Any], Any], devices: Sequence[Any], shapes: int) -> list[float]:
  """The median milliseconds on each device, over shapes that the op has not seen."""
  samples: dict[Any, list[float]] = {device: [] for device in devices}
  for side in range(_FIRST_SIDE, _FIRST_SIDE + shapes):
    for device in devices:
      jax.clear_caches()  # Otherwise the second device would find the op already traced.
      with jax.default_device(device):
        x = jax.device_put(np.ones((side, side), np.float32))
        start = time.perf_counter()
        op(x).block_until_ready()
        samples[device].append((time.perf_counter() - start) * 1e3)
  return [statistics.median(times) for times in samples.values()]


def _print(label: str, times: Sequence[float]) -> None:
  theirs, ours = times
  print(f"{label:32}{theirs:8.1f}{ours:8.1f}{ours / theirs:8.2f}")


if __name__ == "__main__":
  main()
