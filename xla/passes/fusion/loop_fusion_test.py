from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.machine.description import GENERIC
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import loop_fusion

_INPUTS = "x = f32[40,50] parameter(0); v = f32[40] parameter(1); i = s32[] parameter(2); "


class LoopFusionTest(parameterized.TestCase):
  @parameterized.named_parameters(
    (
      "chain",
      "a = f32[40,50] negate(x); b = f32[40,50] add(a, x)",
      "kLoop{add(negate(p0), p0)}(x)",
    ),
    (
      "into_a_reduction",
      "a = f32[40,50] abs(x); z = f32[] constant(0); "
      "r = f32[40] reduce(a, z), dimensions={1}, to_apply=sum",
      "kLoop{reduce(abs(p0), 0.0)}(x)",
    ),
    (
      "not_through_a_broadcast_that_repeats_work",
      "a = f32[40] exponential(v); b = f32[40,50] broadcast(a), dimensions={0}; "
      "c = f32[40,50] add(b, x)",
      "kLoop{add(broadcast(p0), p1)}(kLoop{exponential(p0)}(v), x)",
    ),
    (
      "not_through_a_barrier",
      "a = f32[40,50] negate(x); b = f32[40,50] opt-barrier(a); c = f32[40,50] abs(b)",
      "kLoop{abs(p0)}(opt-barrier(kLoop{negate(p0)}(x)))",
    ),
    (
      "two_outputs",
      "a = f32[40,50] exponential(x); b = f32[40,50] negate(a); "
      "t = (f32[40,50], f32[40,50]) tuple(a, b)",
      "kLoop{exponential(p0), negate(exponential(p0))}(x).0, "
      "kLoop{exponential(p0), negate(exponential(p0))}(x).1",
    ),
    (
      "into_an_update",
      "a = f32[40] negate(v); b = f32[1,40] reshape(a); "
      "c = f32[40,50] dynamic-update-slice(x, b, i, i)",
      "kLoop{dynamic-update-slice(p1, reshape(negate(p0)), p2, p2)}(v, x, i)",
    ),
  )
  def test_fuses(self, text, expected):
    fuse = testing.in_sequences(lambda c: loop_fusion.fuse_loops(c, set(), GENERIC))
    self.assertEqual(testing.formula(testing.run(_INPUTS + text, fuse).entry), expected)


if __name__ == "__main__":
  absltest.main()
