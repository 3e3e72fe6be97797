"""Long scatters, which threads share. The build runs it for each instruction set."""

import hashlib
import os
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests import engines
from hlox.tests.backend import programs

_COUNT = 70_003
_SIZE = 5_001


def _indices(pattern, count=_COUNT, size=_SIZE):
  rng = np.random.default_rng(1)
  anywhere = rng.integers(-20, size + 20, count, np.int32)
  return {
    "random": anywhere,
    "sorted": np.sort(anywhere),
    "falling": np.sort(anywhere)[::-1].copy(),
    "nearly_sorted": np.sort(anywhere) + rng.integers(0, 2, count, np.int32),
    "skewed": size // rng.integers(1, size, count, np.int32),
    "one_place": np.full(count, 3, np.int32),
    "all_dropped": np.resize(np.int32([size, 2**31 - 1, -(2**31), -1]), count),
  }[pattern]


_PATTERNS = ("random", "sorted", "falling", "nearly_sorted", "skewed", "one_place", "all_dropped")


def _rows(scatter, *, hint=False):
  def function(x, indices, updates):
    numbers = lax.ScatterDimensionNumbers(tuple(range(1, x.ndim)), (0,), (0,))
    return scatter(x, indices[:, None], updates, numbers, indices_are_sorted=hint, mode="drop")

  return function


def _run(function, *arrays):
  return engines.run("cpu", programs.text(function, arrays), arrays)[0]


def _one_by_one(combine, x, indices, updates):
  result, fits = x.copy(), (indices >= 0) & (indices < len(x))
  if combine:
    combine.at(result, indices[fits], updates[fits])
  else:
    result[indices[fits]] = updates[fits]
  return result


def _normal(*dims):
  return np.random.default_rng(2).standard_normal(dims, np.float32)


def _digest():
  def function(x, indices, updates):
    values = updates[:, 0] * updates[:, 1]
    return (
      _rows(lax.scatter_add, hint=True)(x[:, 0], indices, values),
      _rows(lax.scatter_add)(x[:, 0], indices, values),
      _rows(lax.scatter_add)(x[:20, 0], indices % 20, values),
      _rows(lax.scatter_add)(x, indices, updates * values[:, None]),
      _rows(lax.scatter)(x[:, 0], indices, values),
    )

  digest = hashlib.sha256()
  for pattern in ("random", "sorted", "nearly_sorted", "skewed"):
    arrays = [_normal(50_000, 3), _indices(pattern, 300_007, 50_000), _normal(300_007, 3)]
    for result in engines.run("cpu", programs.text(function, arrays), arrays):
      digest.update(result.tobytes())
  return digest.hexdigest()


class ScattersTest(parameterized.TestCase):
  @parameterized.product(pattern=_PATTERNS, window=((), (3,), (37,)), overwrites=(False, True))
  def test_updates_keep_their_order(self, pattern, window, overwrites):
    arrays = _normal(_SIZE, *window), _indices(pattern), _normal(_COUNT, *window)
    got = _run(_rows(lax.scatter if overwrites else lax.scatter_add, hint=overwrites), *arrays)
    np.testing.assert_array_equal(got, _one_by_one(None if overwrites else np.add, *arrays))

  @parameterized.product(pattern=_PATTERNS, dtype=(np.float32, np.float64, np.int8))
  def test_indices_need_not_be_sorted_as_promised(self, pattern, dtype):
    x, updates = programs.inputs((_SIZE, dtype), (_COUNT, dtype))
    arrays = x, _indices(pattern), updates
    got = _run(_rows(lax.scatter_add, hint=True), *arrays)
    np.testing.assert_array_equal(got, _one_by_one(np.add, *arrays))

  @parameterized.product(size=(20, _SIZE), hint=(False, True))
  def test_special_values_stay_in_their_segments(self, size, hint):
    indices = _indices("sorted", size=size)
    updates = np.full(_COUNT, -0.0, np.float32)
    for segment, value in enumerate([np.nan, np.inf, 0.0, -np.inf], 5):
      updates[np.searchsorted(indices, segment) + 1] = value
    arrays = np.full(size, -0.0, np.float32), indices, updates
    got, want = _run(_rows(lax.scatter_add, hint=hint), *arrays), _one_by_one(np.add, *arrays)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(want[want == 0]))

  @parameterized.product(count=(1 << 16, 90_001), window=((), (5,)), is_sum=(False, True))
  def test_few_places_are_done_in_parts(self, count, window, is_sum):
    x, updates = programs.inputs((30, *window), (count, *window))
    arrays = x, _indices("random", count, 30), updates
    got = _run(_rows(lax.scatter_add if is_sum else lax.scatter_min), *arrays)
    np.testing.assert_array_equal(got, _one_by_one(np.add if is_sum else np.minimum, *arrays))

  @parameterized.named_parameters(
    ("two_indices", lambda x, i, u: x.at[i % 90, i % 70].add(u)),
    ("columns", lambda x, i, u: x[:3].at[:, i % 70].add(u * x[:3, :1])),
    ("wide_indices", lambda x, i, u: x.ravel().at[i.astype(jnp.uint64)].max(u)),
    ("narrow_indices", lambda x, i, u: x.at[i.astype(jnp.int8)].add(u[:, None])),
    ("bags", lambda x, i, u: x.at[i[:10_000].reshape(50, 200) % 90].add(x[:50, None])),
    ("few_long_rows", lambda x, i, u: jnp.zeros((9, _COUNT)).at[i[:7] % 9].add(u)),
    ("rows_in_short_chunks", lambda x, i, u: x.repeat(9, 1).at[i[:3001] % 90].add(u[:3001, None])),
    ("flags", lambda x, i, u: (x.ravel() > 0).at[i].set(u > 0)),
    ("complex", lambda x, i, u: (x.ravel() * 1j).at[i].set(u + 2j)),
    ("own_elements", lambda x, i, u: x.ravel().at[i].add(x.ravel()[i // 2])),
    ("batches", lambda x, i, u: jax.vmap(lambda x, i: x.at[i].add(u))(x[:2], jnp.stack([i, -i]))),
    (
      "overlapping_windows",
      lambda x, i, u: lax.scatter_add(
        x.ravel(),
        i[:, None],
        jnp.stack([u, -2 * u], 1),
        lax.ScatterDimensionNumbers((1,), (), (0,)),
      ),
    ),
  )
  def test_agrees_with_the_interpreter(self, function):
    x, updates = programs.inputs((90, 70), (_COUNT,))
    arrays = [x, _indices("random"), updates]
    (want,) = engines.run("interpreter", programs.text(function, arrays), arrays)
    np.testing.assert_array_equal(_run(function, *arrays), want)

  @parameterized.parameters((100, False), (_COUNT, True))
  def test_only_many_updates_start_threads(self, count, is_shared):
    text = programs.llvm(_rows(lax.scatter_add), (10**6,), (count, np.int32), (count,))
    self.assertEqual("hlox_scatter" in text, is_shared)

  def test_results_do_not_depend_on_the_thread_count(self):
    digests = set()
    for threads in ("1", "3", "32"):
      environment = {**os.environ, "HLOX_THREADS": threads, "PYTHONPATH": os.pathsep.join(sys.path)}
      digests.add(subprocess.check_output([sys.executable, __file__, "--digest"], env=environment))
    self.assertLen(digests, 1)


if __name__ == "__main__":
  if "--digest" in sys.argv:
    print(_digest())
  else:
    absltest.main()
