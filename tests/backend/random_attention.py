"""Draws attention of random sizes, orders of axes, masks and spellings."""

import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.backend import attention_cases as cases

_SIZES = {
  "b": (1, 2, 3),
  "h": (1, 2),
  "g": (1, 1, 2),
  "q": (7, 16, 33, 64, 65, 130, 200),
  "k": (2, 15, 63, 64, 128, 129, 200),
  "d": (2, 8, 17, 48),
  "e": (1, 3, 16, 40),
}


def _by_logarithms(scores):
  return jnp.exp(jax.nn.log_softmax(scores))


def _through_the_maximum(scores):
  weights = jnp.exp(scores - scores.max(-1, keepdims=True))
  return weights / weights.sum(-1, keepdims=True)


def _conditions(random):
  edge, period = random.randrange(-70, 130), random.choice((3, 64, 100))
  return [
    lambda i, j: i + edge >= j,
    lambda i, j: abs(i - j) < period,
    lambda i, j: i // period == j // period,
    lambda i, j: ~((i > edge) ^ (j > period)),
    lambda i, j: (jnp.minimum(i, j) != edge) & (jnp.maximum(-i, j - edge) * 2 <= period),
    lambda i, j: (i - j).astype(np.float32) / 64 > -1.5,
  ]


def _change(random):
  """A function of the scores, and the positions of the queries and the keys."""
  condition = random.choice(_conditions(random))
  return random.choice([
    lambda x, i, j: jnp.where(condition(i, j), x, -1e30),
    lambda x, i, j: jnp.where(condition(i, j) & (j > 0), -jnp.inf, x),
    lambda x, i, j: x + (condition(i, j) & (j > 0)) * np.float32(-1e9),
    lambda x, i, j: x - abs(i - j).astype(np.float32) * (j > 0) * (j != i) / 64,
    lambda x, i, j: 2 * jnp.tanh(x / 2),
    lambda x, i, j: jnp.minimum(abs(x), 30) - jnp.maximum(-x, -30),
    lambda x, i, j: (x.reshape(-1, x.shape[-1]) / 2).reshape(x.shape),
  ])  # fmt: skip


def draw(random):
  """A function and its arguments."""
  sizes = {axis: random.choice(choices) for axis, choices in _SIZES.items()}
  axes = ("bhgqd", "bhkd", "bhke", "bhgq", "bhgqe")
  q, k, v, rows, result = ("".join(random.sample(each, len(each))) for each in axes)
  changes = [_change(random) for _ in range(random.randint(0, 2))]
  softmax = random.choice((jax.nn.softmax, cases.by_hand, _through_the_maximum, _by_logarithms))
  integer = random.choice((np.int32, np.int64))

  def function(queries, keys, values):
    scores = jnp.einsum(f"{q},{k}->{rows}k", queries, keys) * sizes["d"] ** -0.5
    i, j = (jax.lax.broadcasted_iota(integer, scores.shape, axis) for axis in (rows.index("q"), 4))
    for change in changes:
      scores = change(scores, i, j).astype(np.float32)
    return jnp.einsum(f"{rows}k,{v}->{result}", softmax(scores), values)

  arrays = [cases.normal(*map(sizes.get, x), seed=seed) for seed, x in enumerate((q, k, v))]
  return cases.with_gradient(function) if random.random() < 0.6 else function, arrays
