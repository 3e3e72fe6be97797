"""Graphs, names, static shapes, variables and imports."""

import threading

from absl.testing import absltest
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing


class GraphTest(graph_testing.GraphTest):
  def test_names_are_unique_and_scoped(self):
    names = [hf.constant(1, name=name).name for name in ("a", "a_1", "a")]
    for _ in range(2):
      with hf.name_scope("layer") as scope:
        names.append(hf.constant(1, name="a").name)
    with hf.name_scope(scope):
      names.append(hf.constant(1, name="b").name)
    self.assertEqual(names, ["a:0", "a_1:0", "a_2:0", "layer/a:0", "layer_1/a:0", "layer_1/b:0"])
    with self.assertRaisesRegex(ValueError, "not a valid name"):
      hf.constant(1, name="a b")

  def test_lookup(self):
    x = hf.constant(1, name="x")
    self.assertIs(self.graph.get_tensor_by_name("x:0"), x)
    self.assertIs(self.graph.get_operation_by_name("x"), x.op)
    for missing in ("y:0", "x:1"):
      with self.assertRaisesRegex(KeyError, missing[0]):
        self.graph.get_tensor_by_name(missing)

  def test_ops_go_to_the_graph_of_their_inputs(self):
    with hf.Graph().as_default() as other:
      x = hf.constant([1.0])
    self.assertIs(hf.reduce_sum(hf.reshape(x + 1, [1, 1])[0]).graph, other)
    self.assertEmpty(self.graph.get_operations())
    with self.assertRaisesRegex(ValueError, "AddV2.*another graph"):
      x + hf.constant(1.0)

  def test_the_default_graph_is_per_thread(self):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(hf.get_default_graph()))
    thread.start()
    thread.join()
    self.assertIsNot(seen[0], self.graph)

  def test_conversions(self):
    values = [1, 2**40, 1.5, True, "a", np.zeros(2), [hf.constant(1, hf.int8), 2]]
    self.assertEqual(
      [hf.convert_to_tensor(x).dtype for x in values],
      [hf.int32, hf.int64, hf.float32, hf.bool, hf.string, hf.float64, hf.int8],
    )
    self.assertEqual((hf.constant(1, hf.bfloat16) * 0.5).dtype, hf.bfloat16)
    self.assertEqual(self.evaluate(hf.constant(1, hf.float64) * 0.1), 0.1)

  def test_constants_are_copied(self):
    array = np.ones(2)
    x = hf.constant(array)
    array[0] = 5
    self.assertClose(self.evaluate(x), [1, 1])

  def test_static_shapes(self):
    x = hf.placeholder(hf.float32, [None, 8, 8, 3])
    y = hf.nn.conv2d(x, hf.zeros([3, 3, 3, 5]), 2, "SAME")
    self.assertEqual(y.shape.as_list(), [None, 4, 4, 5])
    size = hf.shape(y)
    self.assertEqual(hf.reshape(y, [size[0], size[1] * size[2], 5]).shape, [None, 16, 5])
    self.assertEqual(hf.zeros(hf.concat([size[:1], [2]], 0)).shape, [None, 2])
    y.set_shape([7, None, None, None])
    self.assertEqual(y.shape, [7, 4, 4, 5])
    with self.assertRaisesRegex(ValueError, "incompatible"):
      y.set_shape([7])

  def test_annotations(self):
    x = hf.constant(1.0)
    with hf.jit_scope():
      inside = -x
      with hf.jit_scope(False):
        excluded = -inside
    self.assertTrue(inside.op.get_attr("_XlaCompile"))
    self.assertFalse(excluded.op.get_attr("_XlaCompile"))
    version = self.graph.version
    x.op.set_attr("_XlaSharding", b"\x08\x01")
    self.assertNotEqual(self.graph.version, version)
    self.assertEqual(self.graph.as_graph_def().nodes[0].attrs["_XlaSharding"], b"\x08\x01")

  def test_import_twice(self):
    with hf.Graph().as_default() as source:
      count = hf.Variable(0, name="count")
      step = hf.placeholder(hf.int32, [], "step")
      hf.identity(hf.cond(step > 0, lambda: count.assign_add(step), lambda: -1), "total")
    wanted = ["total:0", count.initializer.name]
    copies = [hf.import_graph_def(source.as_graph_def(), {"step:0": n}, wanted) for n in (2, 5)]
    totals, initializers = zip(*copies)
    self.assertEqual([x.name for x in totals], ["import/total:0", "import_1/total:0"])
    session = self.start()
    session.run(initializers)
    self.assertEqual([session.run(totals) for _ in range(2)], [(2, 5), (4, 10)])
    with self.assertRaisesRegex(ValueError, "has no 'stop:0'"):
      hf.import_graph_def(source.as_graph_def(), {"stop": 1})


class VariableTest(graph_testing.GraphTest):
  def test_assignments(self):
    v = hf.Variable([1.0, 2.0])
    session = self.start()
    self.assertClose(session.run(v.assign_add([1, 1])), [2, 3])
    self.assertClose(session.run(v.assign_sub(v * 0.5)), [1, 1.5])
    self.assertIsNone(session.run(v.assign([7, 8], read_value=False)))
    self.assertClose(session.run([v, v[::-1]]), [[7, 8], [8, 7]])

  def test_reads_and_writes_keep_their_order(self):
    v = hf.Variable(1)
    before, written = v.read_value(), v.assign(10, read_value=False)
    with hf.control_dependencies([written]):
      after = v + 0
    self.assertEqual(self.evaluate([v.assign_add(1), after, before]), [11, 10, 1])

  def test_one_initializes_another(self):
    first = hf.Variable(lambda: hf.random.normal([3]))
    second = hf.Variable(first * 2, trainable=False)
    a, b = self.evaluate([first, second])
    self.assertClose(b, a * 2)
    self.assertEqual((hf.global_variables(), hf.trainable_variables()), ([first, second], [first]))

  def test_errors(self):
    v = hf.Variable([1.0, 2.0], name="weights")
    with self.assertRaisesRegex(ValueError, r"AssignVariableOp.*weights.*\[3\]"):
      v.assign([1, 2, 3])
    with self.assertRaisesRegex(TypeError, "AssignAddVariableOp.*float32"):
      v.assign_add(hf.constant([1, 2]))
    with self.assertRaisesRegex(hf.errors.FailedPreconditionError, "weights"):
      hf.Session().run(v)


if __name__ == "__main__":
  absltest.main()
