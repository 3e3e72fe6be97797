"""How hlox starts and ends inside a JAX program, each case in a process of its own."""

import os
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


def _output(test, program, **variables):
  process = _start(program, **variables)
  test.addCleanup(process.kill)
  output, errors = process.communicate(timeout=200)
  test.assertEqual((process.returncode, errors), (0, ""))
  return output.splitlines()


class ProcessTest(absltest.TestCase):
  _output = _output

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

  def test_a_forked_child_compiles_or_says_why_not(self):
    program = """
      import os, signal, warnings
      warnings.simplefilter("ignore")
      function = jax.jit(lambda x: jnp.linalg.inv(x) @ jax.nn.softmax(jnp.sort(x)))
      x, y, z = map(jnp.eye, (2, 3, 4))
      function(x)
      lowered = function.lower(y)
      if not os.fork():
        signal.alarm(100)
        for get in (lambda: function(x), lambda: lowered.compile()(y), lambda: function(z)):
          try:
            print(round(sum(map(sum, get().tolist()))))
          except RuntimeError as error:
            print(str(error).split(" ", 2)[2].partition(",")[0])
        sys.exit()
      print(os.wait()[1], jax.__version_info__ >= (0, 12, 2))
    """
    *results, ending = self._output(program, JAX_PLATFORMS="hlox")
    refusal = "cannot compile in a forked process"
    expected = {"0 True": ["2", "3", "4"], "0 False": ["2", refusal, refusal]}
    self.assertEqual(results, expected[ending])

  def test_a_script_that_asks_for_the_cpu_stays_on_hlox(self):
    report = 'print(["hlox" in jax.devices(name)[0].client.platform_version for name in NAMES])'
    asking = {
      'jax.config.update("jax_platforms", "cpu")': [True, True],
      'jax.config.update("jax_platform_name", "cpu")': [True, True],
      'import os; os.environ["JAX_PLATFORMS"] = "cpu"; jax.config.update("jax_platforms", "cpu")': [
        True,
        True,
      ],
      'jax.config.update("jax_platforms", "cpu,hlox")': [False, True],
    }
    for line, expected in asking.items():
      program = f'{line}; NAMES = ("cpu", "hlox"); {report}'
      self.assertEqual(self._output(program, JAX_PLATFORMS="hlox"), [str(expected)], line)

  def test_starting_replaces_no_function_of_jax(self):
    program = """
      def functions():
        modules = [m for name, m in list(sys.modules.items()) if name.split(".")[0] == "jax"]
        classes = [x for m in modules for x in vars(m).values() if isinstance(x, type)]
        return {(id(o), k): x for o in modules + classes for k, x in vars(o).items() if callable(x)}
      before = functions()
      jax.debug.print("{}", jnp.ones(1))
      after = functions()
      print([key[1] for key, x in before.items() if after[key] is not x], len(before) > 1000)
    """
    self.assertEqual(self._output(program, JAX_PLATFORMS="hlox"), ["[1.]", "[] True"])

  def test_a_jax_that_has_moved_a_private_name_gets_a_clear_error(self):
    program = """
      del jax._src.dispatch.wait_for_tokens
      try:
        jnp.ones(1)
      except RuntimeError as error:
        print(error)
    """
    (error,) = self._output(program, JAX_PLATFORMS="hlox")
    self.assertRegex(error, "hlox works with jax 0.10.2 to .* has changed: .*wait_for_tokens")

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
    self.assertEqual(self._output(program, **variables), ["cpu:1 [1, 1] 0", "last"])
    first, last = self._output(program, **variables)
    self.assertRegex(first, r"^cpu:1 \[1, 1\] [2-9]$")
    self.assertEqual(last, "last")


_INTERRUPTING = """
import os, signal, threading, time
import numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
def compiled(function, *arguments):
  return jax.jit(function).lower(*arguments).compile()
def interrupt(work):
  threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
  try:
    work()
  except KeyboardInterrupt as error:
    print("stopped", error.__context__, float(jnp.float32(1) + 1))
one = jnp.float32(1)
endless = compiled(lambda x: jax.lax.while_loop(lambda v: v < 9, jnp.sin, x), one)
"""


class InterruptionTest(absltest.TestCase):
  def test_ctrl_c_raises_in_every_wait_and_frees_the_device(self):
    program = """
      interrupt(lambda: endless(one).block_until_ready())
      interrupt(lambda: float(endless(one)))
      interrupt(lambda: np.asarray(endless(one)))
      interrupt(lambda: [endless(one) for _ in range(100)])
      x = jnp.ones(1_000_000)
      kernel = compiled(lambda x: jnp.sin(x[:, None] * x).sum(1), x)
      interrupt(lambda: kernel(x).block_until_ready())
      x = jnp.ones((1, 1, 4_000_000))
      product = compiled(lambda x: jax.lax.conv(x, x[..., :2_000_000], (1,), "VALID"), x)
      interrupt(lambda: product(x).block_until_ready())
    """
    self.assertEqual(self._output(program), ["stopped None 2.0"] * 6)

  def test_ctrl_c_spares_a_run_that_is_on_time(self):
    program = """
      step = jax.jit(lambda x: jax.pure_callback(lambda v: time.sleep(0.8) or v + 1, x, x) * 2)
      state = step(step(one).block_until_ready())
      interrupt(state.block_until_ready)
      print(state)
    """
    self.assertEqual(self._output(program), ["stopped None 2.0", "10.0"])

  def test_a_program_that_handles_ctrl_c_itself_loses_no_run(self):
    program = """
      signal.signal(signal.SIGINT, lambda *_: print("noted"))
      slow = jax.jit(lambda x: jax.pure_callback(lambda v: time.sleep(1) or v, x, x))
      run = compiled(lambda x: jax.lax.while_loop(lambda v: v < 9, lambda v: v + 1, slow(x)), one)
      interrupt(lambda: print(np.asarray(run(one))))
    """
    self.assertEqual(self._output(program), ["noted", "9.0"])

  def _output(self, program):
    return _output(self, _INTERRUPTING + textwrap.dedent(program), JAX_PLATFORMS="hlox")


if __name__ == "__main__":
  absltest.main()
