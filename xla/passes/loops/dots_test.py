from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.loops import dots
from hlox.xla.passes.loops import hoisting


class DotsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("32,32", 1, True),  # The free dimension goes last.
    ("32,32", 0, False),
    ("200,10", 0, True),  # Unless it is tiny, and the contracting one is long.
    ("10,200", 1, False),
    ("6,6", 1, True),
  )
  def test_transposes_an_invariant_matrix_outside(self, dims, contracting, transposed):
    sizes = dims.split(",")
    w, x, y = f"s32[{dims}]", f"s32[{sizes[contracting]}]", f"s32[{sizes[1 - contracting]}]"
    text = testing.loop_text(
      f"w: {w}, x: {x}, y: {y}",
      f"x2 = {x} not(x); "
      f"y2 = {y} dot(w, x), lhs_contracting_dims={{{contracting}}}, rhs_contracting_dims={{0}}",
      f"w = {w} parameter(0); x = {x} parameter(1); y = {y} parameter(2)",
      "y",
    )
    module = testing.run(
      text, testing.tuned(dots.arrange_invariant_matrices), testing.tuned(hoisting.hoist_invariants)
    )
    self.assertNotIn("transpose", testing.body_formula(module))
    self.assertEqual("transpose(w)" in testing.formula(module.entry), transposed)


if __name__ == "__main__":
  absltest.main()
