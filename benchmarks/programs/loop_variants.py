"""More loops over small arrays: branches, data-dependent trip counts, and nested loops."""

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
from hlox.benchmarks.programs.program import weights

PROGRAMS: list[Program] = []
program = collector(PROGRAMS, "loops")


@program
def adaptive_ode(rng: Rng) -> Case:
  def field(y: Array) -> Array:
    return jnp.stack([y[1], 2 * (1 - y[0] ** 2) * y[1] - y[0]])

  def step(state: Tree) -> Tree:
    t, y, h = state
    h = jnp.minimum(h, 40 - t)
    a = field(y)
    b = field(y + h / 2 * a)
    c = field(y + 0.75 * h * b)
    new = y + h * (2 * a + 3 * b + 4 * c) / 9
    error = h * (-5 * a / 72 + b / 12 + c / 9 - field(new) / 8)
    size = jnp.linalg.norm(error / (1e-8 + 1e-8 * jnp.abs(y)))
    t, y = lax.cond(size <= 1, lambda: (t + h, new), lambda: (t, y))
    return t, y, h * jnp.clip(0.9 * size ** (-1 / 3), 0.2, 5)

  def run(y: Array) -> Array:
    return lax.while_loop(lambda state: state[0] < 40, step, (0.0, y, 0.01))[1]

  return run, (rng.uniform(0.5, 2, 2),)


