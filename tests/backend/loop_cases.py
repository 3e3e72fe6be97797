"""Loops that change a few elements of a large array on each trip. Their arithmetic is exact."""

import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

SIZE = 2000
_TRIPS = 20
_INT = np.int32
_ZERO = np.float32(0)


def _loop(step, start=_ZERO):
  return lax.fori_loop(0, _TRIPS, step, start)


def _gradient_of_reads(read):
  return jax.grad(lambda x, *rest: _loop(lambda i, c: c + (read(i * 3, x, *rest) ** 2).sum()))


def _gradient_of_writes(step):
  """It is given the cotangent, which may hold -0."""
  return lambda x, weights: jax.vjp(lambda x: _loop(step, x), x)[1](-weights)[0]


def _batched(step):
  def run(start, x):
    return lax.while_loop(lambda s: s[0] < _TRIPS, lambda s: (s[0] + 1, step(*s)), (start, x))[1]

  return jax.vmap(run)


def _in_a_branch(i, x):
  return lax.switch(i % 4, [lambda: x[i], lambda: np.float32(0), lambda: x[i - 1] + x[2 * i]])


def _swap(i, x):
  return x.at[i].set(x[i + 5]).at[i + 5].set(x[i])


def _try_a_flip(i, x):
  flipped = x.at[i].set(-x[i])
  return jnp.where((flipped[i - 1] * flipped[i]).sum() > 0, flipped, x)


def _either_update(i, x):
  return lax.cond(x[i] > 0, lambda: x.at[i].set(0), lambda: x.at[i + 1].add(1))


def _old_and_new_rows(i, state):
  x, total = state
  y = x.at[i].add(1)
  return y, total + y[i - 1] * x[i]


_VECTOR, _ROWS, _BATCH, _STARTS = (SIZE,), (30, SIZE // 5), (3, SIZE), (3, _INT)

# By name: the function, and the shape of each argument.
CASES = {
  "element": (_gradient_of_reads(lambda i, x: x[i]), _VECTOR),
  "neighbours": (_gradient_of_reads(lambda i, x: x[i] + x[i - 1] + x[0]), _VECTOR),
  "row": (_gradient_of_reads(lambda i, x: x[i // 3]), _ROWS),
  "element_of_a_row": (_gradient_of_reads(lambda i, x: x[i % 3][i]), _BATCH),
  "views": (_gradient_of_reads(lambda i, x: x.T[::-1][i] + x.ravel()[2::2][i]), _BATCH),
  "narrow": (_gradient_of_reads(lambda i, x: x.astype(np.float32)[i]), (SIZE, np.float16)),
  "complex": (_gradient_of_reads(lambda i, x: x[i].real), (SIZE, np.complex64)),
  "embedding": (_gradient_of_reads(lambda i, x, k: x[k[i]]), (SIZE, 8), (60, 4, _INT)),
  "batched_reads": (jax.vmap(_gradient_of_reads(lambda i, x, k: x[i + k])), _BATCH, _STARTS),
  "branches": (_gradient_of_reads(_in_a_branch), _VECTOR),
  "batched_branches": (
    jax.vmap(_gradient_of_reads(lambda i, x, k: _in_a_branch(i + k, x))),
    _BATCH,
    _STARTS,
  ),
  "inner_loop": (_gradient_of_reads(lambda i, x: _loop(lambda j, c: c + x[i + j])), _VECTOR),
  "recurrence": (_gradient_of_writes(lambda i, y: y.at[i].set(y[i - 1])), _VECTOR, _VECTOR),
  "table": (
    _gradient_of_writes(lambda i, y: _loop(lambda j, y: y.at[i, j].set(y[i - 1, j + 1]), y)),
    _ROWS,
    _ROWS,
  ),
  "batched_fill": (_batched(lambda i, x: x.at[i].set(1)), _STARTS, _BATCH),
  "batched_complex_fill": (
    _batched(lambda i, x: x.at[i].set(1j)),
    _STARTS,
    (*_BATCH, np.complex64),
  ),
  "batched_rows": (_batched(lambda i, x: x.at[i].add(x[0]).at[1].set(2)), _STARTS, (3, *_ROWS)),
  "batched_swap": (_batched(_swap), _STARTS, _BATCH),
  "batched_either": (_batched(_either_update), _STARTS, _BATCH),
  "batched_flip": (_batched(_try_a_flip), _STARTS, _BATCH),
  "swapped_rows": (lambda x: _loop(_swap, x), _ROWS),
  "flipped_rows": (lambda x: _loop(_try_a_flip, x), _ROWS),
  "old_and_new_rows": (lambda x: _loop(_old_and_new_rows, (x, x[0])), _ROWS),
  "optional_scatter": (
    lambda x, k: _loop(lambda i, x: jnp.where(x[i] > 0, x.at[k[i]].add(1), x), x),
    _VECTOR,
    (_TRIPS, 3, _INT),
  ),
}
