"""Training steps in JAX, sharded in the usual ways. Each gives a function and its arguments."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import lax
import jax.numpy as jnp
from jax.sharding import PartitionSpec as P
import numpy as np

BATCH, LENGTH, WIDTH, HEADS, HIDDEN, VOCABULARY = 8, 32, 64, 4, 256, 128


class Model(NamedTuple):
  """`loss(weights, *batch, constrain)`, and an (array, spec) for each weight and batch array."""

  loss: Callable[..., Any]
  weights: Any
  batch: tuple[Any, ...]


class Array(NamedTuple):
  value: np.ndarray
  spec: P


def _is_array(x: Any) -> bool:
  return isinstance(x, Array)


def step_and_arguments(model: Model, devices: list[Any]) -> tuple[Any, tuple[Any, ...]]:
  """A jitted step of gradient descent, on one device or on a mesh of 2 x n."""
  shape = (2, -1) if len(devices) > 1 else (1, 1)
  mesh = jax.sharding.Mesh(np.array(devices).reshape(shape), ("data", "model"))
  arrays = (model.weights, *model.batch)
  shardings = jax.tree.map(lambda x: jax.NamedSharding(mesh, x.spec), arrays, is_leaf=_is_array)
  values = jax.tree.map(lambda x: x.value, arrays, is_leaf=_is_array)

  def constrain(x, *spec):
    return lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P(*spec)))

  def step(weights, *batch):
    loss, gradients = jax.value_and_grad(model.loss)(weights, *batch, constrain)
    return jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients), loss

  return jax.jit(step, out_shardings=(shardings[0], None)), jax.device_put(values, shardings)


class _Maker:
  def __init__(self) -> None:
    self._random = np.random.default_rng(0)

  def floats(self, dims: tuple[int, ...], *spec: Any) -> Array:
    return Array(0.1 * self._random.standard_normal(dims, np.float32), P(*spec))

  def integers(self, limit: int, dims: tuple[int, ...], *spec: Any) -> Array:
    return Array(self._random.integers(limit, size=dims, dtype=np.int32), P(*spec))


def _norm(x, scale):
  x = x - x.mean(-1, keepdims=True)
  return x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5) * (1 + scale)


def _cross_entropy(logits, labels):
  return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], -1).mean()


def _block(x, w):
  h = _norm(x, w["norm1"])
  parts = jnp.split(h @ w["qkv"], 3, -1) if "qkv" in w else [h @ w[name] for name in "qkv"]
  q, k, v = (part.reshape(*x.shape[:2], HEADS, -1) for part in parts)
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / np.sqrt(q.shape[-1])
  attention = jax.nn.softmax(jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -1e9))
  x = x + jnp.einsum("bhqk,bkhd->bqhd", attention, v).reshape(x.shape) @ w["out"]
  return x + jax.nn.gelu(_norm(x, w["norm2"]) @ w["up"] + w["bias"]) @ w["down"]


def transformer(
  *, batch="data", length=None, inner="model", outer=None, hints=None, scan=False, fused=False
) -> Model:
  """The keywords name the mesh axes of the batch, the sequence, and the weights' two sides."""
  make, stack, lead = _Maker(), (2,) * scan, (None,) * scan

  def layer():
    def weight(dims, *spec):
      return make.floats(stack + dims, *lead, *spec)

    projections = {"qkv": 3} if fused else dict.fromkeys("qkv", 1)
    return {
      **{name: weight((WIDTH, n * WIDTH), outer, inner) for name, n in projections.items()},
      **{name: weight((WIDTH,), outer) for name in ("norm1", "norm2")},
      "out": weight((WIDTH, WIDTH), inner, outer),
      "up": weight((WIDTH, HIDDEN), outer, inner),
      "bias": weight((HIDDEN,), inner),
      "down": weight((HIDDEN, WIDTH), inner, outer),
    }

  def loss(w, tokens, labels, constrain):
    def block(x, weights):
      return _block(constrain(x, *hints) if hints else x, weights), None

    x = w["embedding"][tokens]
    if scan:
      x, _ = lax.scan(block, x, w["layers"])
    else:
      for weights in w["layers"]:
        x, _ = block(x, weights)
    return _cross_entropy(x @ w["head"], labels)

  weights = {
    "embedding": make.floats((VOCABULARY, WIDTH), inner, outer),
    "layers": layer() if scan else [layer(), layer()],
    "head": make.floats((WIDTH, VOCABULARY), outer, inner),
  }
  tokens = (make.integers(VOCABULARY, (BATCH, LENGTH), batch, length) for _ in range(2))
  return Model(loss, weights, tuple(tokens))


