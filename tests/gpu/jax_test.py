"""JAX on the platform hlox_gpu, against its own CPU back end."""

import ctypes
import glob

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import support
from hlox.tests.jax import ffi_library
from hlox.tests.runtime import support as runtime

jax.config.update("jax_platforms", "hlox_gpu,cpu")

X = np.random.default_rng(0).standard_normal((48, 48)).astype(np.float32)


def _training_step(x):
  def loss(w):
    images = jax.lax.conv(
      x.reshape(2, 8, 12, 12), w[:12, :24].reshape(8, 4, 3, 3).repeat(2, 1), (1, 1), "SAME"
    )
    return jnp.sum(jax.nn.log_softmax(jnp.tanh(images.reshape(48, 48) / 9) @ w)[:, 0])

  return jax.value_and_grad(loss)(x.T)


def _linear_algebra(x):
  a = x @ x.T + 48 * jnp.eye(48)
  solved = jnp.linalg.solve(a, x), jnp.linalg.cholesky(a), jnp.linalg.qr(a)
  return solved, jnp.linalg.eigvalsh(a), jnp.linalg.svdvals(x), jnp.fft.irfft2(jnp.fft.rfft2(x) * 2)


def _control_flow(x):
  total = jax.lax.while_loop(lambda v: v.sum() < 900, lambda v: v + 1, x[0])
  return jax.lax.cond(x[0, 0] > 0, jnp.sort, jnp.cumsum, total), jax.random.bits(jax.random.key(1))


class JaxTest(support.GpuTest):
  def test_devices(self):
    array = jnp.arange(3)
    self.assertEqual((jax.default_backend(), str(array.device)), ("gpu", "cuda:0"))
    for name in ("gpu", "cuda", "hlox_gpu"):
      self.assertEqual(jax.devices(name)[0], array.device)
    self.assertBetween(array.device.memory_stats()["bytes_in_use"], 12, 1 << 30)

  @parameterized.product(
    function=(_training_step, _linear_algebra, _control_flow), libraries=(support.LIBRARIES, "")
  )
  def test_programs(self, function, libraries):
    expected = jax.jit(function)(jax.device_put(X, jax.devices("cpu")[0]))
    with support.environment(HLOX_GPU_LIBRARIES=libraries):
      results = jax.jit(lambda x: function(x))(X)
    for got, want in zip(jax.tree.leaves(results), jax.tree.leaves(expected), strict=True):
      self.assertEqual(got.device.platform, "gpu")
      np.testing.assert_allclose(got, want, 0, 1e-4 * np.abs(want).max())

  def test_callbacks_and_donation(self):
    call = lambda x: jax.pure_callback(np.sinh, x, x + 1) * 2  # noqa: E731
    argument = jnp.asarray(X[0])
    result = jax.jit(call, donate_argnums=0)(argument)
    np.testing.assert_allclose(result, 2 * np.sinh(X[0] + 1), 1e-6)
    self.assertTrue(argument.is_deleted())

  @parameterized.parameters("nccl", "")
  def test_sharding(self, libraries):
    self.two_devices()
    mesh = jax.sharding.Mesh(jax.devices()[:2], ("rows",))
    x = jax.device_put(X[:8], jax.NamedSharding(mesh, jax.P("rows")))
    with support.environment(HLOX_GPU_LIBRARIES=libraries):
      result = jax.jit(lambda x: (x - x.max(0)).T @ x)(x)
    np.testing.assert_allclose(result, (X[:8] - X[:8].max(0)).T @ X[:8], atol=1e-4)

  def test_dlpack_stays_on_the_card(self):
    array = jnp.asarray(X) + 0
    self.assertEqual(array.__dlpack_device__(), (2, 0))
    again = jnp.from_dlpack(array)
    self.assertEqual(again.unsafe_buffer_pointer(), array.unsafe_buffer_pointer())
    np.testing.assert_array_equal(again + 1, X + 1)

  def test_an_ffi_handler_gets_the_stream_and_the_cards_memory(self):
    library = ffi_library.build()
    copy = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * 4)(
      lambda *words: support.driver("cuMemcpyDtoDAsync_v2", *words)
    )
    jax.ffi.register_ffi_target("swap", jax.ffi.pycapsule(library.swap_halves), platform="CUDA")
    call = jax.ffi.ffi_call("swap", X[0], input_output_aliases={0: 0})
    address = np.uint64(ctypes.cast(copy, ctypes.c_void_p).value)
    result = jax.jit(lambda x: call(x + 1, copy=address) * 2)(X[0])
    np.testing.assert_array_equal(result, np.roll(X[0] + 1, 24) * 2)

  def test_alone_it_has_hloxs_cpu_for_callbacks(self):
    script = """
      import jax
      print(jax.jit(lambda x: jax.pure_callback(abs, x, x - 3))(1.0), jax.default_backend())
      print(jax.devices("cpu")[0].client.platform_version.count("hlox"), jax.config.jax_platforms)
    """
    output = support.python(script, JAX_PLATFORMS="hlox_gpu")
    self.assertEqual(output.split(), ["2.0", "gpu", "1", "hlox_gpu"])

  def test_its_profiler_gets_the_kernels(self):
    folder = self.create_tempdir().full_path
    with jax.profiler.trace(folder):
      jax.jit(jnp.cosh)(X).block_until_ready()
    (path,) = glob.glob(f"{folder}/**/*.xplane.pb", recursive=True)
    plane = jax.profiler.ProfileData.from_file(path).find_plane_with_name("/device:GPU:0")
    # Where JAX's CUDA plugin is installed, its own tracer may add lines to the plane.
    (line,) = (line for line in plane.lines if line.name == "Stream #1(Compute)")
    self.assertIn("jit_cosh", [dict(event.stats)["hlo_module"] for event in line.events])

  def test_visible_devices_and_the_memory_fraction(self):
    self.two_devices()
    script = """
      import jax
      jax.config.update("jax_cuda_visible_devices", "1")
      (device,) = jax.devices()
      print((jax.numpy.ones(2) + 1).__dlpack_device__()[1], device.memory_stats()["bytes_limit"])
    """
    runs = [
      support.python(script, JAX_PLATFORMS="hlox_gpu", XLA_CLIENT_MEM_FRACTION=fraction).split()
      for fraction in ("0.1", "0.2")
    ]
    self.assertEqual(runs[0][0], "1")
    self.assertAlmostEqual(int(runs[1][1]) / int(runs[0][1]), 2, delta=0.1)

  @parameterized.parameters(("0,99", "include GPU 99, but the driver has only"), ("a", "not 'a'"))
  def test_visible_devices_that_there_are_not(self, visible, message):
    script = f"""
      import jax
      jax.config.update("jax_cuda_visible_devices", {visible!r})
      try:
        jax.devices()
      except RuntimeError as error:
        print(error)
    """
    self.assertIn(message, support.python(script, JAX_PLATFORMS="hlox_gpu"))

  def test_without_a_driver_it_says_why(self):
    script = """
      import jax
      try:
        jax.devices()
      except RuntimeError as error:
        print(error)
    """
    output = runtime.python(script, JAX_PLATFORMS="hlox_gpu", HLOX_CUDA_DRIVER="absent.so")
    self.assertIn("cannot load the CUDA driver (absent.so", output)


if __name__ == "__main__":
  absltest.main()
