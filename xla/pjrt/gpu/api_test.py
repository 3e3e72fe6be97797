"""Checks our declarations against NVIDIA's headers and libraries, where those are installed."""

import ctypes
import enum
import os
import pathlib
import re
import shutil
import subprocess

from absl.testing import absltest

from hlox.xla.kernels.records import cudnn
from hlox.xla.pjrt.gpu import nvidia_libraries

_HERE = pathlib.Path(__file__).parent
_HEADER = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cuda.h")
_DECLARATIONS = (_HERE / "libraries/api.h").read_text()

_FILES = nvidia_libraries.FILES | {"cublaslt": "libcublasLt.so.13"}

_needs_headers = absltest.skipUnless(
  _HEADER.exists() and shutil.which("g++"), "it needs cuda.h and g++"
)
_needs_libraries = absltest.skipUnless(
  nvidia_libraries.in_use() == nvidia_libraries.FILES.keys(), "it needs the extra `gpu`"
)


def _errors(*flags, source=_HERE / "api_check.cc"):
  includes = [_HERE.parents[2], _HEADER.parent]
  includes += [folder.parent / "include" for folder in nvidia_libraries.folders()]
  command = ["g++", "-std=c++17", "-fsyntax-only", "-w", *flags, *(f"-I{x}" for x in includes)]
  return subprocess.run([*command, source], capture_output=True, text=True).stderr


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
    self.assertEqual({name.lower(): file for name, file in files}, _FILES)

  @_needs_headers
  @_needs_libraries
  def test_types_and_constants_agree(self):
    self.assertEqual(_errors("-DHLOX_WITH_LIBRARIES"), "")

  @_needs_headers
  @_needs_libraries
  def test_the_numbers_in_graphs_are_cudnns(self):
    lines = ["#include <cudnn.h>"]
    for kind in (x for x in vars(cudnn).values() if isinstance(x, enum.EnumType)):
      names = {kind.__doc__.format(name): value for name, value in kind.__members__.items()}
      lines += [f"static_assert({name} == {value});" for name, value in names.items()]
    self.assertGreater(len(lines), 100)
    source = self.create_tempfile("numbers.cc", "\n".join(lines))
    self.assertEqual(_errors(source=source.full_path), "")

  @_needs_libraries
  def test_each_loads_and_exports_the_symbols(self):
    for name, file in _FILES.items():
      path = next(f / file for f in nvidia_libraries.folders() if (f / file).exists())
      library, symbols = (
        ctypes.CDLL(str(path)),
        re.findall(rf"X\(({name}(?!Lt)\w+),", _DECLARATIONS, re.I),
      )
      self.assertNotEmpty(symbols)
      self.assertEmpty([symbol for symbol in symbols if not hasattr(library, symbol)])


if __name__ == "__main__":
  absltest.main()
