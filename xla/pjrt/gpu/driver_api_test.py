"""Checks our declarations of the driver against NVIDIA's header, where that is installed."""

import os
import pathlib
import re
import shutil
import subprocess

from absl.testing import absltest

_HERE = pathlib.Path(__file__).parent
_HEADER = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cuda.h")


@absltest.skipUnless(_HEADER.exists() and shutil.which("g++"), "it needs cuda.h and g++")
class DriverApiTest(absltest.TestCase):
  def compile(self, root):
    flags = ["-std=c++17", "-fsyntax-only", f"-I{root}", f"-I{_HEADER.parent}"]
    command = ["g++", *flags, str(_HERE / "driver_api_check.cc")]
    return subprocess.run(command, capture_output=True, text=True).stderr

  def test_types_symbols_and_constants_agree(self):
    self.assertEqual(self.compile(_HERE.parents[2]), "")

  def test_each_symbol_is_the_version_that_the_header_chooses(self):
    chosen = dict(re.findall(r"#define (cu\w+) +(?:__CUDA_API_\w+\()?(cu\w+)", _HEADER.read_text()))
    symbols = re.findall(r"X\(\w+, (cu\w+),", (_HERE / "driver_api.h").read_text())
    self.assertIn("cuMemAlloc_v2", symbols)
    for symbol in symbols:
      name = re.sub(r"_v\d+$", "", symbol)
      self.assertEqual(symbol, chosen.get(name, name))

  def test_a_mistake_would_show(self):
    text = (_HERE / "driver_api.h").read_text()
    wrong = text.replace("NOT_READY, 600", "NOT_READY, 601").replace("size_t* free", "int* free")
    root = self.create_tempdir()
    root.create_file("xla/pjrt/gpu/driver_api.h", wrong)
    self.assertRegex(self.compile(root.full_path), r"(?s)kErrorNotReady.*MemGetInfo")


if __name__ == "__main__":
  absltest.main()
