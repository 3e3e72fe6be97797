"""The 24 programs behind the headline figures, written in JAX as its users write them."""

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import collector
from hlox.benchmarks.programs.program import convolve
from hlox.benchmarks.programs.program import FAMILIES
from hlox.benchmarks.programs.program import layer_norm
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import sgd_step
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

PROGRAMS: list[Program] = []
loops, fusion, dense, indexing = (collector(PROGRAMS, family) for family in FAMILIES)


# Loops over small arrays: simulation, filtering, sampling, recurrent models.


@loops
def rk4_oscillators(rng: Rng) -> Case:
  def force(y: Array) -> Array:
    x, v = y[:8], y[8:]
    return jnp.concatenate([v, jnp.roll(x, 1) + jnp.roll(x, -1) - 2 * x - 0.1 * v - x**3])

  def step(y: Array, _: Tree, h: float = 0.002) -> Tree:
    a = force(y)
    b = force(y + h / 2 * a)
    c = force(y + h / 2 * b)
    d = force(y + h * c)
    y = y + h / 6 * (a + 2 * b + 2 * c + d)
    return y, y[0]

  return lambda y: lax.scan(step, y, length=10_000), (normal(rng, 16, dtype=np.float64),)


@loops
def kalman_filter(rng: Rng) -> Case:
  def run(a: Array, h: Array, readings: Array) -> Tree:
    def step(state: Tree, z: Array) -> Tree:
      mean, cov = a @ state[0], a @ state[1] @ a.T + 0.01 * jnp.eye(6)
      gain = cov @ h / (h @ cov @ h + 0.5)
      mean = mean + gain * (z - h @ mean)
      return (mean, cov - jnp.outer(gain, h @ cov)), mean

    return lax.scan(step, (jnp.zeros(6), jnp.eye(6)), readings)[1]

  a = 0.9 * np.linalg.qr(rng.standard_normal((6, 6)))[0]
  return run, (a, rng.standard_normal(6), rng.standard_normal(5_000))


@loops
def leapfrog_logistic(rng: Rng) -> Case:
  def run(x: Array, y: Array, w: Array, p: Array) -> Tree:
    grad = jax.grad(lambda w: jnp.logaddexp(0, -y * (x @ w)).sum() + w @ w / 2)

    def step(_: Tree, state: Tree) -> Tree:
      p = state[1] - 0.002 * grad(state[0])
      return state[0] + 0.002 * p, p

    return lax.fori_loop(0, 1_000, step, (w, p))

  return run, (normal(rng, 200, 10), np.sign(normal(rng, 200)), normal(rng, 10), normal(rng, 10))


@loops
def gru_gradient(rng: Rng) -> Case:
  def loss(params: Tree, xs: Array) -> Array:
    wx, wh = params

    def cell(h: Array, x: Array) -> Tree:
      xr, xz, xn = jnp.split(x @ wx, 3, -1)
      hr, hz, hn = jnp.split(h @ wh, 3, -1)
      z = jax.nn.sigmoid(xz + hz)
      h = z * h + (1 - z) * jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
      return h, h

    return (lax.scan(cell, jnp.zeros((4, 32), np.float32), xs)[1] ** 2).mean()

  return jax.grad(loss), ((weights(rng, 16, 96), weights(rng, 32, 96)), normal(rng, 256, 4, 16))


@loops
def viterbi(rng: Rng) -> Case:
  def run(transition: Array, emission: Array, symbols: Array) -> Tree:
    def forward(score: Array, symbol: Array) -> Tree:
      paths = score[:, None] + transition
      return paths.max(0) + emission[:, symbol], paths.argmax(0)

    score, back = lax.scan(forward, jnp.zeros(12), symbols)
    return lax.scan(lambda s, b: (b[s], s), score.argmax(), back, reverse=True)[1]

  return run, (
    rng.standard_normal((12, 12)),
    rng.standard_normal((12, 30)),
    rng.integers(30, size=5_000, dtype=np.int32),
  )


@loops
def metropolis(rng: Rng) -> Case:
  def run(key: Array, x: Array) -> Tree:
    def step(state: Tree, _: Tree) -> Tree:
      key, x = state
      key, move, accept = jax.random.split(key, 3)
      proposal = x + 0.5 * jax.random.normal(move, x.shape)
      keep = jnp.log(jax.random.uniform(accept)) < (x @ x - proposal @ proposal) / 2
      x = jnp.where(keep, proposal, x)
      return (key, x), x

    return lax.scan(step, (key, x), length=2_000)[1]

  return run, (np.array([0, 7], np.uint32), rng.standard_normal(4))


# Fusions: bound by memory or by vector arithmetic.


@fusion
def bias_gelu(rng: Rng) -> Case:
  return lambda x, b: jax.nn.gelu(x + b), (normal(rng, 2048, 1024), normal(rng, 1024))


@fusion
def softmax(rng: Rng) -> Case:
  return jax.nn.softmax, (normal(rng, 2048, 1000),)


@fusion
def layer_norm_gradient(rng: Rng) -> Case:
  return (
    jax.grad(lambda x, g, t: (layer_norm(x) * g * t).sum(), (0, 1)),
    (normal(rng, 2048, 768), normal(rng, 768), normal(rng, 2048, 768)),
  )


