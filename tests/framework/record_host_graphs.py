"""Freezes graphs whose ops have only C++ kernels, and stores them with TensorFlow's outputs.

In an environment with tensorflow-cpu 2.22 and this checkout:

  python tests/framework/record_host_graphs.py
"""

import json
import lzma
import pathlib

import numpy as np
import tensorflow as tf

from hlox.tests.framework import record_lowered_graphs as recording

PATH = pathlib.Path(__file__).with_name("host_graphs.json.xz")


def gradient(function, x):
  with tf.GradientTape() as tape:
    tape.watch(x)
    y = function(x)
  return [y, tape.gradient(y, x)]


def turns(n, step, x):
  return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, step(y)), (0, x))[1]


def loop_gradient(x, n):
  return gradient(lambda x: turns(n, lambda y: tf.sin(y) * x, x), x)


def nested_gradient(x, n):
  def step(y):
    return tf.cond(y[0] > 0.5, lambda: turns(2, tf.sin, y), lambda: tf.exp(y) * y)

  return gradient(lambda x: turns(n, step, x), x)


def growing_array(x, n):
  empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[])
  grown = tf.while_loop(lambda i, _: i < n, lambda i, a: (i + 1, a.write(i, x[i])), (0, empty))[1]
  return grown.scatter([n + 1, n], x[:2]).stack()


def ragged_array(x, n):
  ragged = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [n, tf.size(x) - n])
  return [ragged.read(1), ragged.gather([1, 1]), ragged.concat(), growing_array(x, n)]


def counts(x, n):
  return tf.unique_with_counts(tf.round(x * tf.cast(n, tf.float32)))


def detections(x, n):
  rows = tf.reshape(x, [-1, 6])
  boxes, scores = rows[:, :4] * 1.2, tf.round(rows[:, 4] * 8) / 8  # Some scores tie.
  given = {"boxes": boxes, "scores": scores, "max_output_size": 3 * n, "iou_threshold": 0.1}
  by_class = {"scores": tf.reshape(rows[:, 4:], [2, -1, 2]), "iou_threshold": 0.1}
  by_class |= {"max_output_size_per_class": n + 1, "max_total_size": 5}
  shared = tf.reshape(boxes, [2, -1, 1, 4])
  own = tf.concat([shared, shared[:, ::-1]], 2)
  return [
    tf.raw_ops.NonMaxSuppressionV2(**given),
    tf.image.non_max_suppression(**given, score_threshold=0.5),
    *tf.raw_ops.NonMaxSuppressionV4(**given, score_threshold=0.5, pad_to_max_output_size=True),
    *tf.image.non_max_suppression_with_scores(**given, score_threshold=0.3, soft_nms_sigma=0.05),
    *tf.image.combined_non_max_suppression(shared, **by_class, score_threshold=0.4),
    *tf.image.combined_non_max_suppression(own, **by_class, pad_per_class=True, clip_boxes=False),
  ]


def as_one_vector(function):
  """The shape and the elements of each output."""

  def joined(*inputs):
    parts = [part for y in function(*inputs) for part in (tf.shape(y), tf.reshape(y, [-1]))]
    return tf.concat([tf.cast(part, tf.float32) for part in parts], 0)

  return joined


def runs_of(x):
  return [[x, np.int32(n)] for n in (0, 1, 4)]


def main():
  x = np.random.default_rng(0).uniform(size=96).astype(np.float32)
  cases = {}
  for f in loop_gradient, nested_gradient, ragged_array, counts, detections:
    frozen = recording.frozen(as_one_vector(f), recording.COUNTED)
    cases[f.__name__] = recording.record(*frozen, runs_of(x if f is detections else x[:6]))
  cases["first_version"] = recording.record(*recording.first_version(growing_array), runs_of(x[:6]))
  PATH.write_bytes(lzma.compress(json.dumps(cases).encode()))


if __name__ == "__main__":
  main()
