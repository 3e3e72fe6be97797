"""Convolutions and attention that cuDNN should take, each as a function and its arguments."""

import functools

import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu.compiled import normal

BF16, F32 = jnp.bfloat16, np.float32


def with_gradient(function, count):
  """Its result, and the gradients of its first `count` arguments for a made-up one of that."""

  def both(*arguments):
    result, back = jax.vjp(lambda *first: function(*first, *arguments[count:]), *arguments[:count])
    return result, back(normal(*result.shape, dtype=BF16, seed=9).astype(result.dtype))

  return both


def convolve(x, w, stride=1, padding="SAME", layout=("NHWC", "HWIO", "NHWC"), **options):
  return lax.conv_general_dilated(
    x, w, (stride,) * (x.ndim - 2), padding, dimension_numbers=layout, **options
  )


def _convolution(x, w, dtype=BF16, **options):
  function = with_gradient(functools.partial(convolve, **options), 2)
  return function, [normal(*x, dtype=dtype), normal(*w, dtype=dtype)]


# Each has three calls: itself and its two gradients.
CONVOLUTIONS = {
  "plain": _convolution((4, 9, 9, 16), (3, 3, 16, 16)),
  "f32": _convolution((4, 9, 9, 16), (3, 3, 16, 16), F32),
  "f16_with_uneven_padding": _convolution((4, 10, 10, 16), (3, 3, 16, 24), np.float16, stride=2),
  "three_features": _convolution((4, 17, 17, 3), (7, 7, 3, 12), stride=2, padding=[(3, 3)] * 2),
  "with_unused_edge": _convolution((4, 15, 15, 16), (2, 2, 16, 24), stride=3, padding="VALID"),
  "cropped": _convolution((4, 12, 9, 16), (3, 3, 16, 16), stride=2, padding=[(-1, 0), (4, -2)]),
  "dilated": _convolution((4, 9, 9, 16), (3, 3, 16, 16), rhs_dilation=(2, 2)),
  "transposed": _convolution(
    (4, 6, 6, 16), (4, 4, 16, 16), padding=[(2, 2)] * 2, lhs_dilation=(2, 2)
  ),
  "groups": _convolution((4, 11, 11, 32), (3, 3, 8, 32), stride=2, feature_group_count=4),
  "depthwise": _convolution((4, 11, 11, 32), (7, 7, 1, 32), feature_group_count=32),
  "features_second": _convolution((4, 16, 9, 9), (24, 16, 3, 3), stride=2, layout=None),
  "one_dimension": _convolution((4, 60, 16), (5, 16, 16), stride=2, layout=("NWC", "WIO", "NWC")),
  "three_dimensions": _convolution((2, 8, 6, 6, 6), (8, 8, 3, 3, 3), stride=2, layout=None),
}

_UNIT = [(4, 9, 9, 16), (3, 3, 16, 16), (16,), (16,), (4, 9, 9, 16)]
UNIT_ARGUMENTS = [normal(*dims, dtype=BF16, seed=n) for n, dims in enumerate(_UNIT)]
UNITS = {
  "bias": lambda x, w, s, b, z: convolve(x, w) + b,
  "relu": lambda x, w, s, b, z: jax.nn.relu(convolve(x, w) + b),
  "residual": lambda x, w, s, b, z: jax.nn.relu(convolve(x, w) + b + z),
  "batch_norm": lambda x, w, s, b, z: jax.nn.relu(convolve(x, w) * s + b + z),
}

BATCH, LENGTH, HEADS, WIDTH = 2, 24, 3, 16


def attend(q, k, v, edit=lambda scores: scores, softmax=jax.nn.softmax):
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k).astype(F32) * q.shape[-1] ** -0.5
  return jnp.einsum("bhqk,bkhd->bqhd", softmax(edit(scores)).astype(v.dtype), v)


def rows(queries=LENGTH, keys=LENGTH, heads=HEADS, key_heads=HEADS, width=WIDTH, dtype=BF16):
  sizes = [(queries, heads), (keys, key_heads), (keys, key_heads)]
  return [normal(BATCH, *dims, width, dtype=dtype, seed=n) for n, dims in enumerate(sizes)]


def _masked(mask, fill=-1e30):
  return functools.partial(attend, edit=lambda scores: jnp.where(mask(), scores, fill))


