"""Selects that become branches give the same bits, with fewer instructions."""

import random

from absl.testing import absltest
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import compiled
from hlox.tests.gpu import support


def _piecewise(rng):
  """A long formula with several selects on each of a few conditions."""
  steps = [
    lambda x, y, p: x * y + 0.5,
    lambda x, y, p: x - y * 0.3,
    lambda x, y, p: -abs(x),
    lambda x, y, p: jnp.where(p, x, jnp.log1p(y * y) + jnp.cos(y)),
    lambda x, y, p: jnp.where(p, x * 0.7, y) + x,
    *[
      lambda x, y, p, n=n: x * jnp.where(p, 1 / n, -0.5) + jnp.where(p, n, 0.1)
      for n in range(2, 12)
    ],
  ]
  plan = [(rng.choice(steps), rng.randint(1, 2), rng.random() < 0.95) for _ in range(9)]
  plan.insert(0, (steps[3], 2, True))

  def function(x, y, table):
    values, conditions = [x, table[(y > 0).astype(np.int32)] + y], (y < x, x > 1)
    for step, back, which in plan:
      values.append(step(values[-1], values[-back], conditions[which]).astype(x.dtype))
    return values[-1], values[3]

  return function


def _run(function, arguments, min_skipped_code):
  """The results' bytes, and how many instructions the warps ran."""
  before = support.count("instructions") if support.SIMULATED else 0
  with (
    compiled.tuned("traffic", min_elements=1000),
    compiled.tuned("kernels", min_skipped_code=min_skipped_code),
  ):
    results = [x.tobytes() for x in compiled.run(function, *arguments)]
  return results, support.count("instructions") - before if support.SIMULATED else 0


class ForksTest(compiled.KernelTest):
  def compare(self, function, *arguments):
    """Returns the instructions with forks and without."""
    (got, forked), (want, plain) = (_run(function, arguments, least) for least in (12, 1 << 30))
    self.assertEqual(got, want)
    return forked, plain

  def test_random_formulas(self):
    changed = 0
    for seed in range(16):
      rng = random.Random(seed)
      dtype, size = rng.choice([np.float32, np.float64, jnp.bfloat16]), rng.choice([1500, 16388])
      arguments = [compiled.normal(n, dtype=dtype, seed=k) for k, n in enumerate((size, size, 2))]
      with self.subTest(seed=seed):
        changed += len(set(self.compare(_piecewise(rng), *arguments))) > 1
    if support.SIMULATED:
      self.assertGreater(changed, 3)

  def test_the_inverse_of_erf_at_its_edges(self):
    x = np.linspace(-1.01, 1.01, 20_000, dtype=np.float32)
    x[:4] = [np.nan, 1, -1, -0.0]
    self.compare(lax.erf_inv, x)

  @support.only_simulated
  def test_most_warps_skip_the_tails_of_a_normal_distribution(self):
    key = np.array([0, 3], np.uint32)
    forked, plain = self.compare(lambda key: jax.random.normal(key, (1 << 15,), np.float32), key)
    self.assertLess(forked, 0.95 * plain)


if __name__ == "__main__":
  absltest.main()
