"""Programs that hlox is never tuned on, to show whether its gains carry over to new ones.

Don't profile these, or change the compiler because of their times. One that has been used that way
belongs among the variants, and a new one takes its place here.
"""

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import collector
from hlox.benchmarks.programs.program import FAMILIES
from hlox.benchmarks.programs.program import layer_norm
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import random_key
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import sgd_step
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

PROGRAMS: list[Program] = []
loops, fusion, dense, indexing = (collector(PROGRAMS, family) for family in FAMILIES)


@loops
def heston_paths(rng: Rng) -> Case:
  def run(key: Array, start: Array) -> Tree:
    def step(state: Array, key: Array) -> Tree:
      price, variance = state[:, 0], jnp.abs(state[:, 1])
      noise = jax.random.normal(key, state.shape, state.dtype) * 0.001**0.5
      mixed = -0.7 * noise[:, 0] + 0.51**0.5 * noise[:, 1]
      price = price * (1 + 0.03 * 0.001 + jnp.sqrt(variance) * noise[:, 0])
      variance = variance + 2 * (0.09 - variance) * 0.001 + 0.2 * jnp.sqrt(variance) * mixed
      return jnp.stack([price, variance], -1), price.mean()

    return lax.scan(step, start, jax.random.split(key, 1_000))

  return run, (random_key(rng), rng.uniform([0.8, 0.05], [1.2, 0.15], (12, 2)))


@loops
def neural_ode_gradient(rng: Rng) -> Case:
  def loss(params: Tree, y: Array, targets: Array) -> Array:
    def field(y: Array) -> Array:
      return jax.nn.softplus(y @ params["w1"] + params["b1"]) @ params["w2"] - 0.5 * y

    def heun(y: Array, target: Array) -> Tree:
      slope = field(y)
      y = y + 0.005 * (slope + field(y + 0.01 * slope))
      return y, ((y - target) ** 2).sum()

    return lax.scan(heun, y, targets)[1].mean()

  params = {"w1": weights(rng, 3, 20), "b1": normal(rng, 20), "w2": weights(rng, 20, 3)}
  return jax.value_and_grad(loss), (params, normal(rng, 5, 3), normal(rng, 400, 5, 3))


@loops
def hierarchical_svi(rng: Rng) -> Case:
  def run(key: Array, effects: Array, errors: Array) -> Tree:
    log_density = jax.scipy.stats.norm.logpdf

    def negative_elbo(guide: Tree, key: Array) -> Array:
      z = guide[0] + jnp.exp(guide[1]) * jax.random.normal(key, (11,))
      mean, spread, offsets = z[0], jnp.exp(z[1]), z[2:]
      prior = log_density(mean, 0, 5) - jnp.log1p((spread / 5) ** 2) + z[1]
      likelihood = log_density(effects, mean + spread * offsets, errors).sum()
      return -(prior + log_density(offsets).sum() + likelihood + guide[1].sum())

    def step(state: Tree, key: Array) -> Tree:
      guide, squares = state
      value, grads = jax.value_and_grad(negative_elbo)(guide, key)
      squares = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, squares, grads)
      guide = jax.tree.map(lambda p, g, s: p - 0.003 * g * lax.rsqrt(s), guide, grads, squares)
      return (guide, squares), value

    start = (jnp.zeros(11), jnp.full(11, -1.0)), (jnp.ones(11), jnp.ones(11))
    return lax.scan(step, start, jax.random.split(key, 800))

  return run, (random_key(rng), 5 * rng.standard_normal(9), rng.uniform(5, 15, 9))


@fusion
def lamb_update(rng: Rng) -> Case:
  def update(p: Array, g: Array, m: Array, v: Array, count: Array) -> Tree:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    step = m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-6) + 0.01 * p
    trust = jnp.linalg.norm(p) / jnp.maximum(jnp.linalg.norm(step), 1e-9)
    return p - 0.01 * trust * step, m, v

  def run(params: Tree, grads: Tree, means: Tree, squares: Tree, count: Array) -> Tree:
    return [update(p, g, m, v, count) for p, g, m, v in zip(params, grads, means, squares)]

  sizes = [(3, 3, 80, 160), (160,), (1_000, 384), (384,), (384, 6, 50)]
  p, g, m, v = ([normal(rng, *size) for size in sizes] for _ in range(4))
  return run, (p, g, m, [x * x for x in v], np.float32(17))


@fusion
def mixture_likelihood_gradient(rng: Rng) -> Case:
  def loss(params: Tree, x: Array) -> Array:
    logits, means, log_scales = params
    each = jax.scipy.stats.norm.logpdf(x[:, None], means, jnp.exp(log_scales)).sum(-1)
    return -jax.nn.logsumexp(each + jax.nn.log_softmax(logits), 1).mean()

  params = rng.standard_normal(7), rng.standard_normal((7, 5)), rng.uniform(-0.3, 0.3, (7, 5))
  return jax.value_and_grad(loss), (params, rng.standard_normal((15_000, 5)))


