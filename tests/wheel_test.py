"""The wheel's tag tells the truth about the libraries that it needs, and it has all its parts."""

import ctypes
import os
import pathlib
import re
import shutil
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

  def test_it_makes_c_libraries(self):
    wheels = list(pathlib.Path(__file__).parents[1].glob("hlox-*.whl"))
    if not wheels:
      self.skipTest("it needs the wheel from Bazel")
    folder = pathlib.Path(self.create_tempdir())
    shutil.unpack_archive(wheels[0], folder, "zip")
    (folder / "p.hlo").write_text("ENTRY e { x = f32[9] parameter(0) y = f32[9] negate(x) }")
    command = "-m hlox.cli.main compile p.hlo --emit library --name p --output out"
    variables = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, *command.split()], cwd=folder, env=variables, check=True)
    self.assertEqual(ctypes.CDLL(str(folder / "out/libp.so")).p_output_bytes(None, 0), 36)


if __name__ == "__main__":
  absltest.main()
