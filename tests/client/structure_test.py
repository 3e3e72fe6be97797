"""Constants, tuples, control flow, effects and collectives."""

import ctypes
import os

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.client import harness
from hlox.xla.python import xla_client

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

ops, Shape = xla_client.ops, xla_client.Shape
F32, S32 = np.float32, np.int32
X = F32([[1, 2, 3], [4, 5, 6]])
DOUBLE = harness.build(lambda _, x: ops.Add(x, x), F32(0))
NEGATE = harness.build(lambda _, x: ops.Neg(x), F32(0))


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))
def copy_six_floats(out, operands):
  ctypes.memmove(out, operands[0], 24)


def capsule(function):
  make = ctypes.pythonapi.PyCapsule_New
  make.restype = ctypes.py_object
  make.argtypes = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
  return make(ctypes.cast(function, ctypes.c_void_p), b"xla._CUSTOM_CALL_TARGET", None)


class ValueTest(harness.TestCase):
  def test_constants_are_typed_as_numpy_types_them(self):
    values = [1.5, 7, True, 2j, np.float16(3), [[1, 2]], X.T, X.astype(">f4")]
    expected = [*map(np.asarray, values[:-1]), X]
    self.check(lambda b: [ops.Constant(b, value) for value in values], [], expected)

  def test_constants_are_copied_and_may_be_tuples(self):
    def program(b):
      value = X.copy()
      pair = ops.ConstantLiteral(builder=b, literal=(value, (S32(4),)))
      value[:] = 0
      return [ops.GetTupleElement(tuple_data=pair, index=0), ops.Constant(builder=b, literal=1)]

    self.check(program, [], [X, np.int64(1)])

  def test_constants_must_be_numbers(self):
    with self.assertRaisesRegex(RuntimeError, "is not a type of array elements"):
      ops.Constant(xla_client.XlaBuilder("b"), "text")

  def test_iota(self):
    shape, f32 = Shape.array_shape(np.dtype(S32), (2, 3)), xla_client.PrimitiveType.F32
    self.check(
      lambda b: [
        ops.Iota(b, shape, 0),
        ops.Iota(builder=b, shape=shape, iota_dimension=1),
        ops.Iota(b, f32, 3),
        ops.Iota(builder=b, type=f32, size=0),
      ],
      [],
      [*np.indices((2, 3), S32), F32([0, 1, 2]), F32([])],
    )


class ControlFlowTest(harness.TestCase):
  def test_call_and_map(self):
    subtract = harness.scalar_function(ops.Sub)
    self.check(
      lambda b, x, y: ops.Tuple(
        builder=b,
        elements=[
          ops.Call(builder=b, computation=DOUBLE, operands=[y]),
          ops.Map(
            builder=b,
            operands=[x, ops.Square(x)],
            computation=subtract,
            dimensions=[0, 1],
            static_operands=[],
          ),
        ],
      ),
      [X, F32(4)],
      [F32(8), X - X * X],
    )

  def test_while(self):
    small = harness.build(lambda b, x: ops.Lt(x, ops.Constant(b, F32(100))), F32(0))
    self.check(lambda _, x: ops.While(condition=small, body=DOUBLE, init=x), [F32(3)], F32(192))

  @parameterized.parameters((True, 0, 6), (False, 1, -5), (False, 7, -5), (False, -1, -5))
  def test_conditional(self, predicate, index, expected):
    def program(_, p, i, x, y):
      return [
        ops.Conditional(p, x, DOUBLE, y, NEGATE),
        ops.Conditional(i, [DOUBLE, NEGATE], [x, y]),
        ops.Conditional(
          branch_index=i, branch_computations=[DOUBLE, NEGATE], branch_operands=[x, y]
        ),
        ops.Conditional(
          predicate=p,
          true_operand=x,
          true_computation=DOUBLE,
          false_operand=y,
          false_computation=NEGATE,
        ),
      ]

    self.check(program, [np.bool_(predicate), S32(index), F32(3), F32(5)], [F32(expected)] * 4)

  @parameterized.parameters(
    (lambda b, x: ops.Call(b, DOUBLE, [x]), r"parameter 0 of the callee test is f32\[\], but"),
    (lambda b, x: ops.While(DOUBLE, DOUBLE, ops.Constant(b, F32(0))), r"must be pred\[\]"),
    (lambda b, x: ops.Map(b, [x], DOUBLE, [0, 1], [x]), "static_operands"),
    (lambda b, x: ops.GetTupleElement(ops.Tuple(b, [x]), 1), "index 1 is out of range"),
    (lambda b, x: ops.AfterAll(b, [x]), "needs one or more tokens"),
    (lambda b, x: ops.CustomCall(b, b"$x", [x], b.get_shape(x)), "reserved"),
    (lambda b, x: ops.AllToAll(x, 1, 0, 2), "doesn't split into 2"),
    (lambda b, x: ops.AllGather(x, 0, 3, xla_client.make_replica_groups([[0, 1]])), "groups of 3"),
  )
  def test_errors(self, program, message):
    with self.assertRaisesRegex(RuntimeError, message):
      harness.build(program, X)


