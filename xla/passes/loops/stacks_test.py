from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.loops import stacks


class StacksTest(parameterized.TestCase):
  @parameterized.parameters(
    (20, "at = s32[] copy(i)", "row", True),
    (20, "end = s32[] constant(19); at = s32[] subtract(end, i)", "row", True),
    (21, "at = s32[] copy(i)", "row", False),
    (20, "at = s32[] copy(i2)", "row", False),
    (20, "at = s32[] copy(i); top = f32[1,3] slice(ys), slice={[5:6], [0:3]}", "top", False),
  )
  def test_only_stacks_that_are_wholly_written_unread(self, rows, steps, update, unfilled):
    stack = f"f32[{rows},3]"
    text = testing.loop_text(
      f"ys: {stack}, row: f32[1,3]",
      f"{steps}; ys2 = {stack} dynamic-update-slice(ys, {update}, at, one)",
      "row = f32[1,3] parameter(0); c = f32[] constant(7); "
      f"ys = {stack} broadcast(c), dimensions={{}}",
      "ys",
    )
    module = testing.run(text, stacks.leave_stacks_unfilled)
    first = "custom-call()" if unfilled else "broadcast(7.0)"
    self.assertEqual(testing.formula(module.entry), f"while(0, {first}, row).1")


if __name__ == "__main__":
  absltest.main()
