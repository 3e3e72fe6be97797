"""Solves the Lotka-Volterra equations with Diffrax, and differentiates through the solver."""

from collections.abc import Callable
from typing import Any

import diffrax
import jax
import jax.numpy as jnp


def _rates(time: Any, populations: Any, parameters: Any) -> Any:
  (prey, predators), (a, b, c, d) = populations, parameters
  return jnp.stack([a * prey - b * prey * predators, d * prey * predators - c * predators])


def _mean_prey(parameters: Any) -> Any:
  solution = diffrax.diffeqsolve(
    diffrax.ODETerm(_rates),
    diffrax.Tsit5(),
    t0=0,
    t1=140,
    dt0=0.1,
    y0=jnp.array([10.0, 10.0]),
    args=parameters,
    saveat=diffrax.SaveAt(ts=jnp.linspace(0, 140, 200)),
    stepsize_controller=diffrax.PIDController(rtol=1e-10, atol=1e-10),
  )
  return solution.ys[:, 0].mean()


def prepare() -> Callable[[], dict[str, Any]]:
  jax.config.update("jax_enable_x64", True)
  solve = jax.jit(jax.value_and_grad(_mean_prey))
  return lambda: dict(zip(("mean prey", "gradient"), solve(jnp.array([0.1, 0.02, 0.4, 0.02]))))


if __name__ == "__main__":
  print(prepare()())
