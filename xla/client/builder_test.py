import types

from absl.testing import absltest
import numpy as np

from hlox.xla import xla_data_pb2
from hlox.xla.client import ops
from hlox.xla.client import records
from hlox.xla.client.builder import XlaBuilder
from hlox.xla.client.shape import Shape
from hlox.xla.hlo import attributes
from hlox.xla.hlo import verifier

VECTOR = Shape("f32[4]{0}")


def lines(computation):
  """The entry's instructions as text."""
  body = computation.as_hlo_text().partition("ENTRY")[2].splitlines()[1:-1]
  return [line.strip() for line in body]


class BuilderTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.builder = XlaBuilder(name="example")
    self.x = ops.Parameter(self.builder, 0, VECTOR, "x")

  def test_the_root_is_the_last_op_unless_given(self):
    negated = ops.Neg(self.x)
    ops.Lt(self.x, negated)
    self.assertEqual(self.builder.Build().program_shape().result_shape(), Shape("pred[4]"))
    computation = self.builder.build(root=negated)
    verifier.verify(computation.module)
    self.assertStartsWith(computation.as_hlo_text(), "HloModule example,")
    self.assertEqual(lines(computation)[1], "ROOT negate = f32[4]{0} negate(x)")

  def test_a_failed_op_leaves_no_trace(self):
    with self.assertRaisesRegex(RuntimeError, r"and: needs .* but has f32\[4\]"):
      ops.And(ops.Reshape(self.x, [4]), ops.Constant(self.builder, np.float32(1)))
    self.assertEqual(lines(self.builder.build())[1:], ["ROOT constant = f32[] constant(1)"])

  def test_shapes(self):
    bare = Shape.array_shape(np.dtype("i4"), (2, 3))
    y = ops.Parameter(builder=self.builder, parameter_number=1, shape=bare, name="y")
    self.assertEqual(self.builder.get_shape(op=y), bare)
    self.assertEqual(self.builder.GetShape(ops.Transpose(y, [1, 0])), Shape("s32[3,2]{1,0}"))
    self.assertEqual(repr(self.builder.get_program_shape()), "(x: f32[4], y: s32[2,3]) -> s32[3,2]")
    self.assertEqual(self.builder.get_program_shape(root=self.x).result_shape(), VECTOR)
    self.assertEqual(self.builder.build().program_shape().parameter_shapes(), [VECTOR, bare])

  def test_parameters_come_in_any_order_but_without_gaps(self):
    self.assertRaisesRegex(RuntimeError, "already has", ops.Parameter, self.builder, 0, VECTOR)
    ops.Parameter(self.builder, 2, VECTOR, "z")
    self.assertRaisesRegex(RuntimeError, "has no parameter 1", self.builder.build)
    ops.Parameter(self.builder, 1, VECTOR, "y", replicated_at_leaf_buffers=[True])
    computation = self.builder.build()
    self.assertEqual([p.name for p in computation.module.entry.parameters], ["x", "y", "z"])
    self.assertEndsWith(lines(computation)[2], "parameter(1), parameter_replication={true}")

  def test_misuse(self):
    other = XlaBuilder("other")
    self.assertRaisesRegex(RuntimeError, "other has no ops", other.build)
    self.assertRaisesRegex(RuntimeError, "built by builder 'example'", other.build, self.x)
    one = ops.Constant(other, np.float32(1))
    self.assertRaisesRegex(RuntimeError, "built by builder 'other'", ops.Add, self.x, one)
    self.assertRaisesRegex(TypeError, "expected an XlaOp, but got float", ops.Add, self.x, 1.0)
    self.assertRaisesRegex(TypeError, "expected an XlaBuilder", ops.Tuple, None, [])
    self.assertRaisesRegex(TypeError, "expected a Shape", ops.Parameter, other, 0, "f32[]")
    self.assertRaisesRegex(TypeError, "expected an XlaComputation", ops.Call, other, other, [])
    self.assertRaisesRegex(RuntimeError, "array", ops.Reciprocal, ops.Tuple(other, [one]))

  def test_is_constant(self):
    b = self.builder
    one = ops.Constant(b, np.ones(4, "f4"))
    zero = ops.Constant(b, np.float32(0))
    identity = b.build(self.x)
    self.assertTrue(b.is_constant(op=ops.Call(b, identity, [ops.Add(one, one)])))
    self.assertFalse(b.is_constant(ops.Add(one, self.x)))
    self.assertFalse(b.is_constant(ops.RngUniform(zero, zero, VECTOR)))
    self.assertFalse(b.is_constant(ops.ReplicaId(b)))

  def test_metadata(self):
    self.builder.set_op_metadata(metadata=records.OpMetadata("Neg", None, "model.py", 12))
    negated = ops.Neg(self.x)
    self.builder.clear_op_metadata()
    ops.Abs(negated)
    found = [i.metadata for i in self.builder.build().module.entry.instructions]
    self.assertEqual(found, [None, attributes.Metadata("Neg", "", "model.py", 12), None])

  def test_sharding(self):
    tiled = records.OpSharding()
    tiled.type = tiled.Type.OTHER
    tiled.tile_assignment_dimensions += [2]
    tiled.tile_assignment_devices += [1, 0]
    on_one = xla_data_pb2.OpSharding(type="MAXIMAL", tile_assignment_devices=[3])
    both = types.SimpleNamespace(type=tiled.Type.TUPLE, tuple_shardings=[tiled, on_one])
    self.builder.set_sharding(sharding=tiled)
    y = ops.Neg(self.x)
    self.builder.set_sharding(both)
    ops.Tuple(self.builder, [y, y])
    self.builder.clear_sharding()
    ops.Abs(y)
    self.assertEqual(
      [line.partition("sharding=")[2] for line in lines(self.builder.build())],
      ["", "{devices=[2]1,0}", "{{devices=[2]1,0}, {maximal device=3}}", ""],
    )
    tiled.tile_assignment_devices.pop()
    self.assertRaisesRegex(RuntimeError, "invalid sharding", self.builder.set_sharding, tiled)

  def test_aliases(self):
    ops.Tuple(self.builder, [ops.Neg(self.x), ops.Lt(self.x, self.x)])
    self.builder.setup_alias(output_index=[0], param_number=0, param_index=[])
    self.assertIn(
      "input_output_alias={ {0}: (0, {}, may-alias) }", self.builder.build().as_hlo_text()
    )
    self.builder.setup_alias([1], 0, [])
    self.assertRaisesRegex(RuntimeError, r"pred\[4\] cannot reuse parameter 0", self.builder.build)

  def test_error_gives_the_source_location_of_the_metadata(self):
    builder = XlaBuilder("located")
    builder.set_op_metadata(records.OpMetadata(source_file="model.py", source_line=12))
    with self.assertRaisesRegex(RuntimeError, r"^model.py:12: add: element types differ"):
      ops.Add(ops.Constant(builder, 1), ops.Constant(builder, 1.0))

  def test_wrong_call_names_the_op(self):
    self.assertRaisesRegex(TypeError, r"^Add\(\) missing", ops.Add)
    self.assertRaisesRegex(TypeError, r"^Exp\(\) got an unexpected", ops.Exp, x=1)

  def test_padding_from_plain_records(self):
    builder, config = XlaBuilder("padded"), records.PaddingConfig()
    config.dimensions.append(records.PaddingConfigDimension())
    config.dimensions[0].edge_padding_low, config.dimensions[0].interior_padding = 2, 1
    padded = ops.Pad(ops.Constant(builder, [1, 2]), ops.Constant(builder, 0), config)
    self.assertEqual(builder.get_shape(padded), Shape("s64[5]"))

  def test_symbolic_sizes(self):
    b = XlaBuilder("rows")
    x = ops.Parameter(b, 0, Shape("f32[n,4]"))
    n, _ = b.get_shape(x).dimensions()
    tail = ops.Reshape(ops.SliceInDim(x, 1, n, 1, 0), [2 * n - 2, 2])
    steps = ops.Iota(b, Shape.array_shape("float32", [2 * n - 2]), 0)
    count = ops.Constant(b, n // 2)
    root = ops.Tuple(b, [ops.Add(tail, steps, broadcast_dimensions=[0]), count])
    self.assertEqual(b.get_shape(root), Shape("(f32[2*n - 2,2], s64[])"))
    self.assertFalse(b.is_constant(count) or b.is_constant(steps))
    self.assertIn("value=(floordiv(n, 2))", b.build().as_hlo_text())
    self.assertRaisesRegex(RuntimeError, "by its name", ops.Parameter, b, 1, Shape("f32[<=8]"))


if __name__ == "__main__":
  absltest.main()
