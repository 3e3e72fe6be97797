from absl.testing import absltest

from hlox.xla.passes import testing
from hlox.xla.passes.loops import carries


class CarriesTest(absltest.TestCase):
  def test_merges_a_second_counter(self):
    body = "also = s32[] constant(1); j2 = s32[] add(j, also); x2 = s32[] xor(x, j)"
    initial = "x = s32[] parameter(0); i = s32[] constant(0); j = s32[] copy(i)"
    text = testing.loop_text("j: s32[], x: s32[]", body, initial, "j, x")
    module = testing.run(text, carries.merge_equal_carries)
    self.assertEqual(testing.body_formula(module), "add($0, 1), xor($1, $0)")

  def test_keeps_carries_that_part_only_on_a_later_trip(self):
    text = testing.loop_text(
      "a: s32[], b: s32[], c: s32[]",
      "a2 = s32[] add(a, b); b2 = s32[] add(b, c); c2 = s32[] add(c, i)",
      "a = s32[] parameter(0); b = s32[] copy(a); c = s32[] copy(a)",
      "a, b, c",
    )
    module = testing.run(text, carries.merge_equal_carries)
    self.assertEqual(
      testing.body_formula(module), "add($0, 1), add($1, $2), add($2, $3), add($3, $0)"
    )


if __name__ == "__main__":
  absltest.main()
