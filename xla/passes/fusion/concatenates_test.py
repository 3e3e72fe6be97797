from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.machine.description import GENERIC
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import concatenates


class ConcatenatesTest(parameterized.TestCase):
  @parameterized.parameters((12, 100, 0), (13, 100, 13), (13, 2, 0))
  def test_writes_many_large_pieces_one_by_one(self, pieces, length, updates):
    operands = ", ".join("xy"[k % 2] for k in range(pieces))
    module = testing.run(
      f"x = f32[2,{length}] parameter(0); y = f32[2,{length}] parameter(1); "
      f"r = f32[2,{pieces * length}] concatenate({operands}), dimensions={{1}}",
      testing.in_sequences(lambda c: concatenates.split_wide(c, GENERIC)),
    )
    self.assertLen(testing.find(module, "dynamic-update-slice"), updates)
    self.assertEqual(testing.formula(module.entry) == f"concatenate({operands})", not updates)


if __name__ == "__main__":
  absltest.main()
