from importlib import metadata as installed
import pathlib
import zipfile

from absl.testing import absltest

from hlox.tools.wheel import metadata
from hlox.tools.wheel import pack

_PYPROJECT = """
[project]
name = "hlox"
version = "1.2"
readme = "README.md"
dependencies = ["numpy>=2"]
optional-dependencies = { jax = ["jax", "old; python_version < '3.12'"] }
scripts = { hlox = "hlox.cli.main:main" }
entry-points = { jax_plugins = { hlox = "hlox.plugin" } }
"""


class PackTest(absltest.TestCase):
  def pack(self, files, pyproject=_PYPROJECT):
    folder = pathlib.Path(self.create_tempdir())
    (folder / "pyproject.toml").write_text(pyproject)
    (folder / "README.md").write_text("About.")
    wheel = folder / "hlox-1.2-cp311-cp311-manylinux_2_34_x86_64.whl"
    pack.write(wheel, metadata.Project(folder / "pyproject.toml"), pack.as_package(files))
    return wheel

  def test_folders_with_modules_become_packages(self):
    files = {"a/b/c.py": b"c", "a/__init__.py": b"mine", "data/x.hlo": b"x"}
    expected = {
      "hlox/__init__.py": b"",
      "hlox/py.typed": b"",
      "hlox/a/__init__.py": b"mine",
      "hlox/a/b/__init__.py": b"",
      "hlox/a/b/c.py": b"c",
      "hlox/data/x.hlo": b"x",
    }
    self.assertEqual(pack.as_package(files), expected)

  def test_importlib_reads_the_metadata(self):
    with zipfile.ZipFile(self.pack({"a.py": b"pass"})) as archive:
      found = installed.PathDistribution(zipfile.Path(archive, "hlox-1.2.dist-info/"))
      self.assertEqual(found.version, "1.2")
      self.assertEqual(
        found.requires,
        ["numpy>=2", 'jax; extra == "jax"', "old; (python_version < '3.12') and extra == \"jax\""],
      )
      self.assertCountEqual(
        [(point.group, point.value) for point in found.entry_points],
        [("console_scripts", "hlox.cli.main:main"), ("jax_plugins", "hlox.plugin")],
      )
      self.assertCountEqual(map(str, found.files), [entry.filename for entry in archive.filelist])
      self.assertIn("Tag: cp311-cp311-manylinux_2_34_x86_64\n", found.read_text("WHEEL"))

  def test_bytes_do_not_depend_on_order(self):
    first = self.pack({"a.py": b"a", "b.py": b"b"}).read_bytes()
    self.assertEqual(self.pack({"b.py": b"b", "a.py": b"a"}).read_bytes(), first)

  def test_unhandled_metadata_is_an_error(self):
    with self.assertRaisesRegex(ValueError, "leave out keywords"):
      self.pack({}, _PYPROJECT + 'keywords = ["x"]')


if __name__ == "__main__":
  absltest.main()
