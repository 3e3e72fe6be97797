"""Whole models, at the sizes that people run on a CPU, with random weights."""

import functools

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs import image_networks
from hlox.benchmarks.programs import transformers
from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import collector
from hlox.benchmarks.programs.program import indices
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

PROGRAMS: list[Program] = []
inference = collector(PROGRAMS, "inference")
narrow = collector(PROGRAMS, "narrow")
# hlox rounds bf16 after each op and XLA may not, a difference that grows through dozens of layers.
deep_bf16 = collector(PROGRAMS, "narrow", tolerance=6e-2)
training = collector(PROGRAMS, "training")
science = collector(PROGRAMS, "science")

_bert_base = functools.partial(
  transformers.blocks, layers=12, width=768, heads=12, batch=1, length=128
)
_resnet50 = functools.partial(image_networks.resnet, depths=(3, 4, 6, 3), batch=1, side=224)
_smollm2_135m = functools.partial(
  transformers.llama_decoding,
  layers=30,
  width=576,
  heads=9,
  groups=3,
  hidden=1536,
  vocabulary=49152,
  cache_length=512,
  steps=8,
)


def _gradient(network: Case) -> Case:
  """A loss of a network whose first argument is its weights, and their gradient."""
  function, arguments = network
  return jax.value_and_grad(lambda *inputs: (function(*inputs) ** 2).mean()), arguments


@inference
def bert_base(rng: Rng) -> Case:
  return _bert_base(rng)


@inference
def minilm_batch(rng: Rng) -> Case:
  return transformers.blocks(rng, layers=6, width=384, heads=12, batch=16, length=128)


@inference
def resnet50(rng: Rng) -> Case:
  return _resnet50(rng)


inference(image_networks.mobilenet_v2)


@inference
def llama_decoding(rng: Rng) -> Case:
  return _smollm2_135m(rng)


@inference
def long_attention(rng: Rng) -> Case:
  return transformers.causal_attention(rng, length=4096, heads=4, size=64)


@deep_bf16
def bert_base_bf16(rng: Rng) -> Case:
  return _bert_base(rng, dtype=jnp.bfloat16)


@deep_bf16
def resnet50_bf16(rng: Rng) -> Case:
  return _resnet50(rng, dtype=jnp.bfloat16)


@deep_bf16
def llama_decoding_bf16(rng: Rng) -> Case:
  return _smollm2_135m(rng, dtype=jnp.bfloat16)


@narrow
def llama_decoding_int8(rng: Rng) -> Case:
  return _smollm2_135m(rng, int8_weights=True)


@narrow
def int8_product(rng: Rng) -> Case:
  matrices = (rng.integers(-128, 128, dims, np.int8) for dims in [(512, 2048), (2048, 1024)])
  return functools.partial(jnp.matmul, preferred_element_type=np.int32), tuple(matrices)


@training
def gpt_gradient(rng: Rng) -> Case:
  return _gradient(
    transformers.blocks(rng, layers=6, width=384, heads=6, batch=4, length=256, causal=True)
  )


@training
def resnet18_gradient(rng: Rng) -> Case:
  return _gradient(
    image_networks.resnet(
      rng, depths=(2, 2, 2, 2), batch=16, side=32, bottleneck=False, training=True
    )
  )


@training
def recommender_gradient(rng: Rng) -> Case:
  """Bags of embeddings and an MLP, as in DLRM."""
  rows = 100_000

  def run(params: Tree, ids: Array) -> Array:
    tables, layers = params
    x = jnp.concatenate([table[bag].sum(1) for table, bag in zip(tables, ids)], -1)
    for w in layers:
      x = jnp.tanh(x @ w)
    return x

  tables = [normal(rng, rows, 32, scale=0.2) for _ in range(8)]
  layers = [weights(rng, *dims) for dims in [(256, 256), (256, 64), (64, 1)]]
  return _gradient((run, ((tables, layers), indices(rng, rows, 8, 2048, 20))))


@training
def rollouts(rng: Rng) -> Case:
  """Damped pendulums under a small policy network, as in reinforcement learning."""

  def run(policy: Tree, start: Tree) -> Tree:
    def step(state: Tree, _: None) -> Tree:
      angle, speed = state
      seen = jnp.stack([jnp.cos(angle), jnp.sin(angle), speed], -1)
      torque = (jnp.tanh(jnp.tanh(seen @ policy[0]) @ policy[1]) @ policy[2])[:, 0]
      speed = 0.9 * speed + 0.05 * (0.3 * torque - jnp.sin(angle))
      return (angle + 0.05 * speed, speed), (angle**2).mean()

    # The speeds die down to rounding noise, so they can't be compared.
    (angle, _), spreads = lax.scan(step, start, length=200)
    return angle, spreads

  policy = [weights(rng, *dims) for dims in [(3, 64), (64, 64), (64, 1)]]
  return run, (policy, (normal(rng, 2048, scale=0.5), normal(rng, 2048, scale=0.5)))


