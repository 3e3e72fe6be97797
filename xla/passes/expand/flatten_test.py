from absl.testing import absltest

from hlox.xla.hlo.attributes import Alias
from hlox.xla.hlo.formats import printer
from hlox.xla.passes import testing
from hlox.xla.passes.expand import flatten


class FlattenTest(absltest.TestCase):
  def test_inlines_calls_and_flattens_the_entry(self):
    module = testing.run(
      """HloModule m
      swap {
        p = (f32[], s32[]) parameter(0)
        a = f32[] get-tuple-element(p), index=0; b = s32[] get-tuple-element(p), index=1
        minus = f32[] negate(a); r = (s32[], f32[]) tuple(b, minus)
      }
      ENTRY main {
        x = ((f32[], s32[]), pred[]) parameter(0)
        y = (f32[], s32[]) get-tuple-element(x), index=0
        z = (s32[], f32[]) call(y), to_apply=swap; c = (s32[], f32[]) copy(z)
        k = (u8[], (u8[])) constant((1, (2))); r = ((s32[], f32[]), (u8[], (u8[]))) tuple(c, k)
      }"""
    )
    self.assertEqual(
      printer.print_module(module).replace("%", "").splitlines()[3:-1],
      [
        "  x = f32[] parameter(0)",
        "  x.1 = s32[] parameter(1)",
        "  x.2 = pred[] parameter(2)",
        "  minus = f32[] negate(x)",
        "  constant = u8[] constant(1)",
        "  constant.1 = u8[] constant(2)",
        "  ROOT tuple = (s32[], f32[], u8[], u8[]) tuple(x.1, minus, constant, constant.1)",
      ],
    )

  def test_inlined_ops_are_placed_within_their_call(self):
    module = testing.run(
      """inner {
        p = f32[] parameter(0)
        a = f32[] negate(p), metadata={op_name="neg"}
        b = f32[] sine(a), metadata={op_name="jit(f)/sin" source_file="b.py" source_line=2}
      }
      ENTRY main {
        x = f32[] parameter(0)
        y = f32[] call(x), to_apply=inner,
          metadata={op_name="jit(f)/jit(g)" source_file="a.py" source_line=7}
        z = f32[] cosine(y), metadata={op_name="cos"}
      }"""
    )
    self.assertEqual(
      [tuple(op.metadata[1:4]) for op in module.entry.instructions if op.metadata],
      [("jit(f)/jit(g)/neg", "a.py", 7), ("jit(f)/sin", "b.py", 2), ("cos", "", 0)],
    )

  def test_an_inlined_ops_stack_goes_on_with_its_calls(self):
    module = testing.run(
      """HloModule m
      FileNames 1 "a.py"
      FunctionNames 1 "main" 2 "inner"
      FileLocations
      1 {file_name_id=1 function_name_id=1 line=7}
      2 {file_name_id=1 function_name_id=2 line=2}
      3 {file_name_id=1 function_name_id=1 line=6}
      StackFrames
      1 {file_location_id=1 parent_frame_id=1}
      2 {file_location_id=2 parent_frame_id=1}
      3 {file_location_id=2 parent_frame_id=2}
      4 {file_location_id=3 parent_frame_id=1}
      inner {
        p = f32[] parameter(0)
        bare = f32[] negate(p), metadata={op_name="neg"}
        relative = f32[] sine(bare), metadata={stack_frame_id=2}
        whole = f32[] cosine(relative), metadata={stack_frame_id=3}
        stale = f32[] tanh(whole), metadata={stack_frame_id=4}
      }
      ENTRY main {
        x = f32[] parameter(0)
        y = f32[] call(x), to_apply=inner, metadata={stack_frame_id=1}
      }"""
    )
    stacks = [op.metadata.stack for op in module.entry.instructions if op.metadata]
    self.assertEqual([[f.line for f in stack] for stack in stacks], [[7], [2, 7], [2, 7], [7]])

  def test_each_loop_and_branch_gets_flat_computations_of_its_own(self):
    module = testing.run(
      """step { i = s32[] parameter(0); one = s32[] constant(1); r = s32[] add(i, one) }
      test { i = s32[] parameter(0); n = s32[] constant(3); r = pred[] compare(i, n), direction=EQ }
      ENTRY main {
        x = s32[] parameter(0); p = pred[] parameter(1)
        a = s32[] while(x), condition=test, body=step; b = s32[] while(a), condition=test, body=step
        r = s32[] conditional(p, a, b), true_computation=step, false_computation=step
      }"""
    )
    testing.assert_core(module)
    self.assertLen(module.computations(), 7)

  def test_keeps_an_unused_loop_or_branch_for_its_effects(self):
    module = testing.parse(
      """say {
        p = pred[] parameter(0)
        r = pred[] custom-call(p), custom_call_target="say", custom_call_has_side_effect=true
      }
      same { p = pred[] parameter(0) }
      ENTRY main {
        p = pred[] parameter(0); idle = pred[] while(p), condition=same, body=same
        loop = pred[] while(p), condition=same, body=say
        branch = pred[] conditional(p, p, p), true_computation=say, false_computation=same
        r = pred[] not(p)
      }"""
    )
    callers = [op.name for op in flatten.flatten(module).entry.instructions if op.callees()]
    self.assertEqual(callers, ["loop", "branch"])

  def test_renumbers_aliases_by_leaf(self):
    module = testing.parse(
      """HloModule m, input_output_alias={ {1,1}: (1, {1}, must-alias) }, buffer_donor={ (0, {1}) }
      ENTRY main {
        a = (s32[], s32[]) parameter(0); b = (f32[2], f32[3]) parameter(1)
        r = ((s32[], s32[]), (f32[2], f32[3])) tuple(a, b)
      }"""
    )
    flat = flatten.flatten(module)
    self.assertEqual(flat.aliases, (Alias((3,), 3, (), True),))
    self.assertEqual(flat.donors, ((1, ()),))


if __name__ == "__main__":
  absltest.main()
