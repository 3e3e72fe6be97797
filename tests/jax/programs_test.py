"""JAX's transformations, arrays and compiled objects, on hlox."""

import threading

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
from jax.experimental import io_callback
from jax.experimental import layout
from jax.experimental import serialize_executable
import jax.numpy as jnp
from jax.scipy import special
import ml_dtypes
import numpy as np

from hlox.tests.jax import both


def _loss(w, x):
  return jnp.sum(jax.nn.log_softmax(jnp.tanh(x @ w)) ** 2)


def _recurrence(w, x):
  step = jax.checkpoint(lambda h, row: (jnp.sin(h @ w + row), h.sum()))
  return lax.scan(step, x[0], x)[1].sum()


def _branches(w, x):
  doubled = lax.while_loop(lambda v: jnp.abs(v).sum() < 100, lambda v: v * 2, x)
  return lax.cond(w[0, 0] > 0, jnp.sin, jnp.cos, x), lax.switch(1, [jnp.abs, jnp.negative], doubled)


def _special(w, x):
  p = jnp.abs(x) + 0.5
  functions = (special.gammaln, special.digamma, special.erf, special.i0e, special.expit)
  return [f(p) for f in functions], special.gammainc(p, p + 1), special.ndtri(jax.nn.sigmoid(x))


class TransformationsTest(parameterized.TestCase):
  def test_hlox_is_the_default_and_jaxlibs_cpu_is_beside_it(self):
    self.assertEqual(jax.default_backend(), "cpu")
    self.assertEqual(jax.devices(), jax.devices("hlox"))
    self.assertIn("hlox", jax.devices()[0].client.platform_version)
    self.assertNotIn("hlox", jax.devices("cpu")[0].client.platform_version)

  @parameterized.named_parameters(
    (
      "eager",
      lambda w, x: (jnp.abs(x)[1:, ::2] * 3 - w.max(), jnp.argsort(x), jnp.array(x).at[1].set(0)),
    ),
    ("grad", jax.jit(jax.value_and_grad(_loss))),
    ("vmap", jax.jit(jax.vmap(jax.grad(_loss), (None, 0)))),
    ("scan", jax.jit(jax.grad(_recurrence))),
    ("branches", jax.jit(_branches)),
    ("fft", jax.jit(lambda w, x: (jnp.fft.fft2(x), jnp.fft.irfft(jnp.fft.rfft(x))))),
    ("special", jax.jit(_special)),
    ("top_k", jax.jit(lambda w, x: (lax.top_k(x, 2), lax.approx_max_k(x, 2), jnp.cumsum(x)))),
  )
  def test_agrees_with_the_cpu(self, function):
    both.assert_agree(function, both.normal(6, 6, seed=1), both.normal(5, 6))

  @parameterized.parameters("threefry2x32", "rbg")
  def test_random_bits_are_the_cpus(self, implementation):
    def draw():
      a, b, c = jax.random.split(jax.random.key(7, impl=implementation), 3)
      return jax.random.bits(a, (9,)), jax.random.uniform(b, (3, 5)), jax.random.permutation(c, 9)

    both.assert_agree(jax.jit(draw), tolerance=0)

  def test_x64(self):
    with jax.enable_x64():
      self.assertEqual(float(jnp.float64(1) + 2.0**-40), 1 + 2.0**-40)
      self.assertEqual(int(jnp.int64(1) << 40), 1 << 40)

  def test_an_unknown_custom_call_is_named(self):
    call = jax.ffi.ffi_call("no_such_kernel", jax.ShapeDtypeStruct((2,), np.float32))
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "no_such_kernel"):
      call(jnp.ones(2))

  def test_results_are_row_major(self):
    a = jnp.asarray(both.normal(3, 3))
    for result in (a.T, jnp.linalg.inv(a), *jax.jit(lambda a: ((a @ a).T, jnp.linalg.qr(a)[0]))(a)):
      self.assertTrue(np.asarray(result).flags.c_contiguous)

  def test_platform_dependent_takes_the_cpus_branch(self):
    self.assertEqual(lax.platform_dependent(0.0, cpu=jnp.sin, cuda=jnp.cos), 0)


