"""A short run of the fuzzer, and checks that it would notice and shrink a failure."""

import multiprocessing

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests import comparison
from hlox.tests.fuzz import checker
from hlox.tests.fuzz import generator
from hlox.tests.fuzz import shrinker
from hlox.xla.hlo import op_table
from hlox.xla.hlo import verifier
from hlox.xla.hlo.formats import printer


def _opcodes(case):
  return [i.opcode for c in case.module.computations() for i in c.instructions]


class FuzzTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("cpu_small", "cpu", range(60), 600),
    ("cpu_large", "cpu", range(100, 150), 70_000),
    ("cpu_fast_tier", "cpu_level_0", range(150, 190), 2000),
    ("interpreter_client", "interpreter", range(30), 600),
    ("jaxlib", "jaxlib", range(20), 100),
    ("optimized_by_jaxlib", "jaxlib_dump", range(20, 35), 100),
  )
  def test_agrees_with_the_interpreter(self, engine, seeds, largest):
    with checker.Checker(engine) as check:
      failures = {
        seed: check.check(generator.generate(seed, portable="jaxlib" in engine, largest=largest))
        for seed in seeds
      }
    self.assertEmpty({seed: failure for seed, failure in failures.items() if failure})

  @parameterized.parameters(*enumerate(checker.guarded_environments()))
  def test_stays_inside_its_buffers(self, number, environment):
    with checker.Checker("cpu", environment) as check:
      for seed in range(1000 + 12 * number, 1012 + 12 * number):
        self.assertIsNone(check.check(generator.generate(seed, largest=5000)), seed)

  @parameterized.parameters(*enumerate(checker.guarded_environments()))
  def test_one_compile_serves_every_size(self, number, environment):
    with checker.SymbolicChecker("cpu", environment) as check:
      for seed in range(2000 + 15 * number, 2015 + 15 * number):
        self.assertIsNone(check.check(generator.generate(seed, largest=5000, symbolic=True)), seed)
      self.assertGreater(check.runs, 45)

  def test_shrinks_a_symbolic_case_to_one_run(self):
    def fails(case):
      verifier.verify(case.module)
      return any(i.opcode == "dot" and i.shape.is_symbolic for i in case.module.entry.instructions)

    cases = (generator.generate(seed, largest=100, symbolic=True) for seed in range(1000))
    small = shrinker.shrink(next(filter(fails, cases)), fails, seconds=100)
    self.assertEqual(set(_opcodes(small)) - {"parameter", "constant"}, {"dot", "tuple"})
    self.assertLen(small.runs, 1)

  def test_generates_every_op_that_needs_no_host(self):
    cases = (generator.generate(seed, largest=24, symbolic=seed >= 600) for seed in range(620))
    missing = set(op_table.OPS).difference(*map(_opcodes, cases))
    self.assertEqual(missing, {"infeed", "outfeed", "rng-get-and-update-state"})

  def test_a_seed_decides_the_case(self):
    first, again, other = (generator.generate(seed, largest=100) for seed in (7, 7, 8))
    self.assertEqual(printer.print_module(first.module), printer.print_module(again.module))
    self.assertEqual([x.tobytes() for x in first.inputs], [x.tobytes() for x in again.inputs])
    self.assertNotEqual(_opcodes(first), _opcodes(other))

  def test_shrinks_to_the_op_at_fault(self):
    cases = (generator.generate(seed, largest=100) for seed in range(1000))
    case = next(
      c
      for c in cases
      if len(c.module.entry.instructions) > 40
      and any(i.opcode == "dot" for i in c.module.entry.instructions)
    )

    def fails(candidate):
      verifier.verify(candidate.module)
      return any(i.opcode == "dot" for i in candidate.module.entry.instructions)

    small = shrinker.shrink(case, fails, seconds=100)
    self.assertEqual(set(_opcodes(small)) - {"parameter", "constant"}, {"dot", "tuple"})

  def test_reports_a_crash_and_goes_on(self):
    case = generator.generate(0, largest=10)
    with checker.Checker("interpreter") as check:
      (worker,) = multiprocessing.active_children()
      worker.kill()
      worker.join()
      self.assertEqual(check.check(case).kind, "crash")
      self.assertIsNone(check.check(case))

  @parameterized.parameters(
    (1.0, np.nan), (np.nan, 1.0), (np.inf, -np.inf), (3e38, np.inf), (0.0, -0.0), (1.000001, 1.0)
  )
  def test_tells_floats_apart(self, got, want):
    got, want = np.array([got], np.float32), np.array([want], np.float32)
    self.assertIn("1 of 1 f32 elements differ", comparison.mismatch(got, want, ulps=4))
    self.assertIsNone(comparison.mismatch(want, want))


if __name__ == "__main__":
  absltest.main()
