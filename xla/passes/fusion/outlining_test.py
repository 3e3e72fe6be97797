from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.machine.description import GENERIC
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import outlining


class OutliningTest(parameterized.TestCase):
  @parameterized.parameters((15, "tanh", 15), (180, "call", 4))
  def test_cuts_only_long_computations_into_calls(self, length, opcode, count):
    steps = "; ".join(f"x{k + 1} = f32[4] tanh(x{k})" for k in range(length))
    outline = testing.in_sequences(lambda c: outlining.outline_parts(c, GENERIC))
    module = testing.run(f"x0 = f32[4] parameter(0); {steps}", outline)
    self.assertEqual(testing.formula(module.entry), f"{opcode}(" * count + "x0" + ")" * count)


if __name__ == "__main__":
  absltest.main()
