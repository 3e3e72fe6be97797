"""The manual's examples run, and print what their pages say."""

import pathlib
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.manual import page as page_runner

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if page_runner.examples(page)]


class ExamplesTest(parameterized.TestCase):
  def run_page(self, page):
    folder = pathlib.Path(self.create_tempdir())
    (folder / "examples").symlink_to(ROOT / "examples")
    command = [sys.executable, "-m", page_runner.__name__, page]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)

  @parameterized.named_parameters((page.stem, page) for page in PAGES)
  def test_page(self, page):
    result = self.run_page(page)
    self.assertEqual(result.returncode, 0, result.stderr)

  @parameterized.parameters(
    ("```python\nprint(1)\n```\n```text\n2\n```\n", "prints\n1\nwhere the page says\n2"),
    ("```console\n$ hlox run absent.hlo\n```\n", "`hlox run absent.hlo` failed"),
    (
      "<!-- file: a.py -->\n```python\n1\n```\n<!-- file: a.py -->\n```diff\n-2\n```\n",
      "doesn't fit",
    ),
  )
  def test_wrong_example_fails(self, text, message):
    self.assertIn(message, self.run_page(self.create_tempfile(content=text).full_path).stderr)


if __name__ == "__main__":
  absltest.main()
