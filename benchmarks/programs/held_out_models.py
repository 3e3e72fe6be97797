"""Whole models of other architectures and odd sizes, written after hlox was tuned on `models`."""

import itertools

import jax
from jax import Array
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks.programs.program import Case
from hlox.benchmarks.programs.program import collector
from hlox.benchmarks.programs.program import indices
from hlox.benchmarks.programs.program import layer_norm
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import Rng
from hlox.benchmarks.programs.program import sgd_step
from hlox.benchmarks.programs.program import Tree
from hlox.benchmarks.programs.program import weights

PROGRAMS: list[Program] = []
inference = collector(PROGRAMS, "inference")
training = collector(PROGRAMS, "training")


@inference
def unet(rng: Rng) -> Case:
  """As ported from PyTorch: channels first, with group norm and transposed convolutions."""

  def kernel(outputs: int, inputs: int, side: int) -> Tree:
    return normal(rng, outputs, inputs, side, side, scale=(inputs * side * side) ** -0.5)

  def block(x: Array, pair: Tree) -> Array:
    for w in pair:
      x = lax.conv(x, w, (1, 1), "SAME")
      x = jax.nn.silu(layer_norm(x.reshape(len(x), 4, -1)).reshape(x.shape))
    return x

  def run(downs: Tree, ups: Tree, x: Array) -> Array:
    skips = []
    for pair in downs[:-1]:
      skips.append(block(x, pair))
      x = lax.reduce_window(skips[-1], -np.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
    x = block(x, downs[-1])
    for grow, pair in ups:
      x = lax.conv_transpose(x, grow, (2, 2), "VALID", dimension_numbers=("NCHW", "OIHW", "NCHW"))
      x = block(jnp.concatenate([x, skips.pop()], 1), pair)
    return x

  widths = [3, 28, 56, 112, 224]
  downs = [(kernel(o, i, 3), kernel(o, o, 3)) for i, o in itertools.pairwise(widths)]
  ups = [(kernel(o, 2 * o, 2), (kernel(o, 2 * o, 3), kernel(o, o, 3))) for o in (112, 56, 28)]
  return run, (downs, ups, normal(rng, 1, 3, 104, 136))


@inference
def scanned_decoder(rng: Rng) -> Case:
  """Stacked layers under `scan`, with self- and cross-attention, as in a speech model."""
  layers, width, heads = 6, 360, 5

  def attend(x: Array, source: Array, w: Array, *, is_causal: bool) -> Array:
    q, k, v = ((y @ m).reshape(*y.shape[:2], heads, -1) for y, m in zip((x, source, source), w))
    return jax.nn.dot_product_attention(q, k, v, is_causal=is_causal).reshape(x.shape) @ w[3]

  def run(params: Tree, x: Array, audio: Array) -> Array:
    def layer(x: Array, own: Tree) -> tuple[Array, None]:
      x += attend(layer_norm(x), layer_norm(x), own[0], is_causal=True)
      x += attend(layer_norm(x), audio, own[1], is_causal=False)
      return x + jax.nn.gelu(layer_norm(x) @ own[2]) @ own[3], None

    return lax.scan(layer, x, params)[0]

  shapes = [(4, width, width), (4, width, width), (width, 1400), (1400, width)]
  params = [normal(rng, layers, *dims, scale=dims[-2] ** -0.5) for dims in shapes]
  return run, (params, normal(rng, 2, 45, width), normal(rng, 2, 375, width))


@inference
def state_space_model(rng: Rng) -> Case:
  """Gated blocks with a causal depthwise convolution and a selective scan, as in Mamba."""
  width, inner, state, length = 200, 400, 12, 333

  def step(h: Array, given: Tree) -> tuple[Array, Array]:
    rate, u, b, c = given
    decay = jnp.exp(-rate[..., None] * jnp.arange(1, state + 1, dtype=np.float32))
    h = decay * h + (rate * u)[..., None] * b[:, None]
    return h, jnp.einsum("bdn,bn->bd", h, c)

  def run(params: Tree, x: Array) -> Array:
    for up, taps, select, rates, down in params:
      u, gate = jnp.split(layer_norm(x) @ up, 2, -1)
      numbers = ("WNC", "WIO", "WNC")
      u = jax.nn.silu(lax.conv_general_dilated(u, taps, (1,), [(3, 0)], None, None, numbers, inner))
      low, b, c = jnp.split(u @ select, 3, -1)
      start = jnp.zeros((x.shape[1], inner, state), np.float32)
      _, y = lax.scan(step, start, (jax.nn.softplus(low @ rates - 2), u, b, c))
      x += (y * jax.nn.silu(gate)) @ down
    return x

  shapes = [(width, 2 * inner), (4, 1, inner), (inner, 3 * state), (state, inner), (inner, width)]
  params = [[weights(rng, *dims) for dims in shapes] for _ in range(4)]
  return run, (params, normal(rng, length, 3, width))


@inference
def mixture_of_experts(rng: Rng) -> Case:
  """Each token goes to its best two experts, each of which has room for a fixed number."""
  tokens, width, hidden, experts, room = 500, 300, 700, 7, 170

  def run(params: Tree, x: Array) -> Array:
    for up, down, routes, shares in params:
      chosen = jax.nn.one_hot(routes.reshape(-1), experts, dtype=np.int32)
      places = ((jnp.cumsum(chosen, 0) - 1) * chosen).sum(1).reshape(routes.shape)
      inputs = jnp.zeros((experts, room, width), np.float32)
      inputs = inputs.at[routes, places].set(layer_norm(x)[:, None], mode="drop")
      outputs = jnp.einsum("ech,ehd->ecd", jax.nn.gelu(inputs @ up), down)
      taken = outputs.at[routes, places].get(mode="fill", fill_value=0)
      x += (jax.nn.softmax(shares)[..., None] * taken).sum(1)
    return x

  # The routes are given, so that no rounding can send a token elsewhere.
  def layer() -> Tree:
    up = normal(rng, experts, width, hidden, scale=width**-0.5)
    down = normal(rng, experts, hidden, width, scale=hidden**-0.5)
    return up, down, indices(rng, experts, tokens, 2), normal(rng, tokens, 2)

  return run, ([layer() for _ in range(4)], normal(rng, tokens, width))


@training
def lstm_language_model(rng: Rng) -> Case:
  batch, length, width, vocabulary = 20, 35, 330, 5003

  def loss(params: Tree, words: Array) -> Array:
    embedding, layers = params
    x = embedding[words[:-1]]
    for w_input, w_state in layers:

      def cell(state: Tree, given: Array, w: Array = w_state) -> tuple[Tree, Array]:
        i, f, g, o = jnp.split(given + state[0] @ w, 4, -1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

      _, x = lax.scan(cell, (jnp.zeros((batch, width), np.float32),) * 2, x @ w_input)
    odds = jax.nn.log_softmax(x @ embedding.T)
    return -jnp.take_along_axis(odds, words[1:, :, None], -1).mean()

  layers = [[weights(rng, width, 4 * width) for _ in range(2)] for _ in range(2)]
  params = (normal(rng, vocabulary, width, scale=0.3), layers)
  return sgd_step(loss), (params, indices(rng, vocabulary, length + 1, batch))


@training
def graph_attention(rng: Rng) -> Case:
  nodes, edges, heads, size = 9001, 70_003, 3, 22

  def loss(params: Tree, x: Array, senders: Array, receivers: Array) -> Array:
    for w, from_sender, from_receiver in params:
      h = (x @ w).reshape(nodes, heads, size)
      scores = (h * from_sender).sum(-1)[senders] + (h * from_receiver).sum(-1)[receivers]
      odds = jnp.exp(jnp.tanh(scores))
      shares = odds / jax.ops.segment_sum(odds, receivers, nodes)[receivers]
      gathered = jax.ops.segment_sum(shares[..., None] * h[senders], receivers, nodes)
      x = jax.nn.elu(gathered.reshape(nodes, -1))
    return (x**2).mean()

  width = heads * size
  shapes = [(width, width), (heads, size), (heads, size)]
  params = [[weights(rng, *dims) for dims in shapes] for _ in range(3)]
  ends = (indices(rng, nodes, edges) for _ in range(2))
  return sgd_step(loss), (params, normal(rng, nodes, width), *ends)
