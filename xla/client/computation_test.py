import subprocess
import sys

from absl.testing import absltest

from hlox.xla.client import computation as computations
from hlox.xla.client.computation import HloPrintOptions
from hlox.xla.client.computation import XlaComputation

TEXT = """HloModule example, entry_computation_layout={(f32[12]{0})->f32[12]{0}}

ENTRY main {
  x = f32[12]{0} parameter(0)
  c = f32[12]{0} constant({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
  sum = f32[12]{0} add(x, c)
  ROOT y = f32[12]{0} tanh(sum)
}
"""
LABELLED = TEXT.replace("add(x, c)", 'add(x, c), metadata={op_name="f/add"}')


class ComputationTest(absltest.TestCase):
  def test_text(self):
    computation = XlaComputation.from_hlo_text(text=LABELLED)
    self.assertEqual(computation.as_hlo_text(), TEXT)
    self.assertEqual(repr(computation.program_shape()), "(x: f32[12]) -> f32[12]")
    with self.assertRaisesRegex(RuntimeError, r"^model.hlo:7:23: unknown opcode 'tahn'"):
      XlaComputation.from_hlo_text(TEXT.replace("tanh", "tahn"), "model.hlo")

  def test_proto(self):
    data = XlaComputation.from_hlo_text(TEXT).as_serialized_hlo_module_proto()
    self.assertEqual(XlaComputation(serialized_proto=data).as_hlo_text(), TEXT)
    self.assertRaisesRegex(RuntimeError, "not a serialized HloModuleProto", XlaComputation, b"\xff")
    self.assertRaisesRegex(TypeError, "from_hlo_text", XlaComputation, TEXT)

  def test_print_options(self):
    module = XlaComputation.from_hlo_text(LABELLED).get_hlo_module()
    long_form = 'add(f32[12]{0} %x, f32[12]{0} %c), metadata={op_name="f/add"}'
    self.assertContainsInOrder(
      ["%main (x: f32[12]) -> f32[12]", "{...}", long_form], module.to_string()
    )
    options = HloPrintOptions()
    options.print_metadata = options.print_percent = False
    options.print_large_constants = True
    self.assertContainsInOrder(
      ["10, 11})", "add(f32[12]{0} x, f32[12]{0} c)\n"], module.to_string(options)
    )
    self.assertEqual(module.to_string(options=HloPrintOptions.short_parsable()), TEXT)
    self.assertIn(
      "tmp_3 = f32[12]{0} tanh(f32[12]{0} tmp_2)", module.to_string(options.canonical())
    )
    self.assertContainsInOrder(["10, 11})", "tanh(tmp_2)"], module.to_string(options.fingerprint()))

  def test_hash_ignores_only_names_and_metadata(self):
    texts = (TEXT, LABELLED.replace("sum", "s").replace("example", "e"), TEXT.replace("11", "12"))
    first, renamed, changed = (XlaComputation.from_hlo_text(text).hash() for text in texts)
    self.assertEqual(first, renamed)
    self.assertNotEqual(first, changed)

  def test_graph_and_cost(self):
    computation = XlaComputation.from_hlo_text(TEXT)
    module = computation.as_hlo_module()
    self.assertStartsWith(computation.as_hlo_dot_graph(), 'digraph "example" {')
    self.assertEqual(
      computations.hlo_module_to_dot_graph(module=module), computation.as_hlo_dot_graph()
    )
    self.assertEqual(
      computations.hlo_module_cost_analysis(client=None, module=module),
      {"flops": 12, "transcendentals": 12, "bytes accessed": 5 * 48},
    )

  def test_text_needs_no_protobuf(self):
    script = (
      f"import sys; sys.path[:] = {sys.path}; import {computations.__name__} as c;"
      f"c.XlaComputation.from_hlo_text({TEXT!r}).as_hlo_text();"
      "print(sorted({'google.protobuf', 'jax', 'llvmlite', 'scipy'} & sys.modules.keys()))"
    )
    self.assertEqual(subprocess.check_output([sys.executable, "-c", script], text=True), "[]\n")


if __name__ == "__main__":
  absltest.main()
