"""How hlox starts and ends inside a JAX program, each case in a process of its own."""

import os
import signal
import subprocess
import sys
import textwrap

from absl.testing import absltest


def _start(program, **variables):
  environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
  return subprocess.Popen(
    [sys.executable, "-c", "import sys, jax, jax.numpy as jnp\n" + textwrap.dedent(program)],
    env=environment | variables,
    stdout=subprocess.PIPE,
    stderr=subprocess.PIPE,
    text=True,
  )


class ProcessTest(absltest.TestCase):
  def _output(self, program, **variables):
    process = _start(program, **variables)
    output, errors = process.communicate(timeout=200)
    self.assertEqual((process.returncode, errors), (0, ""))
    return output.splitlines()

  def test_a_program_that_does_not_ask_loads_nothing(self):
    program = """
      print(jnp.ones(2).device.platform)
      print([name for name in sys.modules if name.startswith(("hlox.", "llvmlite"))][-1])
      print("libhlox" in open("/proc/self/maps").read())
      try:
        jax.devices("hlox")
      except RuntimeError as error:
        print(error)
    """
    platform, module, loaded, error = self._output(program)
    self.assertEqual((platform, loaded), ("cpu", "False"))
    self.assertEqual(module, "hlox.xla.python.jax_plugin.entry_point")
    self.assertIn("set JAX_PLATFORMS=hlox", error)

  def test_the_persistent_cache_serves_a_second_process_and_prints_end_before_exit(self):
    program = """
      hits = []
      jax.monitoring.register_event_listener(lambda name: hits.append(name.endswith("cache_hits")))
      x = jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(jax.numpy.arange(2))
      print(x.sharding.mesh.devices[1], x.tolist(), sum(hits), flush=True)
      jax.jit(lambda: jax.debug.print("last"))()
    """
    variables = {
      "JAX_PLATFORMS": "hlox",
      "XLA_FLAGS": "--xla_force_host_platform_device_count=2",
      "JAX_COMPILATION_CACHE_DIR": self.create_tempdir().full_path,
      "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    self.assertEqual(self._output(program, **variables), ["hlox:1 [1, 1] 0", "last"])
    first, last = self._output(program, **variables)
    self.assertRegex(first, r"^hlox:1 \[1, 1\] [2-9]$")
    self.assertEqual(last, "last")

  def test_ctrl_c_ends_an_endless_loop(self):
    program = """
      import signal
      signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
      x = jax.jit(lambda x: jax.lax.while_loop(lambda v: v < 9, jnp.sin, x))(1.0)
      print("running", flush=True)
      float(x)
    """
    process = _start(program, JAX_PLATFORMS="hlox")
    self.addCleanup(process.kill)
    self.assertEqual(process.stdout.readline(), "running\n")
    with self.assertRaises(subprocess.TimeoutExpired):
      process.wait(0.3)
    process.send_signal(signal.SIGINT)
    self.assertIn("KeyboardInterrupt", process.communicate(timeout=60)[1])


if __name__ == "__main__":
  absltest.main()
