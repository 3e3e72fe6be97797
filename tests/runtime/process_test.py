"""The runtime and its process: imports, signals, forks and exit."""

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.runtime import support


class ProcessTest(parameterized.TestCase):
  def test_nothing_heavy_is_loaded_before_it_is_needed(self):
    output = support.python("""
      import sys
      def heavy():
        print(*{"google.protobuf", "jax", "llvmlite", "ml_dtypes"} & sys.modules.keys(), ".")
      client = xla_client.get_local_backend()
      heavy()
      client.compile(support.parse(support.DOUBLE))
      heavy()
      print(xla_client.Shape.array_shape("bfloat16", [2]))
    """)
    self.assertEqual(output, ".\nllvmlite .\nbf16[2]")

  @parameterized.parameters(*support.PLATFORMS)
  def test_ctrl_c_ends_endless_loops_and_waits(self, platform):
    output = support.python(f"""
      import os, signal, threading
      signal.signal(signal.SIGINT, signal.default_int_handler)
      client = support.new_client({platform!r})
      count_to = client.compile(support.parse(support.COUNT_TO))
      infeed = client.compile(support.parse(support.INFEED))
      endless = lambda: support.run(count_to, 1)
      outfeed = lambda: client.devices()[0].transfer_from_outfeed(xla_client.Shape("s8[]"))
      # The first run is on the device's thread. After a brief one, the caller runs it.
      for stuck in (endless, endless, lambda: support.run(infeed), outfeed):
        try:
          threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
          stuck()
        except KeyboardInterrupt:
          print(*support.run(count_to, 6))
    """)
    self.assertEqual(output.split(), ["6"] * 4)

  def test_signal_that_the_program_handles_cancels_nothing(self):
    output = support.python("""
      import os, signal
      signal.signal(signal.SIGINT, lambda *_: print("handled"))
      send = support.capsule(lambda *_: armed and os.kill(os.getpid(), signal.SIGINT))
      xla_client.register_custom_call_target(b"send", send)
      call = 'x = f32[] custom-call(), custom_call_target="send",'
      call += 'custom_call_has_side_effect=true\\n'
      text = support.COUNT_TO.replace("ENTRY main {", "ENTRY main {" + call)
      count_to = support.new_client().compile(support.parse(text))
      for armed in (False, True):
        result, = support.run(count_to, 100000)
      print(result)
    """)
    self.assertEqual(output.split(), ["handled", "100000"])

  def test_exit_with_work_in_flight(self):
    output = support.python("""
      import threading, time
      kept = []
      for platform in support.PLATFORMS:
        client = support.new_client(platform)
        count_to = client.compile(support.parse(support.COUNT_TO))
        kept += [count_to.execute([client.buffer_from_pyval(1)]) for _ in range(3)]
        infeed = support.parse(support.INFEED)
        kept.append(support.new_client(platform).compile(infeed).execute([]))
        double = support.new_client(platform).compile(support.parse(support.DOUBLE))
        def forever(double=double):
          while True:
            support.run(double, np.ones(4, np.float32))
        threading.Thread(target=forever, daemon=True).start()
      late = support.capsule(lambda *_: (time.sleep(0.1), print("done")))
      xla_client.register_custom_call_target(b"late", late)
      last = support.parse('x = f32[] custom-call(), custom_call_target="late"')
      kept.append(support.new_client().compile(last).execute([]))
    """)
    self.assertEqual(output, "done")

  def test_forked_child_can_run(self):
    output = support.python(
      """
      import os
      client = support.new_client()
      double = client.compile(support.parse(support.LARGE_DOUBLE))
      ones = np.ones(1000000, np.float32)
      support.run(double, ones)
      with support.held_up(client):
        pending, = double.execute([client.buffer_from_pyval(ones)])
        if os.fork() == 0:
          try:
            pending.to_py()
          except RuntimeError as error:
            print("forked" in str(error), support.run(double, ones)[0].min(), flush=True)
          os._exit(0)
        os.wait()
      print(pending.to_py().min())
    """,
      HLOX_THREADS="3",
    )
    self.assertEqual(output.split(), ["True", "2.0", "2.0"])

  def test_child_forked_while_another_thread_compiles_can_compile(self):
    output = support.python("""
      import os, signal, threading
      client, program = support.new_client(), support.parse(support.LARGE_DOUBLE)
      client.compile(program)
      statuses = []
      def keep_compiling():
        while len(statuses) < 4:
          client.compile(program)
      threading.Thread(target=keep_compiling).start()
      for _ in range(4):
        if os.fork() == 0:
          signal.alarm(25)
          os._exit(int(support.run(client.compile(program), np.ones(1000000, np.float32))[0][0]))
        statuses.append(os.waitstatus_to_exitcode(os.wait()[1]))
      print(*statuses)
    """)
    self.assertEqual(output, "2 2 2 2")

  def test_thread_count(self):
    output = support.python(
      """
      import pathlib
      double = support.new_client().compile(support.parse(support.LARGE_DOUBLE))
      support.run(double, np.ones(1000000, np.float32))
      print(*(path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")))
    """,
      HLOX_THREADS="5",
    )
    self.assertEqual(output.count("hlox-worker"), 4)

  def test_fingerprint_is_the_same_in_another_process(self):
    script = "print(support.new_client().compile(support.parse(support.COUNT_TO)).fingerprint)"
    here = support.new_client().compile(support.parse(support.COUNT_TO)).fingerprint
    self.assertEqual(support.python(script, PYTHONHASHSEED="7"), str(here))


if __name__ == "__main__":
  absltest.main()
