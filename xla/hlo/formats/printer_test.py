from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.testdata import samples

TEXT = """ENTRY main.3 {
  x.1 = f32[2]{0} parameter(0)
  ROOT y.2 = f32[10]{0} concatenate(x.1, x.1, x.1, x.1, x.1), dimensions={0},
    backend_config="c", control-predecessors={x.1}
}"""


class PrinterTest(parameterized.TestCase):
  def test_the_sample_survives_in_both_forms(self):
    module = parser.parse_module(samples.every_op())
    text = printer.print_module(module)
    long_form = printer.PrintOptions(
      print_operand_shape=True, print_program_shape=True, print_percent=True
    )
    for printed in (text, printer.print_module(module, long_form)):
      self.assertEqual(printer.print_module(parser.parse_module(printed)), text)

  def test_names_become_unique_identifiers(self):
    module = parser.parse_module(samples.every_op())
    hints = ("a b", "a_b", "a_b.1", "ROOT", "f32", "7", "é")
    for instruction, hint in zip(module.entry.instructions, hints):
      instruction.name = hint
    names = [i.name for i in parser.parse_module(printer.print_module(module)).entry.instructions]
    self.assertEqual(names[:7], ["a_b", "a_b.1", "a_b.1.1", "_ROOT", "_f32", "_7", "_"])

  @parameterized.parameters(
    ("print_result_shape", "y.2 = concatenate("),
    ("include_layout_in_shapes", "y.2 = f32[10] concatenate("),
    ("print_operand_names", "concatenate(, , , , )"),
    ("print_ids", "y = f32[10]{0} concatenate(x, x,"),
    ("print_extra_attributes", "x.1)\n"),
    ("print_backend_config", "dimensions={0}, control-predecessors={x.1}\n"),
    ("print_control_dependencies", 'backend_config="c"\n'),
    ("compact_operands", "x.1, ...(+1))"),
    ("canonicalize_instruction_names", "ROOT tmp_1 = "),
    ("canonicalize_computations", "ENTRY computation_0 {"),
    ("indent_amount", "\n    x.1 = "),
  )
  def test_changing_an_option(self, name, expected):
    module, options = parser.parse_module(TEXT), printer.PrintOptions()
    self.assertNotIn(expected, printer.print_module(module, options))
    setattr(options, name, not getattr(options, name))
    self.assertIn(expected, printer.print_module(module, options))


if __name__ == "__main__":
  absltest.main()