class EffectTest(harness.TestCase):
  def test_custom_calls(self):
    xla_client.register_custom_call_target(b"copy_six_floats", capsule(copy_six_floats))
    by_rows, by_columns = Shape("f32[2,3]{1,0}"), Shape("f32[2,3]{0,1}")

    def program(b, x):
      common = {"builder": b, "call_target_name": b"copy_six_floats", "operands": [x]}
      return [
        ops.CustomCall(**common, shape=by_rows, opaque=b"\xff", has_side_effect=True),
        ops.CustomCallWithLayout(
          **common,
          shape_with_layout=by_rows,
          operand_shapes_with_layout=[by_columns],
          opaque=b"more",
          has_side_effect=False,
        ),
      ]

    self.check(program, [X], [X, X.T.reshape(2, 3)])
    text = harness.build(program, X).as_hlo_text()
    self.assertIn(r'custom_call_has_side_effect=true, backend_config="\377"', text)
    self.assertIn('backend_config="more"', text)

  @parameterized.parameters(*harness.BACK_ENDS)
  def test_infeed_and_outfeed(self, back_end):
    shape = xla_client.shape_from_pyval(X).with_major_to_minor_layout_if_absent()

    def program(b):
      start = ops.AfterAll(builder=b, tokens=[ops.CreateToken(builder=b), ops.CreateToken(b)])
      fed = ops.InfeedWithToken(token=start, shape=shape, config="in")
      value, token = ops.GetTupleElement(fed, 0), ops.GetTupleElement(fed, 1)
      ops.OutfeedWithToken(
        operand=ops.Neg(value), token=token, shape_with_layout=shape, outfeed_config="out"
      )
      return value

    computation = harness.build(program)
    self.assertRegex(computation.as_hlo_text(), '(?s)infeed_config="in".*outfeed_config="out"')
    device = xla_client.get_local_backend(back_end).local_devices()[0]
    device.transfer_to_infeed(X)
    np.testing.assert_array_equal(harness.run(back_end, computation)[0], X)
    np.testing.assert_array_equal(device.transfer_from_outfeed(shape), -X)

  def test_random_numbers(self):
    def program(_, mean, spread, low, high):
      return [
        ops.RngNormal(mu=mean, sigma=spread, shape=Shape("f32[20000]")),
        ops.RngUniform(a=low, b=high, shape=Shape("s32[20000]")),
      ]

    for normal, uniform in self.results(program, F32(5), F32(2), S32(-1), S32(3)):
      self.assertAlmostEqual(normal.mean(), 5, delta=0.15)  # Ten standard errors.
      self.assertAlmostEqual(normal.std(), 2, delta=0.1)
      self.assertEqual(np.unique(uniform).tolist(), [-1, 0, 1, 2])


class CollectiveTest(harness.TestCase):
  def test_four_replicas(self):
    backend, options = xla_client.get_local_backend("cpu"), xla_client.CompileOptions()
    options.num_replicas = 4
    pairs, vector = xla_client.make_replica_groups([[0, 2], [1, 3]]), Shape("f32[2]{0}")

    def program(b, x):
      return [
        ops.ReplicaId(builder=b),
        ops.CrossReplicaSum(x),
        ops.CrossReplicaSum(operand=ops.Tuple(b, [x, ops.Neg(x)]), replica_groups=pairs),
        ops.AllReduce(
          operand=x,
          computation=harness.scalar_function(ops.Max),
          replica_groups=pairs,
          channel_id=backend.create_channel_handle(),
          shape_with_layout=vector,
        ),
        ops.AllGather(
          operand=x,
          all_gather_dimension=0,
          shard_count=2,
          replica_groups=pairs,
          channel_id=backend.create_channel_handle(),
          shape_with_layout=Shape("f32[4]{0}"),
          use_global_device_ids=True,
        ),
        ops.AllToAll(
          operand=ops.Reshape(x, [2, 1]),
          split_dimension=0,
          concat_dimension=1,
          split_count=2,
          replica_groups=pairs,
          layout=None,
        ),
        ops.CollectivePermute(operand=x, source_target_pairs=[(0, 1), (1, 2), (2, 3)]),
      ]

    xs = np.arange(1, 9, dtype=F32).reshape(4, 2)
    executable = backend.compile(harness.build(program, xs[0]), options)
    results = xla_client.execute_with_python_values_replicated(executable, xs[:, None], backend)
    for replica, actual in enumerate(results):
      group = xs[replica % 2 :: 2]
      expected = [replica, xs.sum(0), group.sum(0), -group.sum(0), group.max(0), group.ravel()]
      expected += [group[None, :, replica // 2], xs[replica - 1] * (replica > 0)]
      self.assertEqual([x.tolist() for x in actual], [np.asarray(x).tolist() for x in expected])


if __name__ == "__main__":
  absltest.main()
