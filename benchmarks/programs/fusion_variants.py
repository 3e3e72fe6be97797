"""More fusions: reductions over each axis, data movement, and other types."""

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
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import with_gradients

PROGRAMS: list[Program] = []
program = collector(PROGRAMS, "fusion")


def _normalize(x: Array, axes: tuple[int, ...]) -> Array:
  return (x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + 1e-5)


@program
def batch_norm_gradient(rng: Rng) -> Case:
  def layer(x: Array, gain: Array, bias: Array) -> Array:
    return jax.nn.silu(_normalize(x, (0, 1, 2)) * gain + bias)

  return with_gradients(layer), (normal(rng, 16, 28, 28, 64), normal(rng, 64), normal(rng, 64))


@program
def group_norm(rng: Rng) -> Case:
  def run(x: Array, gain: Array) -> Array:
    return _normalize(x.reshape(8, 32, 32, 32, 4), (1, 2, 4)).reshape(x.shape) * gain

  return run, (normal(rng, 8, 32, 32, 128), normal(rng, 128))


@program
def rms_norm_bf16(rng: Rng) -> Case:
  def run(x: Array, residual: Array, gain: Array) -> Tree:
    x = x + residual
    wide = x.astype(np.float32)
    return x, (wide * lax.rsqrt((wide**2).mean(-1, keepdims=True) + 1e-6)).astype(x.dtype) * gain

  sizes = [(4, 256, 2048), (4, 256, 2048), (2048,)]
  return run, tuple(normal(rng, *size, dtype=jnp.bfloat16) for size in sizes)


@program
def cross_entropy_gradient(rng: Rng) -> Case:
  def loss(logits: Array, labels: Array) -> Tree:
    targets = 0.9 * jax.nn.one_hot(labels, 5_003, dtype=logits.dtype) + 0.1 / 5_003
    return -(targets * jax.nn.log_softmax(logits)).sum(-1).mean(), logits.argmax(-1)

  return jax.value_and_grad(loss, has_aux=True), (normal(rng, 256, 5_003), indices(rng, 5_003, 256))


@program
def rotary_embedding(rng: Rng) -> Case:
  def run(q: Array, k: Array, positions: Array) -> Tree:
    angle = positions[:, None, None] * 10_000 ** -(jnp.arange(32, dtype=np.float32) / 32)
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    low, high = jnp.split(q, 2, -1)
    even, odd = k[..., ::2], k[..., 1::2]
    halves = jnp.concatenate([low * cos - high * sin, high * cos + low * sin], -1)
    pairs = jnp.stack([even * cos - odd * sin, odd * cos + even * sin], -1).reshape(k.shape)
    return halves.swapaxes(1, 2), pairs.swapaxes(1, 2)

  return run, (normal(rng, 2, 512, 12, 64), normal(rng, 2, 512, 12, 64), indices(rng, 512, 512))


@program
def column_statistics(rng: Rng) -> Case:
  return lambda x: (x.mean(0), x.std(0), x.min(0), x.argmax(0)), (normal(rng, 5_000, 300),)


@program
def middle_axis_softmax(rng: Rng) -> Case:
  def run(x: Array) -> Tree:
    return jax.nn.softmax(x, 1), x.argmax(1)

  return run, (normal(rng, 8, 21, 96, 96),)


@program
def quaternion_rotation(rng: Rng) -> Case:
  def run(q: Array, v: Array) -> Array:
    q = q / jnp.linalg.norm(q, axis=-1, keepdims=True)
    twist = 2 * jnp.cross(q[:, 1:], v)
    return v + q[:, :1] * twist + jnp.cross(q[:, 1:], twist)

  return run, (normal(rng, 200_000, 4), normal(rng, 200_000, 3))


@program
def shifted_windows(rng: Rng) -> Case:
  def run(x: Array, skip: Array) -> Array:
    x = jnp.pad(jnp.concatenate([x, skip], -1), [(0, 0), (0, 3), (0, 3), (0, 0)])
    x = jnp.roll(x, (-3, -3), (1, 2)).reshape(4, 9, 7, 9, 7, 96)
    return x.transpose(0, 1, 3, 5, 2, 4).reshape(-1, 96, 49)

  return run, (normal(rng, 4, 60, 60, 64), normal(rng, 4, 60, 60, 32))


@program
def transposed_sum(rng: Rng) -> Case:
  return lambda x, y: (x + y.T) / 2, (normal(rng, 1_500, 1_100), normal(rng, 1_100, 1_500))


@program
def great_circles_f64(rng: Rng) -> Case:
  def run(a: Array, b: Array) -> Array:
    half = jnp.sin((a[:, None] - b) / 2) ** 2
    chord = half[..., 0] + jnp.cos(a[:, None, 0]) * jnp.cos(b[:, 0]) * half[..., 1]
    distance = 2 * jnp.arctan2(jnp.sqrt(chord), jnp.sqrt(1 - chord))
    return jnp.tanh(jnp.log1p(distance**1.7))

  return run, (rng.uniform(-1, 1, (400, 2)), rng.uniform(-1, 1, (500, 2)))


@program
def global_norm_clipping(rng: Rng) -> Case:
  def run(params: Tree, grads: Tree) -> Tree:
    norm = jnp.sqrt(sum((g**2).sum() for g in grads))
    return [p - jnp.where(norm < 1, g, g / norm) for p, g in zip(params, grads)], norm

  sizes = [(96, 288), (288,), (96, 96), (96,), (96, 384), (384,), (384, 96), (96,)] * 8
  return run, tuple([normal(rng, *size) for size in sizes] for _ in range(2))


@program
def wave_stencil_3d(rng: Rng) -> Case:
  def step(_: Array, state: Tree) -> Tree:
    u, before = state
    around = sum(jnp.roll(u, shift, axis) for shift in (-1, 1) for axis in range(3))
    return 2 * u - before + 0.1 * (around - 6 * u), u

  return lambda u: lax.fori_loop(0, 8, step, (u, u))[0], (normal(rng, 64, 64, 64),)
