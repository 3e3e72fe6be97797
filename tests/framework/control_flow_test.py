"""cond, while_loop, TensorArray and @function."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing

BOTH_MODES = parameterized.parameters(False, True)


class CondTest(graph_testing.GraphTest):
  @BOTH_MODES
  def test_only_the_chosen_branch_has_effects(self, auto_jit):
    x, ups, downs = hf.placeholder(hf.float32, []), hf.Variable(0), hf.Variable(0)

    def branch(counter, sign):
      counter.assign_add(1)
      return {"size": sign * x, "rest": (sign, None)}

    result = hf.cond(x > 0, lambda: branch(ups, 1), lambda: branch(downs, -1))
    self.assertIsNone(result["rest"][1])
    session = self.start(auto_jit)
    values = [session.run([result["size"], result["rest"][0]], {x: at}) for at in (2, -3, 4)]
    self.assertEqual(values, [[2, 1], [3, -1], [4, 1]])
    self.assertEqual(session.run([ups, downs]), [2, 1])

  def test_branches_may_return_operations(self):
    v = hf.Variable(1)
    session = self.start()
    for pred in (False, True):
      session.run(hf.cond(pred, lambda: v.assign_add(1, read_value=False), hf.no_op))
    self.assertEqual(session.run(v), 2)

  def test_branches_of_different_shapes(self):
    y = hf.cond(False, lambda: hf.zeros([2, 3]), lambda: hf.ones([2, 1]))
    self.assertEqual(y.shape, [2, None])
    self.assertClose(self.evaluate(y, auto_jit=True), np.ones([2, 1]))

  def test_errors(self):
    leaked = []
    with self.assertRaisesRegex(TypeError, "cond.*type of result 0"):
      hf.cond(True, lambda: hf.constant(1), lambda: hf.constant(1.0))
    with self.assertRaisesRegex(ValueError, "cond: the branches return"):
      hf.cond(True, lambda: (1, 2), lambda: 1)
    with self.assertRaisesRegex(TypeError, "scalar bool"):
      hf.cond([True, False], lambda: 1, lambda: 2)
    hf.cond(True, lambda: leaked.append(hf.constant(1)), lambda: None)
    with self.assertRaisesRegex(ValueError, "made inside a function"):
      leaked[0] + 1


class WhileLoopTest(graph_testing.GraphTest):
  @BOTH_MODES
  def test_collatz(self, auto_jit):
    start, peak = hf.placeholder(hf.int32, []), hf.Variable(0)

    def step(n, steps):
      peak.assign(hf.maximum(peak, n))
      return hf.cond(hf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), steps + 1

    _, steps = hf.while_loop(lambda n, _: n > 1, step, [start, 0])
    session = self.start(auto_jit)
    self.assertEqual([session.run(steps, {start: n}) for n in (27, 1)], [111, 0])
    self.assertEqual(session.run(peak), 9232)

  @BOTH_MODES
  def test_tensor_array(self, auto_jit):
    x = hf.placeholder(hf.float32, [None, 2])
    rows = hf.TensorArray(hf.float32, 0).unstack(x)

    def step(i, total, sums):
      total += rows.read(i)
      return i + 1, total, sums.write(i, total)

    state = [0, hf.zeros([2]), hf.TensorArray(hf.float32, rows.size())]
    sums = hf.while_loop(lambda i, *_: i < rows.size(), step, state)[2].stack()
    self.assertEqual(sums.shape, [None, 2])
    value = graph_testing.normal(5, 2)
    self.assertClose(self.evaluate(sums, {x: value}, auto_jit), value.cumsum(0))

  def test_maximum_iterations(self):
    result = hf.while_loop(lambda x: x < 1000, lambda x: x * 2, [1], maximum_iterations=4)
    self.assertEqual(self.evaluate(result), [16])

  @BOTH_MODES
  def test_a_shape_that_grows(self, auto_jit):
    loop = lambda x: hf.size(x) < 8, lambda x: hf.concat([x, x + 1], 0), [hf.zeros([1])]
    with self.assertRaisesRegex(ValueError, r"shape \[1\] and leaves with \[2\].*shape_invariants"):
      hf.while_loop(*loop)
    (x,) = hf.while_loop(*loop, [hf.TensorShape([None])])
    self.assertClose(self.evaluate(x, auto_jit=auto_jit), [0, 1, 1, 2, 1, 2, 2, 3])

  def test_a_shape_that_may_change_is_relaxed(self):
    x = hf.placeholder(hf.float32, [None])
    (y,) = hf.while_loop(lambda _: True, lambda h: h + x, [hf.zeros([1])], maximum_iterations=2)
    self.assertEqual(y.shape, [None])
    self.assertClose(self.evaluate(y, {x: [1, 2]}), [2, 4])

  def test_errors(self):
    with self.assertRaisesRegex(TypeError, "loop variable 0 enters as.*int32.*float32"):
      hf.while_loop(lambda i: i < 3, lambda i: hf.cast(i, hf.float32), [0])
    with self.assertRaisesRegex(ValueError, "the body takes"):
      hf.while_loop(lambda i, j: i < 3, lambda i, j: i, [0, 0])


class FunctionTest(graph_testing.GraphTest):
  @parameterized.parameters(None, False, True)
  def test_is_traced_once_for_each_signature(self, jit_compile):
    traces = []

    @hf.function(jit_compile=jit_compile)
    def scale(x, by=2):
      traces.append((x.shape.as_list(), by))
      return {"scaled": x * by}

    x = hf.constant([1.0, 2.0])
    results = [scale(x), scale(x + 1, by=2), scale(x, 3), scale(x[:1])]
    values = self.evaluate([result["scaled"] for result in results])
    self.assertEqual([value.tolist() for value in values], [[2, 4], [4, 6], [3, 6], [2]])
    for value in (1, 5):
      self.assertClose(scale(np.full(3, value, np.float32))["scaled"], [2 * value] * 3)
    self.assertEqual(traces, [([2], 2), ([2], 3), ([1], 2), ([3], 2)])

  @parameterized.parameters(None, True)
  def test_effects_run_in_order(self, jit_compile):
    v = hf.Variable(1.0)

    @hf.function(jit_compile=jit_compile)
    def update(variable, x):
      before = variable.read_value()
      variable.assign(x)
      v.assign_add(before)
      return before, variable

    self.assertEqual(self.evaluate(update(v, hf.constant(10.0))), (1, 11))

  def test_methods_and_variables_made_inside(self):
    class Counter:
      total = None

      @hf.function
      def add(self, x):
        if self.total is None:
          self.total = hf.Variable(lambda: hf.zeros([]))
        self.total.assign_add(x)

    counter = Counter()
    steps = [counter.add(hf.constant(2.0)), counter.add(np.float32(3))]
    session = self.start()
    session.run(steps)
    self.assertEqual(session.run(counter.total), 5)

  def test_captures_of_finished_functions_are_not_reused(self):
    latest = []
    inner = hf.function(lambda: latest[-1] * 2)

    @hf.function
    def outer(x):
      latest.append(x + 1)
      return inner()

    self.assertEqual(self.evaluate([outer(hf.constant(1)), outer(hf.constant(2.5))]), [4, 7])

  def test_jit_compile_compiles_or_fails(self):
    def distinct(x):
      return hf.unique(x).y

    self.assertClose(hf.function(distinct)(np.array([3, 3, 1])), [3, 1])
    with self.assertRaisesRegex(hf.errors.OpError, "Unique"):
      hf.function(distinct, jit_compile=True)(np.array([3, 3, 1]))

  def test_recursion_is_an_error(self):
    @hf.function
    def forever(x):
      return forever(x)

    with self.assertRaisesRegex(ValueError, "forever calls itself"):
      forever(hf.constant(1))


if __name__ == "__main__":
  absltest.main()