def _lstm(params: Tree, xs: Array) -> Array:
  w, b = params

  def cell(state: Tree, x: Array) -> Tree:
    h, c = state
    i, f, g, o = jnp.split(jnp.concatenate([x, h], -1) @ w + b, 4, -1)
    c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
    h = jax.nn.sigmoid(o) * jnp.tanh(c)
    return (h, c), h

  zeros = jnp.zeros((xs.shape[1], len(b) // 4), xs.dtype)
  return lax.scan(cell, (zeros, zeros), xs)[1]


@program
def lstm(rng: Rng) -> Case:
  return _lstm, ((weights(rng, 88, 256), normal(rng, 256)), normal(rng, 500, 1, 24))


@program
def lstm_gradient(rng: Rng) -> Case:
  gradient = jax.grad(lambda params, xs: (_lstm(params, xs) ** 2).mean())
  return gradient, ((weights(rng, 68, 192), normal(rng, 192)), normal(rng, 100, 8, 20))


@program
def hamiltonian_monte_carlo(rng: Rng) -> Case:
  def run(key: Array, x: Array, counts: Array) -> Tree:
    def energy(w: Array) -> Array:
      rate = x @ w
      return (jnp.exp(rate) - counts * rate).sum() + w @ w / 2

    def leapfrog(_: Array, state: Tree) -> Tree:
      w, p = state
      p = p - 0.02 * jax.grad(energy)(w)
      w = w + 0.04 * p
      return w, p - 0.02 * jax.grad(energy)(w)

    def draw(w: Array, key: Array) -> Tree:
      push, accept = jax.random.split(key)
      p = jax.random.normal(push, w.shape)
      new, new_p = lax.fori_loop(0, 8, leapfrog, (w, p))
      gain = energy(w) + p @ p / 2 - energy(new) - new_p @ new_p / 2
      w = jnp.where(jnp.log(jax.random.uniform(accept)) < gain, new, w)
      return w, w

    return lax.scan(draw, jnp.zeros(5), jax.random.split(key, 150))[1]

  return run, (random_key(rng), 0.5 * rng.standard_normal((60, 5)), 1.0 * rng.poisson(1.5, 60))


@program
def particle_filter(rng: Rng) -> Case:
  def run(key: Array, readings: Array) -> Tree:
    def step(particles: Array, inputs: Tree) -> Tree:
      key, reading = inputs
      move, offset = jax.random.split(key)
      particles = 0.9 * particles + 0.4 * jax.random.normal(move, particles.shape)
      weight = jax.nn.softmax(-(particles + reading**2 * jnp.exp(-particles)) / 2)
      marks = (jnp.arange(128) + jax.random.uniform(offset)) / 128
      return particles[jnp.searchsorted(jnp.cumsum(weight), marks)], weight @ particles

    return lax.scan(step, jnp.zeros(128), (jax.random.split(key, len(readings)), readings))

  return run, (random_key(rng), rng.standard_normal(300))


@program
def cholesky_in_scan(rng: Rng) -> Case:
  def step(cov: Array, x: Array) -> Tree:
    factor = jnp.linalg.cholesky(cov)
    white = jax.scipy.linalg.solve_triangular(factor, x, lower=True)
    surprise = white @ white / 2 + jnp.log(jnp.diag(factor)).sum()
    return 0.95 * cov + 0.05 * jnp.outer(x, x), surprise

  return lambda xs: lax.scan(step, jnp.eye(4), xs), (rng.standard_normal((1_500, 4)),)


@program
def hmm_forward_gradient(rng: Rng) -> Case:
  def loss(logits: Array, evidence: Array) -> Array:
    transition = jax.nn.log_softmax(logits)

    def step(belief: Array, seen: Array) -> Tree:
      belief = jax.nn.logsumexp(belief[:, None] + transition, 0) + seen
      total = jax.nn.logsumexp(belief)
      return belief - total, total

    return lax.scan(step, jnp.zeros(10, np.float32), evidence)[1].sum()

  return jax.value_and_grad(loss), (normal(rng, 10, 10), normal(rng, 1_000, 10))


@program
def conjugate_gradients(rng: Rng) -> Case:
  def run(diagonal: Array, b: Array) -> Array:
    def apply(x: Array) -> Array:
      padded = jnp.pad(x, 1)
      return diagonal * x - padded[2:] - padded[:-2]

    return jax.scipy.sparse.linalg.cg(apply, b, tol=1e-13, maxiter=2_000)[0]

  return run, (2 + rng.uniform(0, 0.002, 500), rng.standard_normal(500))


@program
def cart_pole_rollouts(rng: Rng) -> Case:
  def rollout(start: Array, w1: Array, w2: Array) -> Tree:
    def step(state: Array, _: None) -> Tree:
      force = 10 * jnp.tanh(jnp.tanh(state @ w1) @ w2)
      _, speed, angle, spin = state
      push = (force + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
      turn = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / (2 / 3 - jnp.cos(angle) ** 2 / 22)
      state += 0.02 * jnp.stack([speed, push - turn * jnp.cos(angle) / 22, spin, turn])
      fallen = (jnp.abs(state[0]) > 2.4) | (jnp.abs(state[2]) > 0.2)
      return jnp.where(fallen, start, state), fallen

    return lax.scan(step, start, length=1_000)

  arguments = rng.uniform(-0.05, 0.05, (8, 4)), rng.standard_normal((4, 16)), rng.uniform(-1, 1, 16)
  return jax.vmap(rollout, (0, None, None)), arguments


@program
def edit_distance(rng: Rng) -> Case:
  def run(a: Array, b: Array) -> Array:
    def fill_row(above: Array, letter: Array) -> Tree:
      def fill_cell(left: Array, inputs: Tree) -> Tree:
        up, corner, other = inputs
        cost = jnp.minimum(jnp.minimum(left, up) + 1, corner + (letter != other))
        return cost, cost

      row = lax.scan(fill_cell, above[0] + 1, (above[1:], above[:-1], b))[1]
      return jnp.concatenate([above[:1] + 1, row]), None

    return lax.scan(fill_row, jnp.arange(len(b) + 1, dtype=np.int32), a)[0]

  return run, (indices(rng, 4, 400), indices(rng, 4, 500))


@program
def q_learning(rng: Rng) -> Case:
  def step(table: Array, experience: Tree) -> Tree:
    state, action, reward, following = experience
    error = reward + 0.9 * table[following].max() - table[state, action]
    return table.at[state, action].add(0.1 * error), error

  count = 10_000
  states, following = indices(rng, 100, 2, count)
  experience = states, indices(rng, 6, count), normal(rng, count), following
  return lambda table, log: lax.scan(step, table, log), (normal(rng, 100, 6), experience)


@program
def sinkhorn(rng: Rng) -> Case:
  def run(cost: Array) -> Tree:
    def step(_: Array, potentials: Tree) -> Tree:
      f = -0.1 * jax.nn.logsumexp((potentials[1] - cost) / 0.1, 1)
      return f, -0.1 * jax.nn.logsumexp((f[:, None] - cost) / 0.1, 0)

    return lax.fori_loop(0, 200, step, (jnp.zeros_like(cost[:, 0]), jnp.zeros_like(cost[0])))

  return run, (normal(rng, 48, 48) ** 2,)
