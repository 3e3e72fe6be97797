"""docs/graphs.md lists the public names."""

import operator
import pathlib
import re
import types

from absl.testing import absltest

from hlox import framework as hf

PAGE = (pathlib.Path(__file__).parents[2] / "docs" / "graphs.md").read_text()


class GraphsManualTest(absltest.TestCase):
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
