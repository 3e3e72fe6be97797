"""Keeps the wheel's requirements true to the locked environment that the tests run in."""

from importlib import metadata
import pathlib
import re
import subprocess
import sys
import tomllib

from absl.testing import absltest

_PYPROJECT = tomllib.loads((pathlib.Path(__file__).parents[2] / "pyproject.toml").read_text())


def _release(version):
  return tuple(map(int, re.findall(r"\d+", version)))


class RequirementsTest(absltest.TestCase):
  def test_locked_versions_meet_the_lower_bounds(self):
    for requirement in _PYPROJECT["project"]["dependencies"]:
      with self.subTest(requirement):
        name, bound = re.match(r"([\w.-]+)>=([\d.]+)", requirement).groups()
        self.assertGreaterEqual(_release(metadata.version(name)), _release(bound))

  def test_protobuf_bound_is_the_version_of_the_generated_code(self):
    folder = pathlib.Path(self.create_tempdir())
    (folder / "a.proto").write_text('syntax = "proto3";')
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", "a.proto"]
    subprocess.run(protoc, cwd=folder, check=True)
    version = re.search(r"Protobuf Python Version: (\S+)", (folder / "a_pb2.py").read_text())[1]
    self.assertIn(f"protobuf>={version}", _PYPROJECT["project"]["dependencies"])


if __name__ == "__main__":
  absltest.main()
