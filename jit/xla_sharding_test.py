"""What each function writes. tests/jit/sharding_test.py runs sharded graphs."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.jit import xla_sharding as xs
from hlox.xla.xla_data_pb2 import OpSharding

MESH = np.arange(8).reshape(2, 4)

# As TensorFlow 2.22 writes them for f32[8,8].
BYTES = (
  (xs.replicate, ""),
  (lambda x, **kw: xs.single_device(x, 3, **kw), "08011a0101220103"),
  (lambda x, **kw: xs.split(x, 1, 4, **kw), "08031a020104220400010203"),
  (lambda x, **kw: xs.tile(x, MESH, **kw), "08031a02020422080001020304050607"),
  (lambda x, **kw: xs.mesh_split(x, MESH, [1, 0], **kw), "08031a02040222080004010502060307"),
  (lambda x, **kw: xs.mesh_split(x, MESH, [-1, 1], **kw), "08031a03010402220800040105020603073001"),
  (
    lambda x, **kw: xs.partial_tile(x, MESH.T[None], **kw),
    "08031a03010402220800040105020603073001",
  ),
  (
    lambda x, **kw: xs.mesh_split(x, MESH, [0, -1], manual_mesh_dims=[1], **kw),
    "08031a0302010422080001020304050607420104",
  ),
)


def proto_of(tensor):
  return OpSharding.FromString(xs.get_tensor_sharding(tensor))


class XlaShardingTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(hf.Graph().as_default())
    self.x = hf.placeholder(hf.float32, [8, 8], name="x")

  @parameterized.parameters(*BYTES)
  def test_bytes(self, annotate, expected):
    wrapped = annotate(self.x, use_sharding_op=True)
    self.assertIsNone(xs.get_tensor_sharding(self.x))
    self.assertEqual((wrapped.op.type, wrapped.shape), ("XlaSharding", [8, 8]))
    self.assertEqual(wrapped.op.get_attr("sharding").hex(), expected)
    self.assertEqual(xs.get_op_sharding(wrapped.op).hex(), expected)

    self.assertIs(annotate(self.x), self.x)
    self.assertEqual(self.x.op.get_attr("_XlaSharding").hex(), expected)

    variable = hf.Variable(hf.zeros([8, 8]))
    self.assertIs(annotate(variable, use_sharding_op=True), variable)
    self.assertEqual(xs.get_tensor_sharding(variable).hex(), expected)

  def test_manual_and_replicated_subgroups(self):
    proto = xs.mesh_split_sharding(np.arange(8).reshape(2, 2, 2), [2], [0]).proto
    self.assertEqual(proto.tile_assignment_devices, [0, 2, 4, 6, 1, 3, 5, 7])
    self.assertEqual(proto.last_tile_dims, [OpSharding.MANUAL, OpSharding.REPLICATED])
    self.assertEqual(xs.Sharding.manual().proto.SerializeToString().hex(), "0804")

  def test_an_op_of_several_outputs_gets_a_tuple(self):
    first, second, third = hf.split(hf.zeros([12, 8]), 3)
    xs.split(third, 1, 2)
    xs.assign_device(first, 1)
    kinds = [each.type for each in proto_of(second).tuple_shardings]
    self.assertEqual(kinds, [OpSharding.MAXIMAL, OpSharding.REPLICATED, OpSharding.OTHER])
    self.assertEqual(proto_of(xs.copy_sharding(third, self.x)).tile_assignment_dimensions, [1, 2])

  @parameterized.parameters(False, True)
  def test_a_tuple_on_request(self, use_sharding_op):
    y = xs.split(self.x, 1, 4, assign_tuple_sharding=True, use_sharding_op=use_sharding_op)
    self.assertEqual(xs.get_tensor_sharding(y).hex(), "08022a0c08031a020104220400010203")

  def test_copy(self):
    y = hf.negative(self.x)
    self.assertIs(xs.copy_sharding(self.x, y, use_sharding_op=True), y)
    self.assertIsNone(xs.get_tensor_sharding(y))
    expected = xs.get_tensor_sharding(xs.tile(self.x, MESH))
    wrapped = xs.copy_sharding(self.x, y, use_sharding_op=True)
    self.assertEqual((wrapped.op.inputs, xs.get_tensor_sharding(wrapped)), ((y,), expected))
    self.assertEqual(xs.get_tensor_sharding(xs.copy_sharding(self.x, y)), expected)

  def test_getters(self):
    self.assertIsNone(xs.get_tensor_sharding(np.zeros(2)))
    self.assertIsNone(xs.get_sharding_tile_shape(None))
    self.assertIsNone(xs.get_sharding_tile_shape(b""))
    xs.Sharding.tile(MESH).apply_to_operation(self.x.op)
    self.assertEqual(xs.get_sharding_tile_shape(xs.get_op_sharding(self.x.op)), [2, 4])
    # An imported attribute is text if it can be.
    self.x.op.set_attr("_XlaSharding", bytes.fromhex("08011a0101220103").decode())
    self.assertEqual(xs.get_op_sharding(self.x.op).hex(), "08011a0101220103")

  def test_uneven_and_unknown_sizes(self):
    self.assertEqual(proto_of(xs.split(self.x, -1, 3)).tile_assignment_dimensions, [1, 3])
    unknown = hf.placeholder(hf.float32)
    with self.assertRaisesRegex(ValueError, "rank .* is unknown"):
      xs.split(unknown, 0, 2)
    xs.split(unknown, 0, 16, input_shape=[None, 3])
    self.assertEqual(proto_of(unknown).tile_assignment_dimensions, [16, 1])

  def test_unspecified_dims(self):
    y = xs.mesh_split(self.x, MESH, [0, -1], use_sharding_op=True, unspecified_dims=[1])
    self.assertEqual(y.op.get_attr("unspecified_dims"), (1,))
    (gradient,) = hf.gradients(y, self.x)
    self.assertEqual(gradient.op.get_attr("unspecified_dims"), (1,))
    self.assertEqual(xs.get_tensor_sharding(gradient), xs.get_tensor_sharding(y))

  @parameterized.parameters((-1, [4, 2]), (0, [4, 7]), (1, [8, 2]))
  def test_shapes_of_a_manual_region(self, single_dim, expected):
    sharding = xs.Sharding.tile(MESH).proto.SerializeToString()
    x = hf.placeholder(hf.float32, [8, 7])
    shard = xs.auto_to_manual_spmd_partition(x, sharding, single_dim)
    self.assertEqual(shard.shape, expected)
    full = xs.manual_to_auto_spmd_partition(shard, sharding, x.shape, single_dim)
    self.assertEqual(full.shape, [8, 7])
    self.assertEqual(hf.gradients(full, x)[0].op.type, "XlaSpmdShardToFullShape")

  @parameterized.parameters(
    (lambda x: xs.split(x, 0, 9), "can't be split 9 ways"),
    (lambda x: xs.split(x, 0, 0), "can't be split 0 ways"),
    (lambda x: xs.split(x, 2, 2), "dimension 2 is out of range"),
    (lambda x: xs.tile(x, np.arange(16).reshape(1, 16)), "can't be split 16 ways"),
    (lambda x: xs.tile(x, np.arange(4)), "'x:0'.* has rank 1, but the tensor has rank 2"),
    (lambda x: xs.partial_tile(x, MESH), "has rank 1, but the tensor has rank 2"),
    (lambda x: xs.mesh_split(x, MESH, [0]), "has rank 1, but the tensor has rank 2"),
    (lambda x: xs.tile(x, np.array([[0, 1], [1, 2]])), "device 1 is repeated"),
    (lambda x: xs.tile(x, np.array([[0, 1], [3, 4]])), "device 2 is missing"),
    (lambda x: xs.assign_device(x, -1), "there is no device -1"),
    (lambda x: xs.mesh_split(x, MESH, [0, 0]), "mesh axis 0 is used twice"),
    (lambda x: xs.mesh_split(x, MESH, [0, 1], manual_mesh_dims=[1]), "axis 1 is used twice"),
    (lambda x: xs.mesh_split(x, MESH, [0, 2]), "mesh axis 2 is out of range"),
    (lambda x: xs.tile(x, MESH, unspecified_dims=[0]), "unspecified_dims need"),
    (lambda x: xs.tile(x, MESH, False, True, [2]), "unspecified dimension 2 is out of range"),
    (lambda x: xs.auto_to_manual_spmd_partition(x, b"\xff"), "not a serialized OpSharding"),
    (lambda x: xs.Sharding().apply_to_tensor(x), "is empty"),
  )
  def test_bad_values(self, annotate, message):
    with self.assertRaisesRegex(ValueError, message):
      annotate(self.x)
    self.assertIsNone(xs.get_tensor_sharding(self.x))

  @parameterized.parameters(
    (lambda x: xs.tile(x, [[0, 1]]), "in a NumPy array"),
    (lambda x: xs.tile(x, MESH / 2), "must be integers"),
    (lambda x: xs.replicate(np.zeros(2)), "only a tensor or a variable"),
    (lambda x: xs.Sharding.subgroup_tile(MESH, [OpSharding.OTHER]), "REPLICATED and MANUAL"),
  )
  def test_bad_types(self, annotate, message):
    with self.assertRaisesRegex(TypeError, message):
      annotate(self.x)


if __name__ == "__main__":
  absltest.main()
