from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.interpreter import evaluator
from hlox.xla.passes import pipeline
from hlox.xla.passes import testing
from hlox.xla.passes.options import Options


class _Recorder(evaluator.Environment):
  def __init__(self):
    super().__init__()
    self.written = []

  def outfeed(self, shape, value):
    self.written.append(int(value))


def _outfeed(name, value):
  return f"{name} = token[] outfeed({value}, t), outfeed_shape=s32[]"


class PipelineTest(parameterized.TestCase):
  @parameterized.product(level=(0, 3), trips=(0, 1, 3))
  def test_side_effects_keep_their_order_though_nothing_uses_them(self, level, trips):
    text = testing.loop_text(
      "x: s32[], unused: s32[]",
      f"t = token[] after-all(); {_outfeed('a', 'x')}; {_outfeed('b', 'i')}; x2 = s32[] add(x, x)",
      f"x = s32[] parameter(0); unused = s32[] constant(5); t = token[] after-all(); "
      f"{_outfeed('a', 'unused')}; {_outfeed('b', 'unused')}",
      "unused",
      f"n = s32[] constant({trips}); go = pred[] compare(i, n), direction=LT",
    )
    module = pipeline.optimize(testing.parse(text), Options(optimization_level=level))
    recorder = _Recorder()
    evaluator.evaluate(module.entry, [np.array(7, np.int32)], recorder)
    self.assertEqual(recorder.written, [5, 5, *[7, 0, 14, 1, 28, 2][: 2 * trips]])

  def test_equal_ops_are_not_merged_across_a_barrier(self):
    module = testing.parse(
      """x = f32[] parameter(0); a = f32[] sine(x); t = (f32[], f32[]) tuple(x, a)
      u = (f32[], f32[]) opt-barrier(t); y = f32[] get-tuple-element(u), index=0
      b = f32[] sine(y); r = f32[] add(a, b)"""
    )
    module = pipeline.optimize(module, Options())
    testing.assert_core(module)
    self.assertLen(testing.find(module, "sine"), 2)

  def test_rotating_shift_counts_become_constants(self):
    text = testing.loop_text(
      "x: u32[2000], now: u32[2], later: u32[2]",
      """a = u32[1] slice(now), slice={[0:1]}; b = u32[] reshape(a)
      c = u32[2000] broadcast(b), dimensions={}; x2 = u32[2000] shift-left(x, c)
      now2 = u32[2] copy(later); later2 = u32[2] copy(now)""",
      "x = u32[2000] parameter(0); now = u32[2] constant({3, 4}); later = u32[2] constant({5, 6})",
      "x",
      "n = s32[] constant(3); go = pred[] compare(i, n), direction=LT",
    )
    self.assertEqual(
      testing.formula(pipeline.optimize(testing.parse(text), Options()).entry),
      "shift-left(shift-left(shift-left(x, broadcast(3)), broadcast(5)), broadcast(3))",
    )

  def test_any_one_optional_pass_may_be_disabled(self):
    module = testing.parse(
      testing.loop_text(
        "w: s32[6,6], x: s32[6], ys: s32[20,6], unused: s32[]",
        """x2 = s32[6] dot(w, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        row = s32[1,6] reshape(x2); ys2 = s32[20,6] dynamic-update-slice(ys, row, i, i)""",
        """w = s32[6,6] parameter(0); x = s32[6] parameter(1); unused = s32[] constant(9)
        ys = s32[20,6] broadcast(unused), dimensions={}""",
        "ys",
      )
    )
    for name in {step.name for step in pipeline.passes(Options()) if not step.required}:
      optimised = pipeline.optimize(module, Options(disabled_passes=frozenset({name})))
      testing.assert_core(optimised)
      testing.assert_equivalent(module, optimised, trials=1)


if __name__ == "__main__":
  absltest.main()
