"""Programs over several devices."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
from jax.experimental import io_callback
from jax.experimental import layout
from jax.experimental.custom_partitioning import custom_partitioning
import jax.numpy as jnp
from jax.sharding import PartitionSpec as P
import numpy as np

from hlox.tests.jax import both

_X = np.arange(32, dtype=np.float32).reshape(4, 8)


def _mesh(order=(0, 1, 2, 3)):
  return jax.sharding.Mesh(np.array(jax.devices())[list(order)].reshape(2, 2), ("a", "b"))


def _on(spec, mesh=None):
  return jax.NamedSharding(mesh or _mesh(), spec)


class PmapTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("psum", lambda x: lax.psum(x, "i"), np.tile(_X.sum(0), (4, 1))),
    ("pmax", lambda x: lax.pmax(x, "i"), np.tile(_X[3], (4, 1))),
    ("index", lambda x: x * lax.axis_index("i"), _X * np.arange(4)[:, None]),
    ("gather", lambda x: lax.all_gather(x, "i"), np.tile(_X, (4, 1, 1))),
    ("permute", lambda x: lax.pshuffle(x, "i", [3, 0, 1, 2]), np.roll(_X, 1, 0)),
    ("all_to_all", lambda x: lax.all_to_all(x[:4], "i", 0, 0), _X[:, :4].T),
    ("scatter", lambda x: lax.psum_scatter(x, "i", tiled=True), _X.sum(0).reshape(4, 2)),
  )
  def test_collective(self, function, expected):
    result = jax.pmap(function, "i")(_X)
    np.testing.assert_array_equal(result, expected)
    self.assertEqual([shard.device for shard in result.addressable_shards], jax.devices())

  def test_training_steps_stay_on_their_devices(self):
    def step(w, x):
      return w - 0.001 * lax.pmean(jax.grad(lambda w: jnp.tanh(w @ x) + w @ w)(w), "i")

    x, w = both.normal(4, 8), both.normal(8, seed=1)
    parallel = jax.pmap(step, "i", donate_argnums=0)
    serial = jax.jit(jax.vmap(step, axis_name="i"))
    first = parallel(np.tile(w, (4, 1)), x)
    np.testing.assert_allclose(parallel(first, x), serial(serial(np.tile(w, (4, 1)), x), x), 1e-5)
    self.assertTrue(first.is_deleted())
    self.assertNotIn("all-gather", parallel.lower(x, x).compile().as_text())

  def test_other_axes(self):
    inner = jax.pmap(lambda x, y: lax.psum(x, "j") + y, "j", in_axes=(1, None), out_axes=1)
    np.testing.assert_array_equal(inner(_X.T, 1.0), np.tile(_X.sum(0) + 1, (4, 1)).T)

  def test_eager_ops_on_the_result(self):
    result = jax.pmap(jnp.negative)(_X)
    np.testing.assert_array_equal(result[2] + result.sum(0), -_X[2] - _X.sum(0))
    np.testing.assert_array_equal(jax.pmap(jnp.negative)(result * 2), _X * 2)

  def test_each_device_makes_its_callback(self):
    seen = []
    jax.pmap(lambda x: jax.debug.callback(lambda v: seen.append(float(v)), x[0]))(_X)
    jax.effects_barrier()
    self.assertCountEqual(seen, [0, 8, 16, 24])


class ShardingTest(parameterized.TestCase):
  @parameterized.parameters(
    (P("a", "b"), P(None, ("b", "a"))), (P("b"), P()), (P(), P("b", "a")), (P(("a", "b")), P("a"))
  )
  def test_sharded_jit_is_right(self, source, target):
    mesh = _mesh((2, 0, 3, 1))
    function = jax.jit(lambda x: x - x.sum(0) + x[::-1], out_shardings=_on(target, mesh))
    result = function(jax.device_put(_X, _on(source, mesh)))
    expected = _X - _X.sum(0) + _X[::-1]
    self.assertEqual(result.sharding, _on(target, mesh))
    for shard in result.addressable_shards:
      np.testing.assert_array_equal(shard.data, expected[shard.index])

  def test_shard_map_inside_a_loop(self):
    summed = jax.shard_map(
      lambda x: x + lax.psum(x, "b"), mesh=_mesh(), in_specs=P("b", "a"), out_specs=P("b", "a")
    )
    result = jax.jit(lambda x: lax.fori_loop(0, 2, lambda _, v: summed(v), x))(_X)
    np.testing.assert_array_equal(result, _X + 4 * np.tile(_X[:2] + _X[2:], (2, 1)))

  def test_a_callback_outside_a_manual_region_runs_once(self):
    calls = []

    def host(x):
      calls.append(x)
      return x + len(calls)

    function = jax.jit(lambda x: io_callback(host, x, x), out_shardings=_on(P("a", "b")))
    np.testing.assert_array_equal(function(jax.device_put(_X, _on(P("a")))), _X + 1)
    self.assertLen(calls, 1)

  def test_a_partitioned_callback_sees_shards(self):
    seen = []
    record = lambda x: jax.debug.callback(lambda v: seen.append(v.tolist()), x, partitioned=True)  # noqa: E731
    jax.jit(lambda x: record(x + 1))(jax.device_put(np.arange(4), _on(P("a"))))
    jax.effects_barrier()
    self.assertCountEqual(seen, [[1, 2], [3, 4]] * 2)

  def test_inspect_array_sharding(self):
    seen = []

    def function(x):
      jax.debug.inspect_array_sharding(x.T * 2, callback=seen.append)
      return x

    jax.jit(function)(jax.device_put(_X, _on(P("a", "b"))))
    self.assertEqual(seen, [_on(P("b", "a"))])

  def test_custom_partitioning(self):
    asked = []

    def partition(mesh, operands, results):
      asked.append([x.sharding.spec for x in (*operands, *results)])
      local = lambda x, y: (lax.psum(x @ y, "b"), x + 100 * lax.axis_index("b"))  # noqa: E731
      return mesh, local, (_on(P("a")), _on(P("a", "b"))), (_on(P("a", "b")), _on(P("b")))

    product = custom_partitioning(lambda x, y: (x @ y, x))
    rule = "i j, j k -> i k, i j"
    product.def_partition(partition, sharding_rule=rule)
    function = jax.jit(lambda x: jax.tree.map(jnp.negative, product(x, jnp.ones((8, 2)))))
    first, second = function(jax.device_put(_X, _on(P("a", "b"))))
    np.testing.assert_array_equal(first, -_X @ np.ones((8, 2)))
    np.testing.assert_array_equal(second, -_X - np.repeat([0, 100], 4))
    self.assertEqual(asked, [[P("a", "b"), P("b", None), P("a", None), P("a", "b")]])
    self.assertTrue(first.sharding.is_equivalent_to(_on(P("a")), 2))

  def test_a_partitioners_error_is_passed_on(self):
    function = custom_partitioning(lambda x: x)
    function.def_partition(lambda mesh, operands, result: 1 / 0, sharding_rule="i j -> i j")
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "ZeroDivisionError"):
      jax.jit(function)(jax.device_put(_X, _on(P("a"))))

  def test_sharded_results_keep_their_memory_and_layout(self):
    where = layout.Format(layout.Layout((1, 0)), _on(P("a")).with_memory_kind("pinned_host"))
    x = jax.device_put(_X, _on(P("a", "b")))
    results = jax.jit(lambda x: (x + 1, x.T), out_shardings=(where, None))(x)
    self.assertEqual([y.sharding.memory_kind for y in results], ["pinned_host", "device"])
    self.assertEqual([y.format.layout.major_to_minor for y in results], [(1, 0), (0, 1)])
    np.testing.assert_array_equal(results[0], _X + 1)


if __name__ == "__main__":
  absltest.main()