class ArraysTest(parameterized.TestCase):
  @parameterized.parameters(bool, np.int8, ml_dtypes.int4, ml_dtypes.bfloat16, np.complex64)
  def test_round_trip(self, dtype):
    whole = (np.arange(24) % 7).reshape(2, 3, 4).astype(dtype)
    for host in (whole, whole.T, whole[:, ::-1, ::2], whole[:0], whole[1, 1, 1]):
      np.testing.assert_array_equal(np.asarray(jax.device_put(host)), host, strict=True)

  def test_moves_between_devices_memories_and_platforms(self):
    x = jnp.arange(5)
    host = x.sharding.with_memory_kind("pinned_host")
    for place in (jax.devices()[2], host, jax.devices("cpu")[1], jax.devices()[1]):
      x = jax.device_put(x, place)
      np.testing.assert_array_equal(x, np.arange(5))
    self.assertEqual((x + 1).device, jax.devices()[1])

  def test_donation_reuses_memory_but_spares_a_view(self):
    double = jax.jit(lambda x: x * 2, donate_argnums=0)
    x = jnp.ones(1000)
    address = x.unsafe_buffer_pointer()
    y = double(x)
    self.assertTrue(x.is_deleted())
    self.assertEqual(y.unsafe_buffer_pointer(), address)
    view = np.asarray(y)
    np.testing.assert_array_equal(double(y), np.full(1000, 4))
    np.testing.assert_array_equal(view, np.full(1000, 2))

  def test_results_in_pinned_host_memory(self):
    x = jnp.arange(4.0)
    host = x.sharding.with_memory_kind("pinned_host")
    function = jax.jit(lambda x: (x + 1, x * 2), out_shardings=(host, x.sharding))
    parts = serialize_executable.serialize(function.lower(x).compile())
    loaded = serialize_executable.deserialize_and_load(*parts, execution_devices=jax.devices()[:1])
    for results in (function(x), loaded(x)):
      self.assertEqual([y.sharding.memory_kind for y in results], ["pinned_host", "device"])
      np.testing.assert_array_equal(results, [[1, 2, 3, 4], [0, 2, 4, 6]])
    back = jax.jit(lambda y: jax.device_put(y, x.sharding) + 1, out_shardings=x.sharding)
    np.testing.assert_array_equal(back(results[0]), [2, 3, 4, 5])

  def test_other_layouts(self):
    host = both.normal(2, 3, 4)
    where = layout.Format(layout.Layout((2, 0, 1)), jnp.ones(1).sharding)
    x = jax.device_put(host, where)
    doubled = jax.jit(lambda x: x * 2, out_shardings=where, donate_argnums=0)(x + 0)
    for array, expected in ((x, host), (doubled, 2 * host)):
      self.assertEqual(array.format.layout.major_to_minor, (2, 0, 1))
      np.testing.assert_array_equal(array, expected)
      np.testing.assert_array_equal(array[1] - 1, expected[1] - 1)
    np.testing.assert_array_equal(jax.device_put(x, jax.devices()[1]) + 1, host + 1)
    self.assertEqual(np.from_dlpack(x).strides, (12, 4, 24))

  def test_transfers_do_not_wait_for_a_run(self):
    released = threading.Event()
    self.addCleanup(released.set)
    wait = lambda x: released.wait() and x  # noqa: E731
    x = jax.jit(lambda x: io_callback(wait, x, x))(np.arange(4, dtype=ml_dtypes.int4))
    copies = [jax.device_put(x, device, may_alias=False) for device in jax.devices()[:2]]
    x.copy_to_host_async()
    self.assertFalse(any(array.is_ready() for array in (x, *copies)))
    released.set()
    for array in (x, *copies):
      self.assertEqual(np.asarray(array).tolist(), [0, 1, 2, 3])


class CompiledTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.x = both.normal(8, 16)
    self.lowered = jax.jit(lambda x: jnp.tanh(x @ x.T)).lower(self.x)

  def test_analyses(self):
    compiled = self.lowered.compile()
    costs = compiled.cost_analysis()
    self.assertEqual((costs["flops"], costs["transcendentals"]), (2 * 8 * 8 * 16, 64))
    memory = compiled.memory_analysis()
    self.assertEqual((memory.argument_size_in_bytes, memory.output_size_in_bytes), (512, 256))
    self.assertRegex(compiled.as_text(), r"(?s)tanh\(.*ENTRY.*fusion\(")

  def test_serialization(self):
    parts = serialize_executable.serialize(self.lowered.compile())
    loaded = serialize_executable.deserialize_and_load(*parts, execution_devices=jax.devices()[:1])
    np.testing.assert_allclose(loaded(self.x), np.tanh(self.x @ self.x.T), atol=1e-5)

  def test_compiler_options(self):
    tiny = np.float32(1e-30)
    lowered = jax.jit(lambda x: x * 1e-10).lower(tiny)
    self.assertEqual(lowered.compile({"xla_gpu_autotune_level": 0})(tiny), 0)
    self.assertNotEqual(np.asarray(lowered.compile({"xla_cpu_ftz": False})(tiny)), 0)
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "option: 'xla_cpu_fzt'.*'xla_cpu_ftz'"):
      lowered.compile({"xla_cpu_fzt": False})
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "xla_cpu_ftz, 'maybe' is not"):
      lowered.compile({"xla_cpu_ftz": "maybe"})

  def test_export(self):
    exported = jax.export.export(jax.jit(jnp.sin), platforms=["cpu", "cuda"])(self.x)
    np.testing.assert_allclose(exported.call(self.x), np.sin(self.x), atol=1e-6)


if __name__ == "__main__":
  absltest.main()
