"""`XlaBuilder.set_sharding` with `use_spmd_partitioning`, through the public API."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.spmd import running
from hlox.xla.python import xla_client

ops = xla_client.ops
X = np.arange(64 * 32, dtype=np.float32).reshape(64, 32) % 7


def tiled(tiles, devices):
  sharding = xla_client.OpSharding()
  sharding.type = xla_client.OpSharding.Type.OTHER
  sharding.tile_assignment_dimensions, sharding.tile_assignment_devices = tiles, devices
  return sharding


def centring(sharding, donate=False):
  """Subtracts from each row the sum of all."""
  builder = xla_client.XlaBuilder("centre")
  builder.set_sharding(sharding)
  x = ops.Parameter(builder, 0, xla_client.shape_from_pyval(X))
  builder.clear_sharding()
  total = ops.Dot(ops.Broadcast(ops.Constant(builder, np.float32(1)), [64]), x)
  builder.set_sharding(sharding)
  ops.Sub(x, total, broadcast_dimensions=[1])
  if donate:
    builder.setup_alias([], 0, [])
  return builder.build()


class BuilderTest(parameterized.TestCase):
  def setUp(self):
    self.client = running.client("cpu")
    self.rows = tiled([4, 1], [2, 0, 3, 1])

  def test_each_device_has_only_its_shard_and_its_work(self):
    executable = self.client.compile(centring(self.rows, donate=True), running.options(4))
    shards = [np.split(X, 4)[part] for part in (1, 3, 0, 2)]
    buffers = [[self.client.buffer_from_pyval(*x)] for x in zip(shards, executable.local_devices())]
    for shard, (result,) in zip(shards, executable.execute_on_local_devices(buffers), strict=True):
      np.testing.assert_array_equal(result.to_py(), shard - X.sum(0))
    self.assertTrue(buffers[0][0].is_deleted())
    memory = executable.get_compiled_memory_stats()
    self.assertEqual(memory.argument_size_in_bytes, X.nbytes // 4)
    self.assertLess(memory.temp_size_in_bytes, X.nbytes // 4)
    (collective,) = xla_client.sharding_report(executable).collectives
    self.assertEqual((collective.opcode, collective.bytes), ("all-reduce", 32 * 4))

  @parameterized.parameters("cpu", "interpreter")
  def test_whole_arrays_in_and_out_after_a_round_trip(self, platform):
    client = running.client(platform)
    first = client.compile(centring(tiled([3, 1], [0, 1, 2])), running.options(3))
    executable = client.deserialize_executable(first.serialize())
    (result,) = xla_client.execute_with_python_values_sharded(executable, [X], client)
    np.testing.assert_array_equal(result, X - X.sum(0))
    with self.assertRaisesRegex(RuntimeError, r"must be the whole array, of dimensions \[64, 32\]"):
      xla_client.execute_with_python_values_sharded(executable, [X[:22]], client)

  def test_replicas_of_partitions(self):
    builder = xla_client.XlaBuilder("both")
    builder.set_sharding(tiled([2], [0, 1]))
    x = ops.Parameter(builder, 0, xla_client.Shape("f32[4]"))
    builder.clear_sharding()
    ops.Add(ops.CrossReplicaSum(x), ops.Dot(x, x))
    executable = self.client.compile(builder.build(), running.options(2, replicas=2))
    wholes = np.arange(8, dtype=np.float32).reshape(2, 4)
    shards = [[shard] for shard in wholes.reshape(4, 2)]
    results = xla_client.execute_with_python_values_replicated(executable, shards, self.client)
    expected = [[wholes.sum(0) + whole @ whole] for whole in wholes.repeat(2, 0)]
    np.testing.assert_array_equal(results, expected)

  def test_copies_of_random_numbers_agree_and_shards_differ(self):
    builder = xla_client.XlaBuilder("random")
    low, high = (ops.Constant(builder, np.float32(k)) for k in (0, 1))
    halves = tiled([2, 2], [0, 1, 2, 3])
    halves.replicate_on_last_tile_dim = True
    builder.set_sharding(halves)
    ops.RngUniform(low, high, xla_client.Shape("f32[16]"))
    (numbers,) = running.run(self.client.compile(builder.build(), running.options(4)), [])
    self.assertLen(set(numbers), 16)

  @parameterized.parameters(
    ([4], [0, 1, 2, 3], "wrong rank"),
    ([2, 2], [0, 1, 1, 3], "repeats device 1"),
    ([2, 2], [0, 1, 3], "missing a device"),
    ([2, 1], [0, 1], "missing device 2 of 4"),
    ([2, 2], [0, 1, 2, 4], "names device 4"),
  )
  def test_bad_tiling(self, tiles, devices, message):
    with self.assertRaisesRegex(RuntimeError, message):
      self.client.compile(centring(tiled(tiles, devices)), running.options(4))

  def test_shardings_mean_nothing_without_the_option(self):
    executable = self.client.compile(centring(self.rows))
    (result,) = xla_client.execute_with_python_values(executable, [X], self.client)
    np.testing.assert_array_equal(result, X - X.sum(0))
    with self.assertRaisesRegex(RuntimeError, "takes use_spmd_partitioning"):
      xla_client.sharding_report(executable)
    self.assertRaisesRegex(TypeError, "expected an Executable", xla_client.sharding_report, X)


if __name__ == "__main__":
  absltest.main()
