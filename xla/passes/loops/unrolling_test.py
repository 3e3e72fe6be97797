from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.expand import flatten
from hlox.xla.passes.loops import unrolling
from hlox.xla.passes.simplify import simplify


def _unroll(trips, body):
  text = testing.loop_text(
    "x: s32[30,30]",
    body,
    "x = s32[30,30] parameter(0)",
    "x",
    f"n = s32[] constant({trips}); go = pred[] compare(i, n), direction=LT",
  )
  return testing.formula(
    testing.run(text, testing.tuned(unrolling.unroll_loops), simplify.simplify).entry
  )


_SHIFT = "b = s32[30,30] broadcast(i2), dimensions={}; x2 = s32[30,30] shift-left(x, b)"
_SQUARE = "x2 = s32[30,30] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}"


class UnrollingTest(parameterized.TestCase):
  @parameterized.parameters(
    (0, _SQUARE, "x"),
    (1, _SQUARE, "dot(x, x)"),
    (2, _SQUARE, "while(0, x).1"),
    (2, _SHIFT, "shift-left(shift-left(x, broadcast(1)), broadcast(2))"),
    (50, _SHIFT, "while(0, x).1"),
  )
  def test_unrolls_only_what_gains(self, trips, body, expected):
    self.assertEqual(_unroll(trips, body), expected)

  def test_growth_is_capped(self):
    steps = ";".join(f"v{k + 1} = s32[] multiply(v{k}, x)" for k in range(30))
    text = testing.loop_text(
      "x: s32[]",
      f"v0 = s32[] add(x, i); {steps}; x2 = s32[] negate(v30)",
      "x = s32[] parameter(0)",
      "x",
      "n = s32[] constant(8); go = pred[] compare(i, n), direction=LT",
    ).replace("ENTRY main", "once")
    calls = ";".join(f"y{k + 1} = (s32[]) call(y), to_apply=once" for k in range(20))
    results = ", ".join(f"y{k + 1}" for k in range(20))
    shape = ", ".join(["(s32[])"] * 20)
    text += f"ENTRY main {{ y = s32[] parameter(0); {calls}; r = ({shape}) tuple({results}) }}"
    module = testing.tuned(unrolling.unroll_loops)(flatten.flatten(testing.parse(text)))
    self.assertLen(testing.find(module, "while"), 16)


class TuningTest(absltest.TestCase):
  def test_the_machine_sets_the_most_trips(self):
    text = testing.loop_text("x: s32[]", "x2 = s32[] add(x, i)", "x = s32[] parameter(0)", "x")
    for most, loops in ((19, 1), (20, 0)):
      module = testing.run(text, testing.tuned(unrolling.unroll_loops, max_unrolled_trips=most))
      self.assertLen(testing.find(module, "while"), loops)


if __name__ == "__main__":
  absltest.main()
