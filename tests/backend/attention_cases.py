"""Attention as people write it. Each case is a function of queries, keys, values and more."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

F32, BF16, F16 = np.float32, jnp.bfloat16, np.float16


def normal(*dims, dtype=F32, seed=0):
  return np.random.default_rng([seed, *dims]).standard_normal(dims, F32).astype(dtype)


def qkv(batch=2, queries=150, keys=150, heads=2, groups=None, width=24, dtype=F32):
  """As [batch, position, head, width]."""
  shared = (batch, keys, groups or heads, width)
  dims = [(batch, queries, heads, width), shared, shared]
  return [normal(*each, dtype=dtype, seed=seed) for seed, each in enumerate(dims)]


def attend(q, k, v, change=lambda scores: scores, softmax=jax.nn.softmax):
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k).astype(F32) * q.shape[-1] ** -0.5
  return jnp.einsum("bhqk,bkhd->bqhd", softmax(change(scores)).astype(v.dtype), v)


def distances(scores):
  queries, keys = scores.shape[-2:]
  return jnp.arange(queries)[:, None] - jnp.arange(keys)


def causal(scores, fill=-1e30):
  return jnp.where(distances(scores) >= 0, scores, fill)


def causal_by_adding(scores):
  return scores + jnp.where(distances(scores) >= 0, 0, -1e9).astype(F32)


def window(scores):
  return jnp.where(
    (abs(distances(scores)) < 20) | (jnp.arange(scores.shape[-1]) < 2), scores, -jnp.inf
  )


def alibi(scores):
  slopes = np.array([4, 0.01], F32)[:, None, None]
  return causal(scores - slopes * distances(scores).astype(F32))


def masked(q, k, v, mask, fill=-1e30):
  return attend(q, k, v, lambda scores: jnp.where(mask, scores, fill))


def biased(q, k, v, bias):
  return attend(q, k, v, lambda scores: scores + bias)


def packed(q, k, v, segments):
  return masked(q, k, v, (segments[:, :, None] == segments[:, None, :])[:, None])


def by_hand(scores):
  weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
  return weights / weights.sum(-1, keepdims=True)


def by_reciprocal(scores):
  weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
  return weights * (1 / weights.sum(-1, keepdims=True))


def without_maximum(scores):
  return jnp.exp(scores) / jnp.exp(scores).sum(-1, keepdims=True)


def divided_last(q, k, v):
  scores = causal(jnp.einsum("bqhd,bkhd->bhqk", q, k))
  weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
  return jnp.einsum("bhqk,bkhd->bhqd", weights, v) / weights.sum(-1, keepdims=True)


def keys_first(q, k, v):
  weights = jax.nn.softmax(jnp.einsum("bkhd,bqhd->kbqh", k, q) / 5, axis=0)
  return jnp.einsum("kbqh,bkhd->dbhq", weights, v)


def as_in_torch(q, k, v, padding):
  """Repeats the keys for each head of a group, and merges the heads with the batch."""
  batch, length, heads, width = q.shape
  q, k, v = (jnp.repeat(x, heads // x.shape[2], 2).swapaxes(1, 2) for x in (q, k, v))
  q, k, v = (x.reshape(batch * heads, -1, width) for x in (q, k, v))
  scores = (q @ k.swapaxes(1, 2) / np.sqrt(width).item()).reshape(batch, heads, length, -1)
  scores += (1 - padding[:, None, None, :].astype(q.dtype)) * jnp.finfo(q.dtype).min
  weights = jax.nn.softmax(scores.astype(F32)).astype(q.dtype).reshape(batch * heads, length, -1)
  return (
    (weights @ v).reshape(batch, heads, length, width).swapaxes(1, 2).reshape(batch, length, -1)
  )


def from_one_projection(q, k, v):
  stacked = jax.lax.optimization_barrier(jnp.concatenate([q, k, v], -1))
  return attend(*jnp.split(stacked, 3, -1), causal)


def over_an_image(q, k, v):
  k, v = (x.reshape(2, 10, 15, 2, -1) for x in (k, v))
  weights = jax.nn.softmax(jnp.einsum("bqhd,byxhd->bhqyx", q, k), axis=(3, 4))
  return jnp.einsum("bhqyx,byxhd->bqhd", weights, v)


def with_dropout(q, k, v, keep):
  return attend(q, k, v, softmax=lambda x: jnp.where(keep, jax.nn.softmax(x) / 0.9, 0))


def as_in_flax(q, k, v):
  """Scales the queries, holds its mask as floats, and has the softmax in the operands' type."""
  scores = jnp.einsum("bqhd,bkhd->bhqk", q / jnp.sqrt(q.shape[-1]).astype(q.dtype), k)
  mask = (distances(scores) >= 0).astype(F32)
  weights = jax.nn.softmax(jnp.where(mask, scores, jnp.finfo(q.dtype).min))
  return jnp.einsum("bhqk,bkhd->bqhd", weights, v)


