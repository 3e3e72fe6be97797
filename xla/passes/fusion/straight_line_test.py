from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.machine.description import GENERIC
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import straight_line


class StraightLineTest(parameterized.TestCase):
  @parameterized.parameters(
    (8, 1, ["negate"]),
    (64, 1, []),
    (64, 100, ["negate"]),  # Code that a loop repeats may be longer.
    (1000, 100, []),
  )
  def test_chooses_ops_on_small_arrays(self, length, runs, expected):
    module = testing.parse(f"x = f32[{length}] parameter(0); r = f32[{length}] negate(x)")
    self.assertEqual(
      [i.opcode for i in straight_line.choose(module.entry, GENERIC, runs)], expected
    )


if __name__ == "__main__":
  absltest.main()
