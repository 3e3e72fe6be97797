"""A small training loop with nothing in it about profiling: `hlox profile` runs it as it is."""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def predict(weights: dict[str, Any], x: Any) -> Any:
  with jax.named_scope("attention"):
    scores = jnp.einsum("bqd,bkd->bqk", x @ weights["query"], x)
    x = x + jax.nn.softmax(scores / 8) @ x
  with jax.named_scope("mlp"):
    hidden = jax.nn.gelu(x @ weights["up"])
    return hidden @ weights["down"]


def loss(weights: dict[str, Any], x: Any) -> Any:
  return jnp.mean((predict(weights, x) - jnp.sort(x, axis=1)) ** 2)


def step(weights: dict[str, Any], x: Any) -> Any:
  value, gradients = jax.value_and_grad(loss)(weights, x)
  return jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients), value


def main(steps: int) -> None:
  random = np.random.default_rng(0)
  shapes = {"query": (64, 64), "up": (64, 256), "down": (256, 64)}
  weights = {name: random.standard_normal(dims, np.float32) / 16 for name, dims in shapes.items()}
  weights = jax.device_put(weights)
  jitted_step = jax.jit(step)
  for _ in range(steps):
    weights, value = jitted_step(weights, random.standard_normal((16, 128, 64), np.float32))
  print(f"loss {value:.3f}")


if __name__ == "__main__":
  main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
