"""More dense algebra: other operand orders, sizes and types, convolutions, and pooling."""

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import collector
from hlox.benchmarks.programs.program import convolve
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights
from hlox.benchmarks.programs.program import with_gradients

PROGRAMS: list[Program] = []
program = collector(PROGRAMS, "dense")


@program
def matrix_vector(rng: Rng) -> Case:
  return lambda a, x: (a @ x) @ a, (normal(rng, 3_000, 2_048), normal(rng, 2_048))


@program
def attention(rng: Rng) -> Case:
  def run(q: Array, k: Array, v: Array) -> Array:
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)

  return run, (normal(rng, 2, 320, 8, 64), normal(rng, 2, 320, 2, 64), normal(rng, 2, 320, 2, 64))


@program
def odd_sized_layers(rng: Rng) -> Case:
  def run(x: Array, layers: Tree) -> Array:
    for w, b in layers:
      x = jax.nn.relu(x @ w + b)
    return x

  layers = [(weights(rng, i, o), normal(rng, o)) for i, o in [(517, 1_001), (1_001, 67), (67, 3)]]
  return run, (normal(rng, 333, 517), layers)


@program
def transposed_operands(rng: Rng) -> Case:
  def run(a: Array, b: Array, c: Array) -> Tree:
    return a.T @ b, a @ b.T, a.T @ c.T

  return run, (normal(rng, 600, 400), normal(rng, 600, 400), normal(rng, 300, 600))


@program
def gated_mlp_bf16(rng: Rng) -> Case:
  def run(x: Array, gate: Array, up: Array, down: Array) -> Array:
    return (jax.nn.silu(x @ gate) * (x @ up)) @ down

  layers = (weights(rng, *s, dtype=jnp.bfloat16) for s in [(512, 1_408)] * 2 + [(1_408, 512)])
  return run, (normal(rng, 96, 512, dtype=jnp.bfloat16), *layers)


@program
def newton_schulz_f64(rng: Rng) -> Case:
  def run(x: Array) -> Array:
    x = x / jnp.linalg.norm(x)
    for _ in range(3):
      x = 1.5 * x - 0.5 * (x @ x.T) @ x
    return x

  return run, (rng.standard_normal((250, 500)),)


@program
def strided_convolution_gradient(rng: Rng) -> Case:
  run = with_gradients(lambda x, w: convolve(x, w, stride=2))
  return run, (normal(rng, 8, 28, 28, 64), weights(rng, 3, 3, 64, 128))


@program
def dilated_convolution_gradient(rng: Rng) -> Case:
  run = with_gradients(lambda x, w: convolve(x, w, dilation=3))
  return run, (normal(rng, 2, 45, 45, 40), weights(rng, 3, 3, 40, 40))


@program
def grouped_convolution_gradient(rng: Rng) -> Case:
  run = with_gradients(lambda x, w: convolve(x, w, groups=4))
  return run, (normal(rng, 2, 14, 14, 64), weights(rng, 3, 3, 16, 64))


@program
def nchw_convolution_gradient(rng: Rng) -> Case:
  def layers(x: Array, stem: Array, w: Array) -> Array:
    return lax.conv(jnp.tanh(lax.conv(x, stem, (2, 2), "SAME")), w, (1, 1), "VALID")

  kernels = normal(rng, 32, 3, 7, 7, scale=0.08), normal(rng, 48, 32, 3, 3, scale=0.06)
  return with_gradients(layers), (normal(rng, 4, 3, 64, 64), *kernels)


@program
def depthwise_gradient(rng: Rng) -> Case:
  run = with_gradients(lambda x, w: convolve(x, w, groups=48))
  return run, (normal(rng, 2, 20, 20, 48), weights(rng, 5, 5, 1, 48))


@program
def average_pooling_gradient(rng: Rng) -> Case:
  def pool(x: Array) -> Array:
    x = lax.reduce_window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 1, 1, 1), "SAME") / 9
    return lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4

  return with_gradients(pool), (normal(rng, 4, 32, 32, 64),)


@program
def overlapping_max_pooling_gradient(rng: Rng) -> Case:
  def pool(x: Array) -> Array:
    return lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")

  return with_gradients(pool), (normal(rng, 4, 56, 56, 64),)
