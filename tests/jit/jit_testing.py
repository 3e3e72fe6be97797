"""What the tests of clustering share."""

import os
from unittest import mock

import numpy as np

from hlox import framework as hf
from hlox.jit import activity
from hlox.tests.framework import graph_testing


def chain(x, name="c"):
  """Four ops, which are just enough for a cluster."""
  with hf.name_scope(name):
    return hf.tanh(hf.negative(hf.sin(hf.square(x))))


def expected_chain(x):
  return np.tanh(-np.sin(np.square(x)))


def opaque(x, name="opaque"):
  """An op that is never compiled."""
  y = hf.py_func(lambda value: value, [x], x.dtype, name=name)
  y.set_shape(x.shape)
  return y


class JitTest(graph_testing.GraphTest):
  def setUp(self):
    super().setUp()
    self.x = hf.placeholder(hf.float32, [None], name="x")
    self.value = graph_testing.normal(6, dtype=np.float32)
    self.activities = []
    self.enter_context(activity.listening(self.activities.append))

  def session(self, *flags, auto_jit=True):
    """Each flag is given without its --tf_xla_."""
    text = " ".join("--tf_xla_" + flag for flag in flags)
    self.enter_context(mock.patch.dict(os.environ, TF_XLA_FLAGS=text))
    return self.start(auto_jit)

  def heard(self, kind):
    return [each for each in self.activities if isinstance(each, kind)]

  def clustering(self, session):
    """Of the last graph that ran, leaving out the functions that it called."""
    return [c for c in session.explain().report.clusterings if c.name.startswith("run_")][-1]

  def clusters(self, session):
    return [[node.op for node in nodes] for nodes in self.clustering(session).clusters().values()]

  def reasons(self, session):
    return {node.op: node.reason for node in self.clustering(session).left_out()}

  def function(self, session):
    """The one cluster of the last graph."""
    (name,) = self.clustering(session).clusters()
    return next(f for f in session.explain().report.functions if f.name == name)
