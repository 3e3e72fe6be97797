import dataclasses
import inspect

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla import xla_data_pb2
from hlox.xla.client import records


class RecordsTest(parameterized.TestCase):
  @parameterized.parameters(
    "PaddingConfig",
    "DotDimensionNumbers",
    "ConvolutionDimensionNumbers",
    "GatherDimensionNumbers",
    "ScatterDimensionNumbers",
    "ReplicaGroup",
    "PrecisionConfig",
    "OpSharding",
  )
  def test_has_the_fields_of_its_message_and_starts_empty(self, name):
    record, other = getattr(records, name)(), getattr(records, name)()
    for field in getattr(xla_data_pb2, name).DESCRIPTOR.fields:
      value = getattr(record, field.name)
      self.assertFalse(value)
      if field.is_repeated:
        value.append(1)
        self.assertEqual(getattr(other, field.name), [])

  def test_enums(self):
    self.assertEqual(
      records.PrecisionConfig.Precision.HIGHEST, xla_data_pb2.PrecisionConfig.HIGHEST
    )
    self.assertEqual(records.OpSharding().type.OTHER, xla_data_pb2.OpSharding.OTHER)
    self.assertEqual([kind.name for kind in records.FftType], xla_data_pb2.FftType.keys())
    self.assertEqual((records.PaddingType.VALID.value, records.PaddingType.SAME.value), (1, 2))

  def test_current_source_info(self):
    def nested():
      return records.CurrentSourceInfoMetadata(skip_frames=2)

    line = inspect.currentframe().f_lineno + 1
    here, above = records.CurrentSourceInfoMetadata(op_type="t", op_name="n"), nested()
    self.assertEqual(here, records.OpMetadata("t", "n", "records_test.py", line))
    self.assertEqual((above.op_name, above.source_line), (None, line))

  def test_window_padding(self):
    pad = records.window_padding_type_to_pad_values
    sizes = {"lhs_dims": [5, 6, 4], "rhs_dims": [2, 5, 1], "window_strides": [1, 2, 3]}
    self.assertEqual(pad(padding_type="same", **sizes), [(0, 1), (1, 2), (0, 0)])
    self.assertEqual(pad(records.PaddingType.VALID, **sizes), [(0, 0)] * 3)
    self.assertRaisesRegex(ValueError, "'full'", pad, "full", **sizes)
    self.assertRaisesRegex(TypeError, "int", pad, 1, **sizes)

  def test_padding_config_and_dot_numbers(self):
    config = records.make_padding_config(padding_config=[(1, 2, 3)])
    self.assertEqual(dataclasses.astuple(config), ([(1, 2, 3)],))
    self.assertIs(records.make_padding_config(config), config)
    numbers = records.make_dot_dimension_numbers(dimension_numbers=(((2,), (1,)), ((0,), (3,))))
    self.assertEqual(dataclasses.astuple(numbers), ([2], [1], [0], [3]))
    self.assertIs(records.make_dot_dimension_numbers(numbers), numbers)

  @parameterized.parameters(
    (None, (0, 1, [2, 3], 1, 0, [2, 3], 0, 1, [2, 3])),
    (("NHWC", "HWIO", "NHWC"), (0, 3, [1, 2], 2, 3, [0, 1], 0, 3, [1, 2])),
    (("NHWC", "OIWH", "CWNH"), (0, 3, [2, 1], 1, 0, [2, 3], 2, 0, [1, 3])),
  )
  def test_convolution_numbers(self, spec, expected):
    make = records.make_convolution_dimension_numbers
    numbers = make(dimension_numbers=spec, num_spatial_dimensions=2)
    self.assertEqual(dataclasses.astuple(numbers), expected)
    self.assertIs(make(numbers, 2), numbers)
    self.assertRaisesRegex(ValueError, "'NHC' must have", make, ("NHC", "HWIO", "NHWC"), 2)

  def test_replica_groups(self):
    self.assertEqual(records.make_replica_groups(None), [])
    groups = records.make_replica_groups(replica_groups=[(0, 2), range(1, 2)])
    self.assertEqual([group.replica_ids for group in groups], [[0, 2], [1]])


if __name__ == "__main__":
  absltest.main()
