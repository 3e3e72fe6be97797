from absl.testing import absltest

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType

F32, S32 = DataType.FLOAT32, DataType.INT32
OP = op_defs.declare(
  "Example",
  "values:N*T, const axis:int32, shape like:U -> pieces:count*T, size:int64",
  {"count": op_defs.REQUIRED, "mode": "fast"},
)


class OpDefsTest(absltest.TestCase):
  def test_inputs_and_defaults_complete_the_attributes(self):
    attrs = OP.complete({"count": 2}, [F32, F32, F32, S32, S32])
    self.assertEqual(attrs, {"count": 2, "N": 3, "T": F32, "U": S32, "mode": "fast"})
    self.assertEqual(OP.output_types(attrs), (F32, F32, DataType.INT64))
    self.assertEqual(
      (OP.output_number(attrs, "pieces", 1), OP.output_number(attrs, "size")), (1, 2)
    )
    self.assertEqual((OP.constant_inputs(5), OP.shape_inputs(5)), ([3], [4]))

  def test_errors(self):
    for message, action in {
      "'values' of Example must be float32, but is int32": lambda: OP.complete(
        {}, [F32, *[S32] * 3]
      ),
      "needs the attribute 'count'": lambda: OP.complete({}, [F32, S32, F32]),
      "has N=2, but its inputs give 1": lambda: OP.complete({"N": 2}, [F32, S32, F32]),
      r"takes the inputs \(values..., axis, like\), but has 1": lambda: OP.complete({}, [F32]),
      "no output 'pieces:2'": lambda: OP.output_number({"count": 2, "T": F32}, "pieces", 2),
      "unknown op 'Absent'": lambda: op_defs.lookup("Absent"),
      "declared twice": lambda: op_defs.declare("Example", "->", {}),
    }.items():
      with self.subTest(message), self.assertRaisesRegex(op_defs.OpError, message):
        action()


if __name__ == "__main__":
  absltest.main()