@science
def turbulence(rng: Rng) -> Case:
  """Two-dimensional Navier-Stokes by the pseudo-spectral method."""
  side = 512

  def run(vorticity: Array) -> Array:
    ky = jnp.fft.fftfreq(side, 1 / side, dtype=np.float32)[:, None]
    kx = jnp.fft.rfftfreq(side, 1 / side, dtype=np.float32)
    square = kx**2 + ky**2

    def step(_: Array, w: Array) -> Array:
      stream = w / jnp.maximum(square, 1)
      u, v, wx, wy = (jnp.fft.irfft2(1j * f) for f in (ky * stream, -kx * stream, kx * w, ky * w))
      return (w - 1e-3 * jnp.fft.rfft2(u * wx + v * wy)) / (1 + 1e-6 * square)

    return jnp.fft.irfft2(lax.fori_loop(0, 10, step, jnp.fft.rfft2(vorticity)))

  return run, (normal(rng, side, side),)


@science
def gaussian_process(rng: Rng) -> Case:
  """The gradient of the marginal likelihood, in f64."""
  points = 1500

  def likelihood(scales: Array, x: Array, y: Array) -> Array:
    z = x / scales
    kernel = jnp.exp(-((z[:, None] - z) ** 2).sum(-1) / 2)
    factor = jnp.linalg.cholesky(kernel + 0.1 * jnp.eye(points))
    return y @ jax.scipy.linalg.cho_solve((factor, True), y) / 2 + jnp.log(jnp.diag(factor)).sum()

  data = rng.standard_normal((points, 6)), rng.standard_normal(points)
  return jax.value_and_grad(likelihood), (np.ones(6), *data)


@science
def small_decompositions(rng: Rng) -> Case:
  """The normals and rigid fits of a point cloud: many 3x3 eigh and SVD, and 6x6 solves."""
  count = 20_000

  def run(points: Array, systems: Array, sides: Array) -> Tree:
    return (
      jnp.linalg.eigh(jnp.einsum("nki,nkj->nij", points, points))[0],
      jnp.linalg.svd(points[:, :3])[1],
      jnp.linalg.solve(systems + 8 * jnp.eye(6, dtype=np.float32), sides),
    )

  return run, (normal(rng, count, 8, 3), normal(rng, count, 6, 6), normal(rng, count, 6, 1))


@science
def sparse_solver(rng: Rng) -> Case:
  """Conjugate gradients on a graph's Laplacian, held as a list of edges."""
  rows = 200_000

  def run(senders: Array, receivers: Array, b: Array) -> Array:
    def product(x: Array) -> Array:
      flow = x[senders] - x[receivers]
      sent = jax.ops.segment_sum(flow, senders, rows, indices_are_sorted=True)
      return x + sent - jax.ops.segment_sum(flow, receivers, rows)

    return jax.scipy.sparse.linalg.cg(product, b, tol=0, maxiter=15)[0]

  senders = np.repeat(np.arange(rows, dtype=np.int32), 8)
  receivers = (senders + rng.integers(1, 2000, len(senders), np.int32)) % rows
  return run, (senders, receivers, normal(rng, rows))


@science
def molecular_dynamics(rng: Rng) -> Case:
  """Soft spheres with a neighbour list, and forces by differentiation."""
  atoms = 16_000

  def run(start: Array, neighbours: Array) -> Tree:
    def energy(x: Array) -> Array:
      square = (((x[:, None] - x[neighbours] + 5) % 10 - 5) ** 2).sum(-1) + 1
      return (square**-6 - square**-3).sum()

    def step(_: Array, state: Tree) -> Tree:
      x, velocity = state
      velocity = velocity - 1e-4 * jax.grad(energy)(x)
      return x + 1e-2 * velocity, velocity

    return lax.fori_loop(0, 10, step, (start, jnp.zeros_like(start)))

  near = (np.arange(atoms)[:, None] + rng.integers(1, 500, (atoms, 48))) % atoms
  return run, (normal(rng, atoms, 3, scale=0.5), near.astype(np.int32))