def mixture_of_experts() -> Model:
  """Each group of tokens is dispatched to experts with a capacity, and experts are split."""
  make, experts, capacity, both = _Maker(), 8, 8, ("data", "model")

  def loss(w, x, constrain):
    gates = jax.nn.softmax(x @ w["router"])
    chosen = jax.nn.one_hot(gates.argmax(-1), experts)
    dispatch = chosen[..., None] * jax.nn.one_hot(jnp.cumsum(chosen, 1) - 1, capacity)
    h = constrain(jnp.einsum("gsec,gsm->egcm", dispatch, x), both)
    h = jax.nn.relu(jnp.einsum("egcm,emh->egch", h, w["up"]))
    h = constrain(jnp.einsum("egch,ehm->egcm", h, w["down"]), None, both)
    return ((jnp.einsum("gsec,egcm->gsm", dispatch * gates[..., None], h) - x) ** 2).mean()

  weights = {
    "router": make.floats((WIDTH, experts)),
    "up": make.floats((experts, WIDTH, HIDDEN), both),
    "down": make.floats((experts, HIDDEN, WIDTH), both),
  }
  return Model(loss, weights, (make.floats((BATCH, LENGTH, WIDTH), both),))


def convolutional() -> Model:
  """Images are split by batch and by height."""
  make = _Maker()

  def convolve(x, kernel, stride=1, groups=1):
    numbers = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
      x, kernel, (stride, stride), "SAME", dimension_numbers=numbers, feature_group_count=groups
    )

  def loss(w, x, labels, _):
    x = convolve(x, w["first"])
    x = jax.nn.relu((x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5))
    x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
    x = jax.nn.relu(convolve(convolve(x, w["depthwise"], groups=8), w["strided"], 2))
    return _cross_entropy(x.mean((1, 2)) @ w["head"], labels)

  dims = {
    "first": (3, 3, 3, 8),
    "depthwise": (3, 3, 1, 8),
    "strided": (3, 3, 8, 16),
    "head": (16, 10),
  }
  batch = make.floats((4, 32, 32, 3), "data", "model"), make.integers(10, (4,), "data")
  return Model(loss, {name: make.floats(each) for name, each in dims.items()}, batch)


def embeddings() -> Model:
  """Large tables, split by rows and by columns, feed a small network."""
  make, both = _Maker(), ("data", "model")

  def loss(w, ids, labels, _):
    x = jnp.concatenate([w["rows"][ids].sum(1), w["columns"][ids].mean(1)], -1)
    return _cross_entropy(jnp.tanh(x) @ w["head"], labels)

  weights = {
    "rows": make.floats((4096, 32), both),
    "columns": make.floats((4096, 32), None, "model"),
    "head": make.floats((64, 10)),
  }
  batch = make.integers(4096, (32, 4), "data"), make.integers(10, (32,), "data")
  return Model(loss, weights, batch)


def recurrent() -> Model:
  """A scan over time, whose weights' gradient is summed over every step and every device."""
  make = _Maker()

  def loss(w, xs, _):
    def cell(h, x):
      return jnp.tanh(h @ w["state"] + x @ w["input"]), None

    return (lax.scan(cell, jnp.zeros((BATCH, WIDTH)), xs)[0] ** 2).mean()

  weights = {name: make.floats((WIDTH, WIDTH)) for name in ("state", "input")}
  return Model(loss, weights, (make.floats((LENGTH, BATCH, WIDTH), None, ("data", "model")),))


def microbatched(model: Model) -> Model:
  """Sums the loss over two halves of each device's batch, one after the other."""

  def loss(w, *arguments):
    *batch, constrain = arguments
    halves = [x.reshape(-1, 2, *x.shape[1:]).swapaxes(0, 1) for x in batch]
    return lax.map(lambda half: model.loss(w, *half, constrain), halves).mean()

  return model._replace(loss=loss)


_BOTH = ("data", "model")
MODELS: dict[str, Callable[[], Model]] = {
  "data_by_model": transformer,
  "fused_qkv": lambda: transformer(fused=True),
  "data_parallel": lambda: transformer(batch=_BOTH, inner=None),
  "microbatches": lambda: microbatched(transformer(batch=_BOTH, inner=None)),
  "fsdp": lambda: transformer(batch=_BOTH, inner=None, outer=_BOTH),
  "fsdp_by_model": lambda: transformer(outer="data", hints=("data",)),
  "sequence_parallel": lambda: transformer(hints=("data", "model")),
  "context_parallel": lambda: transformer(length="model", inner=None),
  "scan_over_layers": lambda: transformer(outer="data", scan=True),
  "mixture_of_experts": mixture_of_experts,
  "convolutional": convolutional,
  "embeddings": embeddings,
  "recurrent": recurrent,
}
