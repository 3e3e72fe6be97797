"""Graphs with shardings run on several devices, and give what they give on one."""

import os
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.jit import activity
from hlox.jit import xla_sharding as xs
from hlox.tests.framework.graph_testing import normal
from hlox.tests.jit import jit_testing

MESH = np.arange(4).reshape(2, 2)
A, B = normal(8, 6, dtype=np.float32), normal(6, 4, dtype=np.float32)
BY_ROWS = xs.Sharding.tile(MESH.reshape(4, 1)).proto.SerializeToString()


def centre_each_shard(x, sharding=BY_ROWS, single_dim=-1):
  shard = xs.auto_to_manual_spmd_partition(x, sharding, single_dim)
  centred = shard - hf.reduce_mean(shard, 0)
  return xs.manual_to_auto_spmd_partition(centred, sharding, x.shape, single_dim)


def centred(array, count):
  return np.concatenate([part - part.mean(0) for part in np.split(array, count)])


class ShardingTest(jit_testing.JitTest):
  def setUp(self):
    super().setUp()
    flags = "--xla_force_host_platform_device_count=4"
    self.enter_context(mock.patch.dict(os.environ, XLA_FLAGS=flags))
    self.a = hf.placeholder(hf.float32, A.shape, name="a")

  def partitioning(self, session):
    return self.function(session).compilations[-1].partitioning

  def test_one_sharded_op_is_a_cluster_and_is_explained(self):
    y = xs.split(self.a, 1, 2) @ B
    session = self.session()
    self.assertClose(session.run(y, {self.a: A}), A @ B, 1e-5)
    self.assertRegex(str(session.explain()), r"(?s)2 partitions, 1 collective.*all-reduce")

  def test_a_new_shape_never_falls_back_to_one_device(self):
    y = jit_testing.chain(xs.split(self.x, 0, 4))
    session = self.session()
    for size in (2, 8, 5):
      value = normal(size, dtype=np.float32)
      self.assertClose(session.run(y, {self.x: value}), jit_testing.expected_chain(value))
    self.assertEqual(self.function(session).fallbacks, 0)
    self.assertStartsWith(self.partitioning(session), "4 partitions, 0 collectives")

  @parameterized.parameters(
    ((5, 3, 4), (2, 1, 2), np.int8),
    ((3, 7, 2), (1, 4, 1), np.float64),
    ((2, 3, 3), (1, 2, 2), "i4"),
  )
  def test_arrays_are_cut_and_put_together(self, shape, tiles, dtype):
    value = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    x = xs.tile(hf.placeholder(value.dtype, shape), np.reshape([2, 0, 3, 1], tiles))
    np.testing.assert_array_equal(self.session().run(x + x, {x: value}), 2 * value)

  def test_an_index_that_one_device_holds_is_checked(self):
    indices = hf.placeholder(hf.int32, [8])
    total = hf.Variable(np.zeros((8, 4), np.float32))
    step = total.assign_add(hf.gather(B, xs.split(indices + 0, 0, 4)))
    session = self.session()
    session.run(step, {indices: [5] * 8})
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "the index 6 is not in"):
      session.run(step, {indices: [0] * 7 + [6]})
    self.assertClose(session.run(total), B[[5] * 8])

  def test_a_manual_region_keeps_the_rules_of_xla(self):
    shard = xs.auto_to_manual_spmd_partition(self.a, BY_ROWS)
    picked = hf.gather(shard, hf.cast(abs(shard[:, 0]), hf.int32) + 5)
    y = xs.manual_to_auto_spmd_partition(picked, BY_ROWS, A.shape)
    self.assertClose(self.session().run(y, {self.a: A}), A[[1, 1, 3, 3, 5, 5, 7, 7]])

  def test_a_compiled_function_on_arrays(self):
    @hf.function(jit_compile=True)
    def product(a, b):
      return xs.mesh_split(a, MESH, [0, -1]) @ xs.mesh_split(b, MESH, [-1, 1], True)

    self.assertClose(product(A, B), A @ B, 1e-5)

  def test_a_loop_that_writes_a_sharded_variable(self):
    total = xs.split(hf.Variable(A), 0, 4)

    def body(i):
      total.assign_add(self.a - hf.reduce_mean(total))
      return i + 1

    loop = hf.while_loop(lambda i: i < 3, body, [0])
    session, expected = self.session(), A
    session.run(loop, {self.a: A})
    for _ in range(3):
      expected = expected + A - expected.mean()
    self.assertClose(session.shards(total), np.split(expected, 4), 1e-5)

  def test_outputs_of_one_op_have_their_own_shardings(self):
    top, bottom = hf.split(self.a, 2)
    xs.split(bottom, 1, 2)
    session = self.session("cluster_exclude_ops=Split")
    self.assertClose(session.run(hf.reduce_sum(bottom, 1), {self.a: A}), A[4:].sum(1), 1e-5)
    self.assertIn("all-reduce", self.partitioning(session))
    self.assertClose(session.run(jit_testing.chain(top), {self.a: A}).shape, (4, 6))
    self.assertEmpty(self.partitioning(session))

  def test_all_devices_draw_the_same_value_for_a_replicated_variable(self):
    sharded = xs.split(hf.Variable(hf.random.normal([8, 6])), 0, 4)
    replicated = hf.Variable(hf.random.normal([6]))
    step = replicated.assign_add(hf.reduce_sum(sharded, 0) + hf.random.normal([6]))
    session = self.session()
    session.run(step)
    self.assertLen(np.unique(session.shards(sharded)), 48)
    self.assertClose(session.shards(replicated), [session.run(replicated)] * 4, 0)

  def test_a_manual_region_and_its_gradient(self):
    y = centre_each_shard(self.a)
    (gradient,) = hf.gradients(y, self.a, A * A)
    values = self.session().run([y, gradient], {self.a: A})
    self.assertClose(values, [centred(A, 4), centred(A * A, 4)], 1e-5)

  def test_a_region_that_is_manual_in_one_dimension(self):
    y = centre_each_shard(self.a, xs.Sharding.tile(MESH).proto.SerializeToString(), single_dim=0)
    self.assertClose(self.session().run(y, {self.a: A}), centred(A, 2), 1e-5)

  def test_a_manual_region_must_be_compiled_whole(self):
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "region must be compiled"):
      self.session(auto_jit=False).run(centre_each_shard(self.a), {self.a: A})
    shard = xs.auto_to_manual_spmd_partition(self.a, BY_ROWS)
    y = xs.manual_to_auto_spmd_partition(jit_testing.opaque(shard), BY_ROWS, A.shape)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "leaves the manual region"):
      self.session().run(y, {self.a: A})

  def test_without_compilation_or_tiles_there_is_one_device(self):
    y = hf.tanh(xs.split(self.a, 0, 8, use_sharding_op=True))
    self.assertClose(self.session(auto_jit=False).run(y, {self.a: A}), np.tanh(A))
    session = self.session()
    self.assertClose(session.run(-xs.assign_device(self.a, 3), {self.a: A}), -A)
    self.assertEmpty(self.partitioning(session))

  def test_the_persistent_cache_keeps_a_partitioned_program(self):
    y = hf.reduce_sum(xs.split(self.a, 0, 4))
    directory = self.enter_context(tempfile.TemporaryDirectory())
    for _ in range(2):
      session = self.session(f"persistent_cache_directory={directory}")
      self.assertClose(session.run(y, {self.a: A}), A.sum(), 1e-5)
    used = [each.used_persistent_cache for each in self.heard(activity.JitCompilationActivity)]
    self.assertEqual(used, [False, True])

  @parameterized.parameters(
    (lambda a: -xs.split(a, 0, 8), "node 'a' needs 8 devices, but there are 4: set XLA_FLAGS"),
    (lambda a: -xs.assign_device(a, 4), "needs 5 devices, but there are 4"),
    (lambda a: xs.split(-xs.split(a, 0, 4), 0, 2), "'Neg' needs 2 devices, but node 'a' is spread"),
    (lambda a: xs.split(hf.Variable(A), 0, 8) + a, r"variable of f32\[8,6\] needs 8 devices"),
    (
      lambda a: xs.manual_to_auto_spmd_partition(a, BY_ROWS, [8, 6]),
      r"f32\[8,6\] is not a shard of the full shape \[8, 6\]",
    ),
  )
  def test_errors(self, build, message):
    y = build(self.a)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, message):
      self.session().run(y, {self.a: A})

  def test_a_rank_that_only_the_run_shows(self):
    x = xs.tile(hf.placeholder(hf.float32), MESH)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "the tensor has rank 1"):
      self.session().run(-x, {x: self.value})


if __name__ == "__main__":
  absltest.main()
