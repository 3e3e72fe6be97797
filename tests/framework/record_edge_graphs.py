"""Stores graphs that fail, draw seeded numbers or sit on an edge, with what TensorFlow's runs gave.

In an environment with tensorflow-cpu 2.22 and this checkout:

  TF_ENABLE_ONEDNN_OPTS=0 python tests/framework/record_edge_graphs.py
"""

import json
import lzma
import pathlib

import numpy as np
import tensorflow as tf

PATH = pathlib.Path(__file__).with_name("edge_graphs.json.xz")
X = [0.5, -1.25, 2.0]
COUNTS = (1, 3, 0, 7, -5, 2)

v1 = tf.compat.v1


def turns(n, step, x):
  def body(i, y):
    return i + 1, step(i, y)

  return tf.while_loop(lambda i, _: i < n, body, (0, x), parallel_iterations=1)[1]


# Each graph takes a vector x and an integer n. These fail for some n.


def gather(x, n):
  return tf.gather(x * 2, n + 0) * 2 + 1


def single_index(x, n):
  return tf.sin(x)[n] * 2 + 1


def dynamic_slice(x, n):
  return tf.slice(x * 2, [n], [2]) * 2 + 1


def division(x, n):
  return x * tf.cast(12 // (n - 3) + 1, tf.float32)


def numerics(x, n):
  return tf.debugging.check_numerics(x / tf.cast(n, tf.float32), "bad") * 3 + 1


def unused_numerics_in_a_function(x, n):
  @tf.function
  def checked(x, n):
    tf.debugging.check_numerics(x / tf.cast(n, tf.float32), "bad")
    return x + 1

  return checked(x, n)


def unused_gather_in_a_function(x, n):
  @tf.function
  def careless(x, n):
    tf.gather(x, n)
    return x + 1

  return careless(x, n)


def singular(x, n):
  return tf.linalg.inv([[1.0, 2.0], [1.5, tf.cast(n, tf.float32)]])[0, 0] * x


def labels(x, n):
  return tf.nn.sparse_softmax_cross_entropy_with_logits([n], [x * 2]) * 2 + 1


def in_a_loop(x, n):
  return turns(n, lambda i, y: y + x[i], x)


def in_a_short_loop(x, n):
  return turns(2, lambda i, y: y + x[i + n], x)


def in_a_condition(x, n):
  return tf.while_loop(lambda i, _: x[i] < 2, lambda i, y: (i + 1, y * 2), (n, x))[1]


def in_one_branch(x, n):
  return tf.cond(n > 2, lambda: x * tf.gather(x, n - 1), lambda: x + tf.gather(x, 0))


def at_a_constant_index_in_one_branch(x, n):
  return tf.cond(n > 2, lambda: x * tf.gather(x, 9), lambda: -x)


def before_a_loop_that_would_not_end(x, n):
  step = tf.gather([0, 1, 2, 0], n) + tf.cast(tf.equal(n % 3, 0), tf.int32)

  def count():
    return tf.while_loop(lambda i: i < 6, lambda i: [i + step], [0])[0]

  return x * tf.cast(turns(2, lambda _, y: y + tf.cond(x[0] > 0, count, lambda: 0), 0), tf.float32)


def list_index(x, n):
  array = tf.TensorArray(tf.float32, 3, element_shape=[]).unstack(x)
  return turns(n, lambda i, a: a.write(i, a.read(i) * 2), array).stack()


# These go on with a sequence from run to run.


def seeded(x, n):
  draws = [
    draw([n * n], dtype=dtype, seed=4)
    for draw in (tf.random.uniform, tf.random.normal, tf.random.truncated_normal)
    for dtype in (tf.float32, tf.float64, tf.float16)
  ]
  draws.append(tf.random.uniform([5], -3, 99, tf.int64, seed=5))
  draws.append(tf.random.categorical([x, -x], 5, seed=6)[1])
  draws.append(tf.random.shuffle(tf.range(n * n), seed=7))
  return tf.concat([tf.cast(each, tf.float32) * 2 + 1 for each in draws], 0)


def seeded_in_loops(x, n):
  def noisy(_, y):
    return y * 0.5 + tf.random.uniform([3], seed=1)

  return turns(n, noisy, x) * turns(2, noisy, x)


# The last bit, or a zero, decides these.


def unfused_product(x, n):
  y = tf.linspace(0.0, 9.0, 91) * x[0]
  return tf.floor(y * 0.6 - y * (0.3 * x[2]) + tf.cast(n, tf.float32))


def masked_poles(x, n):
  y = x - 0.5
  kept = tf.not_equal(y, 0)
  poles = [tf.where(kept, f(abs(y)), 0) for f in (tf.sqrt, tf.math.rsqrt, tf.math.reciprocal)]
  return tf.gradients(tf.add_n(poles), x)[0]


def crop_to_the_edge(x, n):
  tops = tf.linspace(0.0, 0.9, 200) * x[0]
  boxes = tf.stack([tops, tops * 0, tops * 0 + 1, tops * 0 + 1], 1)
  return tf.image.crop_and_resize(tf.ones([1, 28, 2, 1]), boxes, [0] * 200, [24, 1])[:, -1, 0, 0]


def scan_gradient(x, n):
  """It takes ZerosLike and AddN of lists."""
  rows = tf.ensure_shape(x, [3])

  def step(i, array):
    return array.write(i + 1, tf.tanh(array.read(i) * array.read(0) + rows[i]))

  array = tf.TensorArray(tf.float32, 3, element_shape=[]).write(0, rows[0])
  scanned = tf.scan(lambda a, b: tf.tanh(a * b), x)
  return tf.gradients([scanned, turns(2, step, array).stack()], x)[0]


# TensorFlow 1's arrays, whose writes are ordered by something other than the flow.


def writes_after_a_control_edge(x, n):
  array = tf.TensorArray(tf.float32, 2, element_shape=[])
  first, second = array.write(0, x[0]), array.write(1, x[1])
  with tf.control_dependencies([first.flow]):
    return second.stack()


def write_ordered_by_a_value(x, n):
  array = tf.TensorArray(tf.float32, 2, element_shape=[], clear_after_read=False)
  return array.write(1, array.write(0, x[0]).read(0) * 2).stack()


def writes_in_a_loop_that_drops_the_flow(x, n):
  array = tf.TensorArray(tf.float32, 3, element_shape=[])

  def step(i, y):
    with tf.control_dependencies([array.write(i, x[i] * 2).flow]):
      return y + 1

  with tf.control_dependencies([turns(n, step, x)]):
    return array.stack()


def write_in_a_branch(x, n):
  array = tf.TensorArray(tf.float32, 2, element_shape=[]).write(1, x[1])

  def write():
    with tf.control_dependencies([array.write(0, x[0]).flow]):
      return tf.identity(x)

  with tf.control_dependencies([tf.cond(n > 1, write, lambda: x)]):
    return array.stack()


def arrays_made_on_each_turn(x, n):
  return turns(n, lambda _, y: tf.map_fn(tf.sin, y), x)


CHECKS = (
  *(gather, single_index, dynamic_slice, division, numerics, singular, labels, list_index),
  *(unused_numerics_in_a_function, unused_gather_in_a_function, in_a_loop, in_a_short_loop),
  *(in_a_condition, in_one_branch, at_a_constant_index_in_one_branch),
  before_a_loop_that_would_not_end,
)
SEEDS = (seeded, seeded_in_loops)
VALUES = (unfused_product, masked_poles, crop_to_the_edge, scan_gradient)
ARRAYS = (
  *(writes_after_a_control_edge, write_ordered_by_a_value),
  *(writes_in_a_loop_that_drops_the_flow, write_in_a_branch, arrays_made_on_each_turn),
)


def record(function):
  """A run that failed has the output None."""
  with tf.Graph().as_default() as graph:
    x, n = v1.placeholder(tf.float32, [None], "x"), v1.placeholder(tf.int32, [], "n")
    tf.identity(function(x, n), "y")
  config = v1.ConfigProto()
  config.graph_options.rewrite_options.disable_meta_optimizer = True
  runs = []
  with v1.Session(graph=graph, config=config) as session:
    for count in COUNTS:
      feeds = {"x:0": X, "n:0": count}
      try:
        output = np.asarray(session.run("y:0", feeds)).tolist()
      except tf.errors.InvalidArgumentError:
        output = None
      runs.append({"feeds": feeds, "output": output})
  graph_def = graph.as_graph_def()
  graph_def.ClearField("debug_info")
  return {"graph": graph_def.SerializeToString(deterministic=True).hex(), "runs": runs}


def main():
  cases = {f.__name__: record(f) for f in (*CHECKS, *SEEDS, *VALUES)}
  v1.disable_control_flow_v2()
  cases |= {f.__name__: record(f) for f in ARRAYS}
  cases |= {f"lowered_{f.__name__}": record(f) for f in (in_a_loop, in_one_branch, seeded_in_loops)}
  PATH.write_bytes(lzma.compress(json.dumps(cases).encode()))


if __name__ == "__main__":
  main()
