"""Checks our declarations against NVIDIA's headers and libraries, where those are installed."""

import ctypes
import os
import pathlib
import re
import shutil
import subprocess

from absl.testing import absltest

from hlox.xla.pjrt.gpu import nvidia_libraries

_HERE = pathlib.Path(__file__).parent
_HEADER = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cuda.h")
_DECLARATIONS = (_HERE / "libraries/api.h").read_text()

_needs_headers = absltest.skipUnless(
  _HEADER.exists() and shutil.which("g++"), "it needs cuda.h and g++"
)
_needs_libraries = absltest.skipUnless(
  nvidia_libraries.in_use() == nvidia_libraries.FILES.keys(), "it needs the extra `gpu`"
)


def _errors(*flags):
  includes = [_HERE.parents[2], _HEADER.parent]
  includes += [folder.parent / "include" for folder in nvidia_libraries.folders()]
  command = ["g++", "-std=c++17", "-fsyntax-only", "-w", *flags, *(f"-I{x}" for x in includes)]
  return subprocess.run([*command, _HERE / "api_check.cc"], capture_output=True, text=True).stderr


@_needs_headers
class DriverTest(absltest.TestCase):
  def test_types_symbols_and_constants_agree(self):
    self.assertEqual(_errors(), "")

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
    self.assertRegex(_errors(f"-I{root.full_path}"), r"(?s)kErrorNotReady.*MemGetInfo")


class LibrariesTest(absltest.TestCase):
  def test_python_looks_for_the_files_that_the_runtime_loads(self):
    files = re.findall(r'X\((\w+), "(lib.*)"', _DECLARATIONS)
    self.assertEqual({name.lower(): file for name, file in files}, nvidia_libraries.FILES)

  @_needs_headers
  @_needs_libraries
  def test_types_and_constants_agree(self):
    self.assertEqual(_errors("-DHLOX_WITH_LIBRARIES"), "")

  @_needs_libraries
  def test_each_loads_and_exports_the_symbols(self):
    for name, file in nvidia_libraries.FILES.items():
      path = next(f / file for f in nvidia_libraries.folders() if (f / file).exists())
      library, symbols = ctypes.CDLL(str(path)), re.findall(rf"X\(({name}\w+),", _DECLARATIONS)
      self.assertNotEmpty(symbols)
      self.assertEmpty([symbol for symbol in symbols if not hasattr(library, symbol)])


if __name__ == "__main__":
  absltest.main()
