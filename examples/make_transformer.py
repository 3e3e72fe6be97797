"""Writes transformer.hlo, with JAX. Run it again after changing the model:

./bazelw run //examples:make_transformer > examples/transformer.hlo
"""

import jax
from jax import Array
from jax._src.lib import xla_client as jaxlib_client
import jax.numpy as jnp
import numpy as np

BATCH, LENGTH, VOCABULARY, WIDTH, HEADS, LAYERS = 16, 48, 32, 64, 4, 2
LEARNING_RATE = 0.4


def normalize(x: Array) -> Array:
  return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5)


def attend(x: Array) -> Array:
  q, k, v = jnp.unstack(x.reshape(BATCH, LENGTH, 3, HEADS, -1), axis=2)
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5
  attention = jax.nn.softmax(jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -1e9))
  return jnp.einsum("bhqk,bkhd->bqhd", attention, v).reshape(BATCH, LENGTH, WIDTH)


def loss(weights: list[Array], tokens: Array) -> Array:
  """The cross-entropy of predicting each token from those before it."""
  embedding, positions, *layers, readout = weights
  x = 4 * (embedding[tokens[:, :-1]] + positions)
  for first in range(0, len(layers), 4):
    qkv, out, up, down = layers[first : first + 4]
    x = x + attend(normalize(x) @ qkv) @ out
    x = x + jax.nn.gelu(normalize(x) @ up) @ down
  log_odds = jax.nn.log_softmax(normalize(x) @ readout)
  return -jnp.take_along_axis(log_odds, tokens[:, 1:, None], -1).mean()


def training_step(tokens: Array, weights: list[Array]) -> tuple[Array, list[Array]]:
  value, grads = jax.value_and_grad(loss)(weights, tokens)
  return value, [w - LEARNING_RATE * g for w, g in zip(weights, grads)]


def hlo_text() -> str:
  layer = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
  sizes = [(VOCABULARY, WIDTH), (LENGTH, WIDTH), *layer * LAYERS, (WIDTH, VOCABULARY)]
  tokens = jax.ShapeDtypeStruct((BATCH, LENGTH + 1), np.int32)
  weights = [jax.ShapeDtypeStruct(size, np.float32) for size in sizes]
  module = jax.jit(training_step).lower(tokens, weights).compiler_ir("hlo").get_hlo_module()
  text = module.to_string(jaxlib_client.hlo.HloPrintOptions.short_parsable())
  return f"// Written by make_transformer.py.\n{text.rstrip()}"


if __name__ == "__main__":
  print(hlo_text())