def with_lengths(q, k, v, lengths):
  return jax.nn.dot_product_attention(
    q, k, v, query_seq_lengths=lengths, key_value_seq_lengths=lengths, local_window_size=(30, 5)
  )


def _padding(*lengths):
  return np.arange(150) < np.array(lengths)[:, None]


_RANDOM_MASK = normal(2, 1, 150, 150) > 0.5
_CAUSAL = partial(attend, change=causal)

# Those whose gradients run in tiles too.
CASES = {
  "plain": (attend, qkv()),
  "causal": (_CAUSAL, qkv()),
  "causal_by_adding": (partial(attend, change=causal_by_adding), qkv()),
  "window": (partial(attend, change=window), qkv(1, 300, 300)),
  "alibi": (partial(attend, change=alibi), qkv()),
  "capped": (partial(attend, change=lambda x: causal(3 * jnp.tanh(x / 3))), qkv()),
  "mask_of_each_score": (masked, [*qkv(), _RANDOM_MASK]),
  "part_of_a_mask": (
    lambda q, k, v, mask: masked(q, k, v, mask[50:, :150]),
    [*qkv(), np.tri(200, dtype=bool)],
  ),
  "padded_keys": (masked, [*qkv(), _padding(40, 0)[:, None, None]]),
  "padded_queries": (masked, [*qkv(), _padding(40, 140)[:, None, :, None]]),
  "segments": (packed, [*qkv(), np.arange(300, dtype=np.int32).reshape(2, 150) // 64]),
  "bias": (biased, [*qkv(), normal(2, 150, 150)]),
  "bias_with_heads_last": (
    lambda q, k, v, bias: biased(q, k, v, bias.transpose(2, 0, 1)),
    [*qkv(), normal(150, 150, 2, dtype=BF16)],
  ),
  "learned_scale": (
    lambda q, k, v, scale: attend(q, k, v, lambda x: x * scale),
    [*qkv(), F32(0.7)],
  ),
  "by_hand": (partial(attend, change=causal, softmax=by_hand), qkv()),
  "by_reciprocal": (partial(attend, softmax=by_reciprocal), qkv()),
  "divided_last": (divided_last, qkv(width=5)),
  "keys_first": (keys_first, qkv()),
  "as_in_torch": (as_in_torch, [*qkv(heads=4, groups=2), _padding(70, 150)]),
  "as_in_torch_bf16": (as_in_torch, [*qkv(heads=4, groups=2, dtype=BF16), _padding(0, 70)]),
  "as_in_torch_f16": (as_in_torch, [*qkv(dtype=F16), _padding(70, 150)]),
  "from_one_projection": (from_one_projection, qkv()),
  "over_an_image": (over_an_image, qkv(width=5)),
  "as_in_flax": (as_in_flax, qkv()),
  "as_in_flax_bf16": (as_in_flax, qkv(dtype=BF16)),
  "jax_grouped": (partial(jax.nn.dot_product_attention, is_causal=True), qkv(heads=6, groups=2)),
  "jax_one_key_head": (jax.nn.dot_product_attention, qkv(1, heads=4, groups=1, dtype=BF16)),
  "jax_lengths": (with_lengths, [*qkv(2, 120, 120), np.array([120, 60], np.int32)]),
  "few_queries": (attend, qkv(3, 17, 333, width=80)),
  "few_keys": (_CAUSAL, qkv(1, 1100, 17, width=3)),
  "odd_bf16": (_CAUSAL, qkv(1, 131, 133, width=21, dtype=BF16)),
  "wide": (_CAUSAL, qkv(1, 129, 129, width=256)),
  "narrow_values": (lambda q, k, v: attend(q, k, v[..., 1:8:2]), qkv()),
}
FORWARD_ONLY = {
  "without_maximum": (partial(attend, change=causal, softmax=without_maximum), qkv()),
  "dropout": (with_dropout, [*qkv(), _RANDOM_MASK]),
}


def with_gradient(function):
  """The result, and the gradients of the first three arguments."""

  def both(q, k, v, *rest):
    result, back = jax.vjp(lambda *first: function(*first, *rest), q, k, v)
    ramp = jnp.arange(result.size, dtype=np.int32).reshape(result.shape)
    return result, *back((ramp * ramp % 31 / 16 - 1).astype(result.dtype))

  return both
