import pathlib
import shutil
import sys

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tools.checks import linters


class LintersTest(parameterized.TestCase):
  def job(self, files, **options):
    root = pathlib.Path(self.create_tempdir())
    shutil.copy(pathlib.Path(__file__).parents[2] / "pyproject.toml", root)
    for path, text in files.items():
      (root / path).parent.mkdir(exist_ok=True)
      (root / path).write_text(text)
    return linters.Job(root, pathlib.Path(sys.executable).parent, **options)

  @parameterized.parameters(
    ("ruff", "a/x.py", "import os\n"),
    ("ruff", "a/x.py", "if True:\n    pass\n"),
    ("buildifier", "a/BUILD", "filegroup(name='x')\n"),
    ("clang_format", "a/x.cc", "int   x;\n"),
    ("deps", "a/x.py", ""),
  )
  def test_finds_and_fixes(self, name, path, text):
    linter = linters.ALL[name]
    job = self.job({path: text})
    self.assertFalse(linter(job))
    self.assertTrue(linter(linters.Job(job.root, job.programs, ["b"])))
    self.assertTrue(linter(linters.Job(job.root, job.programs, fix=True)))
    self.assertTrue(linter(job))

  @parameterized.parameters(
    ("[x](b.md#the-hlox-command), [x](#top), [x](https://example.org/c.md), `a/code.py`", True),
    ("```\n[x](c.md)\n```", True),
    ("[x](c.md)", False),
    ("[x](b.md#top)", False),
    ("`b/code.py`", False),
  )
  def test_docs(self, text, passes):
    files = {"a/a.md": f"# Top\n{text}\n", "a/b.md": "## The `hlox` command\n", "a/code.py": ""}
    self.assertEqual(linters.docs(self.job(files)), passes)

  def test_mypy_follows_imports_but_reports_only_sources_in_scope(self):
    job = self.job(
      {
        "a/x.py": "NAME = 'x'\n",
        "a/x_test.py": "def untyped(): pass\n",
        "b/y.py": "from hlox.a import x\n\ncount: int = x.NAME\n",
        "c/z.py": "from hlox.b import y\n\ntotal: int = y.count\n",
      }
    )
    self.assertFalse(linters.mypy(job))
    self.assertTrue(linters.mypy(linters.Job(job.root, job.programs, ["a", "c"])))


if __name__ == "__main__":
  absltest.main()
