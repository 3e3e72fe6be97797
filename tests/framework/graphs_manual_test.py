"""The examples in docs/graphs.md print what the page says, and the page lists the public names."""

import contextlib
import io
import operator
import pathlib
import re
import types

from absl.testing import absltest

from hlox import framework as hf

ROOT = pathlib.Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "graphs.md").read_text()


class GraphsManualTest(absltest.TestCase):
  def test_examples(self):
    examples = re.findall(r"(?s)```python\n(.*?)```\n```text\n(.*?)```", PAGE)
    self.assertLen(examples, PAGE.count("```python"))
    names = {}
    for code, expected in examples:
      with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, names)
      self.assertEqual(output.getvalue(), expected)

  def test_names(self):
    listed = set()
    for spaces, names in re.findall(r"(?m)^\| (`hf.*?) \| (.*) \|$", PAGE):
      for space in re.findall(r"`hf\.?(\w*)`", spaces):
        listed.update(f"{space}.{name}".lstrip(".") for name in re.findall(r"`(\w+)`", names))
    for name in listed:
      self.assertIsNotNone(operator.attrgetter(name)(hf))
    exported = {name for name in dir(hf) if not isinstance(getattr(hf, name), types.ModuleType)}
    self.assertEmpty(exported - listed)
    self.assertContainsSubset(["Select", "Conv2D"], dir(hf.raw_ops))


if __name__ == "__main__":
  absltest.main()
