"""Five Keras models with random weights, and requests for them.

Each builder is given the module `keras`, which is not among the project's dependencies.
"""

from collections.abc import Callable
import functools
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

_Array = npt.NDArray[Any]
_WORDS = [f"word{number}" for number in range(20_000)]
_TOKENS = 64


class Model(NamedTuple):
  build: Callable[[Any], Any]
  request: Callable[[np.random.Generator, int], _Array]  # Takes the size of the batch.
  largest_batch: int


def _images(rng: np.random.Generator, count: int) -> _Array:
  return rng.random((count, 224, 224, 3), np.float32) * 255


def _sentences(rng: np.random.Generator, count: int) -> _Array:
  def sentence() -> bytes:
    picks = rng.integers(len(_WORDS), size=rng.integers(4, _TOKENS)).tolist()
    return (" ".join(_WORDS[i] + "," * (i % 9 == 0) for i in picks).capitalize() + ".").encode()

  return np.array([sentence() for _ in range(count)], object)


def _series(rng: np.random.Generator, count: int) -> _Array:
  return rng.standard_normal((count, 50, 64), np.float32)


def _image_network(name: str, keras: Any) -> Any:
  """Its batch norms are set from some images, or else its signal would fade to nothing."""
  model = getattr(keras.applications, name)(
    weights=None, input_shape=(224, 224, 3), classifier_activation=None
  )
  for layer in model.layers:
    if isinstance(layer, keras.layers.BatchNormalization):
      layer.momentum = 0.0
  model(_images(np.random.default_rng(1), 4), training=True)
  return model


def _text_transformer(keras: Any) -> Any:
  layers, width = keras.layers, 256
  text = keras.Input((), dtype="string")
  tokens = layers.TextVectorization(vocabulary=_WORDS, output_sequence_length=_TOKENS)(text)
  x = layers.Embedding(len(_WORDS) + 2, width)(tokens)
  x += (
    np.sin(np.arange(_TOKENS)[:, None] / np.geomspace(1, 1e4, width)).astype(np.float32)[None] / 20
  )
  for _ in range(4):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
    x = layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(x)))
  return keras.Model(text, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))


def _lstm(keras: Any) -> Any:
  layers = keras.layers
  stack = [layers.LSTM(128, return_sequences=True), layers.LSTM(128), layers.Dense(10)]
  return keras.Sequential([keras.Input((None, 64)), *stack])


MODELS = {
  "resnet50": Model(functools.partial(_image_network, "ResNet50"), _images, 8),
  "mobilenet_v3": Model(functools.partial(_image_network, "MobileNetV3Large"), _images, 16),
  "efficientnet_b0": Model(functools.partial(_image_network, "EfficientNetB0"), _images, 16),
  "text_transformer": Model(_text_transformer, _sentences, 32),
  "lstm": Model(_lstm, _series, 64),
}
