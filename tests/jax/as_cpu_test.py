"""With only hlox asked for, it is JAX's CPU."""

from concurrent import futures

from absl.testing import absltest
import jax
from jax.experimental import io_callback
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "hlox")
jax.config.update("jax_num_cpu_devices", 2)


def _aligned(count, dtype):
  memory = np.zeros(count * np.dtype(dtype).itemsize + 64, np.uint8)
  return memory[-memory.ctypes.data % 64 :][: memory.size - 64].view(dtype)


class AsCpuTest(absltest.TestCase):
  def test_one_client_has_both_names(self):
    device = jnp.ones(1).device
    self.assertEqual((jax.default_backend(), device.platform), ("cpu", "cpu"))
    self.assertEqual(jax.devices("cpu"), jax.devices("hlox"))
    self.assertEqual(jax.devices("cpu")[0], device)
    self.assertIn("hlox", device.client.platform_version)
    self.assertEqual(jax.config.jax_platforms, "hlox")
    with jax.default_device("cpu"):
      self.assertEqual(jnp.ones(1).device, device)

  def test_dlpack_shares_memory_and_keeps_64_bits(self):
    with jax.enable_x64():
      x = jnp.array([2**40 + 1, 2], jnp.int64)
    exported = np.from_dlpack(x)
    self.assertEqual(exported.tolist(), [2**40 + 1, 2])
    self.assertEqual(exported.ctypes.data, x.unsafe_buffer_pointer())
    host = _aligned(6, np.float32).reshape(2, 3)
    host[:] = [[1, 2, 3], [4, 5, 6]]
    self.assertEqual(jnp.from_dlpack(host).unsafe_buffer_pointer(), host.ctypes.data)
    for view in (host, host.T, host[1], host[0, 1:]):
      np.testing.assert_array_equal(jnp.from_dlpack(view) + 1, view + 1)

  def test_a_callback_may_use_the_device_that_waits_for_it(self):
    def nested(x):
      inner = jax.jit(lambda v: jax.pure_callback(lambda w: jnp.sort(w) * 2, v, v))
      return inner(jnp.tanh(jnp.outer(x, x)).sum(0) * 0 + x)

    x = np.arange(300, dtype=np.float32)[::-1]
    np.testing.assert_array_equal(
      jax.jit(lambda x: jax.pure_callback(nested, x, x))(x), 2 * x[::-1]
    )

  def test_so_may_a_thread_that_the_callback_waits_for(self):
    def delegate(x):
      with futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: np.asarray(jnp.cumsum(x))).result()

    result = jax.jit(lambda x: io_callback(delegate, x, x))(np.ones(5, np.float32))
    self.assertEqual(result.tolist(), [1, 2, 3, 4, 5])

  def test_a_callback_may_use_a_device_that_waits_in_a_collective(self):
    def function(x):
      return jax.lax.psum(jax.pure_callback(lambda v: jnp.exp(v * 0) + v, x, x), "i")

    self.assertEqual(jax.pmap(function, "i")(np.float32([1, 2])).tolist(), [5, 5])

  def test_a_callback_cannot_wait_for_a_run_behind_it(self):
    later = futures.Future()
    first = jax.jit(lambda x: io_callback(lambda _: later.result().block_until_ready(), x, x))(1.0)
    later.set_result(first + 1)
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "cannot wait for the device"):
      first.block_until_ready()
    with self.assertRaises(jax.errors.JaxRuntimeError):
      jax.effects_barrier()


if __name__ == "__main__":
  absltest.main()
