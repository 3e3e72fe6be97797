"""When and where runs happen, and what many threads may do at once."""

import concurrent.futures
import contextlib
import gc
import random
import threading
import time
import weakref

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

ONES = np.ones(4, np.float32)
INCREMENT = """x = s32[70000] parameter(0); c = s32[] constant(1)
  b = s32[70000] broadcast(c); y = s32[70000] add(x, b)"""


def eventually(condition):
  deadline = time.monotonic() + 60
  while not condition() and time.monotonic() < deadline:
    time.sleep(0.001)
  return condition()


class SchedulingTest(parameterized.TestCase):
  def setUp(self):
    self.client = support.new_client()
    self.double = self.client.compile(support.parse(support.DOUBLE))

  def test_short_program_is_done_when_execute_returns(self):
    self.assertTrue(self.double.execute([self.client.buffer_from_pyval(ONES)])[0].is_ready())

  def test_execute_does_not_wait_and_keeps_its_arguments(self):
    argument = self.client.buffer_from_pyval(ONES, force_copy=True)
    with support.held_up(self.client):
      (result,) = self.double.execute([argument])
      argument.delete()
      self.assertFalse(result.is_ready())
    np.testing.assert_array_equal(result, 2 * ONES)

  def test_synchronous_client_waits(self):
    client = xla_extension.get_cpu_client(asynchronous=False)
    (result,) = client.compile(support.parse(support.COUNT_TO)).execute(
      [client.buffer_from_pyval(10**7)]
    )
    self.assertTrue(result.is_ready())

  def test_run_happens_even_if_the_caller_stops_coming_for_it(self):
    count_to = self.client.compile(support.parse(support.COUNT_TO))
    argument = self.client.buffer_from_pyval(10)
    for pause in (0, 0.05):
      for _ in range(20):
        count_to.execute([argument])[0].block_until_ready()
      time.sleep(pause)
      self.assertTrue(eventually(count_to.execute([argument])[0].is_ready))

  def test_caller_that_runs_ahead_is_held_back(self):
    results, argument = [], self.client.buffer_from_pyval(ONES)
    caller = threading.Thread(
      target=lambda: [results.extend(self.double.execute([argument])) for _ in range(99)]
    )
    with support.held_up(self.client):
      caller.start()
      self.assertTrue(eventually(lambda: len(results) >= 31))
      caller.join(0.05)
      self.assertLen(results, 31)
    caller.join()
    np.testing.assert_array_equal(results, np.full((99, 4), 2))

  def test_memory_stays_flat_without_blocking(self):
    increment = self.client.compile(support.parse(INCREMENT))
    gc.collect()
    before = self.client.memory_stats(reset_peak=True)["bytes_in_use"]
    buffers = [self.client.buffer_from_pyval(np.zeros(70000, np.int32))]
    with support.held_up(self.client):
      buffers = increment.execute(buffers)
    for _ in range(2999):
      buffers = increment.execute(buffers)
    np.testing.assert_array_equal(buffers[0], 3000)
    self.assertLessEqual(self.client.memory_stats()["peak_bytes_in_use"] - before, 4 * 280000)

  def test_shared_array_is_released_without_another_call(self):
    array = support.aligned(ONES)
    alive = weakref.ref(array)
    with support.held_up(self.client):
      self.double.execute([support.sharing(self.client, array)])
      del array
      self.assertIsNotNone(alive())
    self.assertTrue(eventually(lambda: alive() is None))

  def test_failure_reaches_later_runs(self):
    feed = support.INFEED + "; x = f32[4] get-tuple-element(i), index=0"
    failed = self.client.compile(support.parse(feed)).execute([])
    queued = self.double.execute(failed)
    self.client.devices()[0].transfer_to_infeed(np.int8(0))
    self.assertRaisesRegex(RuntimeError, "infeed", queued[0].to_py)
    self.assertRaisesRegex(RuntimeError, "infeed", lambda: self.double.execute(queued)[0].to_py())
    np.testing.assert_array_equal(support.run(self.double, ONES), [2 * ONES])

  def test_thread_with_a_small_stack_leaves_the_run_to_the_device(self):
    threads = []
    xla_client.register_custom_call_target(
      b"who", support.capsule(lambda *_: threads.append(threading.get_ident()))
    )
    who = self.client.compile(support.parse('x = f32[] custom-call(), custom_call_target="who"'))
    self.addCleanup(threading.stack_size, threading.stack_size(256 << 10))
    caller = threading.Thread(target=lambda: [support.run(who) for _ in range(20)])
    caller.start()
    caller.join()
    self.assertLen(threads, 20)
    self.assertNotIn(caller.ident, threads)

  def test_callback_runs_programs_but_cannot_wait_for_a_queued_one(self):
    outcomes, queued = [], []

    def reenter(*_):
      outcomes.append(support.run(self.double, ONES)[0].tolist())
      eventually(lambda: queued)
      try:
        queued[0].block_until_ready()
      except RuntimeError as error:
        outcomes.append(str(error))

    xla_client.register_custom_call_target(b"reenter", support.capsule(reenter))
    call = 'x = f32[] custom-call(), custom_call_target="reenter", custom_call_has_side_effect=true'
    (first,) = self.client.compile(support.parse(call)).execute([])
    queued.extend(self.double.execute([self.client.buffer_from_pyval(ONES)]))
    first.block_until_ready()
    self.assertEqual(outcomes[0], [2, 2, 2, 2])
    self.assertRegex(outcomes[1], "cannot wait for the device that is running it")

  def test_sixteen_threads(self):
    client = support.new_client(devices=2)
    shared = client.compile(support.parse(INCREMENT))
    donating = support.parse(INCREMENT, ", input_output_alias={ {}: (0, {}, may-alias) }")
    adder = "sum { a = s32[] parameter(0); b = s32[] parameter(1); c = s32[] add(a, b) }"
    total = support.parse(
      "x = s32[] parameter(0); y = s32[] all-reduce(x), to_apply=sum", callees=adder
    )
    total = client.compile(total, support.replicated(2))
    contested = [client.buffer_from_pyval(np.zeros(70000, np.int32))]

    def work(seed):
      generator, own = random.Random(seed), client.compile(donating)
      buffers = [client.buffer_from_pyval(np.full(70000, seed, np.int32))]
      for step in range(1, 101):
        buffers = generator.choice([shared, own]).execute(buffers)
        if (choice := generator.randrange(6)) == 0:
          np.testing.assert_array_equal(buffers[0], seed + step)
        elif choice == 1:
          values = [[np.int32(seed)], [np.int32(step)]]
          sums = xla_client.execute_with_python_values_replicated(total, values, client)
          self.assertEqual(sums, [[seed + step]] * 2)
        elif choice == 2:
          old, contested[0] = (
            contested[0],
            client.buffer_from_pyval(np.zeros(70000, np.int32), force_copy=True),
          )
          old.delete()
        else:
          with contextlib.suppress(xla_client.XlaRuntimeError):  # Another thread got to it first.
            np.testing.assert_array_equal(generator.choice([shared, own]).execute(contested)[0], 1)
      own.delete()
      np.testing.assert_array_equal(buffers[0], seed + 100)

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
      self.assertLen(list(pool.map(work, range(16))), 16)


if __name__ == "__main__":
  absltest.main()
