from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo import errors
from hlox.xla.hlo import op_table
from hlox.xla.passes import testing
from hlox.xla.passes.expand import complex_math
from hlox.xla.passes.expand import composites
from hlox.xla.passes.expand import core
from hlox.xla.passes.expand import expand
from hlox.xla.passes.expand import flatten
from hlox.xla.passes.expand import layouts

# Flattening removes these.
_LEFT_TO_OTHER_PASSES = {"add-dependency", "call", "copy", "domain", "fusion"}


class ExpandTest(parameterized.TestCase):
  def test_every_op_is_core_or_has_an_expansion(self):
    handled = core.OPCODES | expand.EXPANSIONS.keys() | _LEFT_TO_OTHER_PASSES | {"complex"}
    handled |= composites.EXPANSIONS.keys() | op_table.DIRECTED
    self.assertSameElements(op_table.OPS, handled)

  def test_every_elementwise_op_that_takes_complex_numbers_has_a_formula(self):
    z = testing.parse("z = c64[] parameter(0)").entry.root
    takes_complex = set()
    for opcode in op_table.ELEMENTWISE:
      try:
        if op_table.make(opcode, [z] * op_table.OPS[opcode].arity).shape == z.shape:
          takes_complex.add(opcode)
      except errors.HloError:
        pass
    self.assertSameElements(takes_complex, complex_math.FUNCTIONS)

  def test_core_hlo_is_left_as_it_is(self):
    module = flatten.flatten(
      testing.parse("""
        x = f32[2,2] parameter(0); zero = f32[] constant(0)
        y = f32[2,2] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        r = f32[2] reduce(y, zero), dimensions={0}, to_apply=sum""")
    )
    core.check_core(module)
    self.assertIs(layouts.remove_layouts(module), module)
    self.assertIs(expand.expand(module), module)

  @parameterized.parameters(
    ("x = f32[2] parameter(0); y = f32[2] logistic(x)", "have no logistic"),
    ("x = f32[2,2]{0,1} parameter(0)", "not row-major"),
    ("x = c64[2] parameter(0); y = c64[2] negate(x)", "complex"),
    ("x = f32[] parameter(0); y = f32[2] parameter(1); z = f32[2] clamp(x, y, y)", "dimensions"),
    ("x = f32[2,2] parameter(0); y = f32[2,2] broadcast(x), dimensions={1,0}", "transposes"),
    ("x = bf16[2] parameter(0); y = bf16[2,2] dot(x, x)", "accumulates in bf16"),
  )
  def test_check_core_names_the_problem(self, text, problem):
    with self.assertRaisesRegex(errors.HloError, problem):
      core.check_core(testing.parse(text))

  @parameterized.parameters("send", "recv", "send-done", "shuffle")
  def test_refused_ops_are_named(self, opcode):
    with self.assertRaisesRegex(errors.HloError, f"{opcode}: .*not supported"):
      testing.parse(f"x = f32[2] parameter(0); y = f32[2] {opcode}(x)")


if __name__ == "__main__":
  absltest.main()