@fusion
def gated_response_norm(rng: Rng) -> Case:
  def run(x: Array, gain: Array, bias: Array) -> Array:
    value, gate = jnp.split(x, 2, -1)
    y = value * jax.nn.silu(gate)
    energy = jnp.sqrt((y * y).sum((1, 2), keepdims=True) + 1e-6)
    return y + gain * y * energy / (energy.mean(-1, keepdims=True) + 1e-6) + bias

  return run, (normal(rng, 6, 30, 30, 400), normal(rng, 200), normal(rng, 200))


@dense
def mixer_training_step(rng: Rng) -> Case:
  def loss(params: Tree, x: Array) -> Array:
    for tokens_in, tokens_out, channels_in, channels_out in params:
      hidden = jax.nn.gelu(jnp.einsum("btc,th->bch", layer_norm(x), tokens_in))
      x = x + jnp.einsum("bch,ht->btc", hidden, tokens_out)
      x = x + jax.nn.gelu(layer_norm(x) @ channels_in) @ channels_out
    return (x.mean(1) ** 2).mean()

  sizes = [(49, 100), (100, 49), (144, 288), (288, 144)]
  params = [[weights(rng, *size) for size in sizes] for _ in range(2)]
  return sgd_step(loss), (params, normal(rng, 10, 49, 144))


@dense
def audio_encoder_decoder(rng: Rng) -> Case:
  layout = ("NWC", "WIO", "NWC")

  def run(x: Array, down: Tree, up: Tree) -> Array:
    for w in down:
      x = jax.nn.elu(lax.conv_general_dilated(x, w, (2,), "SAME", dimension_numbers=layout))
    for w in up:
      x = jax.nn.elu(lax.conv_transpose(x, w, (2,), "SAME", dimension_numbers=layout))
    return x

  down = [weights(rng, 5, i, o) for i, o in [(2, 24), (24, 48), (48, 72)]]
  up = [weights(rng, 4, i, o) for i, o in [(72, 48), (48, 24), (24, 2)]]
  return run, (normal(rng, 3, 4_000, 2), down, up)


@dense
def gaussian_process_posterior(rng: Rng) -> Case:
  def kernel(a: Array, b: Array) -> Array:
    return jnp.exp(-((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T) / 20)

  def run(x: Array, y: Array, queries: Array) -> Tree:
    factor = jnp.linalg.cholesky(kernel(x, x) + 0.1 * jnp.eye(len(x)))
    half = jax.scipy.linalg.solve_triangular(factor, kernel(x, queries), lower=True)
    mean = half.T @ jax.scipy.linalg.solve_triangular(factor, y, lower=True)
    return mean, kernel(queries, queries) - half.T @ half

  return run, tuple(rng.standard_normal(dims) for dims in [(350, 14), (350,), (420, 14)])


@indexing
def nucleus_sampling(rng: Rng) -> Case:
  def run(key: Array, logits: Array) -> Tree:
    ordered = -jnp.sort(-logits, -1)
    kept = (jnp.cumsum(jax.nn.softmax(ordered), -1) < 0.9).sum(-1, keepdims=True)
    cutoff = jnp.take_along_axis(ordered, kept, -1)
    return jax.random.categorical(key, jnp.where(logits < cutoff, -jnp.inf, logits)), kept

  return run, (random_key(rng), 3 * rng.standard_normal((6, 9_000)))


@indexing
def expert_routing(rng: Rng) -> Case:
  def run(tokens: Array, scores: Array, gains: Array) -> Array:
    best, experts = lax.top_k(scores, 2)
    chosen = jax.nn.one_hot(experts.ravel(), 12, dtype=np.int32)
    slots = ((jnp.cumsum(chosen, 0) - 1) * chosen).sum(1).reshape(experts.shape)
    queues = jnp.zeros((12, 1_000, 72), tokens.dtype)
    queues = queues.at[experts, slots].add(tokens[:, None], mode="drop") * gains[:, None]
    returned = queues.at[experts, slots].get(mode="fill", fill_value=0)
    return (returned * jax.nn.softmax(best)[..., None]).sum(1)

  return run, (normal(rng, 6_000, 72), normal(rng, 6_000, 12), normal(rng, 12, 72))


@indexing
def random_warp(rng: Rng) -> Case:
  def warp(key: Array, image: Array) -> Array:
    matrix = jnp.eye(2, dtype=np.float32) + 0.1 * jax.random.normal(key, (2, 2), np.float32)
    grid = jnp.stack(jnp.indices(image.shape, np.float32))
    places = jnp.tensordot(matrix, grid, 1)
    return jax.scipy.ndimage.map_coordinates(image, list(places), order=1, mode="nearest")

  def run(key: Array, images: Array) -> Array:
    return jax.vmap(warp)(jax.random.split(key, len(images)), images)

  return run, (random_key(rng), normal(rng, 20, 90, 110))