@fusion
def adam_update(rng: Rng) -> Case:
  def run(p: Array, g: Array, m: Array, v: Array) -> Tree:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p - 1e-3 * m / (jnp.sqrt(v) + 1e-8), m, v

  p, g, m, v = (normal(rng, 1 << 20) for _ in range(4))
  return run, (p, g, m, v * v)


@fusion
def black_scholes(rng: Rng) -> Case:
  def run(spot: Array, strike: Array, years: Array) -> Tree:
    spread = 0.3 * jnp.sqrt(years)
    d = (jnp.log(spot / strike) + 0.065 * years) / spread
    cdf = jax.scipy.stats.norm.cdf
    return spot * cdf(d) - strike * jnp.exp(-0.02 * years) * cdf(d - spread)

  return run, tuple(rng.uniform(0.5, 2, 1 << 18) for _ in range(3))


@fusion
def heat_stencil(rng: Rng) -> Case:
  def step(_: Tree, u: Array) -> Tree:
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return u.at[1:-1, 1:-1].set(0.2 * (around + u[1:-1, 1:-1]))

  return lambda u: lax.fori_loop(0, 40, step, u), (normal(rng, 512, 512),)


@fusion
def n_body_forces(rng: Rng) -> Case:
  def run(x: Array, mass: Array) -> Tree:
    apart = x[None] - x[:, None]
    return (apart * (mass * ((apart**2).sum(-1) + 0.1) ** -1.5)[..., None]).sum(1)

  return run, (normal(rng, 1024, 3), normal(rng, 1024) ** 2)


# Dense algebra: bound by the multiply-add units.


@dense
def matmul(rng: Rng) -> Case:
  return jnp.matmul, (normal(rng, 1024, 1024), normal(rng, 1024, 1024))


@dense
def small_batched_matmul(rng: Rng) -> Case:
  return jnp.matmul, tuple(normal(rng, 4096, 8, 8, dtype=np.float64) for _ in range(2))


@dense
def mlp_training_step(rng: Rng) -> Case:
  def loss(params: Tree, x: Array, labels: Array) -> Array:
    for w, b in params[:-1]:
      x = jnp.tanh(x @ w + b)
    logits = jax.nn.log_softmax(x @ params[-1][0] + params[-1][1])
    return -jnp.take_along_axis(logits, labels[:, None], 1).mean()

  params = [(weights(rng, i, o), normal(rng, o)) for i, o in [(784, 512), (512, 256), (256, 10)]]
  return sgd_step(loss), (params, normal(rng, 128, 784), rng.integers(10, size=128, dtype=np.int32))


@dense
def transformer_training_step(rng: Rng) -> Case:
  def loss(params: Tree, x: Array) -> Array:
    for qkv, out, up, down in params:
      q, k, v = jnp.unstack((layer_norm(x) @ qkv).reshape(4, 128, 3, 4, 32), axis=2)
      scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * 32**-0.5
      scores = jnp.where(jnp.tri(128, dtype=bool), scores, -1e9)
      x = x + jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape) @ out
      x = x + jax.nn.gelu(layer_norm(x) @ up) @ down
    return (x**2).mean()

  sizes = [(128, 384), (128, 128), (128, 512), (512, 128)]
  return sgd_step(loss), (
    [[weights(rng, *s) for s in sizes] for _ in range(2)],
    normal(rng, 4, 128, 128),
  )


@dense
def cnn_training_step(rng: Rng) -> Case:
  def loss(params: Tree, x: Array) -> Array:
    for w in params:
      x = jnp.tanh(convolve(x, w))
      x = lax.reduce_window(x, -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return (x**2).mean()

  params = [weights(rng, 3, 3, i, o) for i, o in [(3, 32), (32, 64), (64, 64)]]
  return sgd_step(loss), (params, normal(rng, 16, 32, 32, 3))


@dense
def separable_convolution(rng: Rng) -> Case:
  def run(x: Array, depthwise: Array, pointwise: Array) -> Tree:
    return jax.nn.relu6(convolve(jax.nn.relu6(convolve(x, depthwise, groups=96)), pointwise))

  return run, (normal(rng, 2, 56, 56, 96), weights(rng, 3, 3, 1, 96), weights(rng, 1, 1, 96, 64))


# Indexing: sorts, scans, gathers, scatters and random bits.


@indexing
def argsort(rng: Rng) -> Case:
  return jnp.argsort, (normal(rng, 1 << 17),)


@indexing
def top_k(rng: Rng) -> Case:
  return lambda x: lax.top_k(x, 16), (normal(rng, 64, 32_000),)


@indexing
def cumulative_sum(rng: Rng) -> Case:
  return jnp.cumsum, (rng.standard_normal(1 << 20),)


@indexing
def message_passing(rng: Rng) -> Case:
  def run(nodes: Array, senders: Array, receivers: Array, weight: Array) -> Tree:
    return jax.ops.segment_sum(nodes[senders] * weight[:, None], receivers, len(nodes))

  senders, receivers = rng.integers(10_000, size=(2, 100_000), dtype=np.int32)
  return run, (normal(rng, 10_000, 32), senders, receivers, normal(rng, 100_000))


@indexing
def random_normal(rng: Rng) -> Case:
  return lambda key: jax.random.normal(key, (1 << 20,), np.float32), (np.array([0, 3], np.uint32),)