def _by_hand(scores):
  exponentials = jnp.exp(scores - scores.max(-1, keepdims=True))
  return exponentials / exponentials.sum(-1, keepdims=True)


def _with_its_own_rule(scores):
  with jax._src.config.softmax_custom_jvp(True):
    return jax.nn.softmax(scores)


def _window():
  distance = jnp.arange(LENGTH)[:, None] - jnp.arange(LENGTH)
  return (distance >= 0) & (distance < 7)


def _packed(x):
  return attend(*jnp.unstack(x.reshape(BATCH, LENGTH, 3, HEADS, WIDTH), axis=2)).reshape(
    BATCH, LENGTH, -1
  )


def _heads_second(q, k, v):
  weights = jax.nn.softmax(q @ k.swapaxes(-1, -2) / 4)
  return weights @ v


def _padding_mask(q, k, v, is_token):
  """The second sequence's padding sees nothing at all."""
  mask = jnp.tri(LENGTH, dtype=bool) & is_token[:, None, :, None] & is_token[:, None, None, :]
  return attend(q, k, v, lambda scores: jnp.where(mask, scores, np.finfo(F32).min))


def _additive_mask(q, k, v, is_token):
  bias = jnp.where(is_token[:, None, :, None] & is_token[:, None, None, :], 0, np.finfo(F32).min)
  return attend(q, k, v, lambda scores: scores + bias)


_IS_TOKEN = np.arange(LENGTH) < np.array([[LENGTH], [15]])
_ALIBI = normal(HEADS, LENGTH, LENGTH)

# Each has one call for itself, and one for the gradient of its floats.
ATTENTION = {
  "plain": (attend, rows()),
  "f16": (attend, rows(dtype=np.float16)),
  "causal": (_masked(lambda: jnp.tri(LENGTH, dtype=bool)), rows()),
  "causal_as_numbers": (_masked(lambda: jnp.tri(LENGTH)), rows()),
  "causal_as_a_constant": (_masked(lambda: np.tri(LENGTH, dtype=bool), -np.inf), rows()),
  "causal_after_a_prefix": (_masked(lambda: jnp.tri(16, 40, 24, bool)), rows(16, 40)),
  "sliding_window": (_masked(_window), rows()),
  "only_the_past": (_masked(lambda: jnp.tri(LENGTH, k=-1, dtype=bool)), rows()),
  "padding_mask": (_padding_mask, [*rows(), _IS_TOKEN]),
  "additive_mask": (_additive_mask, [*rows(), _IS_TOKEN]),
  "bias_for_each_head": (functools.partial(attend, edit=lambda scores: scores - _ALIBI), rows()),
  "softmax_by_hand": (functools.partial(attend, softmax=_by_hand), rows()),
  "softmax_with_its_own_rule": (functools.partial(attend, softmax=_with_its_own_rule), rows()),
  "packed": (_packed, [normal(BATCH, LENGTH, 3 * HEADS * WIDTH, dtype=BF16)]),
  "heads_second": (_heads_second, [x.swapaxes(1, 2).copy() for x in rows()]),
  "one_head": (_heads_second, [x[0, :, 0].copy() for x in rows()]),
  "jax_with_groups": (
    functools.partial(jax.nn.dot_product_attention, is_causal=True),
    rows(heads=4, key_heads=2),
  ),
}


def _divided_last(q, k, v):
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k).astype(F32) / 4
  weights = jnp.exp(scores - scores.max(-1, keepdims=True))
  total = jnp.einsum("bhqk,bkhd->bhqd", weights.astype(v.dtype), v, preferred_element_type=F32)
  return (total / weights.sum(-1, keepdims=True)).astype(v.dtype)


def _capped(scores):
  return jnp.where(jnp.tri(LENGTH, dtype=bool), 2 * jnp.tanh(scores / 2), -1e9)


# The library takes these, but not their gradients.
FORWARD_ATTENTION = {
  "divided_last": (_divided_last, rows()),
  "capped": (functools.partial(attend, edit=_capped), rows()),
  "bias_and_mask": (
    functools.partial(attend, edit=lambda scores: jnp.where(_window(), scores + _ALIBI, -1e9)),
    rows(),
  ),
}


def differentiated(function, arguments):
  return with_gradient(function, sum(x.dtype != bool for x in arguments))
