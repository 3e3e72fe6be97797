"""More sorts, scans, gathers, scatters and random bits."""

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import collector
from hlox.benchmarks.programs.program import indices
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import random_key
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import with_gradients

PROGRAMS: list[Program] = []
program = collector(PROGRAMS, "indexing")


@program
def row_sorts(rng: Rng) -> Case:
  def run(wide: Array, narrow: Array) -> Tree:
    return jnp.sort(wide), jnp.argsort(narrow, descending=True)

  return run, (normal(rng, 64, 700), indices(rng, 1_000, 3_000, 12))


@program
def column_median(rng: Rng) -> Case:
  return lambda x: jnp.median(x, 0), (rng.standard_normal((501, 100)),)


@program
def scans_along_each_axis(rng: Rng) -> Case:
  def run(x: Array) -> Tree:
    return jnp.cumsum(x, 0), lax.cummax(x, 1, reverse=True), jnp.cumprod(1 + x / 100, 2)

  return run, (normal(rng, 50, 120, 100),)


@program
def cumulative_logsumexp(rng: Rng) -> Case:
  return lambda x: lax.cumlogsumexp(x, 1), (normal(rng, 16, 3_000),)


@program
def associative_scan(rng: Rng) -> Case:
  def run(decay: Array, x: Array) -> Array:
    return lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (decay, x))[1]

  return run, (rng.uniform(0.5, 1, (2_048, 128)).astype(np.float32), normal(rng, 2_048, 128))


@program
def embedding_gradient(rng: Rng) -> Case:
  def run(table: Array, positions: Array, tokens: Array) -> Tree:
    return with_gradients(lambda table, positions: 16 * table[tokens] + positions)(table, positions)

  return run, (normal(rng, 8_000, 256), normal(rng, 256, 256), indices(rng, 8_000, 16, 256))


@program
def histogram(rng: Rng) -> Case:
  def run(x: Array, labels: Array) -> Tree:
    return jnp.histogram(x, 64, (-4, 4))[0], jnp.bincount(labels, length=1_000)

  return run, (rng.standard_normal(200_000), indices(rng, 1_000, 500_000))


@program
def searchsorted(rng: Rng) -> Case:
  return jnp.searchsorted, (np.sort(normal(rng, 10_000)), normal(rng, 100_000))


@program
def take_along_axis(rng: Rng) -> Case:
  def run(x: Array, columns: Array, rows: Array) -> Array:
    return jnp.take_along_axis(x, columns, 1) - jnp.take_along_axis(x, rows, 0)

  return run, (normal(rng, 800, 600), indices(rng, 600, 800, 600), indices(rng, 800, 800, 600))


@program
def dropout(rng: Rng) -> Case:
  def run(key: Array, x: Array) -> Array:
    return jnp.where(jax.random.bernoulli(key, np.float32(0.9), x.shape), x / 0.9, 0)

  return run, (random_key(rng), normal(rng, 8, 128, 768))


@program
def random_categorical(rng: Rng) -> Case:
  return jax.random.categorical, (random_key(rng), normal(rng, 64, 8_000))


@program
def random_permutation(rng: Rng) -> Case:
  return jax.random.permutation, (random_key(rng), normal(rng, 30_000, 16))
