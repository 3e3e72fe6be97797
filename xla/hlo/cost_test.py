from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo import cost
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.testdata import samples


class CostTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("parameter", "x", (0, 0, 0)),
    ("fusion", "o.8", (24, 0, 192)),
    ("map", "o.9", (24, 0, 288)),
    ("while", "o.10", (2, 0, 21)),
    ("conditional", "o.11", (1, 0, 12)),
    ("slice", "o.18", (0, 0, 32)),
    ("variadic_reduce", "o.25", (2 * 20, 0, 232)),
    ("reduce_window", "o.26", (16 * 5, 0, 164)),
    ("dot", "square", (2 * 16 * 6, 0, 256)),
    # Of the (output, kernel) positions, 8 of 9 meet an input along one axis, and 22 of 24.
    ("convolution", "o.34", (2 * (8 * 22) * (2 * 6) * 2, 0, 3632)),
    ("rng", "o.53", (0, 3, 20)),
  )
  def test_instruction(self, name, expected):
    module = parser.parse_module(samples.every_op())
    (instruction,) = (i for i in module.entry.instructions if i.name == name)
    self.assertEqual(cost.of_instruction(instruction, cost.of_computations(module)), expected)


if __name__ == "__main__":
  absltest.main()
