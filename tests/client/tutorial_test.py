"""docs/builder.md lists every op."""

import pathlib
import re

from absl.testing import absltest

from hlox.xla.python import xla_client

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "builder.md"


class TutorialTest(absltest.TestCase):
  def test_lists_every_op(self):
    table = PAGE.read_text().partition("| Kind | Ops |")[2].partition("\n\n")[0]
    defined = {
      name
      for name, value in vars(xla_client.ops).items()
      if name[0].isupper() and getattr(value, "__module__", "").startswith("hlox.xla.client.oper")
    }
    self.assertEqual(set(re.findall(r"`(\w+)`", table)), defined)


if __name__ == "__main__":
  absltest.main()
