"""TensorFlow models with random weights, frozen as they would be for serving.

Each builder is given the module `tensorflow`, which is not among the project's dependencies.
"""

from collections.abc import Callable, Iterable, Iterator
import importlib
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

_Array = npt.NDArray[Any]
_Rng = np.random.Generator
_Model = tuple[Callable[..., Any], list[_Array]]  # A function of tensors, and arguments for it.


class FrozenGraph(NamedTuple):
  name: str
  graph_def: bytes
  feeds: dict[str, _Array]
  fetches: list[str]


def _normal(rng: _Rng, *dims: int, scale: float = 1.0) -> _Array:
  return (scale * rng.standard_normal(dims)).astype(np.float32)


def mlp(tf: Any, rng: _Rng) -> _Model:
  dense = tf.keras.layers.Dense
  network = tf.keras.Sequential([dense(256, "relu"), dense(128, "relu"), dense(10, "softmax")])

  def run(x: Any) -> Any:
    probabilities = network(x)
    return probabilities, tf.argmax(probabilities, -1)

  return run, [_normal(rng, 32, 784)]


def cnn(tf: Any, rng: _Rng) -> _Model:
  layers = tf.keras.layers
  network = tf.keras.Sequential(
    [
      layers.Conv2D(16, 3, padding="same"),
      layers.BatchNormalization(),
      layers.ReLU(),
      layers.MaxPooling2D(),
      layers.Conv2D(32, 3, padding="same", activation="relu"),
      layers.DepthwiseConv2D(3, padding="same", activation="relu6"),
      layers.AveragePooling2D(2),
      layers.Conv2D(64, 3, strides=2, padding="same", activation="relu"),
      layers.GlobalAveragePooling2D(),
      layers.Dense(10, "softmax"),
    ]
  )
  return lambda x: network(x), [_normal(rng, 8, 32, 32, 3)]


def lstm(tf: Any, rng: _Rng) -> _Model:
  layers = tf.keras.layers
  network = tf.keras.Sequential([layers.LSTM(64, return_sequences=True), layers.Dense(5)])
  return lambda x: network(x), [_normal(rng, 8, 20, 32)]


def transformer(tf: Any, rng: _Rng) -> _Model:
  layers = tf.keras.layers
  ids = tf.keras.Input([32], dtype="int32")
  x = layers.Embedding(1000, 128)(ids)
  normalized = layers.LayerNormalization()(x)
  x = x + layers.MultiHeadAttention(4, 32)(normalized, normalized)
  x = x + layers.Dense(128)(layers.Dense(512, "gelu")(layers.LayerNormalization()(x)))
  x = layers.LayerNormalization()(x)
  network = tf.keras.Model(ids, [x, layers.Dense(4, "tanh")(x[:, 0])])
  return lambda ids: network(ids), [rng.integers(1000, size=(4, 32), dtype=np.int32)]


def while_loop(tf: Any, rng: _Rng) -> _Model:
  """A power iteration whose length is fed, with a branch in its body."""
  matrix = _normal(rng, 64, 64, scale=1 / 8)

  def step(turn: Any, x: Any) -> Any:
    y = x @ matrix
    y = tf.cond(tf.equal(turn % 2, 0), lambda: y + 0.5 * x, lambda: y)
    return turn + 1, y * tf.math.rsqrt(tf.reduce_sum(y * y, -1, keepdims=True) + 1e-6)

  def run(x: Any, steps: Any) -> Any:
    return tf.while_loop(lambda turn, _: turn < steps, step, [0, x])

  return run, [_normal(rng, 8, 64), np.array(20, np.int32)]


def elementwise(tf: Any, rng: _Rng) -> _Model:
  def run(x: Any, y: Any) -> Any:
    gated = tf.sigmoid(x) * tf.tanh(y) + tf.nn.softplus(x - y)
    wave = tf.sin(x) * tf.cos(y) * tf.exp(-tf.square(x))
    damped = tf.math.log1p(tf.abs(gated)) / tf.sqrt(1 + y * y)
    z = tf.clip_by_value(tf.where(x > y, gated + wave, damped - wave), -2.0, 2.0)
    return z, tf.reduce_max(tf.reshape(z, [-1, 8, 64]), -1)

  return run, [_normal(rng, 128, 512), _normal(rng, 128, 512)]


def uncompilable(tf: Any, rng: _Rng) -> _Model:
  """Dense layers, between ops whose results' shapes depend on values."""
  first, second, last = (_normal(rng, 64, outputs, scale=1 / 8) for outputs in (64, 64, 16))

  def run(x: Any) -> Any:
    hidden = tf.tanh(x @ first + 0.1)
    kept = tf.gather_nd(hidden, tf.where(tf.reduce_sum(hidden, -1) > 0))
    scores = tf.tanh(kept @ second * 2 + 0.1)
    classes, _ = tf.unique(tf.argmax(scores, -1, output_type=tf.int32))
    return tf.sigmoid(scores @ last), tf.reduce_mean(tf.gather(last, classes) * 2, 0), classes

  return run, [_normal(rng, 64, 64)]


def resnet50(tf: Any, rng: _Rng) -> _Model:
  network = tf.keras.applications.ResNet50(weights=None)
  return lambda x: network(x), [_normal(rng, 4, 224, 224, 3)]


SMALL = (mlp, cnn, lstm, transformer, while_loop, elementwise, uncompilable)


def graphs(
  tf: Any, builders: Iterable[Callable[[Any, _Rng], _Model]] = SMALL, *, any_batch: bool = False
) -> Iterator[FrozenGraph]:
  freezer = importlib.import_module("tensorflow.python.framework.convert_to_constants")
  tf.keras.utils.set_random_seed(0)
  for build in builders:
    function, arguments = build(tf, np.random.default_rng(0))
    function(*map(tf.constant, arguments))  # Keras makes its weights at the first call.
    shapes = [(None, *x.shape[1:]) if any_batch and x.ndim else x.shape for x in arguments]
    specs = [tf.TensorSpec(dims, x.dtype) for dims, x in zip(shapes, arguments, strict=True)]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    frozen = freezer.convert_variables_to_constants_v2(traced, lower_control_flow=False)
    yield FrozenGraph(
      build.__name__,
      frozen.graph.as_graph_def().SerializeToString(),
      {tensor.name: x for tensor, x in zip(frozen.inputs, arguments, strict=True)},
      [tensor.name for tensor in frozen.outputs],
    )
