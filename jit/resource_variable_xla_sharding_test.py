"""Sharded variables live in shards, and train as unsharded ones do."""

import os
import sys
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.framework import train
from hlox.jit import xla_sharding as xs

MESH = np.arange(4).reshape(2, 2)
RANDOM = np.random.default_rng(0)
INPUTS, TARGETS, FIRST, SECOND = (
  RANDOM.normal(size=shape).astype(np.float32) for shape in [(8, 6), (8, 4), (6, 12), (12, 4)]
)


class Model:
  """Two layers. `annotate` takes the input and the two weights."""

  def __init__(self, annotate=None):
    with hf.Graph().as_default():
      self.x = hf.placeholder(hf.float32, INPUTS.shape)
      self.weights = [hf.Variable(FIRST), hf.Variable(SECOND)]
      bias = hf.Variable(hf.zeros([4]))
      if annotate:
        annotate(self.x, *self.weights)
      y = hf.tanh(self.x @ self.weights[0]) @ self.weights[1] + bias
      self.loss = hf.reduce_mean(hf.square(y - TARGETS))
      optimizer = train.Adagrad(0.1)
      self.step = optimizer.minimize(self.loss)
      self.slots = [optimizer.get_slot(w, "accumulator") for w in self.weights]
      self.variables = hf.global_variables()
      self.session = hf.Session()
      self.session.run(hf.global_variables_initializer())

  def train(self, steps):
    return [self.session.run([self.loss, self.step], {self.x: INPUTS})[0] for _ in range(steps)]

  def addresses(self):
    return [shard.ctypes.data for v in self.variables for shard in self.session.shards(v)]


def by_columns_and_rows(x, first, second):
  xs.split(first, 1, 4)
  xs.split(second, 0, 4)


def by_data_and_model(x, first, second):
  xs.mesh_split(x, MESH, [0, -1])
  xs.mesh_split(first, MESH, [-1, 1])
  xs.mesh_split(second, MESH, [1, 0])


def unevenly(x, first, second):
  xs.split(first, 0, 4)
  xs.assign_device(second, 2)


class ResourceVariableXlaShardingTest(parameterized.TestCase):
  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.enter_context(
      mock.patch.dict(os.environ, XLA_FLAGS="--xla_force_host_platform_device_count=4")
    )
    unsharded = Model()
    cls.losses = unsharded.train(5)
    cls.trained = unsharded.session.run(unsharded.variables)

  @parameterized.parameters(
    (by_columns_and_rows, [np.s_[:, 3 * d : 3 * d + 3] for d in range(4)], (6, 3)),
    (by_data_and_model, [np.s_[:, :6], np.s_[:, 6:]] * 2, (6, 6)),
    (unevenly, [np.s_[2 * d : 2 * d + 2] for d in range(4)], (2, 12)),
  )
  def test_adagrad_equals_the_unsharded_result(self, annotate, pieces, shard_shape):
    model = Model(annotate)
    first, slot = model.weights[0], model.slots[0]
    self.assertEqual(xs.get_tensor_sharding(slot), xs.get_tensor_sharding(first))
    self.assertEqual([s.shape for s in model.session.shards(first)], [shard_shape] * 4)

    np.testing.assert_allclose(model.train(5), self.losses, rtol=1e-5)
    self.assertLess(self.losses[-1], self.losses[0] / 2)
    for actual, expected in zip(model.session.run(model.variables), self.trained, strict=True):
      np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)

    for variable in (first, slot):
      whole, shards = model.session.run(variable), model.session.shards(variable)
      self.assertEqual([s.shape for s in shards], [shard_shape] * 4)
      for shard, piece in zip(shards, pieces, strict=True):
        np.testing.assert_array_equal(shard[: len(whole[piece])], whole[piece])

  def test_a_warm_step_updates_the_shards_in_place_and_runs_no_python(self):
    model = Model(by_columns_and_rows)
    model.train(1)
    before = model.addresses()
    self.assertLen(set(before), 4 * len(model.variables))
    called = set()
    sys.setprofile(lambda frame, event, _: called.add(frame.f_globals["__name__"]))
    try:
      model.train(3)
    finally:
      sys.setprofile(None)
    self.assertEqual(called, {__name__, "hlox.framework.api.session", "hlox.framework.api.nest"})
    self.assertEqual(model.addresses(), before)

    held = model.session.shards(model.weights[0])
    copies = [shard.copy() for shard in held]
    model.train(1)
    np.testing.assert_array_equal(held, copies)

  def test_unsharded_code_reads_and_writes_the_whole(self):
    with hf.Graph().as_default():
      variable = xs.split(hf.Variable(FIRST), 1, 2)
      doubled = variable.assign(variable * 2, read_value=False)
      with hf.jit_scope(False):
        added = variable.assign_add(FIRST, read_value=False)
        negated = hf.negative(variable)
      session = hf.Session()
    with self.assertRaisesRegex(hf.errors.FailedPreconditionError, "not initialized"):
      session.shards(variable)
    session.run(variable.initializer)
    for _ in range(4):  # Until the op is hot, and is compiled alone.
      np.testing.assert_array_equal(session.run(negated), -FIRST)
    self.assertLen(session.shards(variable), 2)
    session.run(added)
    self.assertLen(session.shards(variable), 1)
    session.run(doubled)
    np.testing.assert_array_equal(session.shards(variable), np.split(4 * FIRST, 2, axis=1))


if __name__ == "__main__":
  absltest.main()
