"""Freezes small models with TensorFlow's defaults, and stores them with TensorFlow's outputs.

Run it with a Python that has tensorflow-cpu 2.22:

  python tests/framework/record_lowered_graphs.py
"""

import json
import lzma
import pathlib

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import convert_to_constants

PATH = pathlib.Path(__file__).with_name("lowered_graphs.json.xz")
SEQUENCES = [tf.TensorSpec([None, 4, 2])]
COUNTED = [tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)]


def nested_loops(x, n):
  def outer(i, y, unused):
    _, y = tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, tf.sin(z) + x), (0, y))
    return i + 1, y * 0.5, unused + 1

  return tf.while_loop(lambda i, *_: i < n, outer, (0, x, 0.0))[1]


def cond_in_loop(x, n):
  def step(i, y):
    def odd():
      return tf.cond(i > 2, lambda: y * x, lambda: tf.ones_like(y))

    return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: tf.cos(y) + x, odd)

  return tf.while_loop(lambda i, _: i < n, step, (0, x))[1]


def switch_case(x, n):
  return tf.switch_case(n, [lambda: tf.sin(x) + 1, lambda: x, lambda: tf.exp(-x) * x])


def case_in_loop(x, n):
  return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, switch_case(y, i)), (0, x))[1]


def loop_in_cond(x, n):
  big = n > 1
  y = tf.cond(big, lambda: nested_loops(x, n), lambda: -x)
  return tf.cond(big, lambda: y + x, lambda: y * y)


def recurrent(layer):
  model = tf.keras.Sequential([tf.keras.Input((4, 2)), layer])
  return lambda x: model(x)


def arrays(x, n):
  def row(a):
    return tf.scan(lambda total, b: total * 0.5 + a * b, x)

  mapped = tf.map_fn(row, x)
  chosen = tf.cond(n > 1, lambda: tf.foldl(tf.maximum, mapped), lambda: x)
  return mapped + chosen


def first_version(function):
  """Control flow as TensorFlow 1 wrote it, with pivots, constant Enters and TensorArrayV3."""
  tf.compat.v1.disable_control_flow_v2()
  with tf.Graph().as_default() as graph:
    x, n = (tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in COUNTED)
    y = function(x, n)
  tf.compat.v1.enable_control_flow_v2()
  return graph, [x, n], y


def frozen(function, specs):
  concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
  result = convert_to_constants.convert_variables_to_constants_v2(concrete)
  return result.graph, result.inputs, result.outputs[0]


def record(graph, inputs, output, runs):
  graph_def = graph.as_graph_def()
  graph_def.ClearField("library")
  graph_def.ClearField("debug_info")
  for node in graph_def.node:
    node.ClearField("experimental_debug_info")
  feeds = [{x.name: value.tolist() for x, value in zip(inputs, values)} for values in runs]
  with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    tf.import_graph_def(graph_def, name="")
    return {
      "graph": graph_def.SerializeToString(deterministic=True).hex(),
      "fetch": output.name,
      "runs": [{"feeds": x, "output": session.run(output.name, x).tolist()} for x in feeds],
    }


def main():
  tf.keras.utils.set_random_seed(0)
  generator, layers = np.random.default_rng(0), tf.keras.layers
  batches = [[generator.normal(size=(size, 4, 2)).astype(np.float32)] for size in (1, 3)]
  counts = [[np.float32([0.5, -1.25, 2]), np.int32(n)] for n in (-1, 0, 1, 2, 5)]
  cases = {
    name: record(*frozen(recurrent(layer), SEQUENCES), batches)
    for name, layer in {
      "lstm": layers.LSTM(3),
      "gru": layers.GRU(3, return_sequences=True),
      "bidirectional": layers.Bidirectional(layers.LSTM(2, return_sequences=True)),
    }.items()
  }
  for f in nested_loops, cond_in_loop, switch_case, case_in_loop, loop_in_cond:
    cases[f.__name__] = record(*frozen(f, COUNTED), counts)
  both = first_version(lambda x, n: cond_in_loop(x, n) + loop_in_cond(x, n))
  cases["first_version"] = record(*both, counts)
  cases["first_version_arrays"] = record(*first_version(arrays), counts)
  PATH.write_bytes(lzma.compress(json.dumps(cases).encode()))


if __name__ == "__main__":
  main()
