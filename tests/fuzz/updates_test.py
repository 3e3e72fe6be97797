"""Random loops that add patches to an array, update it and choose between its updates.

Unlike the fuzzer's programs, these are compared in the signs of their zeros too, which are plenty.
"""

import os
import random

from absl.testing import absltest
from absl.testing import parameterized
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.backend import programs

_SEEDS = int(os.environ.get("HLOX_FUZZ_COUNT", "40"))
_DIMS = (3, 400)
_TRIPS = 9  # Too many to unroll.
_DEEPEST = 2


class _Writer:
  """Traces a program. `x` is the array, `i` a counter, and `table` holds small values to use."""

  def __init__(self, seed, table):
    self._random, self._table = random.Random(seed), table

  def _index(self, i):
    """It often repeats, and may be out of range."""
    return i * self._random.choice((0, 0, 1, 1, -1, 60)) + self._random.choice((0, 0, 1, 398))

  def _values(self, x, i, dims):
    source = self._random.choice((x, self._table, self._table, jnp.full_like(x, -0.0)))
    return lax.dynamic_slice(source, (i * 0, self._index(i)), dims)

  def _mask(self, x, i):
    dims = self._random.choice(((1, 1), (1, 1), (3, 1)))
    return jnp.broadcast_to(jnp.signbit(self._values(x, i, dims)), _DIMS)

  def _update(self, target, x, i):
    rows = self._random.choice((1, 3))
    if self._random.random() < 0.5:
      return lax.dynamic_update_slice(target, self._values(x, i, (rows, 2)), (i, self._index(i)))
    method = self._random.choice(("add", "set"))
    columns = jnp.stack([self._index(i) for _ in range(3)])
    if rows == 3:
      return getattr(target.at[:, columns], method)(self._values(x, i, (3, 3)))
    change = jnp.vectorize(lambda r, k, v: getattr(r.at[k], method)(v), signature="(n),(),()->(n)")
    return change(target, columns, self._values(x, i, (3, 1))[:, 0])

  def _sparse(self, x, i, depth):
    zeros, inner = jnp.zeros_like(x), lambda i=i: self._sparse(x, i, depth + 1)
    match self._random.randrange(11 if depth < _DEEPEST else 4):
      case 0:
        return zeros
      case 1:
        return lax.pad(self._values(x, i, (1, 2)), x.dtype.type(0), [(1, 1, 0), (0, 397, 1)])
      case 4:
        return inner() + inner()
      case 5:
        return jnp.where(self._mask(x, i), inner(), inner())
      case 6:
        return inner()[:, ::-1]
      case 7:
        return inner().T.reshape(_DIMS)
      case 8:
        return lax.cond(self._mask(x, i)[0, 0], inner, inner)
      case 9:
        return lax.fori_loop(0, i % 3, lambda j, total: total + inner(j), inner())
    return self._update(zeros, x, i)

  def step(self, i, x, depth=0):
    for _ in range(self._random.randint(not depth, 3 - depth)):

      def inner(i=i, x=x):
        return self.step(i, x, depth + 1)

      match self._random.randrange(8 if depth < _DEEPEST else 4):
        case 0 | 1:
          x = x + self._sparse(x, i, depth)
        case 2 | 3:
          x = self._update(x, x, i)
        case 4 | 5:
          one, other = inner(), inner()
          x = jnp.where(self._mask(self._random.choice((x, one)), i), one, other)
        case 6:
          x = lax.cond(self._mask(x, i)[0, 0], inner, inner)
        case 7:
          x = lax.fori_loop(0, i % 3, inner, x)
    return x


class UpdatesTest(parameterized.TestCase):
  @parameterized.parameters(range(_SEEDS))
  def test_agrees_with_the_interpreter(self, seed):
    def run(x, table):
      start = x if seed % 4 else jnp.zeros_like(x)
      return lax.fori_loop(np.int32(0), np.int32(_TRIPS), _Writer(seed, table).step, start)

    values = np.array([-0.0] * 9 + [0, 1, -1], np.int32 if seed % 7 == 0 else np.float64)
    arrays = list(np.random.default_rng(seed).choice(values, (2, *_DIMS)))
    text = programs.text(run, arrays, donate=(0,) * (seed % 2))
    (got,), (want,) = (engines.run(engine, text, arrays) for engine in ("cpu", "interpreter"))
    self.assertIsNone(comparison.mismatch(got, want, signed_zeros=True))


if __name__ == "__main__":
  absltest.main()
