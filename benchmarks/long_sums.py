"""Measures the rounding error of long sums of equal terms in f32, on hlox and on jaxlib."""

from collections.abc import Callable
import math
from typing import Any, NamedTuple

import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks import machine

_TERM = float(np.float32(0.1))
_ZERO = np.float32(0)


class _Sum(NamedTuple):
  title: str
  dims: tuple[int, ...]
  function: Callable[[Any], Any]
  exact: Any


def _window(reducer: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
  return lambda x: lax.reduce_window(x, _ZERO, reducer, x.shape, (1, 1), "VALID")


def _sums() -> list[_Sum]:
  length = 4_000_000
  counts = np.arange(1, length + 1)
  return [
    _Sum(
      "`lax.reduce` with `hypot`, of 4,000,000",
      (length,),
      lambda x: lax.reduce(x, _ZERO, jnp.hypot, [0]),
      _TERM * math.sqrt(length),
    ),
    _Sum(
      "`cumsum` of 32,000 by 20, down the columns",
      (32_000, 20),
      lax.cumsum,
      _TERM * counts[:32_000, None],
    ),
    _Sum("`cumlogsumexp` of 4,000,000", (length,), lax.cumlogsumexp, _TERM + np.log(counts)),
    _Sum("`reduce_window` with `add`, 512 by 512", (512, 512), _window(lax.add), _TERM * 512**2),
    _Sum("`reduce_window` with `hypot`, 300 by 300", (300, 300), _window(jnp.hypot), _TERM * 300),
  ]


def _relative_error(case: _Sum, platform: str) -> float:
  terms = jax.device_put(np.full(case.dims, _TERM, np.float32), jax.devices(platform)[0])
  result = np.asarray(jax.jit(case.function)(terms), np.float64)
  return float(np.abs(result / case.exact - 1).max())


def main() -> None:
  jax.config.update("jax_platforms", "cpu,hlox")
  print(f"{machine.describe()}. The largest relative error:\n")
  print("| Program | hlox | jaxlib |\n|---|---:|---:|")
  for case in _sums():
    ours, theirs = (_relative_error(case, platform) for platform in ("hlox", "cpu"))
    print(f"| {case.title} | {ours:.0e} | {theirs:.0e} |")


if __name__ == "__main__":
  main()
