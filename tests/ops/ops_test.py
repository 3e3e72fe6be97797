"""Every op and type, on both back ends and on jaxlib, against results from NumPy and SciPy."""

import re

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests import engines
from hlox.tests.ops import harness
from hlox.tests.ops.groups import cases_of
from hlox.tests.ops.groups import GROUPS
from hlox.xla.hlo import op_table

# Their results are not fixed by their operands, so effects_test.py has them.
_WITH_EFFECTS = {"rng", "rng-get-and-update-state", "infeed", "outfeed"}
_SYMBOLIC = {"size"}  # In tests/backend/symbolic_sizes_test.py.


class OpsTest(parameterized.TestCase):
  @parameterized.named_parameters((group, group) for group in GROUPS)
  def test_results(self, group):
    cases = cases_of(group)
    self.assertNotEmpty(cases)
    failures = [
      failure
      for engine in (*engines.BACK_ENDS, engines.PEER)
      for failure in harness.failures(cases, engine)
    ]
    if failures:
      self.fail("\n".join(failures))

  def test_every_opcode_has_a_case(self):
    text = "\n".join(case.text for group in GROUPS for case in cases_of(group))
    covered = set(re.findall(r" ([a-z0-9-]+)\(", text))
    self.assertEmpty(op_table.OPS.keys() - covered - _WITH_EFFECTS - _SYMBOLIC)


if __name__ == "__main__":
  absltest.main()
