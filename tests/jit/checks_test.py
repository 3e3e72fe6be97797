"""A cluster refuses what TensorFlow's kernels refuse, and then changes no variable."""

import random
import re
import threading

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.tests.jit import jit_testing

TABLE = np.float32([10, 20, 30])
_compiled_or_not = parameterized.parameters(True, False)


def random_steps(rng, total, x, depth):
  """Checked ops on an integer, in branches and loops, which add to a variable as they go."""
  for _ in range(rng.randint(1, 3)):
    kind, k = rng.randrange(6 if depth else 3), rng.randint(1, 5)

    def inner(x):
      return random_steps(rng, total, x, depth - 1)

    if kind == 0:
      x = hf.gather(np.int32([3, 9, 4, 1, 8, 2, 7, 5, 0, 6, 11]), x + k - 3)
    elif kind == 1:
      x = 40 // (x - k) % 11
    elif kind == 2:
      with hf.control_dependencies([total.assign_add(x)]):
        x = hf.identity(x)
    elif kind == 3:
      x = hf.cond(x > k, lambda x=x: inner(x), lambda x=x: x + 1)
    else:
      # The second kind of loop checks in its condition, and isn't known to end.
      goes_on = (lambda n, _: n < 2) if kind == 4 else lambda n, y: n < 9 // (y - 5) % 3
      x = hf.while_loop(goes_on, lambda n, y: (n + 1, inner(y)), [0, x])[1]
  return x


class ChecksTest(jit_testing.JitTest):
  def setUp(self):
    super().setUp()
    self.i = hf.placeholder(hf.int32, [], name="i")

  def cluster_session(self, compiled):
    return self.session("min_cluster_size=1", *["always_defer_compilation"] * (not compiled))

  def refused(self, message):
    return self.assertRaisesRegex(hf.errors.InvalidArgumentError, message)

  @_compiled_or_not
  def test_the_first_failure_names_its_node_and_its_value(self, compiled):
    picked = hf.gather(TABLE, self.i, name="pick")
    y = picked * hf.cast(hf.math.floordiv(8, self.i % 4, name="share"), hf.float32)
    session = self.cluster_session(compiled)
    with self.refused(r"node 'pick' \(GatherV2\): the index -4 is not in \[0, 3\)"):
      session.run(y, {self.i: -4})
    with self.refused(r"node 'share' \(FloorDiv\): integer division by zero"):
      session.run(y, {self.i: 0})
    self.assertEqual(session.run(y, {self.i: 2}), 120)
    self.assertEqual(self.function(session).fallbacks, 0 if compiled else 3)

  @parameterized.product(compiled=[True, False], in_loop=[True, False])
  def test_a_failure_changes_no_variable(self, compiled, in_loop):
    count, rows, unset = hf.Variable(0), hf.Variable(TABLE), hf.Variable(0.0)

    def step():
      add = hf.raw_ops.ResourceScatterAdd(resource=rows.handle, indices=[1], updates=[1.0])
      with hf.control_dependencies([count.assign_add(1), add]):
        return hf.identity(unset.assign(hf.gather(hf.identity(rows), self.i)))

    def turn(n, _):
      return n + 1, step()

    y = hf.while_loop(lambda n, _: n < 1, turn, [0, 0.0])[1] if in_loop else step()
    session = self.cluster_session(compiled)
    self.assertEqual(session.run(y, {self.i: 1}), 21)
    with self.refused("the index 3 is not in"):
      session.run(y, {self.i: 3})
    self.assertLen(self.clusters(session), 1)
    self.assertEqual(session.run([count, unset]), [1, 21])
    self.assertEqual(session.run(rows).tolist(), [10, 21, 30])

  @parameterized.parameters(True, False)
  def test_a_scatter_with_one_bad_index_writes_no_row(self, auto_jit):
    rows, indices = hf.Variable(TABLE), hf.placeholder(hf.int32, [2])
    add = hf.raw_ops.ResourceScatterAdd(resource=rows.handle, indices=indices, updates=[1.0, 1.0])
    session = self.session("min_cluster_size=1", auto_jit=auto_jit)
    for _ in range(5):
      session.run(add, {indices: [0, 2]})
      with self.refused("the index 3 is not in"):
        session.run(add, {indices: [0, 3]})
    self.assertEqual(session.run(rows).tolist(), [15, 20, 35])

  def test_a_check_of_what_a_scatter_wrote_undoes_it(self):
    rows = hf.Variable(TABLE)
    add = hf.raw_ops.ResourceScatterAdd(resource=rows.handle, indices=[1], updates=self.x)
    with hf.control_dependencies([add]):
      y = hf.raw_ops.CheckNumerics(tensor=hf.identity(rows), message="diverged")
    session = self.cluster_session(compiled=True)
    with self.refused("diverged"):
      session.run(y, {self.x: [np.inf]})
    self.assertEqual(session.run(y, {self.x: [1]}).tolist(), [10, 21, 30])

  @_compiled_or_not
  def test_a_list_keeps_the_shape_that_was_declared(self, compiled):
    raw = hf.raw_ops
    items = raw.TensorListReserve(element_shape=[-1, 2], num_elements=1, element_dtype=hf.float32)
    item = hf.placeholder(hf.float32, [None, None])
    items = raw.TensorListSetItem(input_handle=items, index=0, item=item)
    shape = raw.TensorListElementShape(input_handle=items, shape_type=hf.int32)
    session = self.cluster_session(compiled)
    self.assertEqual(session.run(shape, {item: np.ones((3, 2))}).tolist(), [-1, 2])
    with self.refused("can't hold"):
      session.run(shape, {item: np.ones((3, 3))})

  @parameterized.parameters(range(8))
  def test_random_control_flow_fails_alike_compiled_or_not(self, seed):
    total = hf.Variable(0)
    y = hf.function(lambda i: random_steps(random.Random(seed), total, i, 2))(self.i)

    def outcome(session, i):
      try:
        result = session.run(y, {self.i: i}).item()
      except hf.errors.InvalidArgumentError as error:
        result = re.split("(?=node ')", str(error))[-1]
      return result, session.run(total).item()

    compiled = self.session()
    outcomes = [outcome(compiled, i) for i in range(12)]
    self.assertEqual({f.fallbacks for f in compiled.explain().report.functions}, {0})
    uncompiled = self.session("always_defer_compilation")
    self.assertEqual([outcome(uncompiled, i) for i in range(12)], outcomes)

  def test_threads_that_fall_back_lose_no_update(self):
    count = hf.Variable(0)
    step = count.assign_add(self.i // self.i)
    session = self.cluster_session(compiled=False)

    def work():
      for _ in range(20):
        session.run(step, {self.i: 5})
        with self.refused("division by zero"):
          session.run(step, {self.i: 0})

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
      thread.start()
    for thread in threads:
      thread.join()
    self.assertEqual(session.run(count), 80)

  def test_a_function_that_must_compile_keeps_the_rules_of_xla(self):
    pick = hf.function(jit_compile=True)(lambda i: hf.gather(TABLE, i))
    looped = hf.while_loop(lambda n, _: n < 2, lambda n, y: (n + 1, y + pick(self.i)), [0, 0.0])[1]
    self.assertEqual(self.session().run([pick(self.i), looped], {self.i: 7}), [30, 60])


if __name__ == "__main__":
  absltest.main()
