"""The cases of tests/ops, and the programs of tests/fuzz, on the GPU."""

from absl import flags
from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests import engines
from hlox.tests.fuzz import checker
from hlox.tests.fuzz import generator
from hlox.tests.gpu import support
from hlox.tests.ops import groups
from hlox.tests.ops import harness

_EVERY = flags.DEFINE_integer("every", 8, "Runs one case in so many, from each group.")


class OpsTest(support.GpuTest):
  @parameterized.named_parameters((group, group) for group in groups.GROUPS)
  def test_results(self, group):
    cases = groups.cases_of(group)
    self.assertNotEmpty(cases)
    first = harness.generator(group).integers(min(_EVERY.value, len(cases)))
    self.assertEmpty(harness.failures(cases[first :: _EVERY.value], engines.GPU))

  @parameterized.parameters((range(40), 600), (range(100, 125), 70_000))
  def test_random_programs(self, seeds, largest):
    with checker.Checker(engines.GPU) as check:
      failures = {seed: check.check(generator.generate(seed, largest=largest)) for seed in seeds}
    self.assertEmpty({seed: failure for seed, failure in failures.items() if failure})


if __name__ == "__main__":
  absltest.main()
