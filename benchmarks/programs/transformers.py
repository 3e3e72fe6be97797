"""Transformers with random weights, at any size, for models.py."""

from typing import Any

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import indices
from hlox.benchmarks.programs.program import layer_norm
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

_MASKED = -1e30
_EMBEDDED_TOKENS = 1024  # Decoding reads one row of the embedding a step, so a small one will do.
_INT8_DEVIATION = 73  # Of integers that are uniform from -127 to 127.


def _attend(q: Array, k: Array, v: Array, mask: Array | None) -> Array:
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k).astype(np.float32) * q.shape[-1] ** -0.5
  if mask is not None:
    scores = jnp.where(mask, scores, _MASKED)
  return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores).astype(v.dtype), v)


def causal_attention(rng: Rng, *, length: int, heads: int, size: int) -> Case:
  def run(q: Array, k: Array, v: Array) -> Array:
    return _attend(q, k, v, jnp.tri(length, dtype=bool))

  return run, tuple(normal(rng, 1, length, heads, size) for _ in "qkv")


def blocks(
  rng: Rng,
  *,
  layers: int,
  width: int,
  heads: int,
  batch: int,
  length: int,
  dtype: Any = np.float32,
  causal: bool = False,
) -> Case:
  """The blocks of BERT or, if they are causal, of GPT-2, without embeddings."""

  def normalize(x: Array, scale: Array, shift: Array) -> Array:
    return layer_norm(x.astype(np.float32)).astype(dtype) * scale + shift

  def run(params: Tree, x: Array) -> Array:
    mask = jnp.tri(length, dtype=bool) if causal else None
    for first_norm, qkv, out, second_norm, up, down in params:
      projected = normalize(x, *first_norm) @ qkv[0] + qkv[1]
      q, k, v = jnp.unstack(projected.reshape(batch, length, 3, heads, -1), axis=2)
      x = x + _attend(q, k, v, mask).reshape(x.shape) @ out[0] + out[1]
      hidden = jax.nn.gelu(normalize(x, *second_norm) @ up[0] + up[1], approximate=causal)
      x = x + hidden @ down[0] + down[1]
    return x

  def dense(inputs: int, outputs: int) -> Tree:
    return weights(rng, inputs, outputs, dtype=dtype), normal(rng, outputs, scale=0.1, dtype=dtype)

  def layer() -> Tree:
    norm = np.ones(width, dtype), np.zeros(width, dtype)
    attention = norm, dense(width, 3 * width), dense(width, width)
    return *attention, norm, dense(width, 4 * width), dense(4 * width, width)

  return run, ([layer() for _ in range(layers)], normal(rng, batch, length, width, dtype=dtype))


def _rms_norm(x: Array) -> Array:
  wide = x.astype(np.float32)
  return (wide * lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-5)).astype(x.dtype)


def _rotate(x: Array, position: Array) -> Array:
  size = x.shape[-1]
  angle = position.astype(np.float32) * 1e4 ** -(jnp.arange(0, size, 2, dtype=np.float32) / size)
  cos = jnp.cos(angle).astype(x.dtype)
  sin = jnp.sin(angle).astype(x.dtype)
  a, b = jnp.split(x, 2, -1)
  return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1)


def _times(x: Array, matrix: Tree) -> Array:
  """The matrix is floats, or a pair of integers and their columns' scales."""
  if isinstance(matrix, tuple):
    return (x @ matrix[0].astype(x.dtype)) * matrix[1]
  return x @ matrix


def _decoder_layer(x: Array, position: Array, params: Tree, cache: Tree) -> tuple[Array, Tree]:
  wq, wk, wv, wo, gate, up, down = params
  keys, values = cache
  groups, length, size = keys.shape
  h = _rms_norm(x)
  q = _rotate(_times(h, wq).reshape(groups, -1, size), position)
  keys = keys.at[:, position].set(_rotate(_times(h, wk).reshape(groups, size), position))
  values = values.at[:, position].set(_times(h, wv).reshape(groups, size))
  scores = jnp.einsum("gqd,gkd->gqk", q, keys).astype(np.float32) * size**-0.5
  scores = jnp.where(jnp.arange(length) <= position, scores, _MASKED)
  shares = jax.nn.softmax(scores).astype(x.dtype)
  x = x + _times(jnp.einsum("gqk,gkd->gqd", shares, values).reshape(x.shape), wo)
  h = _rms_norm(x)
  return x + _times(jax.nn.silu(_times(h, gate)) * _times(h, up), down), (keys, values)


def llama_decoding(
  rng: Rng,
  *,
  layers: int,
  width: int,
  heads: int,
  groups: int,
  hidden: int,
  vocabulary: int,
  cache_length: int,
  steps: int,
  dtype: Any = np.float32,
  int8_weights: bool = False,
) -> Case:
  """Decodes `steps` given tokens, one at a time, into a cache that starts half full."""

  def run(params: Tree, embedding: Array, head: Tree, caches: Tree, tokens: Array) -> Tree:
    def step(state: Tree, token: Array) -> Tree:
      position, caches, _ = state
      x = embedding[token]
      filled = []
      for layer, cache in zip(params, caches):
        x, cache = _decoder_layer(x, position, layer, cache)
        filled.append(cache)
      logits = _times(_rms_norm(x), head)
      return (position + 1, filled, logits), logits.max()

    start = jnp.int32(cache_length // 2), caches, jnp.zeros(vocabulary, dtype)
    (_, _, logits), best = lax.scan(step, start, tokens)
    return logits, best

  def matrix(inputs: int, outputs: int) -> Tree:
    if not int8_weights:
      return weights(rng, inputs, outputs, dtype=dtype)
    scales = np.full(outputs, inputs**-0.5 / _INT8_DEVIATION, dtype)
    return rng.integers(-127, 128, (inputs, outputs), np.int8), scales

  size = width // heads
  attention = [(width, width), (width, groups * size), (width, groups * size), (width, width)]
  shapes = [*attention, (width, hidden), (width, hidden), (hidden, width)]
  return run, (
    [[matrix(*shape) for shape in shapes] for _ in range(layers)],
    normal(rng, _EMBEDDED_TOKENS, width, dtype=dtype),
    matrix(width, vocabulary),
    [
      tuple(normal(rng, groups, cache_length, size, dtype=dtype) for _ in "kv")
      for _ in range(layers)
    ],
    indices(rng, _EMBEDDED_TOKENS, steps),
  )
