from concurrent import futures
import os
import signal
import subprocess
import sys
import textwrap
import threading
from unittest import mock
import warnings

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.jit import activity
from hlox.jit import auto_clustering
from hlox.jit.tf2xla import compiler
from hlox.tests.jit import jit_testing

chain, expected_chain = jit_testing.chain, jit_testing.expected_chain


class CompilationTest(jit_testing.JitTest):
  def setUp(self):
    super().setUp()
    self.y = chain(self.x)

  def run_sizes(self, session, *sizes):
    for size in sizes:
      value = np.linspace(0, 1, size, dtype=np.float32)
      self.assertClose(session.run(self.y, {self.x: value}), expected_chain(value))

  @parameterized.parameters(
    ((), 2, 0), (("enable_lazy_compilation=false",), 3, 0), (("always_defer_compilation",), 0, 5)
  )
  def test_when_it_compiles(self, flags, compiles, fallbacks):
    session = self.session(*flags)
    self.run_sizes(session, 1, 2, 2, 0, 1)
    function = self.function(session)
    self.assertEqual((len(function.compilations), function.fallbacks), (compiles, fallbacks))

  def test_a_megamorphic_cluster_still_compiles_a_hot_shape(self):
    step = hf.placeholder(hf.float32, [], name="step")  # Only integers can be symbolic.
    y, session = chain(hf.range(0.0, 1.0, step)), self.session("cache_max_entries=3")

    def run_steps(*steps):
      for each in steps:
        expected = expected_chain(np.arange(0, 1, each, np.float32))
        self.assertClose(session.run(y, {step: each}), expected)

    run_steps(*np.arange(1, 14) / 16)
    function = self.function(session)
    self.assertEqual((function.compilations[-1].number, function.megamorphic), (11, True))
    self.assertEqual(self.heard(activity.OptimizationRemark), [(5, function.name)])
    run_steps(*[1] * 50)
    self.assertEqual(self.function(session).compilations[-1].changes[0].after, "float32[] = 1")
    self.assertEqual(session.explain().report.cache_entries, 3)

  def test_the_fallback_serves_while_it_compiles_in_the_background(self):
    session = self.session("async_compilation")
    self.run_sizes(session, 4)
    auto_clustering.await_background_compilations()
    self.run_sizes(session, 4)
    function = self.function(session)
    self.assertEqual((function.runs, function.fallbacks, len(function.compilations)), (2, 1, 1))

  def test_a_process_may_exit_while_it_compiles(self):
    script = """
      from hlox import framework as hf
      x = hf.placeholder(hf.float32, [])
      print(hf.Session().run((x * x + x) * x - x, {x: 2}))
    """
    environment = os.environ | {"TF_XLA_FLAGS": "--tf_xla_async_compilation"}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "10.0\n", ""))

  def test_a_failure_to_compile_falls_back_with_one_warning(self):
    session = self.session()
    with (
      mock.patch.object(compiler, "compile_function", side_effect=RuntimeError("out of luck")),
      warnings.catch_warnings(record=True) as caught,
    ):
      warnings.simplefilter("always")
      self.run_sizes(session, *[3] * 5)
    (warning,) = caught
    self.assertIs(warning.category, auto_clustering.FallbackWarning)
    self.assertRegex(str(warning.message), "cluster_0 failed to compile.*out of luck")
    self.assertIn("out of luck", session.explain())

  def test_an_interrupted_compilation_is_tried_again(self):
    session = self.session()
    with mock.patch.object(compiler, "compile_function", side_effect=KeyboardInterrupt):
      self.assertRaises(KeyboardInterrupt, self.run_sizes, session, 3)
    self.run_sizes(session, 3)
    self.assertEqual([c.failure for c in self.function(session).compilations], [""])

  def test_a_directory_keeps_programs_for_later_sessions(self):
    folder = self.create_tempdir().full_path + "/cache"
    for damage in (False, True, False):
      self.run_sizes(self.session(f"persistent_cache_directory={folder}"), 3)
      (entry,) = os.scandir(folder)
      if damage:
        os.truncate(entry.path, 100)
    heard = self.heard(activity.JitCompilationActivity)
    self.assertEqual([each.used_persistent_cache for each in heard], [False, True, False])

  @parameterized.parameters(("input", np.inf, "infinity"), ("output", 1e30, "NaN"))
  def test_checks_numerics(self, side, bad, found):
    session = self.session(f"check_cluster_{side}_numerics")
    self.run_sizes(session, 2)
    with self.assertRaisesRegex(ValueError, rf"cluster_0.* {side} 0, float32\[2\], holds {found}"):
      session.run(self.y, {self.x: [1, bad]})

  @parameterized.parameters(False, True)
  def test_a_warm_step_runs_no_python(self, auto_jit):
    session, feeds = self.session(auto_jit=auto_jit), {self.x: self.value}
    for _ in range(3):
      session.run([self.y], feeds)
    files = set()
    sys.setprofile(lambda frame, *_: files.add(os.path.basename(frame.f_code.co_filename)))
    try:
      (got,) = session.run([self.y], feeds)
    finally:
      sys.setprofile(None)
    self.assertClose(got, expected_chain(self.value))
    self.assertContainsSubset(files, {"compilation_test.py", "session.py", "graph.py"})


