"""Programs that call Python."""

import contextlib
import gc
import io
import threading

from absl.testing import absltest
import jax
from jax import lax
from jax.experimental import checkify
from jax.experimental import io_callback
import jax.numpy as jnp
import numpy as np

from hlox.tests.jax import both


def _overflowing_pipe(x):
  raise ValueError("the pipe is full")


class CallbacksTest(absltest.TestCase):
  def test_pure_callback(self):
    def function(x):
      shapes = (x, jax.ShapeDtypeStruct((0,), np.int8), jax.ShapeDtypeStruct((), bool))
      host = lambda v: (np.cumsum(v, 0), np.zeros(0, np.int8), True)  # noqa: E731
      return jax.pure_callback(host, shapes, x.T.T * 2, vmap_method="sequential")

    both.assert_agree(jax.jit(jax.vmap(function)), both.normal(2, 3, 4))

  def test_prints_keep_their_order_through_a_loop_and_across_calls(self):
    @jax.jit
    def count(start):
      jax.debug.print("from {}", start, ordered=True)
      lax.fori_loop(0, 2, lambda k, _: jax.debug.print("{}", start + k, ordered=True), None)

    with contextlib.redirect_stdout(io.StringIO()) as output:
      count(10), count(20)
      jax.effects_barrier()
    self.assertEqual(
      output.getvalue().split("\n"), ["from 10", "10", "11", "from 20", "20", "21", ""]
    )

  def test_the_barrier_waits_for_a_program_with_no_result(self):
    seen = []
    record = jax.jit(lambda x: jax.debug.callback(seen.append, x))
    for k in range(3):
      record(k)
    jax.effects_barrier()
    self.assertEqual([int(x) for x in seen], [0, 1, 2])

  def test_a_run_keeps_its_callbacks_alive(self):
    released = threading.Event()
    first = jax.jit(lambda x: io_callback(lambda v: released.wait() and v, x, x))(1.0)
    second = jax.jit(lambda x: io_callback(lambda v: v + 1, x, x))(first)
    jax.clear_caches()
    gc.collect()
    released.set()
    self.assertEqual(float(second), 2)

  def test_a_failure_names_the_callback_and_its_exception(self):
    with (
      self.assertLogs("jax._src.callback"),
      self.assertRaises(jax.errors.JaxRuntimeError) as caught,
    ):
      float(jax.jit(lambda x: jax.pure_callback(_overflowing_pipe, x, x) + 1)(1.0))
    self.assertIn("the callback _overflowing_pipe raised", str(caught.exception))
    self.assertIn("ValueError: the pipe is full", str(caught.exception))
    self.assertEqual(float(jnp.float32(1) + 1), 2)

  def test_a_wrong_result_is_refused(self):
    x = jnp.ones(3)
    for wrong, message in ((np.ones(2, np.float32), "shape"), (np.ones(3, np.int32), "dtype")):
      with self.assertRaisesRegex(jax.errors.JaxRuntimeError, f"Incorrect output {message}"):
        jax.pure_callback(lambda wrong=wrong: wrong, x).block_until_ready()

  def test_checkify(self):
    def function(x, k):
      checkify.check(k >= 0, "index {} is negative", k)
      return jnp.log(x[k])

    checked = jax.jit(checkify.checkify(function, errors=checkify.all_checks))
    x = jnp.array([1.0, -1.0])
    self.assertIsNone(checked(x, 0)[0].get())
    for k, message in ((-1, "index -1 is negative"), (1, "nan generated"), (2, "out-of-bounds")):
      self.assertIn(message, checked(x, k)[0].get())


if __name__ == "__main__":
  absltest.main()
