"""The wheel's tag tells the truth about the libraries that it needs."""

import pathlib
import re
import subprocess
import sys

from absl.testing import absltest


class WheelTest(absltest.TestCase):
  def test_auditwheel_agrees_with_the_tag(self):
    wheels = list(pathlib.Path(__file__).parents[1].glob("hlox-*manylinux*.whl"))
    if not wheels:
      self.skipTest("it needs the wheel from Bazel, built where that is a manylinux one")
    report = subprocess.check_output(
      [sys.executable, "-m", "auditwheel", "show", *wheels], text=True
    )
    found = re.search(
      r'consistent with the following platform tag: "(\w+)"', " ".join(report.split())
    )
    self.assertEqual(found and found[1], wheels[0].stem.rpartition("-")[2], report)


if __name__ == "__main__":
  absltest.main()