class LaunchTest(jit_testing.JitTest):
  def test_jit_compile_needs_no_auto_jit_and_takes_constants(self):
    n = hf.placeholder(hf.int32, [], name="n")
    y = hf.function(lambda x, n: hf.tile(x, hf.stack([n])), jit_compile=True)(self.x, n)
    session = self.session(auto_jit=False)
    for count in (2, 3):
      self.assertClose(session.run(y, {self.x: self.value, n: count}), np.tile(self.value, count))
    function = self.function(session)
    self.assertEqual(function.fallbacks, 0)
    self.assertEqual(function.compilations[1].changes, [("n", "int32[] = 2", "int32[] = 3")])

  def test_jit_compile_fails_rather_than_falls_back(self):
    y = hf.function(lambda x: hf.unique(x, name="distinct")[0], jit_compile=True)(self.x)
    with self.assertRaisesRegex(hf.errors.OpError, "distinct.*Unique"):
      self.session().run(y, {self.x: self.value})

  def test_ctrl_c_stops_a_compiled_loop_and_keeps_its_variable(self):
    v, limit = hf.Variable(0.0), hf.placeholder(hf.int64, [])

    def body(i):
      with hf.control_dependencies([v.assign(hf.cos(v), read_value=False)]):
        return i + 1

    loop = hf.while_loop(lambda i: i < limit, body, [hf.constant(0, hf.int64)])
    session = self.session()
    session.run(loop, {limit: 1})
    self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with self.assertRaises(KeyboardInterrupt):
      threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
      session.run(loop, {limit: 2**62})
    self.assertEqual(session.run(v), 1)

  def test_only_an_op_that_runs_alone_checks_its_indices(self):
    index = hf.placeholder(hf.int32, [])
    alone = hf.gather(self.x, index)
    launched = hf.function(hf.gather, jit_compile=True)(self.x, index)
    session, feeds = self.session(), {self.x: self.value, index: 9}
    for _ in range(4):
      self.assertRaises(hf.errors.OpError, session.run, alone, feeds)
    self.assertEqual(session.run(launched, feeds), self.value[-1])

  def test_lists_pass_in_and_out(self):
    items = hf.TensorArray(hf.float32, 3).write(0, self.x)
    items = hf.function(lambda a: a.write(2, a.read(0) * 2), jit_compile=True)(items)
    got = self.session().run(items.stack(), {self.x: self.value})
    self.assertClose(got, [self.value, np.zeros(6), 2 * self.value])

  def test_an_update_leaves_earlier_reads_alone(self):
    v = hf.Variable(np.ones(6, np.float32))
    with hf.jit_scope(False):
      old = v.read_value()
    step = v.assign_add(chain(self.x))
    session, delta = self.session(), expected_chain(self.value)
    results = [session.run([old, step], {self.x: self.value}) for _ in range(3)]
    for count, (before, after) in enumerate(results):
      self.assertClose(before, 1 + count * delta)
      self.assertClose(after, 1 + (count + 1) * delta)

  def test_a_variable_refuses_a_value_of_another_shape(self):
    v = hf.Variable(np.ones(6, np.float32))
    step = v.assign(chain(self.x), read_value=False)
    session = self.session()
    with self.assertRaisesRegex(ValueError, r"Variable.*float32\[5\]"):
      session.run(step, {self.x: self.value[:5]})
    self.assertClose(session.run(v), np.ones(6))

  @parameterized.parameters(False, True)
  def test_updates_from_many_threads_are_atomic(self, in_loop):
    v = hf.Variable(np.zeros(4096, np.float32))

    def add(i=0):
      with hf.control_dependencies([v.assign_add(hf.ones([4096]), read_value=False)]):
        return i + 1

    with hf.jit_scope():
      step = hf.while_loop(lambda i: i < 1, add, [0]) if in_loop else add(hf.constant(0))
    session = self.session()
    session.run(step)
    with futures.ThreadPoolExecutor(4) as pool:
      list(pool.map(session.run, [step] * 999))
    self.assertEqual(self.function(session).fallbacks, 0)
    self.assertClose(session.run(v), np.full(4096, 1000))


if __name__ == "__main__":
  absltest.main()
