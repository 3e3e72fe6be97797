"""Small models for the tests of the model analyzer, which are added to the default graph."""

from typing import Any, NamedTuple

import numpy as np

from hlox import framework as hf
from hlox.framework import train
from hlox.profiler import model_analyzer
from hlox.profiler.analysis import views


class Model(NamedTuple):
  fetches: Any
  feeds: dict[Any, Any]


def build_small_model(batch: int | None = 2) -> Model:
  """Two convolutions, with 162 and 288 weights, and a scale that isn't trained."""
  image = hf.placeholder(hf.float32, [batch, 6, 6, 3], name="image")
  scale = hf.Variable(2.0, trainable=False, name="scale")
  with hf.name_scope("first"):
    x = hf.nn.relu(hf.nn.conv2d(image, _weights("DW", 3, 3, 3, 6), 2, "SAME"))
  with hf.name_scope("second"):
    x = hf.nn.conv2d(x, _weights("DW", 2, 2, 6, 12), 2, "SAME")
  return Model(x * scale, {image: _values(batch or 2, 6, 6, 3)})


def build_full_model(batch: int = 4, steps: int = 5, width: int = 16) -> Model:
  """A recurrent network, and a step of gradient descent on it."""
  sequence = hf.placeholder(hf.float32, [steps, batch, width], name="sequence")
  with hf.name_scope("rnn"):
    kernel, bias = _weights("kernel", 2 * width, width), _weights("bias", width)

    def cell(i: Any, state: Any) -> tuple[Any, Any]:
      return i + 1, hf.tanh(hf.concat([sequence[i], state], 1) @ kernel + bias)

    _, state = hf.while_loop(lambda i, _: i < steps, cell, [0, hf.zeros([batch, width])])
  loss = hf.nn.l2_loss(state - 1)
  step = train.GradientDescent(0.01).minimize(loss)
  return Model([loss, step], {sequence: _values(steps, batch, width)})


def measure(model: Model, auto_jit: bool = True, options: Any = None) -> Any:
  """The RunMetadata of the model's second step."""
  initializer, metadata = hf.global_variables_initializer(), hf.RunMetadata()
  with hf.Session(auto_jit=auto_jit) as session:
    session.run(initializer)
    session.run(*model)
    session.run(*model, options, metadata)
  return metadata


def rows(
  graph: Any = None, metadata: Any = None, view: str = "scope", **options: Any
) -> dict[str, views.Row]:
  """The rows of a view by name, with nothing printed."""
  root = model_analyzer.profile(graph, metadata, view, options | {"output": "none"})
  return {row.name: row for row, _ in root.walk()}


def _values(*shape: int) -> np.ndarray[Any, Any]:
  return np.random.default_rng(shape).normal(0, 0.1, shape).astype(np.float32)


def _weights(name: str, *shape: int) -> Any:
  return hf.Variable(_values(*shape), name=name)
