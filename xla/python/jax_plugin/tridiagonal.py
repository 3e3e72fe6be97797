"""Solves tridiagonal systems with partial pivoting, as JAX's CPU back end does.

JAX's own fallback doesn't pivot, so it fails on a zero in the diagonal.
"""

import functools
from typing import Any

import jax
from jax import lax
import jax.numpy as jnp


def solve(lower: Any, diagonal: Any, upper: Any, b: Any, *, perturb_singular: bool = False) -> Any:
  """The lowering of `lax.linalg.tridiagonal_solve`."""
  if b.size == 0:
    return b
  function = functools.partial(_solve_one, perturb=perturb_singular)
  for _ in diagonal.shape[:-1]:
    function = jax.vmap(function)
  return function(lower, diagonal, upper, b)


def _solve_one(lower: Any, diagonal: Any, upper: Any, b: Any, *, perturb: bool) -> Any:
  # A row is its three entries from the column being eliminated, and then its right-hand sides.
  bands = jnp.stack([lower, diagonal, upper.at[-1].set(0)], axis=1)
  rows = jnp.concatenate([bands, b], axis=1)
  last, pivots = lax.scan(_eliminate, _next_column(rows[0]), rows[1:])
  rows = jnp.concatenate([pivots, last[None]])
  if perturb:
    limits, leading = jnp.finfo(b.dtype), rows[:, 0]
    least = jnp.maximum(limits.eps * jnp.abs(rows[:, :3]).max(), limits.tiny)
    raised = jnp.where(leading == 0, 1, jnp.sign(leading)) * least.astype(b.dtype)
    rows = rows.at[:, 0].set(jnp.where(jnp.abs(leading) < least, raised, leading))
  zeros = jnp.zeros_like(b[0])
  _, solution = lax.scan(_substitute, (zeros, zeros), rows, reverse=True)
  return jnp.where((rows[:, 0] == 0).any(), jnp.nan, solution)


def _next_column(row: Any) -> Any:
  return jnp.concatenate([row[1:3], jnp.zeros_like(row[:1]), row[3:]])


def _eliminate(current: Any, below: Any) -> tuple[Any, Any]:
  swap = jnp.abs(current[0]) < jnp.abs(below[0])
  pivot, other = jnp.where(swap, below, current), jnp.where(swap, current, below)
  factor = jnp.where(pivot[0] == 0, 0, other[0] / pivot[0])
  return _next_column(other - factor * pivot), pivot


def _substitute(later: tuple[Any, Any], row: Any) -> tuple[tuple[Any, Any], Any]:
  x = (row[3:] - row[1] * later[0] - row[2] * later[1]) / row[0]
  return (x, later[0]), x
