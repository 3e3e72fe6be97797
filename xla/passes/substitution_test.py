from absl.testing import absltest

from hlox.xla.hlo.emitter import make
from hlox.xla.passes import substitution
from hlox.xla.passes import testing

_EFFECT = 'custom_call_target="f", custom_call_has_side_effect=true'


class SubstitutionTest(absltest.TestCase):
  def test_what_a_replacement_needs_moves_up_and_effects_keep_their_order(self):
    entry = testing.parse(f"""
      x = f32[] parameter(0); early = f32[] negate(x); user = f32[] abs(early)
      first = f32[] custom-call(x), {_EFFECT}; second = f32[] custom-call(x), {_EFFECT}
      result = f32[] add(user, second)""").entry
    named = {op.name: op for op in entry.instructions}
    new = substitution.substitute(entry, {named["early"]: make.sqrt(named["second"])})
    names = [op.name for op in new.instructions]
    self.assertEqual(names, ["x", "first", "second", "sqrt", "user", "result"])
    self.assertEqual(testing.formula(new), "add(abs(sqrt(custom-call(x))), custom-call(x))")


if __name__ == "__main__":
  absltest.main()
