from absl.testing import absltest

from hlox.xla.hlo.emitter import make
from hlox.xla.passes import rewrite
from hlox.xla.passes import testing


def _negate_as_subtraction(instruction):
  if instruction.opcode != "negate":
    return None
  return make.op("subtract", make.full(instruction.shape, 0), instruction.operands[0])


class RewriteTest(absltest.TestCase):
  def test_users_see_replacements_which_inherit_metadata(self):
    module = testing.parse(
      """x = s32[2] parameter(0); n = s32[2] negate(x), metadata={op_name="minus"}
      r = s32[2] abs(n)"""
    )
    result = rewrite.rewrite(module.entry, _negate_as_subtraction)
    self.assertEqual(testing.formula(result), "abs(subtract(broadcast(0), x))")
    names = [i.metadata and i.metadata.op_name for i in result.instructions]
    self.assertEqual(names, [None, "minus", "minus", "minus", None])
    self.assertEqual(testing.formula(module.entry), "abs(negate(x))")

  def test_returns_the_same_module_if_nothing_changes(self):
    module = testing.parse("x = s32[] parameter(0); r = s32[] abs(x)")
    self.assertIs(rewrite.rewrite_module(module, _negate_as_subtraction), module)

  def test_callers_follow_their_callees(self):
    module = testing.parse(
      """f { x = s32[] parameter(0); r = s32[] negate(x) }
      ENTRY main { y = s32[] parameter(0); r = s32[] call(y), to_apply=f }"""
    )
    callee, _ = rewrite.rewrite_module(module, _negate_as_subtraction).computations()
    self.assertEqual(testing.formula(callee), "subtract(0, x)")

  def test_a_replacement_may_be_deeper_than_the_stack(self):
    value = parameter = testing.parse("x = s32[] parameter(0)").entry.root
    for _ in range(5000):
      value = make.op("negate", value)
    self.assertLen(rewrite.build("deep", [parameter], value).instructions, 5001)


if __name__ == "__main__":
  absltest.main()
