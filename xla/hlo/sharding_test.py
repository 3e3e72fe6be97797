from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla import xla_data_pb2
from hlox.xla.hlo import sharding


class ShardingTest(parameterized.TestCase):
  @parameterized.parameters(
    "{replicated}",
    "{maximal device=2}",
    "{unknown shard_like 4}",
    "{devices=[2,1]1,0}",
    "{devices=[1,2]0,1 last_tile_dim_replicate shard_as 1}",
    "{devices=[1,2,2]0,1,2,3 last_tile_dims={manual, replicated}}",
    "{{manual}, {devices=[1,2]0,1 last_tile_dims={manual}}}",
  )
  def test_survives_text_and_proto(self, text):
    message = xla_data_pb2.OpSharding()
    sharding.to_message(sharding.parse(text), message)
    self.assertEqual(sharding.to_text(sharding.from_message(message)), text)

  def test_iota_forms_are_spelt_out(self):
    expected = sharding.Sharding("tiled", (3, 2), (0, 3, 1, 4, 2, 5))
    self.assertEqual(
      sharding.parse('{devices=[3,2]<=[2,3]T(1,0) metadata={op_name="}"}}'), expected
    )
    message = xla_data_pb2.OpSharding(
      type="OTHER",
      tile_assignment_dimensions=[3, 2],
      iota_reshape_dims=[2, 3],
      iota_transpose_perm=[1, 0],
    )
    self.assertEqual(sharding.from_message(message), expected)

  @parameterized.parameters("{devices=[2]0}", "{devices=[2]0,0}", "{maximal}", "{devices=[2]<=[0]}")
  def test_refuses(self, text):
    self.assertRaises(ValueError, sharding.parse, text)


if __name__ == "__main__":
  absltest.main()
