"""Runs each linter on the whole checkout."""

import pathlib
import sys

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tools.checks import linters
from hlox.tools.env import cache


class LintTest(parameterized.TestCase):
  @parameterized.named_parameters(linters.ALL.items())
  def test_checkout_passes(self, linter):
    # ROOT is reached through the links in the runfiles.
    self.assertTrue((cache.ROOT / "WORKSPACE").exists(), "this test must see the real checkout")
    job = linters.Job(cache.ROOT, pathlib.Path(sys.executable).parent)
    self.assertTrue(linter(job), "see the findings above; `tools/lint --fix` fixes many")


if __name__ == "__main__":
  absltest.main()
