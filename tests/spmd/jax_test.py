"""Each way in which JAX shards a program. tests/jax/devices_test.py has `pmap` and callbacks."""

import functools
import importlib.util

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
from jax import P
from jax.experimental import serialize_executable
import jax.numpy as jnp
import numpy as np

from hlox.tests.jax import both
from hlox.xla.python import xla_client

X, Y = np.random.default_rng(0).integers(-3, 4, (2, 8, 16)).astype(np.float32)
_SHARD_ALIKE = "jax.experimental.shard_alike"
assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-5)


def mesh(kind=jax.sharding.AxisType.Auto):
  devices = np.array(jax.devices())[[2, 0, 3, 1]].reshape(2, both.DEVICES // 2)
  return jax.sharding.Mesh(devices, ("a", "b"), axis_types=(kind, kind))


def on(*axes):
  return jax.NamedSharding(mesh(), P(*axes))


class Base(parameterized.TestCase):
  def run_exchanging(self, expected, function, *arguments, **options):
    """Checks which collectives the function takes, and that nothing is replicated."""
    compiled = jax.jit(function, **options).lower(*arguments).compile()
    report = xla_client.sharding_report(compiled)
    self.assertEqual([collective.opcode for collective in report.collectives], expected.split())
    self.assertEmpty(report.fallbacks)
    return compiled(*arguments)


class ShardyTest(Base):
  shardy = True

  def setUp(self):
    self.addCleanup(jax.config.update, "jax_use_shardy_partitioner", True)
    jax.config.update("jax_use_shardy_partitioner", self.shardy)
    self.x, self.y = jax.device_put((X, Y), on("a", "b"))

  def test_results_take_the_sharding_that_propagates(self):
    transposed, sums = self.run_exchanging("all-reduce", lambda x: (x.T, x.sum(1)), self.x)
    self.assertEqual((transposed.sharding, sums.sharding), (on("b", "a"), on("a")))
    np.testing.assert_array_equal(sums, X.sum(1))

  def test_some_results_are_left_open(self):
    asked = (on(), None, on("b", "a"))
    results = jax.jit(lambda x: (x + 1, x + 2, x + 3), out_shardings=asked)(self.x)
    self.assertEqual([x.sharding for x in results], [on(), on("a", "b"), on("b", "a")])
    np.testing.assert_array_equal(results, [X + 1, X + 2, X + 3])

  def test_constraint(self):
    def function(x):
      return lax.with_sharding_constraint(x * 2, on(P.UNCONSTRAINED, "b"))

    result = self.run_exchanging("", function, jax.device_put(X, on("a")))
    self.assertEqual(result.sharding, on("a", "b"))
    np.testing.assert_array_equal(result, X * 2)

  def test_gradient_of_a_scan(self):
    def loss(x, y):
      return lax.scan(lambda h, _: (jnp.tanh(h * y + x), None), x, length=3)[0].sum()

    result = self.run_exchanging("", jax.grad(loss), self.x, self.y)
    assert_close(result, jax.jit(jax.grad(loss))(X, Y))

  def test_a_gradient_that_a_scan_accumulates_is_summed_after_it(self):
    def loss(weights, x):
      def step(h, _):
        return jnp.tanh(h @ weights[0] + weights[1]), None

      return lax.scan(step, x, length=3)[0].sum()

    weights, gradient = (X.T @ Y / 64, Y[0]), jax.jit(jax.grad(loss))
    arguments = jax.device_put((weights, X), (on(), on(("a", "b"))))
    (collective,) = xla_client.sharding_report(gradient.lower(*arguments).compile()).collectives
    self.assertStartsWith(collective.computation, "main")
    jax.tree.map(assert_close, gradient(*arguments), gradient(weights, X))

  def test_stencil_exchanges_only_halos(self):
    def smooth(x):
      return x.at[1:-1].set(x[2:] + x[:-2])

    rows = jax.device_put(X.T, on(("a", "b")))
    result = self.run_exchanging("collective-permute collective-permute", smooth, rows)
    np.testing.assert_array_equal(result, smooth(jnp.asarray(X.T)))

  def test_random_numbers_are_made_in_place_and_do_not_change(self):
    draw = functools.partial(jax.random.bits, shape=(8, 16))
    result = self.run_exchanging("", draw, jax.random.key(0), out_shardings=on("a", "b"))
    np.testing.assert_array_equal(result, draw(jax.random.key(0)))

  def test_donated_shards_are_updated_in_place(self):
    def addresses(x):
      return [shard.data.unsafe_buffer_pointer() for shard in x.addressable_shards]

    before = addresses(x := self.x + 1)
    result = jax.jit(jnp.negative, donate_argnums=0)(x)
    self.assertEqual((addresses(result), x.is_deleted()), (before, True))
    np.testing.assert_array_equal(result, -X - 1)

  def test_eager_ops(self):
    for function in (
      lambda x: x[3],
      lambda x: x[1:7, ::3],
      lambda x: x @ x.T,
      lambda x: x.argmax(),
    ):
      np.testing.assert_array_equal(function(self.x), function(X))

  def test_gradient_of_shard_map(self):
    @jax.shard_map(mesh=mesh(), in_specs=(P("a", "b"), P(None, "b")), out_specs=P("a"))
    def product(x, y):
      return lax.psum(x @ y.T, "b")

    gradient = jax.jit(jax.grad(lambda y, x: (product(x, y) ** 2).sum()))(self.y, self.x)
    np.testing.assert_array_equal(gradient, 2 * Y @ X.T @ X)

  def test_other_axes_stay_split_inside_a_partly_manual_region(self):
    @jax.shard_map(mesh=mesh(), in_specs=P("a"), out_specs=P("a"), axis_names={"a"})
    def swap(x):
      return lax.ppermute(x, "a", [(0, 1), (1, 0)]) + lax.axis_index("a")

    result = self.run_exchanging("collective-permute", swap, self.x)
    self.assertEqual(result.sharding, on("a", "b"))
    np.testing.assert_array_equal(result, np.roll(X, 4, 0) + np.arange(8)[:, None] // 4)

  def test_a_debug_callback_sees_the_whole_array_once(self):
    seen = []
    jax.jit(lambda x: jax.debug.callback(seen.append, x))(self.x)
    jax.effects_barrier()
    np.testing.assert_array_equal(seen, [X])


class WithoutShardyTest(ShardyTest):
  shardy = False


class ExplicitTest(Base):
  def setUp(self):
    self.enter_context(jax.set_mesh(mesh(jax.sharding.AxisType.Explicit)))
    self.x, self.y = jax.device_put((X, Y), (P("a", "b"), P(None, "b")))

  def product(self, x, y, spec):
    return jnp.einsum("ij,kj->ik", x, y, out_sharding=spec)

  def test_out_sharding_picks_the_collective(self):
    for spec, opcode in ((P("a"), "all-reduce"), (P("a", "b"), "reduce-scatter")):
      product = functools.partial(self.product, spec=spec)
      np.testing.assert_array_equal(self.run_exchanging(opcode, product, self.x, self.y), X @ Y.T)

  def test_an_unreduced_accumulator_is_summed_once(self):
    def accumulate(x, y):
      def add(total, _):
        return total + self.product(x, y, P("a", None, unreduced={"b"})), None

      first = self.product(x, y, P("a", None, unreduced={"b"}))
      return lax.scan(add, first, length=2)[0]

    terms = self.run_exchanging("", accumulate, self.x, self.y)
    total = self.run_exchanging("all-reduce", lambda t: jax.sharding.reshard(t, P("a")), terms)
    np.testing.assert_array_equal(total, 3 * X @ Y.T)

  def test_unreduced_arrays_leave_and_enter_shard_map(self):
    unreduced = P(None, "b", unreduced={"a"})

    def round_trip(x):
      terms = jax.shard_map(lambda x: lax.pcast(x, "a", to="unreduced"), out_specs=unreduced)(x)
      return jax.shard_map(lambda t: lax.psum(t, "a"), out_specs=P(None, "b"))(terms)

    result = self.run_exchanging("all-reduce", round_trip, self.x)
    np.testing.assert_array_equal(result, X[:4] + X[4:])


class OtherTest(Base):
  @absltest.skipUnless(importlib.util.find_spec(_SHARD_ALIKE), "this JAX has no shard_alike")
  def test_shard_alike(self):
    shard_alike = importlib.import_module(_SHARD_ALIKE)
    x = jax.device_put(X, on("b", "a"))
    ones = self.run_exchanging("", lambda x: shard_alike.shard_alike(x, jnp.ones(X.shape))[1], x)
    self.assertEqual(ones.sharding, x.sharding)

  def test_a_batch_of_decompositions_is_split(self):
    def spectra(matrices):
      return jnp.linalg.svdvals(matrices), jnp.linalg.eigvalsh(matrices)

    matrices = X.reshape(8, 4, 4)
    results = self.run_exchanging("", spectra, jax.device_put(matrices, on(("a", "b"))))
    assert_close(results, spectra(matrices))

  def test_a_stored_executable_keeps_its_shardings_and_report(self):
    x = jax.device_put(X, on("a", "b"))
    compiled = jax.jit(lambda x: x.sum(0) + np.arange(16)).lower(x).compile()
    loaded = serialize_executable.deserialize_and_load(
      *serialize_executable.serialize(compiled), execution_devices=list(mesh().devices.flat)
    )
    self.assertEqual(xla_client.sharding_report(loaded), xla_client.sharding_report(compiled))
    self.assertEqual(loaded(x).sharding, on("b"))
    np.testing.assert_array_equal(loaded(x), X.sum(0) + np.arange(16))


if __name__ == "__main__":
  absltest.main()
