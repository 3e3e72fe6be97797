"""What `Executable.hlo_modules` shows of a program that was compiled for the CPU."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.python import xla_client

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
SCALE = """k = f32[] parameter(0); x = f32[4] parameter(1); b = f32[4] broadcast(k), dimensions={}
  y = f32[4] multiply(b, x); z = f32[4] add(y, y)"""
NESTED = """p = (f32[2,3]{0,1}, (s32[], token[])) parameter(0)
  x = f32[2,3]{0,1} get-tuple-element(p), index=0
  q = (s32[], token[]) get-tuple-element(p), index=1
  n = f32[2,3] negate(x); y = f32[2,3]{0,1} multiply(n, x); e = () tuple()
  r = ((s32[], token[]), (), f32[2,3]{0,1}) tuple(q, e, y)"""
AROUND_A_SORT = """x = f32[2,3] parameter(0); a = f32[2,3] negate(x); b = f32[2,3] multiply(a, x)
  s = f32[2,3] sort(b), dimensions={1}, to_apply=less
  c = f32[2,3] add(s, a); d = f32[2,3] abs(c)"""
VARIADIC = """x = f32[2,3] parameter(0); y = f32[2,3] negate(x); z = f32[] constant(0)
  r = (f32[2], f32[2]) reduce(x, y, z, z), dimensions={1}, to_apply=sums"""
CALLEES = """less { a = f32[] parameter(0); b = f32[] parameter(1)
  c = pred[] compare(a, b), direction=LT }
sums { a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] parameter(2)
  d = f32[] parameter(3); e = f32[] add(a, c); f = f32[] add(b, d)
  t = (f32[], f32[]) tuple(e, f) }"""


def shown(executable):
  (module,) = executable.hlo_modules()
  return xla_client.XlaComputation.from_hlo_text(module.to_string())


class OptimizedModuleTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("array", SCALE, [np.float32(3), np.ones(4, np.float32)], 1),
    ("nested", NESTED, [MATRIX, np.int32(7), np.zeros(0, bool)], 1),
    ("around_a_sort", AROUND_A_SORT, [MATRIX], 2),
    ("variadic", VARIADIC, [MATRIX], 1),
    ("loop", support.COUNT_TO, [np.int64(6)], 0),
    ("large", support.LARGE_DOUBLE, [np.ones(1000000, np.float32)], 1),
  )
  def test_is_the_same_program(self, text, arguments, fusions):
    program = support.parse(text, callees=CALLEES)
    executable = support.new_client().compile(program)
    optimized = shown(executable)
    self.assertEqual(optimized.name(), program.name())
    self.assertEqual(optimized.program_shape(), program.program_shape())
    self.assertEqual(optimized.as_hlo_text().count(" fusion("), fusions)
    interpreted = support.new_client("interpreter").compile(optimized)
    np.testing.assert_equal(
      support.run(interpreted, *arguments), support.run(executable, *arguments)
    )

  def test_aliases_are_as_declared(self):
    program = support.parse(NESTED, ", input_output_alias={ {2}: (0, {0}, may-alias) }")
    optimized = shown(support.new_client().compile(program))
    self.assertEqual(optimized.module.aliases, program.module.aliases)


if __name__ == "__main__":
  absltest.main()
