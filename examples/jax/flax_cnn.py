"""Trains a small Flax CNN with Optax to tell which way the stripes in a noisy picture run."""

from collections.abc import Callable
from typing import Any

from flax import linen as nn
import jax
import numpy as np
import optax

_STEPS, _BATCH, _SIDE, _CLASSES = 40, 64, 28, 8


def _pool(x: Any) -> Any:
  return nn.avg_pool(x, (2, 2), (2, 2))


def _flatten(x: Any) -> Any:
  return x.reshape(len(x), -1)


def _pictures() -> tuple[Any, Any]:
  random = np.random.default_rng(0)
  labels = random.integers(_CLASSES, size=(_STEPS, _BATCH))
  angles = (labels * np.pi / _CLASSES)[..., None, None]
  y, x = np.mgrid[:_SIDE, :_SIDE]
  phases = x * np.cos(angles) + y * np.sin(angles) + random.uniform(0, 2 * np.pi, angles.shape)
  return (np.sin(phases) + random.normal(0, 0.8, phases.shape))[..., None].astype("f4"), labels


def prepare() -> Callable[[], dict[str, Any]]:
  # Smooth layers: with ReLU or max pooling, one rounding at a kink sends two runs apart.
  features = [nn.Conv(16, (3, 3)), nn.gelu, _pool, nn.Conv(32, (3, 3)), nn.gelu, _pool, _flatten]
  model = nn.Sequential([*features, nn.Dense(64), nn.gelu, nn.Dense(_CLASSES)])
  optimizer = optax.adam(1e-3)
  pictures, labels = _pictures()

  def loss(weights: Any, x: Any, y: Any) -> Any:
    return optax.softmax_cross_entropy_with_integer_labels(model.apply(weights, x), y).mean()

  def step(weights: Any, state: Any, x: Any, y: Any) -> Any:
    value, gradient = jax.value_and_grad(loss)(weights, x, y)
    updates, state = optimizer.update(gradient, state)
    return optax.apply_updates(weights, updates), state, value

  fast_step = jax.jit(step, donate_argnums=(0, 1))

  def train() -> dict[str, Any]:
    weights = model.init(jax.random.key(0), pictures[0])
    state, losses = optimizer.init(weights), []
    for x, y in zip(pictures, labels):
      weights, state, value = fast_step(weights, state, x, y)
      losses.append(value)
    return {"losses": np.array(losses)}

  return train


if __name__ == "__main__":
  print(prepare()())
