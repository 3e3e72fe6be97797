"""Feeds, fetches, memory, threads and failures of Session.run."""

import os
import signal
import sys
import threading
import tracemalloc

from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing


class SessionTest(graph_testing.GraphTest):
  def test_results_nest_as_the_fetches_do(self):
    x, nothing = hf.placeholder(hf.int32, [], name="x"), hf.no_op(name="nothing")
    session = self.start()
    for _ in range(2):  # The second time, the plans are known.
      self.assertEqual(session.run(x, {"x:0": 3}), 3)
      self.assertIsNone(session.run("nothing"))
      self.assertEqual(session.run([nothing, x, nothing, "x:0"], {x: 4}), [None, 4, None, 4])
      self.assertEqual(session.run((x,), {"x": 5}), (5,))
      self.assertEqual(session.run([(x, x)], {x: 6}), [(6, 6)])
      self.assertEqual(session.run({"b": [x], "a": nothing}, {x: 7}), {"b": [7], "a": None})
      self.assertEqual(session.run([]), [])

  def test_any_tensor_can_be_fed(self):
    first, second = hf.unique(hf.placeholder(hf.int32, [None], name="x"))
    default = hf.placeholder_with_default(2, [])
    session = self.start()
    np.testing.assert_equal(session.run([first, second], {"x": [5, 5], first: [9]}), [[9], [0, 0]])
    self.assertEqual([session.run(default), session.run(default, {default: 3})], [2, 3])

  @parameterized.parameters(
    bool, np.int8, np.uint64, np.float16, ml_dtypes.bfloat16, np.float64, np.complex64
  )
  def test_types_and_strides_survive(self, dtype):
    value = np.arange(12).reshape(3, 4).astype(dtype).T[::-1]
    x = hf.placeholder(dtype)
    np.testing.assert_array_equal(self.evaluate(x, {x: value}), value, strict=True)

  def test_feeds_are_converted_if_nothing_is_lost(self):
    x, n, text = hf.placeholder(hf.float32), hf.placeholder(hf.int32), hf.placeholder(hf.string)
    got = self.evaluate([x, n, text], {x: np.array([0.1], ">f8"), n: [2.0], text: ["é", b"\0"]})
    np.testing.assert_equal(got[:2], [np.float32([0.1]), [2]])
    self.assertEqual(got[2].tolist(), ["é".encode(), b"\0"])

  @parameterized.parameters(1.5, 2**40, 1j, "1", None, ([[1], [2, 3]],), np.nan)
  def test_other_feeds_are_refused(self, value):
    n = hf.placeholder(hf.int32, name="n")
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "feed 'n:0' must be int32"):
      self.evaluate(n, {n: value})

  @parameterized.parameters(False, True)
  def test_a_bad_feed_changes_no_variable(self, auto_jit):
    count = hf.Variable(0)
    step = count.assign_add(1)
    x, y = hf.placeholder(hf.float32, [None, 2], name="x"), hf.placeholder(hf.bool, [], name="y")
    session = self.start(auto_jit)
    with self.assertRaisesRegex(ValueError, r"'x' \(float32\[\?,2\]\), 'y' \(bool\[\]\)"):
      session.run([step, x, y])
    with self.assertRaisesRegex(ValueError, r"'x:0' must be float32\[\?,2\], not float32\[2,3\]"):
      session.run([step, x], {x: np.zeros((2, 3))})
    with self.assertRaisesRegex(ValueError, "fed twice"):
      session.run([step, y], {y: True, "y": False})
    self.assertEqual(session.run(count), 0)

  def test_names_must_exist(self):
    hf.constant(1, name="one")
    session = hf.Session(self.graph.as_graph_def())
    with self.assertRaisesRegex(hf.errors.NotFoundError, "no node 'two'"):
      session.run("two:0")
    with self.assertRaisesRegex(hf.errors.NotFoundError, "no tensor 'one:1'"):
      session.run("one:1")
    with self.assertRaisesRegex(TypeError, "by name"):
      session.run([np.zeros(2)])

  @parameterized.parameters(False, True)
  def test_results_and_feeds_share_no_memory_with_the_session(self, auto_jit):
    variable, constant = hf.Variable(np.zeros(64, np.float32)), hf.constant([1.0, 2.0])
    x = hf.placeholder(hf.float32, [64])
    assign, session = variable.assign(x), self.start(auto_jit)
    value = np.ones(64, np.float32)
    for result in session.run([assign, constant, x], {x: value}):
      result += 5
    np.testing.assert_equal(value, 1)
    value += 7
    np.testing.assert_equal(session.run([variable, constant]), [np.ones(64), [1, 2]])

  def test_a_feed_is_neither_copied_nor_kept(self):
    x = hf.placeholder(hf.float32)
    size, session, value = hf.size(x), self.start(), np.zeros(1 << 20, np.float32)
    references = sys.getrefcount(value)
    tracemalloc.start()
    self.addCleanup(tracemalloc.stop)
    self.assertEqual(session.run(size, {x: value}), value.size)
    self.assertLess(tracemalloc.get_traced_memory()[1], value.nbytes // 2)
    self.assertEqual(sys.getrefcount(value), references)

  def test_sessions_follow_their_graph_and_keep_their_own_variables(self):
    variable = hf.Variable(1)
    first, second = self.start(), self.start()
    self.assertEqual(first.run(variable.assign_add(2)), 3)
    self.assertEqual([first.run(hf.identity(variable)), second.run(variable)], [3, 1])

  def test_a_closed_session_refuses_to_run(self):
    one = hf.constant([1])
    with hf.Session() as session:
      result = session.run([one])
    np.testing.assert_equal(result, [[1]])
    with self.assertRaisesRegex(hf.errors.FailedPreconditionError, "closed"):
      session.run([one])

  def test_a_graph_def_is_planned_once(self):
    x = hf.placeholder(hf.float32, [2], name="x")
    y = hf.tanh(hf.exp(x * x) - x)
    session = hf.Session(self.graph.as_graph_def())
    for _ in range(3):
      session.run([y.name], {"x": [1, 2]})
    self.assertIn("3 runs", str(session.explain()))

  def test_a_python_function_fails_under_its_nodes_name(self):
    failing = hf.py_func(lambda: 1 // 0, [], hf.int32, name="failing")
    with self.assertRaisesRegex(hf.errors.OpError, r"'failing' \(PyFunc\): ZeroDivisionError"):
      self.evaluate(failing)

  def test_other_threads_run_while_a_loop_does(self):
    waiting, started = hf.Variable(True), threading.Event()
    start = hf.py_func(started.set, [], [])
    with hf.control_dependencies([start]):
      loop = hf.while_loop(lambda _: waiting.read_value(), lambda x: [x], [7])
    stop, session, results = waiting.assign(False), self.start(), []
    thread = threading.Thread(target=lambda: results.append(session.run(loop)), daemon=True)
    thread.start()
    started.wait()
    session.run(stop)
    thread.join()
    np.testing.assert_equal(np.ravel(results), [7])

  @parameterized.parameters(False, True)
  def test_ctrl_c_stops_an_endless_loop(self, auto_jit):
    self.addCleanup(
      signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
    )
    limit = hf.placeholder(hf.float32, [])
    loop = hf.while_loop(lambda x: x < limit, lambda x: [hf.minimum(x + 1, 3.0)], [0.0])
    session = self.start(auto_jit)
    np.testing.assert_equal(np.ravel(session.run(loop, {limit: 2})), [2])
    with self.assertRaises(KeyboardInterrupt):
      threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
      session.run(loop, {limit: 9})
    np.testing.assert_equal(np.ravel(session.run(loop, {limit: 3})), [3])


if __name__ == "__main__":
  absltest.main()
