"""Programs at two sizes, to show how run and compile time grow."""

from collections.abc import Callable
import functools
import itertools

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import layer_norm
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import sgd_step
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

FACTOR = 10

PROGRAMS: list[Program] = []  # Each small program, and then its large twin.
_Scalable = Callable[[Rng, int], Case]


def _twins(family: str) -> Callable[[_Scalable], _Scalable]:
  def at(scale: int, make: _Scalable, rng: Rng) -> Case:
    return make(rng, scale)

  def add(make: _Scalable) -> _Scalable:
    for scale in (1, FACTOR):
      name = f"{make.__name__}_{scale}x"
      PROGRAMS.append(Program(name, family, functools.partial(at, scale, make)))
    return make

  return add


# Larger arrays, in a program of the same length.


@_twins("loops")
def recurrence_steps(rng: Rng, scale: int) -> Case:
  def run(w: Array, xs: Array) -> Tree:
    return lax.scan(lambda h, x: (jnp.tanh(h @ w / 2 + x), h), xs[0], xs)

  return run, (weights(rng, 8, 8), normal(rng, 10_000 * scale, 8))


@_twins("fusion")
def normalized_rows(rng: Rng, scale: int) -> Case:
  return lambda x: jax.nn.gelu(layer_norm(x)), (normal(rng, 1_000 * scale, 512),)


@_twins("dense")
def product_rows(rng: Rng, scale: int) -> Case:
  return jnp.matmul, (normal(rng, 400 * scale, 512), weights(rng, 512, 512))


@_twins("indexing")
def sorted_elements(rng: Rng, scale: int) -> Case:
  return lambda x: jnp.cumsum(jnp.sort(x)), (rng.standard_normal(20_000 * scale),)


# Longer programs, on arrays of about the same size.


@_twins("dense")
def equal_layers(rng: Rng, scale: int) -> Case:
  return _training_step(rng, [96] * (4 * scale + 1))


@_twins("dense")
def unequal_layers(rng: Rng, scale: int) -> Case:
  """No two layers have the same shape, so no kernel can be shared."""
  count = 4 * scale + 1
  return _training_step(rng, list(range(96 - count // 2, 97 + count // 2)))


@_twins("fusion")
def elementwise_chain(rng: Rng, scale: int) -> Case:
  def run(x: Array, target: Array) -> Array:
    for step in range(20 * scale):
      x = x + jnp.tanh(target - x) / (10 + step)
    return x

  return run, (normal(rng, 20_000), normal(rng, 20_000))


def _training_step(rng: Rng, widths: list[int]) -> Case:
  def loss(params: Tree, x: Array) -> Array:
    for w in params:
      x = jnp.tanh(x @ w)
    return (x**2).mean()

  params = [weights(rng, i, o) for i, o in itertools.pairwise(widths)]
  return sgd_step(loss), (params, normal(rng, 128, widths[0]))
